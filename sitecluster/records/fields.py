"""A dataset's `fields.json`, whose fields each have one plain selector. What is constant in a template is its script, and what varies is data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import parsel

from sitecluster.pages.html import Element, text_of
from sitecluster.pages.terms import StructureReader
from sitecluster.records.affixes import Affixes, find_affixes, strip_affixes
from sitecluster.records.selectors import Selector, Selectors, own_text_of

MAX_PAGES = 40
_MAX_ELEMENTS = 3000
_MAX_FIELDS = 60
_MIN_COVERAGE = 0.15

_NEVER_DATA = frozenset(
    ("head", "script", "style", "noscript", "template", "svg", "nav", "select", "button", "textarea")
)
_EMPHASIS = frozenset(("b", "i", "em", "strong", "code"))
_NAVIGATION = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|breadcrumbs?|crumbs|pagination|pager|dropdown|widget)(?:$|[\s_-])"
)
_PAGE_FURNITURE = re.compile(r"(?:^|\s)(?:site-|page-)?(?:footer|sidebar|menu)(?:$|\s)")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?")
_OF_THE_REQUEST = re.compile(
    r"\d\s?(?:ms|µs|milliseconds?)\b|\d\.\d+\s?s(?:ec\w*)?\b|\b(?:generated|rendered|served) (?:at|in|on)\b",
    re.I,
)
_TOKEN = re.compile(r"(?=[\w+/=-]*\d)[\w+/=-]{20,}$")
_TOKEN_NAME = re.compile(r"token|csrf|nonce|session|request|trace", re.IGNORECASE)


@dataclass
class Field:
    name: str
    selector: str
    type: str
    """css or xpath."""
    value: str
    """What to take of each element: text, own text, or @attribute."""
    repeated: bool
    coverage: float
    examples: list[str]
    strip: Affixes = ("", "")
    """The template's words before and after the value, to take off where they stand."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def extract(self, page: parsel.Selector) -> str | list[str] | None:
        found = page.xpath(self.selector) if self.type == "xpath" else page.css(self.selector)
        values = [
            strip_affixes(value, self.strip) for match in found if (value := _value(match.root, self.value))
        ]
        return values if self.repeated else values[0] if values else None


def _value(element: Element, how: str) -> str:
    if how.startswith("@"):
        return element.get(how[1:], "").strip()
    return own_text_of(element) if how == "own text" else text_of(element)


def _how(element: Element) -> str | None:
    """How an element holds a value, or None if it only holds other elements."""
    if element.tag == "img" or (element.get("itemprop") and element.get("content")):
        return "@src" if element.tag == "img" else "@content"
    if not own_text_of(element):
        return (
            "text"
            if element.tag in ("td", "dd", "h1")
            and len(element) <= 3
            and len(text_of(element)) in range(1, 300)
            else None
        )
    # A part with a class of its own is a field of its own; plain emphasis and links are part of the text.
    marked = any(child.get("class") and text_of(child) for child in element.iterchildren("*"))
    return "own text" if marked and element.tag != "p" else "text"


def _is_mostly_links(element: Element) -> bool:
    """A class name alone cannot tell navigation: page builders wrap everything in `widget`."""
    return 2 * sum(len(text_of(link)) for link in element.iter("a")) > len(
        text_of(element)
    ) or "crumb" in element.get("class", "")


def _is_furniture(element: Element, in_content: bool) -> bool:
    if element.tag in ("html", "body"):
        return False
    said = f"{element.get('class', '')} {element.get('id', '')} {element.get('role', '')}".lower()
    if element.tag in _NEVER_DATA or (_NAVIGATION.search(said) and _is_mostly_links(element)):
        return True
    outer = element.tag in ("header", "footer", "aside") or _PAGE_FURNITURE.search(said)
    return bool(outer) and not in_content and element.find(".//h1") is None


class _Evidence:
    """Which elements each candidate selector reaches on a template's pages."""

    def __init__(self, roots: Sequence[Element]) -> None:
        self.reach: dict[str, list[tuple[int, Element]]] = defaultdict(list)
        self.selectors: dict[str, Selector] = {}
        self.how: dict[Element, str] = {}
        self.paths: dict[Element, int] = {}
        for number, root in enumerate(roots):
            self._read(number, root)

    def _read(self, number: int, root: Element) -> None:
        selectors = Selectors()
        furniture, content = set(), set()
        for element, place in list(StructureReader.shared().places(root).items())[:_MAX_ELEMENTS]:
            parent = element.getparent()
            if parent in content or element.tag in ("main", "article"):
                content.add(element)
            if parent in furniture or _is_furniture(element, element in content):
                furniture.add(element)
            elif how := _how(element):
                self.how[element] = how
            self.paths[element] = place.path_id
            reached = selectors.of(element)
            if element in self.how or any(text.strip() for text in element.itertext()):
                for text, selector in {selector.text: selector for selector in reached}.items():
                    self.reach[text].append((number, element))
                    self.selectors.setdefault(text, selector)


