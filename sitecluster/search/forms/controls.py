"""What a search form lets one choose besides a word: menus, switches and ranges."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal, InvalidOperation
from math import ceil

from sitecluster.page.html import Element
from sitecluster.page.text import spaced_text_of
from sitecluster.search.forms.as_a_browser import untouched_value
from sitecluster.search.forms.purpose import filled_in, said, type_of

Value = str | tuple[str, ...] | None
"""Of a control; None leaves it out."""
Values = dict[str, Value]

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LOW = (
    "min",
    "minimum",
    "from",
    "start",
    "after",
    "since",
    "low",
    "lo",
    "gte",
    "begin",
    "von",
    "ab",
    "desde",
)
_HIGH = ("max", "maximum", "to", "end", "before", "until", "high", "hi", "lte", "till", "bis", "hasta")
_ORDER = frozenset(
    ("sort", "sortby", "order", "orderby", "ordering", "dir", "direction", "sortierung", "tri")
)
_PAGE_SIZE = re.compile(
    r"per.?page|page.?size|(?:^|\W|_)(?:limit|rows|rpp|size|num|count|results)$", re.IGNORECASE
)
_ANY = re.compile(
    r"\W*(?:$|(?:all|any|select|choose|please|both|alle|tous|toutes|todos|todas|tutti)\b)", re.IGNORECASE
)
_DATE = re.compile(r"date|datum|fecha|day|since|until|after|before", re.IGNORECASE)
_DATE_HINT = re.compile(r"(dd|tt|jj|mm|yyyy|jjjj|aaaa)([-./])(dd|mm)\2(dd|yyyy|jjjj|aaaa)", re.IGNORECASE)
_DATE_FORMATS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
# A range without stated ends is tried between these, and is left open beyond them. The first day is past
# the 12th, so that a site which reads it as a month says so.
_FIRST_DAY, _LAST_DAY = date(1800, 1, 28).toordinal(), date(2200, 1, 1).toordinal()
_LARGEST_NUMBER = 10**12
# A lone number with stated ends is a menu, if it has no more values than this.
_LONGEST_COUNT = 300


@dataclass(frozen=True)
class Menu:
    """A select, or a group of radio buttons or check boxes."""

    name: str
    options: tuple[str, ...]
    is_forced: bool = False
    """No option means "any", so only all of them together give everything."""


@dataclass(frozen=True)
class Range:
    """Two controls for a lower and an upper end. Its steps are whole numbers, which `spell` turns into values."""

    low: str
    high: str
    first: int = 0
    last: int = _LARGEST_NUMBER
    date_formats: tuple[str, ...] = ()
    """Those that it may take, the likeliest first."""
    options: tuple[str, ...] = ()
    decimals: int = 0

    @property
    def name(self) -> str:
        return self.low

    def spell(self, step: int) -> str:
        if self.options:
            return self.options[step]
        if self.date_formats:
            return date.fromordinal(step).strftime(self.date_formats[0])
        return str(Decimal(step).scaleb(-self.decimals))

    def between(self, low: int, high: int) -> Values:
        return {self.low: self.spell(low), self.high: self.spell(high)}


@dataclass
class Controls:
    widest: Values = field(default_factory=dict)
    """The values that ask for the most, where the form's own do not."""
    menus: list[Menu] = field(default_factory=list)
    ranges: list[Range] = field(default_factory=list)
    switches: list[tuple[str, Value]] = field(default_factory=list)
    """Lone check boxes, each with the value that it does not have at first."""
    orders: list[Menu] = field(default_factory=list)

    @property
    def can_choose(self) -> bool:
        return bool(self.menus or self.ranges or self.switches)

    @classmethod
    def of(cls, form: Element) -> Controls:
        named: dict[str, list[Element]] = defaultdict(list)
        for control in filled_in(form):
            if control.get("name"):
                named[control.get("name", "")].append(control)
        controls = cls()
        for low, high in list(_pairs(named)):
            if span := _range(named[low][0], named[high][0]):
                controls._add_range(span, {name: named.pop(name) for name in (low, high)})
        for name, group in named.items():
            controls._add(name, group)
        return controls

    def _add_range(self, span: Range, ends: dict[str, list[Element]]) -> None:
        self.ranges.append(span)
        is_closed = span.options or type_of(ends[span.low][0]) == "range"
        self.widest |= span.between(span.first, span.last) if is_closed else dict.fromkeys(ends, "")
        self.widest |= {name: value for name, group in ends.items() for value in _choices(group)[1]}

    def _add(self, name: str, group: list[Element]) -> None:
        first, (values, neutral) = group[0], _choices(group)
        if not values:
            return
        if _ORDER & set(_words(name)):
            self.orders.append(Menu(name, values))
        elif _PAGE_SIZE.search(name) and all(value.isdigit() and int(value) % 5 == 0 for value in values):
            self.widest[name] = max(values, key=int)
        elif type_of(first) == "checkbox" and len(group) == 1:
            self.switches.append((name, values[0] if first.get("checked") is None else None))
        else:
            self._add_menu(Menu(name, values), group, neutral)

    def _add_menu(self, menu: Menu, group: list[Element], neutral: list[str]) -> None:
        """Note a control that narrows a search, and the value with which it narrows least."""
        first = group[0]
        widest: Value = None
        if type_of(first) == "checkbox" or first.get("multiple") is not None:
            is_preset = any(
                control.xpath("descendant-or-self::*[@checked or @selected]") for control in group
            )
            widest = menu.options if is_preset else None
        elif first.tag != "select" or untouched_value(first) is not None:
            menu = replace(menu, is_forced=not neutral and type_of(first) != "number")
            widest = menu.options[0] if menu.is_forced else "".join(neutral[:1])
        if not menu.is_forced or len(menu.options) > 1:
            self.widest[menu.name] = widest
            self.menus.append(menu)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _means_any(value: str, text: str) -> bool:
    """A label alone is not enough: All Saints is a parish."""
    return not value.strip() or (
        value.lower() in ("0", "-1", "*", "%", "all", "any", "both") and bool(_ANY.match(text))
    )


