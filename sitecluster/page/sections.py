"""The parts of a page that no one element holds: what follows a label, and an element without some of its children."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import cached_property
from itertools import compress, islice, repeat
from operator import contains
from typing import Any, NamedTuple

from lxml import etree

from sitecluster.page.html import HEADINGS, Element
from sitecluster.page.shown import PART
from sitecluster.page.text import INLINE, NO_TEXT, pieces_in

LONGEST_LABEL = 60
SPELLINGS = " | "
"""It stands between the spellings of one label."""
# The colon of a clock time or of a URL ends no label.
_COLON_LABEL = re.compile(rf"[^\w(]*([^:：]{{1,{LONGEST_LABEL}}}?)\s*(?:：|(?:(?<!\d):|:(?!\d))(?!//|:))")
_A_LETTER = re.compile(r"\w")
_CELLS = ("td", "th", "dt")
_SHOWN_WITHOUT_TEXT = ("img", "input", "select", "textarea")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Label(NamedTuple):
    """A piece of text that may introduce a value."""

    text: str
    """It ends in a colon if the page has one there."""
    holder: Element
    previous: Element | None
    """The child of the holder that stands before it."""
    rest: str
    """What follows it in the same piece."""


def _key_of(text: str, tag: str) -> tuple[str, str]:
    """A label with a colon is known by its words alone. Any other also needs its tag, since a menu may have the same words."""
    return text.casefold(), "" if text.endswith(":") else tag


def _label_at(piece: str, holder: Element, previous: Element | None) -> Label | None:
    is_last = len(holder) == 0 or previous is holder[-1]
    colon = ":" * (is_last and (holder.tail or "").lstrip().startswith((":", "：")))
    if (":" in piece or "：" in piece or colon) and (found := _COLON_LABEL.match(piece + colon)):
        return Label(" ".join(found[1].split()) + ":", holder, previous, piece[found.end() :])
    text = " ".join(piece.split())
    return Label(text, holder, previous, "") if len(text) <= LONGEST_LABEL else None


class Labels:
    """The short texts in an element, which are looked at only as far as they are asked for."""

    def __init__(self, top: Element, pieces: list[Any] | None = None) -> None:
        self._pieces = pieces_in(top) if pieces is None else pieces
        self._folded = [piece.casefold() for piece in self._pieces]
        # A listing's highlighted words are no labels.
        self._in_code = {part for block in top.iter("pre") for part in block.iterfind("code//*")}

    def _among(self, pieces: Iterable[Any]) -> Iterator[tuple[tuple[str, str], Label]]:
        for piece in pieces:
            element = piece.getparent()
            holder, previous = (element.getparent(), element) if piece.is_tail else (element, None)
            is_shown = element not in self._in_code and _shows_text(holder)
            if is_shown and (label := _label_at(piece, holder, previous)):
                yield _key_of(label.text, holder.tag), label

    @cached_property
    def by_key(self) -> dict[tuple[str, str], list[Label]]:
        found: dict[tuple[str, str], list[Label]] = {}
        for key, label in self._among(self._pieces):
            found.setdefault(key, []).append(label)
        return found

    def called(self, text: str, tag: str) -> Iterator[Label]:
        for wanted in (_key_of(spelling, tag) for spelling in text.split(SPELLINGS)):
            word = wanted[0].rstrip(":").partition(" ")[0]
            pieces = compress(self._pieces, map(contains, self._folded, repeat(word)))
            yield from (label for key, label in self._among(pieces) if key == wanted)


def _shows_text(element: Element) -> bool:
    return (
        isinstance(element.tag, str) and element.tag not in NO_TEXT and element.tag not in ("title", "option")
    )


def _first_piece(element: Element) -> tuple[str, list[Element]]:
    """Return an element's first text, and the elements from it down to that text's holder."""
    if not _shows_text(element):
        return "", []
    if _A_LETTER.search(element.text or ""):
        return element.text or "", [element]
    for child in element:
        text, holders = _first_piece(child)
        if text or _A_LETTER.search(child.tail or ""):
            return text or child.tail or "", [element, *holders]
    return "", []


def _has_content(text: str | None, elements: list[Element]) -> bool:
    return bool(_A_LETTER.search(text or "")) or any(
        _A_LETTER.search(element.tail or "")
        or _first_piece(element)[0]
        or next(element.iter(*_SHOWN_WITHOUT_TEXT), None) is not None
        for element in elements
    )


class Place(NamedTuple):
    """Where the value of a label may start."""

    blocks_left: int
    head: Element | None
    """The element that holds only the label, if there is one."""
    text: str
    siblings: list[Element]

    @property
    def has_a_value(self) -> bool:
        is_a_cell = self.head is not None and self.head.tag in _CELLS and bool(self.siblings)
        return is_a_cell or _has_content(self.text, self.siblings)


def places_after(label: Label, top: Element) -> Iterator[Place]:
    """Yield what follows a label, and then what follows each element that holds nothing else."""
    holder, previous, blocks = label.holder, label.previous, 0
    place = Place(0, None, label.rest, list(holder if previous is None else previous.itersiblings()))
    while True:
        yield place
        parent = holder.getparent()
        if place.has_a_value or holder is top or parent is None or not _is_first(label, holder):
            return
        blocks += holder.tag not in INLINE
        place = Place(blocks, holder, holder.tail or "", list(holder.itersiblings()))
        holder = parent


def _is_first(label: Label, element: Element) -> bool:
    text, holders = _first_piece(element)
    return holders[-1:] == [label.holder] and label.text.rstrip(":") in " ".join(text.split())


def _markup(holders: list[Element]) -> list[tuple[object, str]]:
    return [(holder.tag, holder.get("class", "").strip().partition(" ")[0]) for holder in holders]


def _level(holders: list[Element]) -> str:
    """Return the tag of the heading that holds a text. Any other text ranks below all headings."""
    return next((str(holder.tag) for holder in holders if holder.tag in HEADINGS), "text")


def _starts_another(label: Label, head: Element | None, sibling: Element) -> bool:
    """Whether a sibling opens the next section."""
    text, holders = _first_piece(sibling)
    own = [] if head is None else _first_piece(head)[1]
    if not text or _level(own) != "text" or sibling.tag in HEADINGS:
        return bool(text) and _level(holders) <= _level(own)
    if head is not None and head.tag in ("td", "th") and head.tag in ("td", sibling.tag):
        return head.tag == "th" or any(_first_piece(cell)[0] for cell in _between(head, sibling))
    if label.text.endswith(":"):
        following = _label_at(text, holders[-1], None)
        is_inline = head is None or head.tag in INLINE
        return bool(following and following.text.endswith(":")) and (is_inline or sibling.tag == own[0].tag)
    is_a_pair = head is not None and head.tag not in _CELLS and len(next(head.iterancestors())) == 2
    return _markup(holders) == _markup(own) and not is_a_pair


def _between(first: Element, last: Element) -> Iterator[Element]:
    for sibling in first.itersiblings():
        if sibling is last:
            return
        yield sibling


def _leaves_the_line(sibling: Element) -> bool:
    if sibling.tag == "br":
        return not (sibling.tail or "").strip() and getattr(sibling.getnext(), "tag", None) == "br"
    return sibling.tag not in INLINE and sibling.tag != "img" and _has_content("", [sibling])


def _ends_the_line(section: Element, sibling: Element) -> bool:
    """Whether a value that began in its label's line ends here: at a block, an empty line, or the next label."""
    if sibling.tag == "br" and _COLON_LABEL.match(sibling.tail or ""):
        return True
    inline = [part for part in section if part.tag in INLINE or part.tag == "br"]
    return _leaves_the_line(sibling) and _has_content(section.text, inline)


