"""A column that a field may take, with its values in a sample."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sitecluster.hashing import stable_number
from sitecluster.page.json import listed
from sitecluster.records.naming import name_for_values
from sitecluster.records.overview import sample_of
from sitecluster.records.slots.told import letters_of
from sitecluster.records.wrapper import Field, Value

ID_DIGITS = 5
_SHOWN_VALUES, _LONGEST_MASKED = 3, 1000


def id_of(field: Field, digits: int = ID_DIGITS) -> str:
    """Return an id that comes from where a column is found, and so holds from run to run."""
    parts = sorted((name, value) for name, value in field.locators[0]._asdict().items() if value)
    number = stable_number((parts, field.pick, field.type in ("stock", "currency")))
    return f"c{number % 10**digits:0{digits}}"


@dataclass(eq=False)
class Candidate:
    """A field with what it reads."""

    field: Field
    values: list[Value | None]
    """One for each page or row of the sample."""
    is_default: bool
    id: str = ""
    is_a_part: bool = False
    """Whether it is cut from one of the default table's columns."""
    names: tuple[str, ...] = ()
    """Its name, and the names and ids of the columns with equal values."""

    @cached_property
    def texts(self) -> list[str]:
        """The first value of each page that has one."""
        return [str(listed(value)[0]) for value in self.values if listed(value)]

    @property
    def fill(self) -> float:
        return len(self.texts) / max(len(self.values), 1)

    @property
    def is_a_list(self) -> bool:
        return any(isinstance(value, list) for value in self.values)

    @property
    def type(self) -> str:
        return next(
            (inner.type for inner in self.field.fields if inner.name == self.field.pick), self.field.type
        )

    @cached_property
    def shape(self) -> str:
        """What it is by the look of its values, such as a date or an e-mail address, or nothing."""
        if self.type == "link":
            return "image" * any("image" in clue for clue in self.field.clues)
        return self.type if self.type in ("date", "price") else name_for_values(self.texts[:10], "en")

    @cached_property
    def letters(self) -> list[str]:
        return [letters_of("".join(map(str, listed(value)))) for value in self.values]

    def add_clues(self, clues: Mapping[str, float], label: str = "") -> None:
        ours = self.field.clues
        joined = ours | {name: max(trust, ours.get(name, 0)) for name, trust in clues.items()}
        self.field = replace(self.field, clues=joined, label=self.field.label or label)

    def meets(self, other: Candidate) -> bool:
        """Whether pages have both of two columns, as opposed to one in place of the other."""
        return sum(map(all, zip(self.letters, other.letters, strict=True))) > 1

    def overlaps(self, other: Candidate) -> bool:
        """Whether one of two columns mostly has the other's text."""
        pairs = [sorted(pair, key=len) for pair in zip(self.letters, other.letters, strict=True) if all(pair)]
        return 2 * sum(short in long for short, long in pairs) > len(pairs)

    def samples(self, mask: Callable[[str], str] = str, longest: int = 60) -> list[str]:
        """Secrets are masked before a value is cut short, since half of one would not be known."""
        shown = (
            sample_of(mask(sample_of(value, _LONGEST_MASKED)), longest)
            for value in self.values
            if value is not None
        )
        return list(dict.fromkeys(shown))[:_SHOWN_VALUES]

    def as_json(self, mask: Callable[[str], str] = str) -> dict[str, Any]:
        field = self.field
        about = {"id": self.id, "name": field.name, "label": field.label or None, "type": self.type}
        return about | {"fill": round(self.fill, 2), "values": self.samples(mask), "default": self.is_default}
