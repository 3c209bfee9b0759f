"""Checking entities against the rows that link to them, whose names and prices are free labels."""

from collections import Counter
from collections.abc import Iterator, Mapping

from sitecluster.page.money import as_price
from sitecluster.page.text import share_of
from sitecluster.records.wrapper import Values, Wrapper

_CHECKED = ("name", "price")
_MOST_KEPT, _FEWEST_COMPARED = 5000, 5
# A list may show a short name or the price of another variant, so a few rows may differ.
_DISAGREEING = 0.2


def agrees(name: str, of_row: str, of_page: str) -> bool:
    if name == "price":
        return as_price(of_row) == as_price(of_page)
    return max(share_of(of_row, of_page), share_of(of_page, of_row)) >= 0.6


class RowCheck:
    """Compares the records of lists with those of the pages that their rows link to."""

    def __init__(self, listed: Mapping[str, Values]) -> None:
        self._listed = dict(listed)
        self._read: dict[str, tuple[str, Values]] = {}

    def add(self, url: str, wrapper: Wrapper, values: Values) -> None:
        checked = {name: values[name] for name in _CHECKED if isinstance(values.get(name), str)}
        if wrapper.rows and len(self._listed) < _MOST_KEPT:
            self._listed.setdefault(values.get("url", ""), checked)
        elif not wrapper.rows and len(self._read) < _MOST_KEPT:
            self._read[url] = wrapper.name or wrapper.template, checked

    def disagreements(self) -> Iterator[str]:
        compared, differing = Counter[tuple[str, str]](), dict[tuple[str, str], list[str]]()
        for url, (template, values) in self._read.items():
            for name in values.keys() & self._listed.get(url, {}).keys():
                compared[template, name] += 1
                if not agrees(name, self._listed[url][name], values[name]):
                    differing.setdefault((template, name), []).append(url)
        for (template, name), urls in differing.items():
            if (
                compared[template, name] >= _FEWEST_COMPARED
                and len(urls) > _DISAGREEING * compared[template, name]
            ):
                yield (
                    f"the {name} of {template} differs from what the lists show on {len(urls):,} of "
                    f"{compared[template, name]:,} pages: {urls[0]} gives {self._read[urls[0]][1][name]!r:.60}, and its "
                    f"row {self._listed[urls[0]][name]!r:.60}. Check that field, or give an example"
                )