def section_at(label: Label, place: Place) -> Element:
    """Return a copy of all that stands under a label, up to the next label or heading of its rank."""
    section = etree.Element(PART)
    section.text = _NOT_XML.sub("", place.text)
    for sibling in place.siblings:
        if _starts_another(label, place.head, sibling):
            break
        if not place.blocks_left and _ends_the_line(section, sibling):
            break
        section.append(deepcopy(sibling))
    return section


def place_after(label: Label, top: Element, up: int) -> Place:
    """`up` is the number of blocks around the label that its value stands outside of. So an empty value stays empty."""
    return [place for place in places_after(label, top) if place.blocks_left <= up][-1]


def sections_under(labels: Labels, top: Element, text: str, tag: str, up: int) -> list[Element]:
    """Return the section under the first of an element's labels with some text, if there is one."""
    return [section_at(label, place_after(label, top, up)) for label in islice(labels.called(text, tag), 1)]


def trimmed(element: Element, omit: str) -> Element:
    """Return a copy of an element with a line break in place of each part at an XPath."""
    copy = deepcopy(element)
    omitted: Any = copy.xpath(omit)
    copy.tag = PART
    for part in (part for part in omitted if not isinstance(part, str)):
        part.clear(keep_tail=True)
        part.tag = "br"
    return copy
