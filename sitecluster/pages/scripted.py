"""Noticing that a site shows its lists only to a browser."""

from lxml import etree

from sitecluster.pages.html import Element, text_of

MORE_WORDS = (
    r"^(?:(?:load|show|view|see)(?: \w+)? (?:more|older)|more(?: \w+)?$|mehr (?:laden|anzeigen)|weitere|"
    r"(?:voir|charger|afficher) plus|(?:ver|cargar|mostrar) m[aá]i?s|(?:carica|mostra) altr|meer laden|показать ещ|"
    r"もっと見る|加载更多|더보기)"
)
"""On a button that makes a list longer. Python and JavaScript read it alike."""
_HAS_MORE_BUTTON = etree.XPath(
    "boolean(//*[self::button[not(ancestor::form)] or self::a[not(@href) or @href='#']][re:test(normalize-space(), $words, 'i')])",
    namespaces={"re": "http://exslt.org/regular-expressions"},
)
_LOADS_ON_SCROLL = etree.XPath(
    "boolean(//script[(contains(., 'fetch(') or contains(., 'XMLHttpRequest') or contains(., '.ajax('))"
    " and (contains(., 'scroll') or contains(., 'IntersectionObserver'))])"
)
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


class ScriptHint:
    """Owns the first page that spoke for a browser."""

    def __init__(self) -> None:
        self._pages = self._shells = 0
        self._shell = self._growing = ""

    def look_at(self, url: str, root: Element) -> None:
        self._pages += 1
        if self._pages > _FIRST_PAGES or self._growing or root.find(".//script") is None:
            return
        if _HAS_MORE_BUTTON(root, words=MORE_WORDS) or _LOADS_ON_SCROLL(root):
            self._growing = "" if _HAS_NEXT_LINK(root) else url
        elif (root.find(".//a[@href]") is None and len(text_of(root)) < _LITTLE_TEXT) or (
            _HAS_EMPTY_MOUNT(root) and len(text_of(root)) < _LITTLE_TEXT
        ):
            self._shell, self._shells = self._shell or url, self._shells + 1

    @property
    def url(self) -> str:
        return self._growing or self._shell

    def is_due(self, pages: int) -> bool:
        return bool(
            self._growing
            or (self._shell and (pages <= _FEW_PAGES or 2 * self._shells > min(pages, _FIRST_PAGES)))
        )

    def __str__(self) -> str:
        what = (
            f"load more of the list on {self._growing}" if self._growing else f"build the page {self._shell}"
        )
        return f"Scripts seem to {what}; if pages are missing, add --browser (SITECLUSTER_BROWSER)"
