"""The user's login, and the one place that says which requests may carry it."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, urlsplit

from sitecluster.errors import InputError
from sitecluster.inputs.cookies import Cookie, SavedLogin
from sitecluster.urls.parsing import joined_site, site_of, split_url
from sitecluster.urls.secrets import Secrets, is_readable, is_token, names_a_credential

HARMLESS_HEADERS = frozenset((
    "accept", "accept-encoding", "accept-language", "cache-control", "content-length", "content-type", "host",
    "if-modified-since", "if-none-match", "proxy-authorization", "user-agent",
))  # fmt: skip
"""Any other header may hold a credential, and stays on its site."""

_NAME = r"[\w!#$%&'*+.^`|~\[\]-]+"
_HEADER = re.compile(rf"({_NAME})\s*:\s*([^\x00-\x1f\x7f]*)")
_COOKIE = re.compile(rf"({_NAME})\s*=\s*([^\x00-\x1f\x7f]*)")


def parse_headers(entries: Sequence[str]) -> dict[str, str]:
    """The messages never show an entry, since it holds a secret."""
    found = [_HEADER.fullmatch(entry.strip()) for entry in entries]
    if None in found:
        raise InputError(f"header {found.index(None) + 1} is not written as 'Name: value' on one line")
    return {header[1].title(): header[2] for header in found if header}


def parse_cookies(entries: Sequence[str]) -> dict[str, str]:
    """An entry may be a whole Cookie header, as a browser's tools show it."""
    pairs = (pair for entry in entries for pair in re.sub(r"(?i)^cookie:", "", entry.strip()).split(";"))
    found = [_COOKIE.fullmatch(pair.strip()) for pair in pairs if pair.strip()]
    if None in found:
        raise InputError(f"cookie {found.index(None) + 1} is not written as NAME=VALUE")
    return {cookie[1]: cookie[2] for cookie in found if cookie}


def split_login(url: str) -> tuple[str, str | None]:
    """A URL without its `user:password@`, and that as the value of an Authorization header."""
    found = re.fullmatch(r"(?is)(https?://)([^/?#]*)@(.*)", url)
    if found is None:
        return url, None
    user, _, password = found[2].partition(":")
    return found[1] + found[3], "Basic " + b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()


def _fits(cookie: Cookie, url: str) -> bool:
    parts = urlsplit(url)
    host, domain = (parts.hostname or "").removeprefix("www."), cookie.domain.lstrip(".").partition(":")[0]
    is_of_host = host == domain.removeprefix("www.") or (
        cookie.domain[:1] == "." and host.endswith(f".{domain}")
    )
    is_below = f"{parts.path or '/'}/".startswith(cookie.path.rstrip("/") + "/")
    # Browsers take this machine for a secure origin.
    is_safe = not cookie.is_secure or parts.scheme == "https" or host in ("localhost", "127.0.0.1")
    return is_of_host and is_below and is_safe and not 0 < cookie.expires < time.time()


