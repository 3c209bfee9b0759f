"""Saving a page that was fetched with a login, without what it shows of its visitor."""

from collections.abc import Callable

from lxml import etree

from sitecluster.page.html import Element, parse_html
from sitecluster.page.saved import SavedPage


def only_what_is_read(page: SavedPage, reading: Callable[[Element], object]) -> str:
    """The page without each element, attribute and text that a reading of it does not depend on."""
    root = parse_html(page.text())
    etree.strip_elements(root, etree.Comment, with_tail=False)
    wanted = reading(root)
    _prune(root, lambda: reading(root) == wanted)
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
