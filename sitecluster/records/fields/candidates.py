"""Every locator that could be a field, with what it finds on each page of a sample."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from lxml import etree

from sitecluster.page.embedded import json_values
from sitecluster.page.html import Element
from sitecluster.page.text import after_label, text_of
from sitecluster.page.xpaths import XML_SPACE, label_text
from sitecluster.records.fields.covering import names_of
from sitecluster.records.locators import Locator
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.shapes import likeness_of

# These bound the work on one page. A path longer than a few steps is too brittle to keep anyway.
_MAX_STEPS, _MAX_ELEMENTS, _MAX_JSON_PATHS, _MAX_JSON_DEPTH = 6, 6000, 600, 7
LONGEST_LABEL = 40
_PLAIN_TAG = re.compile(r"[a-z][a-z0-9]*")
_UNSEEN = frozenset(("script", "style", "template", "noscript", "svg", "select", "textarea", "iframe"))
_HEADING_TAGS = frozenset(
    ("th", "td", "dt", "label", "b", "strong", "span", "div", "h2", "h3", "h4", "h5", "h6")
)
_VALUE_ATTRIBUTES = {"img": "src", "meta": "content", "time": "datetime", "a": "href", "link": "href"}


class Hit(NamedTuple):
    """A value on a page. `start` and `end` count the page's pieces of text before and through it."""

    node: Any
    element: Element | None
    start: int
    end: int


class Step(NamedTuple):
    """An XPath to an element, and how brittle it is."""

    xpath: str
    cost: float
    steps: int
    hint: str
    label: str = ""


@dataclass(eq=False)
class Candidate:
    locator: Locator
    cost: float
    """About 1 for a locator that a person would write, and more the likelier it is to break."""
    hint: str
    """The name that the markup suggests."""
    label: str
    text_of: Callable[[Any], str]
    """Many candidates find one element, so they share a cache."""
    hits: dict[int, list[Hit]] = field(default_factory=dict)
    """By the page's number."""

    @cached_property
    def firsts(self) -> dict[int, str]:
        return {page: self.text_of(hits[0].node) for page, hits in self.hits.items()}

    def first_on(self, page: int) -> str:
        return self.text_of(self.hits[page][0].node)

    @cached_property
    def lists(self) -> dict[int, list[str]]:
        return {
            page: list(dict.fromkeys(self.text_of(hit.node) for hit in hits))
            for page, hits in self.hits.items()
        }

    @cached_property
    def likeness(self) -> float:
        return likeness_of(list(self.firsts.values()))

    @property
    def is_shown(self) -> bool:
        """Whether a reader sees its values, as opposed to their being in attributes or JSON."""
        return next(iter(self.hits.values()))[0].end > next(iter(self.hits.values()))[0].start


def _starts(element: Element) -> Iterator[Step]:
    """The XPaths that begin at an element."""
    return (Step(f"//{step}", cost, 0, hint) for step, cost, hint in names_of(element))


def _as_label(element: Element | None) -> str:
    text = label_text(element) if element is not None and _PLAIN_TAG.fullmatch(str(element.tag)) else ""
    is_plain = 1 < len(text) <= LONGEST_LABEL and '"' not in text and text == " ".join(text.split(" "))
    is_plain = is_plain and element is not None and (text.endswith(":") or element.tag in _HEADING_TAGS)
    return text if is_plain and "\n" not in text and "\t" not in text and any(map(str.isalpha, text)) else ""


def _after_labels(element: Element, tag: str, parent: Element) -> Iterator[Step]:
    before, first = element.getprevious(), parent[0]
    if before is not None and (label := _as_label(before)):
        yield Step(
            f'//{before.tag!s}[normalize-space()="{label}"]/following-sibling::*[1]', 0.7, 1, "", label
        )
    if first is not element and first.tag != tag and (label := _as_label(first)):
        yield Step(
            f'//{first.tag!s}[normalize-space()="{label}"]/following-sibling::{tag}', 0.8, 1, "", label
        )