class Credentials:
    """Gives a request the cookies and headers that the user gave for its site, and never over http after https."""

    def __init__(
        self,
        secrets: Secrets,
        headers: dict[str, str],
        cookies: dict[str, str],
        saved: SavedLogin | None = None,
        joins: tuple[str, ...] = (),
    ) -> None:
        self._secrets = secrets
        self._headers = {name: value for name, value in headers.items() if name != "Cookie"}
        self._cookies = parse_cookies([headers.get("Cookie", "")]) | cookies
        self._saved = saved or SavedLogin([], {})
        self._joins = joins
        self._passwords: dict[str, str] = {}
        self._homes: dict[str, None] = {}
        self._secure: set[str] = set()
        self._note_secrets()

    def _note_secrets(self) -> None:
        for name, value in self._headers.items():
            self.note_header(name, value)
        for name, value in self._cookies.items():
            if names_a_credential(name) or not is_readable(value):
                self._secrets.add(value)
        stored = (item for items in self._saved.local_storage.values() for item in items.items())
        for name, value in (*(cookie[:2] for cookie in self._saved.cookies), *stored):
            self._note_named(name, value)

    def __bool__(self) -> bool:
        is_in_header = any(name.lower() not in HARMLESS_HEADERS for name in self._headers)
        return is_in_header or bool(self._cookies or self._passwords or any(self._saved))

    def _site(self, url: str) -> str:
        return joined_site(site_of(url), self._joins)

    def _note_named(self, name: str, value: str) -> None:
        if names_a_credential(name) and is_token("token", value):
            self._secrets.add(value)

    def note_header(self, name: str, value: str) -> None:
        """Have the secrets in a header masked, wherever the site repeats them."""
        if name.lower() == "cookie":
            for cookie, _, cookie_value in (pair.partition("=") for pair in value.split(";")):
                self._note_named(cookie, cookie_value.strip())
        elif name.lower() not in HARMLESS_HEADERS and (last := value.rpartition(" ")[2]):
            is_given_secret = name in self._headers and "://" not in last and not is_readable(last)
            self._note_named("key" if is_given_secret else name, last)

    def add_start(self, url: str) -> str:
        """Note a start URL, and give it without its password. Cookies and headers are for the first one's site."""
        plain, password = split_login(url)
        site = self._site(plain)
        self._homes[site] = None
        if plain.lower().startswith("https:"):
            self._secure.add(site)
        if password:
            self._passwords[site] = password
            self._secrets.add(password.rpartition(" ")[2])
            self._secrets.add(unquote(urlsplit(url).password or ""))
        return plain

    def may_get_credentials(self, url: str, given_for: str | None = None) -> bool:
        """Whether a URL is on a start URL's site, or on that of `given_for`, and no less secure than it was."""
        site, is_secure = self._site(url), url.lower().startswith("https:")
        is_home = site in self._homes if given_for is None else site == self._site(given_for)
        if is_home and (is_secure or (given_for or "").lower().startswith("https:")):
            self._secure.add(site)
        return is_home and (is_secure or site not in self._secure)

    def _is_first_site(self, url: str) -> bool:
        return self._site(url) == next(iter(self._homes), None)

    def headers_for(self, url: str) -> dict[str, str]:
        """All but the cookies."""
        if not self.may_get_credentials(url):
            return {name: value for name, value in self._headers.items() if name.lower() in HARMLESS_HEADERS}
        password = self._passwords.get(self._site(url))
        return (self._headers if self._is_first_site(url) else {}) | (
            {"Authorization": password} if password else {}
        )

    def cookies_for(self, url: str) -> list[tuple[str, str]]:
        """Return names and values. Cookies may share a name, and the longer path goes first (RFC 6265, 5.4)."""
        if not self.may_get_credentials(url):
            return []
        given = self._cookies if self._is_first_site(url) else {}
        # A later line of the file replaces an earlier one for the same cookie.
        fitting = {
            (cookie.name, cookie.domain, cookie.path): cookie
            for cookie in self._saved.cookies
            if _fits(cookie, url)
        }
        saved = sorted(fitting.values(), key=lambda cookie: -len(cookie.path))
        return [(cookie.name, cookie.value) for cookie in saved if cookie.name not in given] + list(
            given.items()
        )

    def browser_cookies(self, url: str) -> Iterator[Cookie]:
        """The cookies that a browser needs for a URL's host, each tied to that host alone."""
        host, is_secure = urlsplit(url).hostname or "", url.lower().startswith("https:")
        if not self.may_get_credentials(url):
            return
        for cookie in self._saved.cookies:
            if _fits(cookie._replace(path="/"), url):
                yield cookie._replace(domain=host, is_secure=is_secure or cookie.is_secure)
        for name, value in self._cookies.items() if self._is_first_site(url) else ():
            yield Cookie(name, value, host, is_secure=is_secure)

    def local_storage(self, url: str) -> dict[str, dict[str, str]]:
        storage = self._saved.local_storage.items() if self.may_get_credentials(url) else ()
        return {origin: items for origin, items in storage if split_url(origin).site == site_of(url)}

    def why_unusable(self, url: str) -> str | None:
        """Why the cookie file gives a start URL nothing, if it does not."""
        if not any(self._saved) or any(self.browser_cookies(url)) or self.local_storage(url):
            return None
        is_stale = any(_fits(cookie._replace(expires=0, path="/"), url) for cookie in self._saved.cookies)
        return f"{'its cookies have expired' if is_stale else 'it has no cookie'} for {site_of(url)}"
