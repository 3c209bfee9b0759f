"""A page's structure terms: what its markup is like, with the text left out."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sitecluster.errors import LimitError
from sitecluster.hashing import text_number
from sitecluster.page.html import Element
from sitecluster.page.json import containers_in, parsed
from sitecluster.recent import Recent

MAX_ELEMENTS = 500_000
MAX_DEPTH = 1000
MAX_TERMS = 50_000
_MAX_REMEMBERED_PLACES = 100_000
_MAX_REMEMBERED_NAMES = 300_000
_REMEMBERED_BLOCKS = 300
_MAX_CLASSES = 24
# A path keeps only its last tags, so that one more wrapper near the top does not change every term.
_PATH_TAGS = 8
# A shell that scripts fill has no more elements than these, in all and in its body.
_FEW_ELEMENTS, _ELEMENTS_OF_A_SHELL = 150, 6
_MOST_DATA_VALUES = 300

Terms = NDArray[np.uint32]
Found = TypeVar("Found")

_DIGITS = re.compile(r"(?=[a-f]*[0-9])[0-9a-f]{8,}|[0-9]+")
_NAMED_BY = {"input": "name", "select": "name", "textarea": "name", "meta": "property", "link": "rel"}
# lxml looks an attribute up faster by bytes.
NAMING_ATTRIBUTES = {tag: name.encode() for tag, name in _NAMED_BY.items()}
CARRYING = {"img": ("src", "alt"), "source": ("src", "srcset"), "meta": ("content",)} | dict.fromkeys(
    ("video", "audio", "iframe", "embed"), ("src",)
)
"""The attributes whose values are facts of a page, by tag."""
_local = threading.local()


def term_ids(names: Iterable[str]) -> Terms:
    return np.unique(np.fromiter(map(text_number, names), np.uint32))


class Place:
    """Where an element stands. Pages of one site repeat a few places, so each is worked out once."""

    __slots__ = (
        "carries",
        "children",
        "classes",
        "depth",
        "id",
        "is_large",
        "path",
        "path_id",
        "repeated_on",
        "shows",
        "tag",
        "terms",
    )

    def __init__(self, tag: str, path: str, depth: int, classes: tuple[str, ...]) -> None:
        self.tag = tag
        self.path = path
        self.path_id = text_number(path)
        self.id = text_number(" ".join(classes), self.path_id + 1)
        self.depth = depth
        self.classes = classes
        self.terms: tuple[int, ...] = ()
        self.children: dict[tuple[object, str | None, str | None], Place] = {}
        self.is_large, self.repeated_on = True, 0
        """Whether its elements have had much markup, and the number of the last page on which that was known."""
        self.shows = tag not in ("", "script", "style")
        self.carries = tag == "script" or tag in CARRYING


class StructureReader:
    """Reads structure terms, and remembers the name behind each term's number."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.pages = 0
        self.repeated: Recent[object, Any] = Recent(_REMEMBERED_BLOCKS)
        """What the walk found in the blocks and scripts that several pages had."""
        self._met: Recent[object, bool] = Recent(10 * _REMEMBERED_BLOCKS)
        self._forget()

    @staticmethod
    def shared() -> "StructureReader":
        """This thread's reader."""
        if not hasattr(_local, "reader"):
            _local.reader = StructureReader()
        reader: StructureReader = _local.reader
        return reader

    def keep_if_repeated(self, key: object, found: Found) -> Found:
        """Most blocks and scripts come only once, and to keep those would take tens of MB."""
        if key in self._met:
            self.repeated[key] = found
        self._met[key] = True
        return found

    def names_of(self, pages: Sequence[Terms]) -> dict[int, str]:
        """The names behind the terms of pages that were just read."""
        terms = np.unique(np.concatenate(pages)).tolist()
        return {term: self.names[term] for term in terms if term in self.names}

    def _forget(self) -> None:
        # The last generation of names stays, for the pages that were read just before.
        self.names = dict(islice(reversed(self.names.items()), _MAX_REMEMBERED_NAMES))
        self._top = Place("", "", 0, ())
        self._folded: dict[tuple[object, ...], Place] = {}
        self._children: dict[tuple[object, ...], dict[tuple[object, str | None, str | None], Place]] = {}
        self._remembered = 0

    def top(self) -> Place:
        """The place above a page's root."""
        if self._remembered > _MAX_REMEMBERED_PLACES:
            self._forget()
        return self._top

    def place_of(self, element: Element, parent: Place | None) -> Place:
        tag, parent = element.tag, parent or self._top
        key = (tag, element.get("class"), element.get(_NAMED_BY.get(str(tag), "id")))
        return parent.children.get(key) or self.place_in(parent, key, 0)

    def terms(self, root: Element, places: Collection[Place], elements: int) -> Terms:
        found: set[int] = set().union(*[place.terms for place in places])
        if elements < _FEW_ELEMENTS and (paths := _data_paths(root)):
            named = {text_number(path): path for path in paths}
            self.names.update(named)
            found.update(named)
        if len(found) > MAX_TERMS:
            raise LimitError(f"a page has more than {MAX_TERMS:,} terms")
        terms = np.fromiter(found, np.uint32, len(found))
        terms.sort()
        return terms

    def place_in(self, parent: Place, key: tuple[object, str | None, str | None], seen: int) -> Place:
        if parent.depth >= MAX_DEPTH:
            raise LimitError(f"a page is nested deeper than {MAX_DEPTH:,} elements")
        if seen > MAX_ELEMENTS:
            raise LimitError(f"a page has more than {MAX_ELEMENTS:,} elements")
        if not isinstance(key[0], str):
            # A comment is no structure, but the text after it is its parent's.
            comment = parent.children[key] = Place("", parent.path, parent.depth, parent.classes)
            return comment
        tag = key[0][:40]
        classes = tuple(sorted(set(_DIGITS.sub("0", key[1][:1000]).split()))[:_MAX_CLASSES]) if key[1] else ()
        name = _DIGITS.sub("0", key[2][:80]) if key[2] else ""
        identity = (parent.path, parent.depth, parent.classes, tag, classes, name)
        place = self._folded.get(identity)
        if place is None:
            path = ">".join([*parent.path.split(">")[1 - _PATH_TAGS :], tag]) if parent.path else tag
            place = self._folded[identity] = Place(tag, path, parent.depth + 1, classes)
            # Shared, so that an unseen id or ancestor does not make a whole subtree unseen.
            place.children = self._children.setdefault((path, place.depth, classes), place.children)
            named = {text_number(term): term for term in _term_names(parent, place, name)}
            place.terms = tuple(named)
            self.names.update(named)
        parent.children[key] = place
        self._remembered += 1
        return place


