"""What a crawl needs of a page besides its terms: its text, and where each link stands."""

from dataclasses import dataclass, field
from urllib.parse import unquote

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element
from sitecluster.pages.terms import Place, StructureReader, Terms

_NOT_TEXT = frozenset(("script", "style", "noscript", "template", "svg"))
_MAX_TEXTS = 20_000


def _tail(url: str) -> str:
    """The end of a link, which relative and absolute spellings share. Resolving each link costs far more."""
    path, mark, query = url.partition("#")[0].partition("?")
    tail = mark + query if query else path.rstrip("/").rpartition("/")[2]
    return unquote(tail) if "%" in tail else tail


@dataclass
class Outline:
    terms: Terms
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Each piece of text, with the number of the tag path that it stands on."""
    has_password: bool = False
    link_count: int = 0
    _places: dict[Element, Place] = field(default_factory=dict)
    _anchors: list[Element] = field(default_factory=list)
    _by_href: dict[str, Element] | None = None
    _contexts: dict[tuple[Place | None, ...], int] = field(default_factory=dict)

    def context_of(self, url: str) -> int:
        """A number for where the link to `url` stood: the anchor's tag path and the classes around it."""
        if self._by_href is None:
            hrefs = [(anchor.get("href", "").strip(), anchor) for anchor in reversed(self._anchors)]
            self._by_href = {_tail(href): anchor for href, anchor in hrefs} | dict(hrefs)
        for spelling in (url, "/" + url.split("/", 3)[-1], _tail(url)):
            if (anchor := self._by_href.get(spelling)) is not None:
                break
        else:
            return 0
        parent = anchor.getparent()
        above = None if parent is None else parent.getparent()
        around = tuple(
            None if element is None else self._places[element] for element in (anchor, parent, above)
        )
        if around not in self._contexts:
            classes = [" ".join(place.classes[:3]) for place in around if place]
            self._contexts[around] = text_number("|".join([self._places[anchor].path, *classes]))
        return self._contexts[around]


def read_outline(root: Element, with_text: bool = True) -> Outline:
    reader = StructureReader.shared()
    places = reader.places(root)
    anchors = [anchor for anchor in root.iter("a", "area") if anchor.get("href")]
    has_password = any(box.get("type", "").lower() == "password" for box in root.iter("input"))
    texts = []
    if with_text:
        for element, place in places.items():
            if (text := element.text) and not text.isspace() and place.tag not in _NOT_TEXT:
                texts.append((place.path_id, text.strip()))
            if (text := element.tail) and not text.isspace():
                texts.append((place.path_id, text.strip()))
    return Outline(reader.terms(places), texts[:_MAX_TEXTS], has_password, len(anchors), places, anchors)
