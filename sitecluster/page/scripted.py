"""Lists that scripts load: noticing them, and finding the address that they come from."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from lxml import etree

from sitecluster.page.html import IN_FRAME, Element, holds, is_in_frame
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.page.pagers import MORE_WORDS, turns_the_page
from sitecluster.page.text import line_of, spaced_text_of
from sitecluster.page.xpaths import nodes_at
from sitecluster.urls.paging import PAGE_NAMES

_BUTTONS = etree.XPath(
    "//button[not(ancestor::form or ancestor::a[@href!='#'])]"
    " | //a[not(@href) or @href='#' or (starts-with(@href, 'javascript:') and not(contains(@href, '__doPostBack')))]"
)
_ASKS = re.compile(r"fetch\(|XMLHttpRequest|\.ajax\(")
_AWAITS_SCROLLING = re.compile(r"""["']scroll["'.]|\.scroll\(|onscroll|IntersectionObserver""")
# An address with a gap for a page's number, which is all that shows of a library that loads a list.
_FURTHER_PAGES = re.compile(r"""[/?&](?:page[d=/]|offset=)=?(?:\$?\{|%d|["'] ?\+)""")
_HAS_NEXT_LINK = etree.XPath(
    "boolean(//*[@href][@rel='next' or contains(@href, 'page=') or contains(@href, '/page/')])"
)
_HAS_EMPTY_MOUNT = etree.XPath(
    "boolean(//body//*[self::div or self::ul or self::main or self::tbody][@id][not(*)][not(normalize-space())])"
)
# Only a crawl's first pages are looked at.
_FIRST_PAGES = 30
# A crawl that ends within so many pages has hardly begun, and a page with less text is a shell.
_FEW_PAGES, _LITTLE_TEXT = 10, 300
# Any site may have a shell or two, such as a map or a cart.
_FEW_SHELLS = 5
# Short pages that each have a text of their own are taken for shells only if they are this share of a site.
_SHARE_OF_SHELLS = 0.5
_HAS_DATA = etree.XPath(
    "boolean(//script[string-length() > 200][contains(@type, 'json') or contains(., '__next_f') or contains(., 'STATE__')])"
)
_HAS_SENTINEL = etree.XPath(
    "boolean(//*[@hx-get][contains(@hx-trigger, 'revealed') or contains(@hx-trigger, 'intersect')])"
)
_RUNS_SCRIPTS = etree.XPath("boolean(//script[not(contains(@type, 'json'))] | //@onload | //@onclick)")
_MAY_LOAD = etree.XPath(
    "boolean(//button | //a[not(@href) or @href='#' or starts-with(@href, 'javascript:')] | //*[@hx-get]"
    " | //script[contains(., 'fetch(') or contains(., '.ajax(') or contains(., '.get')])"
)
_ATTRIBUTE = re.compile(r"(?i)^(?:data-[\w-]*(?:url|href|endpoint|api|next|source|src|feed)[\w-]*|hx-get)$")
_CALL = re.compile(
    r"""(?:fetch|\.get(?:JSON)?|\.ajax|axios)\s*\(\s*(?:\{\s*url\s*:\s*)?["'`]([^"'`\s]+)["'`]\s*(,\s*\{[^}]*POST)?"""
)
_CONSTANT = re.compile(r"""(?i)(?:api|endpoint|url)\w*["']?\s*[=:]\s*["'`]((?:/|https?://)[^"'`\s]+)["'`]""")
_PLACEHOLDER = re.compile(r"([\w\[\]]+)=(?:\$\{[^}]*\}|\{[^}]*\}|$)")
_OF_A_LIST = re.compile(rf"(?i)/api/|\.json|/ajax|[?&](?:{'|'.join(sorted(PAGE_NAMES))})=")
_MOST_ENDPOINTS = 3
# A footer may have some times as many links as the list above its button.
_LINKS_BELOW = 5


@lru_cache(maxsize=64)
def _loads_on_scroll(code: str) -> bool:
    return bool((_ASKS.search(code) and _AWAITS_SCROLLING.search(code)) or _FURTHER_PAGES.search(code))


def _asks_for_more(button: Element) -> bool:
    """One that stands above nearly all of its page's links opens something else, such as further filters."""
    if not re.match(MORE_WORDS, spaced_text_of(button), re.I) or is_in_frame(button):
        return False
    above, below = (
        len(nodes_at(button, f"{axis}::a[@href][not({IN_FRAME})]")) for axis in ("preceding", "following")
    )
    return below <= _LINKS_BELOW * (above + 1)


def buttons_for_more(root: Element) -> Iterator[Element]:
    return (button for button in _BUTTONS(root) if _asks_for_more(button) or turns_the_page(button))


def _scripts_add_more(root: Element) -> bool:
    loads_on_scroll = any(_loads_on_scroll(element.text or "") for element in root.iter("script"))
    has_a_button = next(buttons_for_more(root), None) is not None
    return loads_on_scroll or has_a_button


def is_growing(root: Element) -> bool:
    """Whether a list goes on where only scripts lead: by scrolling, by a button for more, or by a pager without links."""
    return bool(_scripts_add_more(root) or _HAS_SENTINEL(root)) and not _HAS_NEXT_LINK(root)


def is_shell(root: Element) -> bool:
    """Whether a page is all but empty until its scripts have run."""
    length = 0
    for element in next(root.iter("body"), root).iter():
        is_shown = isinstance(element.tag, str) and element.tag not in ("script", "style")
        length += len((element.text or "").strip()) * is_shown + len((element.tail or "").strip())
        if length >= _LITTLE_TEXT:
            return False
    return holds(root, "script") and (root.find(".//a[@href]") is None or bool(_HAS_EMPTY_MOUNT(root)))


def awaits_its_content(root: Element) -> bool:
    """Whether a shell lacks what it is about. A short page with a heading of its own may only draw a map."""
    has_heading = any(line_of(heading) and not is_in_frame(heading) for heading in root.iter("h1"))
    asks = any(_ASKS.search(script.text or "") for script in root.iter("script"))
    return is_shell(root) and (asks or not has_heading)


def runs_scripts(root: Element) -> bool:
    return bool(_RUNS_SCRIPTS(root))


def loads_its_list(root: Element) -> bool:
    """Whether scripts seem to bring a page's list, or more of it."""
    adds_more = _HAS_SENTINEL(root) or (_scripts_add_more(root) and not _HAS_NEXT_LINK(root))
    return bool(adds_more or (is_shell(root) and _MAY_LOAD(root)))


def _first_page(found: re.Match[str]) -> str:
    """Where a script fills in the place in the list, the list's start is asked for."""
    name = found[1].lower()
    return f"{found[1]}={'1' if name.startswith('p') else '0' if name in ('offset', 'skip', 'start', 'from') else ''}"


def _addresses_in_markup(root: Element) -> Iterator[str]:
    for element in root.iter("*"):
        for name, value in element.items():
            if value.startswith(("/", "http", "?")) and _ATTRIBUTE.match(name):
                yield value


def _addresses_in_scripts(root: Element) -> Iterator[str]:
    for script in root.iter("script"):
        if (code := script.text or "") and "json" not in script.get("type", "") and len(code) < 50_000:
            yield from (found[1] for found in _CALL.finditer(code) if not found[2])
            yield from _CONSTANT.findall(code) if "POST" not in code else ()


def endpoints_in(page: Page) -> list[str]:
    """Return the addresses of lists that the page itself would ask for with a GET."""
    found: dict[str, str] = {}
    for address in chain(_addresses_in_markup(page.root), _addresses_in_scripts(page.root)):
        address = _PLACEHOLDER.sub(_first_page, address.replace("\\/", "/"))
        if _OF_A_LIST.search(address) and "{" not in address and (link := resolve(page.base, address)):
            found.setdefault(link.partition("?")[0], link)
    return list(found.values())[:_MOST_ENDPOINTS]


class ScriptHint:
    """Notes the pages that would show more in a browser."""

    def __init__(self) -> None:
        self._pages = self._looked_at = self._last_shell_at = self._waiting = 0
        # Each with its text.
        self._shells: dict[str, str] = {}
        self.growing: dict[str, None] = {}

    def look_at(self, url: str, root: Element, is_wanted: bool) -> None:
        self._pages += 1
        is_due = (is_wanted or self._pages <= _FIRST_PAGES) and len(self._shells) <= _FIRST_PAGES
        if not is_due or not holds(root, "script"):
            return
        self._looked_at += 1
        if self._pages <= _FIRST_PAGES and is_growing(root):
            self.growing[url] = None
        elif is_shell(root) and not _HAS_DATA(root):
            self._shells[url] = line_of(next(root.iter("body"), root))
            self._last_shell_at = self._looked_at
            self._waiting += awaits_its_content(root)

    def explain(self, url: str) -> None:
        """The list of a page has been read from its API."""
        self.growing.pop(url, None)
        self._shells.pop(url, None)

    @property
    def url(self) -> str:
        return next(iter(self.growing or self._shells), "")

    def is_due(self, pages: int) -> bool:
        alike = max(Counter(self._shells.values()).values(), default=0)
        is_common = min(len(self._shells), self._waiting) >= max(
            _FEW_SHELLS, _SHARE_OF_SHELLS * self._last_shell_at
        )
        return bool(
            self.growing or (self._shells and (pages <= _FEW_PAGES or alike >= _FEW_SHELLS or is_common))
        )

    def __str__(self) -> str:
        what = f"load more of the list on {self.url}" if self.growing else f"build the page {self.url}"
        return f"Scripts seem to {what}. To get what they show, add --browser (SITECLUSTER_BROWSER)"
