"""Short selectors that could reach an element, from the most robust to the least."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.pages.html import Element, text_of

_USABLE = re.compile(r"[A-Za-z][A-Za-z_-]*[0-9]?[A-Za-z_-]*")
_TAG = re.compile(r"[a-z][a-z0-9-]*")
_LAYOUT = re.compile(
    r"(?:col(?:-(?:xs|sm|md|lg|xl))?(?:-\d+)?|row|container|flex|grid|ui|left|right|clearfix|(?:tw|m|p)[a-z]?-.*)$"
)
_LANDMARKS = frozenset(
    ("main", "article", "table", "tbody", "dl", "h1", "h2", "h3", "header", "footer", "ul", "section")
)
_LABEL_TAGS = frozenset(("th", "dt", "label", "b", "strong", "span", "td", "h2", "h3", "h4", "div"))
_SCOPES = 8


class Selector(NamedTuple):
    cost: float
    text: str
    hint: str
    """What to call a field that it reaches."""
    is_labelled: bool = False

    @property
    def kind(self) -> str:
        return "xpath" if self.text.startswith("/") else "css"


def own_text_of(element: Element) -> str:
    return " ".join(" ".join([element.text or "", *(child.tail or "" for child in element)]).split())


def marks(element: Element) -> list[Selector]:
    """The selectors of one step that an element matches."""
    tag = str(element.tag)
    if not _TAG.fullmatch(tag):
        return []
    found = []
    for name in ("itemprop", "rel", "data-testid", "property"):
        if _USABLE.fullmatch(value := element.get(name, "")) and value not in ("nofollow", "noopener"):
            found.append(Selector(0.4 if name == "itemprop" else 1.2, f'{tag}[{name}="{value}"]', value))
    if _USABLE.fullmatch(name := element.get("id", "")):
        found.append(Selector(0.9, f"#{name}", name))
    for place, name in enumerate(element.get("class", "").split()[:8]):
        if _USABLE.fullmatch(name):
            is_layout = _LAYOUT.match(name) or name.startswith(("type-", "is-", "has-", "text-"))
            # An element's first class tends to say what it is, and the later ones how it looks.
            cost = 2.5 if is_layout else 1 + place / 100
            found.append(Selector(cost, f"{tag}.{name}", "" if is_layout else name))
    return [*found, Selector(0.8 if tag == "h1" else 1.5, tag, "")]


def _labelled(element: Element) -> Iterator[Selector]:
    label = element.getprevious()
    if (
        label is None
        or label.tag not in _LABEL_TAGS
        or not _TAG.fullmatch(str(element.tag))
        or (label.tail or "").strip()
    ):
        return
    text = text_of(label)
    is_label = label.tag in ("th", "dt", "label") or text.endswith((":", "："))
    is_label = is_label or (label.tag == "td" and label.getprevious() is None and element.getnext() is None)
    if (
        is_label
        and 0 < len(text) <= 40
        and '"' not in text
        and "\u00a0" not in "".join(map(str, label.itertext()))
    ):
        yield Selector(
            0.3,
            f'//{label.tag!s}[normalize-space()="{text}"]/following-sibling::{element.tag!s}[1]',
            text,
            True,
        )


def _column_heading(cell: Element) -> str:
    table = next(cell.iterancestors("table"), None)
    headings = [] if table is None else table.xpath("./thead/tr[1]/th | ./tr[1][not(td)]/th")
    column = sum(1 for _ in cell.itersiblings("td", "th", preceding=True))
    return text_of(headings[column])[:40] if column < len(headings) else ""


class Selectors:
    """Lists the candidate selectors for the elements of one page."""

    def __init__(self) -> None:
        self._marks: dict[Element, list[Selector]] = {}
        self._scopes: dict[Element | None, list[Selector]] = {None: []}

    def _marks_of(self, element: Element) -> list[Selector]:
        if element not in self._marks:
            self._marks[element] = marks(element)
        return self._marks[element]

    def _scopes_of(self, element: Element | None) -> list[Selector]:
        """The nearest marks on an element and above it. Parents must be asked before their children."""
        if element not in self._scopes:
            assert element is not None
            own = [m for m in self._marks_of(element) if m.cost < 1.5 or m.text in _LANDMARKS]
            above = [] if element.tag == "body" else self._scopes.get(element.getparent(), [])
            self._scopes[element] = [*own[:4], *above][:_SCOPES] if element.tag != "body" else []
        return self._scopes[element]

    def of(self, element: Element) -> list[Selector]:
        parent, own = element.getparent(), self._marks_of(element)
        self._scopes_of(element)
        if parent is None or not own:
            return own
        found = [*_labelled(element), *own]
        position = (
            1 + len(list(element.itersiblings(str(element.tag), preceding=True))) if len(parent) < 40 else 0
        )
        if position:
            heading = _column_heading(element) if element.tag == "td" else ""
            own = [*own, Selector(3.5, f"{element.tag!s}:nth-of-type({position})", heading)]
        for distance, scope in enumerate(self._scopes_of(parent)):
            found += [
                Selector(scope.cost + m.cost + distance / 20, f"{scope.text} {m.text}", m.hint or scope.hint)
                for m in own
            ]
        for above in self._marks_of(parent):
            found += [
                Selector(above.cost + m.cost + 0.3, f"{above.text} > {m.text}", m.hint or above.hint)
                for m in own
            ]
        return found
