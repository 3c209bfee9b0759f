"""The field `specs`, which has the labelled values that get no column of their own."""

from collections import Counter

from sitecluster.page.html import first_class
from sitecluster.records.known import FEWEST_TO_COMPARE
from sitecluster.records.locators import Locator
from sitecluster.records.slots.columns import Column
from sitecluster.records.slots.places import share
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.slots.told import Told
from sitecluster.records.subject.subject import SPECS
from sitecluster.records.wrapper import Field


class Specs:
    """Decides which of a sample's labelled values stand in `specs`."""

    def __init__(self, sample: Sample, is_of_products: bool) -> None:
        self._sample, self._pages, self._is_of_products = sample, sample.pages, is_of_products
        self._specs: list[dict[str, str]] = [page.read(SPECS) for page in self._pages]
        self._is_comparable = len(self._pages) >= FEWEST_TO_COMPARE
        self._kept: set[str] = set()

    def _values_of(self, label: str) -> list[tuple[str, ...]]:
        return [(found[label],) if label in found else () for found in self._specs]

    def takes(self, column: Column) -> bool:
        """Keep a column that few products have and that `specs` reads just so, and return whether it is one."""
        label = column.label.rstrip(":")
        is_read = all(
            ours == theirs for ours, theirs in zip(column.values, self._values_of(label), strict=True) if ours
        )
        if is_taken := self._is_of_products and 2 * column.fill <= 1 and is_read:
            self._kept.add(label)
        return is_taken

    def _says_nothing_new(self, label: str, told: Told) -> bool:
        values = self._values_of(label)
        is_constant = len(set(values) - {()}) == 1 and share(values) > NEARLY_ALL
        return len(values) > 1 and ((self._is_comparable and is_constant) or told.has_a_copy_of(values))

    def _left_out(self, told: Told, room: int) -> list[str]:
        """Return the labels whose values the table has, and the common ones that it has no room for."""
        spread = Counter(label for found in self._specs for label in found if label not in self._kept)
        idle = [label for label, _ in spread.most_common() if self._says_nothing_new(label, told)]
        common = [label for label, count in spread.most_common() if count > 1 and label not in idle]
        return idle + common[max(room, 0) :] * self._is_comparable

    def _has_rare_labels(self, told: Told) -> bool:
        """Whether a label of few pages has the markup of the common ones. A colon in a title or a sentence does not."""
        pairs = [(label, pair.element) for page in self._pages for label, pair in page.pairs.items()]
        spread, by_markup = Counter(label for label, _ in pairs), dict[object, set[str]]()
        for label, element in pairs:
            by_markup.setdefault((element.tag, first_class(element)), set()).add(label)
        common = {label for label, count in spread.items() if 2 * count > len(self._pages)}
        rare = {label for labels in by_markup.values() if labels & common for label in labels - common}
        rare &= {
            label
            for number, found in enumerate(self._specs)
            for label, value in found.items()
            if self._is_of_products or not told.holds(number, label + value)
        }
        return any(map(self._is_a_heading, rare)) or 1 in map(spread.get, rare)

    def _is_a_heading(self, label: str) -> bool:
        return any(heading.text.rstrip(":") == label for heading in self._sample.alignment.headings)

    def fields(self, told: Told, room: int) -> list[Field]:
        """Return the field if any value is left for it. `room` is the number of columns that the table has free."""
        without = self._left_out(told, room)
        if not any(found.keys() - set(without) for found in self._specs) or not (
            self._is_of_products or len(self._specs) > 1
        ):
            return []
        is_needed = self._kept or not self._is_comparable or self._has_rare_labels(told)
        return [Field(SPECS, [Locator("subject", SPECS)], SPECS, without=without, fill=0.0)] * bool(is_needed)
