"""Noticing that a site shows its lists only to a browser."""

import re
from collections import Counter

from lxml import etree

from sitecluster.pages.html import Element, text_of

MORE_WORDS = (
    r"^(?:(?:load|show|view|see)(?: \w+)? (?:more|older)|more(?: (?!info|detail)\w+)?$|mehr (?:laden|anzeigen)|weitere|"
    r"(?:voir|charger|afficher) plus|(?:ver|cargar|mostrar) m[aá]i?s|(?:carica|mostra) altr|meer laden|показать ещ|"
    r"もっと見る|加载更多|더보기)"
)
"""On a button that makes a list longer. Python and JavaScript read it alike."""
_HAS_MORE_BUTTON = etree.XPath(
    "boolean(//*[self::button[not(ancestor::form)] or self::a[not(@href) or @href='#']]"
    "[re:test(normalize-space(), $words, 'i')][not(ancestor::nav | ancestor::header | ancestor::footer)])",
    namespaces={"re": "http://exslt.org/regular-expressions"},
)
_ASKS = re.compile(r"fetch\(|XMLHttpRequest|\.ajax\(")
_AWAITS_SCROLLING = re.compile(r"""["']scroll["'.]|\.scroll\(|onscroll|IntersectionObserver""")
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
    "boolean(//button | //a[not(@href) or @href='#'] | //*[@hx-get]"
    " | //script[contains(., 'fetch(') or contains(., '.ajax(') or contains(., '.get')])"
)


def _is_growing(root: Element) -> bool:
    scripts = (element.text or "" for element in root.iter("script"))
    loads_on_scroll = any(_ASKS.search(code) and _AWAITS_SCROLLING.search(code) for code in scripts)
    return bool(loads_on_scroll or _HAS_MORE_BUTTON(root, words=MORE_WORDS)) and not _HAS_NEXT_LINK(root)


def is_shell(root: Element) -> bool:
    """Whether a page is all but empty until its scripts have run."""
    length = 0
    for element in next(root.iter("body"), root).iter():
        is_shown = isinstance(element.tag, str) and element.tag not in ("script", "style")
        length += len((element.text or "").strip()) * is_shown + len((element.tail or "").strip())
        if length >= _LITTLE_TEXT:
            return False
    return root.find(".//script") is not None and (
        root.find(".//a[@href]") is None or bool(_HAS_EMPTY_MOUNT(root))
    )


def runs_scripts(root: Element) -> bool:
    return bool(_RUNS_SCRIPTS(root))


def loads_its_list(root: Element) -> bool:
    """Whether scripts seem to bring a page's list, or more of it."""
    return bool(_MAY_LOAD(root)) and (_is_growing(root) or is_shell(root) or bool(_HAS_SENTINEL(root)))


class ScriptHint:
    """Notes the pages that would show more in a browser."""

    def __init__(self) -> None:
        self._pages = self._looked_at = self._last_shell_at = 0
        # Each with its text.
        self._shells: dict[str, str] = {}
        self._growing: dict[str, None] = {}

    def look_at(self, url: str, root: Element, is_wanted: bool) -> None:
        self._pages += 1
        if (
            not (is_wanted or self._pages <= _FIRST_PAGES)
            or len(self._shells) > _FIRST_PAGES
            or next(root.iter("script"), None) is None
        ):
            return
        self._looked_at += 1
        if self._pages <= _FIRST_PAGES and _is_growing(root):
            self._growing[url] = None
        elif is_shell(root) and not _HAS_DATA(root):
            self._shells[url] = text_of(next(root.iter("body"), root))
            self._last_shell_at = self._looked_at

    def explain(self, url: str) -> None:
        """The list of a page has been read from its API."""
        self._growing.pop(url, None)
        self._shells.pop(url, None)

    @property
    def url(self) -> str:
        return next(iter(self._growing or self._shells), "")

    def is_due(self, pages: int) -> bool:
        alike = max(Counter(self._shells.values()).values(), default=0)
        is_common = len(self._shells) >= max(_FEW_SHELLS, _SHARE_OF_SHELLS * self._last_shell_at)
        return bool(
            self._growing or (self._shells and (pages <= _FEW_PAGES or alike >= _FEW_SHELLS or is_common))
        )

    def __str__(self) -> str:
        what = f"load more of the list on {self.url}" if self._growing else f"build the page {self.url}"
        return f"Scripts seem to {what}. To get what they show, add --browser (SITECLUSTER_BROWSER)"
