"""Saving a page that was fetched with a login, without what it shows of its visitor."""

from collections.abc import Callable

from lxml import etree
from parsel import Selector

from sitecluster.pages.html import Element, parse_html
from sitecluster.pages.page import Page
from sitecluster.records.locators import View
from sitecluster.records.wrapper import Wrapper


def only_what_is_read(page: Page, wrapper: Wrapper, marker: str) -> str:
    """The page without each element, attribute and text that its record does not depend on."""
    root = parse_html(page.text())
    etree.strip_elements(root, etree.Comment, with_tail=False)

    def reading() -> object:
        return wrapper.read(View(page.url, root)), bool(
            marker and Selector(root=root, type="html").css(marker)
        )

    wanted = reading()
    _prune(root, lambda: reading() == wanted)
    return etree.tostring(root, method="html", encoding="unicode")


def _prune(element: Element, reads_the_same: Callable[[], bool]) -> None:
    for name, value in element.items():
        del element.attrib[name]
        if not reads_the_same():
            element.set(name, value)
    for part in ("text", "tail"):
        if (text := getattr(element, part)) and text.strip():
            setattr(element, part, None)
            if not reads_the_same():
                setattr(element, part, text)
    for position, child in reversed(list(enumerate(element))):
        element.remove(child)
        if not reads_the_same():
            element.insert(position, child)
            _prune(child, reads_the_same)
