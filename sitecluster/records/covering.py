"""Finding XPaths that between them give a field's known values, since a template may show it in several forms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeVar

from sitecluster.page.html import Element

Way = TypeVar("Way")
_SAFE = re.compile(r"[A-Za-z_][\w:.$-]*")
_SERIAL = re.compile(r"\d{3}")
_PLAIN_TAG = re.compile(r"[a-z][a-z0-9]*")
_NAMING_ATTRIBUTES = ("itemprop", "property", "data-testid", "id", "rel")
_LANDMARKS = frozenset(("h1", "h2", "title", "main", "article", "time", "address", "body", "table", "dl"))
# More forms than this are not a template's, and more steps are too brittle to keep.
_MOST_FORMS, _MOST_STEPS = 4, 6
_TRIED_ELEMENTS = 8
# A wrong value costs so many right ones.
_COST_OF_A_WRONG = 2


def _is_lasting(name: str) -> bool:
    return bool(_SAFE.fullmatch(name)) and not _SERIAL.search(name)


def names_of(element: Element) -> Iterator[tuple[str, float, str]]:
    """Yield the steps that name an element, each with how brittle it is and the word that it goes by."""
    tag = _tag_of(element)
    for name in (*_NAMING_ATTRIBUTES, *["name"] * (tag == "meta")):
        if _is_lasting(value := element.get(name, "")):
            yield f'{tag}[@{name}="{value}"]', 0.5 if name == "itemprop" else 0.9, value
    for rank, name in enumerate(element.get("class", "").split()[:4]):
        if _is_lasting(name):
            # An element's first class tends to say what it is, and the later ones how it looks.
            yield f'{tag}[has-class("{name}")]', 1 + rank / 20 + 0.4 * any(map(str.isdigit, name)), name
    if tag in _LANDMARKS:
        yield tag, 0.8 if tag in ("h1", "title") else 2, ""


def ways_to(element: Element, row: Element | None = None) -> dict[str, float]:
    """XPaths to an element from the root or from its row, each with how brittle it is."""
    if element is row:
        return {".": 0.0}
    start, tag = "//" if row is None else ".//", _tag_of(element)
    own = [(step, cost) for step, cost, _ in names_of(element)]
    ways = {start + step: cost for step, cost in (*own, *[(tag, 1.6)] * (row is not None))}
    below, plain, ranked = element, "", ""
    for above in islice(element.iterancestors(), _MOST_STEPS * 2):
        if below is row:
            break
        rank = 1 + len(list(islice(below.itersiblings(str(below.tag), preceding=True), 50)))
        plain, ranked = f"/{_tag_of(below)}{plain}", f"/{_tag_of(below)}[{rank}]{ranked}"
        steps, below = plain.count("/"), above
        anchors = (
            [(".", 1.0)]
            if above is row
            else [(start + step, cost) for step, cost, _ in islice(names_of(above), 3)]
        )
        for anchor, cost in anchors:
            if steps <= _MOST_STEPS or above is row:
                ways[anchor + plain] = cost + 0.3 * steps
                ways[anchor + ranked] = cost + 0.3 * steps + 1.5
            for step, more in own[:3]:
                ways[f"{anchor}{'/' if steps == 1 else '//'}{step}"] = cost + more + 0.05 * steps
    return ways


def _tag_of(element: Element) -> str:
    return str(element.tag) if _PLAIN_TAG.fullmatch(str(element.tag)) else "*"


def ways_to_all(elements: Iterable[tuple[Element, Element | None]]) -> dict[str, float]:
    """Those to a few elements that between them have each form of markup."""
    forms: dict[object, tuple[Element, Element | None]] = {}
    for element, row in elements:
        above = (element, *islice(element.iterancestors(), 2))
        forms.setdefault(
            tuple((own.tag, _SERIAL.sub("", own.get("class", ""))) for own in above), (element, row)
        )
    ways: dict[str, float] = {}
    for element, row in list(forms.values())[:_TRIED_ELEMENTS]:
        ways |= ways_to(element, row)
    return ways


def cover(
    ways: Mapping[Way, float], wanted: list[object], read: Callable[[Way, int], object]
) -> tuple[list[Way], float]:
    """The ways that, tried in order, best give what is wanted of each page or row; and the share that they get right."""
    given = {way: [read(way, number) for number in range(len(wanted))] for way in ways}
    unanswered, chosen, right = set(range(len(wanted))), list[Way](), 0

    def gain(way: Way) -> float:
        found = [given[way][number] == wanted[number] for number in unanswered if given[way][number]]
        return sum(found) - _COST_OF_A_WRONG * found.count(False) - ways[way] / 20

    while len(chosen) < _MOST_FORMS and ways and gain(best := max(ways, key=gain)) > 0:
        chosen.append(best)
        right += sum(given[best][number] == wanted[number] for number in unanswered if given[best][number])
        unanswered = {number for number in unanswered if not given[best][number]}
    return chosen, (right + sum(not wanted[number] for number in unanswered)) / max(1, len(wanted))