def _number(text: str | None) -> Decimal | None:
    try:
        number = Decimal(text or "")
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number) <= _LARGEST_NUMBER else None


def _choices(group: list[Element]) -> tuple[tuple[str, ...], list[str]]:
    """Return the values of a control that narrow a search, and those that mean "any"."""
    options = _options(group)
    narrowing = dict.fromkeys(value for value, text in options if not _means_any(value, text))
    return tuple(narrowing), [value for value, text in options if _means_any(value, text)]


def _options(group: list[Element]) -> list[tuple[str, str]]:
    """Each value with its label."""
    first = group[0]
    if first.tag == "select":
        options = first.xpath(".//option[not(@disabled) or @value='']")
        return [(option.get("value", spaced_text_of(option)), spaced_text_of(option)) for option in options]
    if type_of(first) in ("radio", "checkbox"):
        return [(box.get("value", "on"), (box.tail or "").strip() or box.get("value", "on")) for box in group]
    return [(str(number), str(number)) for number in _few_numbers(first)]


def _few_numbers(control: Element) -> range:
    low, high = _number(control.get("min")), _number(control.get("max"))
    if (
        type_of(control) not in ("number", "range")
        or low is None
        or high is None
        or high - low >= _LONGEST_COUNT
    ):
        return range(0)
    return range(int(low), int(high) + 1)


def _stem(name: str, ends: tuple[str, ...]) -> str | None:
    """A name without its word for an end: `price` of `min_price`, `priceMin` and `minprice`."""
    words = _words(name)
    for index, word in enumerate(words):
        if word in ends:
            return "".join(words[:index] + words[index + 1 :])
    joined = "".join(words)
    for end in (end for end in ends if end in ("min", "max", "from", "to", "start", "end")):
        if joined.startswith(end) or joined.endswith(end):
            return joined.removeprefix(end) if joined.startswith(end) else joined.removesuffix(end)
    return None


def _pairs(named: dict[str, list[Element]]) -> Iterator[tuple[str, str]]:
    left = [name for name, group in named.items() if type_of(group[0]) not in ("radio", "checkbox")]
    for low in list(left):
        highs = {_stem(name, _HIGH): name for name in reversed(left) if name != low}
        if (stem := _stem(low, _LOW)) is not None and stem in highs and low in left:
            left.remove(low)
            left.remove(highs[stem])
            yield low, highs[stem]
    yield from _like_neighbours({name: named[name][0] for name in left})


def _like_neighbours(controls: dict[str, Element]) -> Iterator[tuple[str, str]]:
    """Yield the ranges whose names are in other languages: two neighbours of one kind, which are not for words."""
    left = list(controls)
    while len(left) > 1:
        low, high = controls[name := left.pop(0)], controls[left[0]]
        if type_of(low) == type_of(high) in ("date", "number", "range") and said(low, "min", "max") == said(
            high, "min", "max"
        ):
            yield name, left.pop(0)


def _date_formats(control: Element) -> tuple[str, ...]:
    if type_of(control) in ("date", "month"):
        return ("%Y-%m",) if type_of(control) == "month" else _DATE_FORMATS[:1]
    if hint := _DATE_HINT.search(said(control, "placeholder", "title", "data-format", "data-date-format")):
        letters = (
            "%Y" if len(part) == 4 else "%m" if part.lower() == "mm" else "%d" for part in hint.group(1, 3, 4)
        )
        return (hint[2].join(letters),)
    is_text = type_of(control) in ("", "text")
    return _DATE_FORMATS if is_text and _DATE.search(said(control, "name", "id", "class")) else ()


def _range(low: Element, high: Element) -> Range | None:
    names = low.get("name", ""), high.get("name", "")
    if low.tag == "select" or high.tag == "select":
        values = {*_choices([low])[0], *_choices([high])[0]}
        numbers = {value: number for value in values if (number := _number(value)) is not None}
        if len(numbers) < max(2, len(values)):
            return None
        return Range(*names, last=len(numbers) - 1, options=tuple(sorted(numbers, key=numbers.__getitem__)))
    if formats := _date_formats(low):
        return Range(*names, _FIRST_DAY, _LAST_DAY, formats)
    first, last = _number(low.get("min")), _number(high.get("max"))
    return Range(*names, int(first or 0), _LARGEST_NUMBER if last is None else ceil(last))