class Candidates:
    """The candidates of a sample of one template's pages."""

    def __init__(self, pages: Sequence[Subject]) -> None:
        self.pages = pages
        self.spread = Counter(text for page in pages for text in set(page.texts))
        """On how many pages each piece of text is."""
        self.spans: list[dict[Element, tuple[int, int]]] = []
        self._text_of = cache(text_of)
        self._found: dict[tuple[str, str], Candidate] = {}
        for number, page in enumerate(pages):
            self._read_markup(number, page)
            self._read_labels(number, page)
            self._read_json(number, page)
            self._read_pairs(number, page)

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self._found.values())

    def is_script(self, text: str, share: float = 0.5) -> bool:
        return len(self.pages) > 1 and self.spread[text] >= max(2, share * len(self.pages))

    def label_before(self, page: int, hit: Hit) -> str:
        """The text before a shown value, if that is a label: it ends in a colon, or heads a row."""
        if hit.end == hit.start or not hit.start:
            return ""
        text = self.pages[page].texts[hit.start - 1]
        in_row = hit.element is not None and any(
            e.tag in ("td", "dd") for e in (hit.element, hit.element.getparent()) if e is not None
        )
        return (
            text
            if len(text) <= LONGEST_LABEL and (text.endswith(":") or (in_row and self.is_script(text, 0.2)))
            else ""
        )

    def _add(self, kind: str, step: Step, ending: str, cost: float, page: int, hit: Hit) -> None:
        key = kind, step.xpath + ending
        candidate = self._found.get(key)
        if candidate is None:
            candidate = self._found[key] = Candidate(
                Locator(*key), step.cost + cost, step.hint, step.label, self._text_of
            )
        candidate.hits.setdefault(page, []).append(hit)

    def _count_texts(
        self, page: Subject
    ) -> tuple[dict[Element, tuple[int, int]], dict[Element, list[tuple[str, int]]]]:
        """Which pieces of text each element spans, and its own pieces."""
        spans: dict[Element, tuple[int, int]] = {}
        own: dict[Element, list[tuple[str, int]]] = defaultdict(list)
        count = 0
        holder: Element | None
        for event, node in etree.iterwalk(page.root, ("start", "end", "comment", "pi")):
            if event == "start":
                spans[node] = count, count
                holder, text = node, None if node.tag in ("script", "style") else node.text
            else:
                holder, text = node.getparent(), node.tail
                if event == "end":
                    spans[node] = spans[node][0], count
            if text and text.strip(XML_SPACE) and holder is not None:
                own[holder].append((text, count))
                count += bool(text.strip())
        return spans, own

    def _read_markup(self, number: int, page: Subject) -> None:
        spans, own_texts = self._count_texts(page)
        self.spans.append(spans)
        stack: list[tuple[Element, list[Step]]] = [(page.root, [])]
        for _ in range(_MAX_ELEMENTS):
            if not stack:
                return
            element, ways = stack.pop()
            self._note(number, element, ways, spans[element], own_texts.get(element, []))
            stack += reversed(list(self._ways_to_children(element, ways)))

    def _ways_to_children(self, parent: Element, above: list[Step]) -> Iterator[tuple[Element, list[Step]]]:
        # The cheapest few, whether near or far: the rest only multiply the same finds.
        above = sorted((way for way in above if way.steps < _MAX_STEPS), key=lambda way: way.cost)[:10]
        ranks: Counter[object] = Counter()
        for child in parent:
            ranks[tag := child.tag] += 1
            if not isinstance(tag, str) or tag in _UNSEEN:
                continue
            if not _PLAIN_TAG.fullmatch(tag):
                yield (
                    child,
                    [
                        Step(f"{way.xpath}/*", way.cost + 0.4, way.steps + 1, way.hint, way.label)
                        for way in above
                    ],
                )
                continue
            ways = [*_starts(child), *_after_labels(child, tag, parent)]
            hint = ways[0].hint if ways else ""
            for xpath, cost, steps, far_hint, label in above:
                ways.append(Step(f"{xpath}/{tag}", cost + 0.3, steps + 1, hint or far_hint, label))
                if ranks[tag] > 1:
                    ways.append(Step(f"{xpath}/{tag}[{ranks[tag]}]", cost + 0.8, steps + 1, hint or far_hint))
            yield child, ways

    def _note(
        self, page: int, element: Element, ways: list[Step], span: tuple[int, int], own: list[tuple[str, int]]
    ) -> None:
        start, end = span
        attribute = (
            "content"
            if element.get("itemprop") and element.get("content")
            else _VALUE_ATTRIBUTES.get(str(element.tag))
        )
        value = element.get(attribute, "").strip() if attribute else ""
        for way in ways:
            if end > start:
                self._add("xpath", way, "", 0, page, Hit(element, element, start, end))
            for rank, (text, at) in enumerate(own[:8], 1):
                if text.strip():
                    self._add(
                        "xpath",
                        way,
                        f"/text()[normalize-space()][{rank}]",
                        0.3 * rank,
                        page,
                        Hit(text, element, at, at + 1),
                    )
            if value and not value.startswith(("data:", "javascript:", "#")):
                self._add("xpath", way, f"/@{attribute}", 0.1, page, Hit(value, element, start, start))

    def _read_labels(self, number: int, page: Subject) -> None:
        texts, seen = page.texts, set()
        holders = {span[0]: element for element, span in self.spans[number].items() if span[1] == span[0] + 1}
        for index, text in enumerate(texts[:_MAX_ELEMENTS]):
            head, colon, rest = text.partition(":")
            label = (
                head + colon if colon and len(head) <= LONGEST_LABEL and not rest.startswith("/") else text
            )
            is_label = (
                len(label) <= LONGEST_LABEL
                and (colon or self.is_script(label))
                and "\n" not in label
                and any(map(str.isalpha, label))
            )
            if is_label and label not in seen and (value := after_label(texts[index : index + 3], label)):
                seen.add(label)
                at = index if label != text else index + 1 + (texts[index + 1] == ":")
                is_marked = bool(colon) or texts[index + 1].startswith(":")
                step = Step(label, 0.4 if is_marked else 1.3, 0, "", label + ":" * (is_marked and not colon))
                self._add("label", step, "", 0, number, Hit(value, holders.get(at), at, at + 1))

    def _read_pairs(self, number: int, page: Subject) -> None:
        """Under a table's headings, only the label tells which cell is which."""
        for label, pair in page.pairs.items():
            if pair.element.tag == "td" and pair.element in self.spans[number]:
                hit = Hit(pair.value, pair.element, *self.spans[number][pair.element])
                self._add("subject", Step(f"specs.{label}", 0.9, 0, "", label), "", 0, number, hit)

    def _read_json(self, number: int, page: Subject) -> None:
        for path in list(dict.fromkeys(json_paths(page.json, "")))[:_MAX_JSON_PATHS]:
            cost = (0.3 if path.partition(".")[0] in page.linked_data else 1.2) + 0.1 * path.count(".")
            for value in filter(None, json_values(page.json, path)[:100]):
                self._add(
                    "json",
                    Step(path, cost, 0, path.rpartition(".")[2]),
                    "",
                    0,
                    number,
                    Hit(value, None, 0, 0),
                )


def json_paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for entry in value[:5]:
            yield from () if isinstance(entry, list) else json_paths(entry, path)
    elif isinstance(value, dict) and path.count(".") < _MAX_JSON_DEPTH:
        for key, inner in value.items():
            if "." not in key and not key.startswith("@"):
                yield from json_paths(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, str | int):
        yield path
