"""Reading a saved login: a browser's cookies.txt, Playwright's storage state, or a browser extension's JSON."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from sitecluster.errors import InputError
from sitecluster.files import read_small_text

_HTTP_ONLY = "#httponly_"
_FLAG = r"(true|false|wahr|falsch)"
# The columns of cookies.txt. A spreadsheet or an editor may have put another separator in place of its tabs.
_LINE = re.compile(
    rf"(\S+?)(?P<gap>\t| +|[,;|]) *{_FLAG}(?P=gap) *(/.*?)(?P=gap) *{_FLAG}(?P=gap) *(-?[\d.]*)(?P=gap) *"
    r"(\S*?)(?:(?P=gap) *(.*))?",
    re.IGNORECASE,
)


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    """With a leading dot, it is for the subdomains too."""
    path: str = "/"
    is_secure: bool = False
    expires: float = 0.0
    """0 for one that lasts as long as the session."""


class SavedLogin(NamedTuple):
    cookies: list[Cookie]
    local_storage: dict[str, dict[str, str]]
    """By origin. Only a browser can use it."""


def _is_set(flag: str) -> bool:
    return flag.lower() in ("true", "wahr")


def _from_lines(text: str, path: Path) -> list[Cookie]:
    cookies = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip()
        line = line[len(_HTTP_ONLY) :] if line.lower().startswith(_HTTP_ONLY) else line
        if not line.strip(",;|\t ") or line.startswith("#"):
            continue
        if found := _LINE.fullmatch(line):
            domain, _, with_subdomains, where, secure, expires, name, value = found.groups()
            domain = "." * _is_set(with_subdomains) + domain.lstrip(".").lower()
            cookies.append(
                Cookie(name, value or "", domain, where, _is_set(secure), max(float(expires or 0), 0))
            )
        elif cookies or re.search(_FLAG, line, re.IGNORECASE):
            # The line itself is not shown, since it holds a secret.
            raise InputError(
                f"line {number} of the cookie file {path} lacks the seven columns of cookies.txt"
            )
    return cookies


def _from_json(document: Any) -> SavedLogin:
    state = document if isinstance(document, dict) else {"cookies": document}
    cookies = [
        Cookie(
            str(cookie["name"]),
            str(cookie["value"]),
            str(cookie["domain"]).lower(),
            str(cookie.get("path") or "/"),
            bool(cookie.get("secure")),
            max(float(cookie.get("expires") or cookie.get("expirationDate") or 0), 0),
        )
        for cookie in state.get("cookies", ())
    ]
    storage = {
        str(origin["origin"]): {
            str(item["name"]): str(item["value"]) for item in origin.get("localStorage", ())
        }
        for origin in state.get("origins", ())
    }
    return SavedLogin(cookies, storage)


def read_saved_login(path: Path) -> SavedLogin:
    text = read_small_text(path, "cookie file")
    try:
        is_json = text.lstrip().startswith(("{", "["))
        saved = _from_json(json.loads(text)) if is_json else SavedLogin(_from_lines(text, path), {})
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"an entry of the cookie file {path} has no {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(f"the cookie file {path} is damaged, or is JSON of another kind") from None
    if not saved.cookies and not any(saved.local_storage.values()):
        raise InputError(
            f"the cookie file {path} holds no cookie; give a browser's cookies.txt or Playwright's storage state"
        )
    return saved
