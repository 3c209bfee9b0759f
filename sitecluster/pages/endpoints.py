"""The address from which a page's scripts load its list."""

import re
from collections.abc import Iterator

from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.urls.paging import PAGE_NAMES

_ATTRIBUTE = re.compile(r"(?i)^(?:data-[\w-]*(?:url|href|endpoint|api|next|source|src|feed)[\w-]*|hx-get)$")
_CALL = re.compile(
    r"""(?:fetch|\.get(?:JSON)?|\.ajax|axios)\s*\(\s*(?:\{\s*url\s*:\s*)?["'`]([^"'`\s]+)["'`]\s*(,\s*\{[^}]*POST)?"""
)
_CONSTANT = re.compile(r"""(?i)(?:api|endpoint|url)\w*["']?\s*[=:]\s*["'`]((?:/|https?://)[^"'`\s]+)["'`]""")
_PLACEHOLDER = re.compile(r"([\w\[\]]+)=(?:\$\{[^}]*\}|\{[^}]*\}|$)")
_OF_A_LIST = re.compile(rf"(?i)/api/|\.json|/ajax|[?&](?:{'|'.join(sorted(PAGE_NAMES))})=")
_MOST = 3


def _first_page(found: re.Match[str]) -> str:
    """Where a script fills in the place in the list, the list's start is asked for."""
    name = found[1].lower()
    return f"{found[1]}={'1' if name.startswith('p') else '0' if name in ('offset', 'skip', 'start', 'from') else ''}"


def _addresses(root: Element) -> Iterator[str]:
    for element in root.iter("button", "a", "div", "ul", "section", "main", "tbody", "table", "span"):
        yield from (
            value
            for name, value in element.items()
            if _ATTRIBUTE.match(name) and value.startswith(("/", "http", "?"))
        )
    for script in root.iter("script"):
        if (code := script.text or "") and "json" not in script.get("type", "") and len(code) < 50_000:
            yield from (found[1] for found in _CALL.finditer(code) if not found[2])
            yield from _CONSTANT.findall(code) if "POST" not in code else ()


def endpoints_in(root: Element, url: str) -> list[str]:
    """Those that the page itself would ask for with a GET."""
    found: dict[str, str] = {}
    for address in _addresses(root):
        address = _PLACEHOLDER.sub(_first_page, address.replace("\\/", "/"))
        if (
            _OF_A_LIST.search(address)
            and "{" not in address
            and (link := resolve(base_of(root, url), address))
        ):
            found.setdefault(link.partition("?")[0], link)
    return list(found.values())[:_MOST]