def _is_data(values: Sequence[str], selector: Selector) -> bool:
    if (
        len(set(values)) < 2
        or sum(bool(_OF_THE_REQUEST.search(v)) and len(v) < 120 for v in values) > len(values) * 0.8
    ):
        return False
    # The time of the request differs from page to page in its clock alone.
    if all(map(_CLOCK.search, values)) and len({_CLOCK.sub("", value) for value in values}) == 1:
        return len({found[0][:2] for value in values if (found := _CLOCK.search(value))}) > 2
    looks_random = all(
        _TOKEN.search(value) and "/" not in value[:1] and "-" not in value[-8:] for value in values
    )
    return not (looks_random and (_TOKEN_NAME.search(selector.text + values[0]) or not selector.hint))


def _name(selector: Selector, tag: object, taken: set[str]) -> str:
    hint = (
        "title"
        if tag == "h1" and not selector.is_labelled and "itemprop" not in selector.text
        else selector.hint
    )
    hint = re.sub(r"^(?:col|entry|field|js)[-_]|^img\b.*", "", hint)
    name = "_".join(re.findall(r"[^\W_]+", hint.lower()))[:40] or {"img": "image", "time": "date"}.get(
        str(tag), "text"
    )
    return next(n for n in (name, *(f"{name}_{i}" for i in range(2, _MAX_FIELDS + 3))) if n not in taken)


def suggest_fields(roots: Sequence[Element]) -> list[Field]:
    evidence = _Evidence(roots[:MAX_PAGES])
    pages = min(len(roots), MAX_PAGES)
    options = []
    for text, reached in evidence.reach.items():
        covered = len({number for number, _ in reached})
        if covered < max(2, _MIN_COVERAGE * pages) or not all(
            element in evidence.how for _, element in reached
        ):
            continue
        # A selector that lands in different places on different pages mixes different things.
        if Counter(evidence.paths[element] for _, element in reached).most_common(1)[0][1] >= 0.85 * len(
            reached
        ):
            selector, repeated = evidence.selectors[text], len(reached) > covered
            by_position = ":nth" in text and not (selector.hint and text.rpartition(" ")[2].startswith("td"))
            order = (
                not selector.is_labelled,
                by_position,
                repeated,
                -len(reached),
                selector.cost,
                len(text),
                text,
            )
            options.append((order, selector, repeated, covered))
    fields: list[Field] = []
    claimed: set[Element] = set()
    seen_values: set[tuple[str, ...]] = set()
    found: dict[str, dict[int, list[str]]] = {}
    for _, selector, repeated, covered in sorted(options):
        elements = [element for _, element in evidence.reach[selector.text]]
        if len(fields) >= _MAX_FIELDS or any(element in claimed for element in elements):
            continue
        how = Counter(evidence.how[element] for element in elements).most_common(1)[0][0]
        values = tuple(_value(element, how) for element in elements)
        on_each_page = defaultdict(list)
        for (number, _), value in zip(evidence.reach[selector.text], values, strict=True):
            on_each_page[number].append(value)
        if len(set(map(tuple, on_each_page.values()))) < 2:
            claimed.update(elements if not repeated or len(set(values)) > 1 else ())
            continue
        if repeated and _is_script(on_each_page.values()):
            continue
        claimed.update(elements)
        is_emphasis = elements[0].tag in _EMPHASIS and not selector.hint
        if (
            not is_emphasis
            and _is_data(values, selector)
            and (selector.is_labelled or values not in seen_values)
        ):
            seen_values.add(values)
            name = _name(selector, elements[0].tag, {"url", "split", *(field.name for field in fields)})
            found[name] = on_each_page
            examples = [value[:200] for value in list(dict.fromkeys(values))[:3]]
            fields.append(
                Field(name, selector.text, selector.kind, how, repeated, round(covered / pages, 2), examples)
            )
    _strip_confirmed(fields, found)
    return sorted(fields, key=lambda field: (field.repeated, field.name != "title", -field.coverage))


def _strip_confirmed(fields: list[Field], found: dict[str, dict[int, list[str]]]) -> None:
    """Take the constant words off a value where another field of the page shows the same value."""
    affixes = {
        field.name: find_affixes([values[0] for values in found[field.name].values()])
        for field in fields
        if not field.repeated and not field.value.startswith("@")
    }
    bare = {
        name: {
            (page, strip_affixes(v, affixes.get(name) or ("", "")))
            for page, own in pages.items()
            for v in own
        }
        for name, pages in found.items()
    }
    for field in fields:
        own = bare[field.name]
        confirmed = any(len(own & other) > len(own) / 2 for other in bare.values() if other is not own)
        if confirmed and (strip := affixes.get(field.name)):
            field.strip = strip
            field.examples = [strip_affixes(example, strip) for example in field.examples]


def _is_script(pages: Iterable[list[str]]) -> bool:
    """Whether a run of elements is mostly labels and headings, the same from page to page."""
    sets = [set(values) for values in pages]
    spread = Counter(value for values in sets for value in values)
    return sum(count for count in spread.values() if count > 0.7 * len(sets)) > spread.total() / 2