class Places(dict[Element, Place]):
    """The places of a page's elements. One that a thinned walk left out is worked out when it is asked for."""

    def __missing__(self, element: Element) -> Place:
        unknown = [element, *takewhile(lambda above: above not in self, element.iterancestors())]
        reader, place = StructureReader.shared(), self.get(unknown[-1].getparent())  # type: ignore[arg-type]
        for other in reversed(unknown):
            place = self[other] = reader.place_of(other, place)
        return self[element]


def _data_paths(root: Element) -> set[str]:
    """Return the key paths in a shell's JSON. All shells have one markup, so only these tell a list from an entity."""
    body = root.find("body")
    if body is None or sum(element.tag != "script" for element in body.iter("*")) > _ELEMENTS_OF_A_SHELL:
        return set()
    data = [parsed(script.text or "") for script in body.iterfind(".//script[@type='application/json']")]
    return {path for value in data for path in islice(_key_paths(value), _MOST_DATA_VALUES)}


def _key_paths(value: Any) -> Iterator[str]:
    for path, inner in containers_in(value, entries=1):
        keys = inner if isinstance(inner, dict) and len(path) < _PATH_TAGS else ()
        for steps in (path, *((*path, key) for key in keys)):
            yield ".".join(("data", *(_DIGITS.sub("0", step[:40]) for step in steps)))


def _term_names(parent: Place, place: Place, name: str) -> list[str]:
    tag = place.tag
    names = [place.path]
    if name:
        names.append(f"{tag}[{_NAMED_BY[tag]}={name}]" if tag in _NAMED_BY else f"{tag}#{name}")
    for class_name in place.classes:
        names.append(f"{tag}.{class_name}")
        names.append(f"{place.path}.{class_name}")
    return names


def paper_content_terms(root: Element) -> set[str]:
    """The paper's terms: each piece of text with the tags that lead to it."""
    paths: dict[Element | None, str] = {}
    terms = set()
    for element in root.iter():
        above = paths.get(element.getparent(), "")
        if element.tail and (text := " ".join(element.tail.split())):
            terms.add(f"{above} {text}")
        if isinstance(element.tag, str):
            path = paths[element] = f"{above}/{element.tag}"
            if element.text and (text := " ".join(element.text.split())):
                terms.add(f"{path} {text}")
    return terms
