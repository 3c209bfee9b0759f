"""What a user wants to see of a table after a run: its columns, how full each is, and a sample value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from sitecluster.records.wrapper import Record

_SHOWN_TEMPLATES, _LONGEST_SAMPLE = 5, 60


def _sample(value: object) -> str:
    if isinstance(value, list) and isinstance(value[0], dict):
        value = f"{len(value)} with {', '.join(value[0])}"
    text = " ".join(("; ".join(map(str, value)) if isinstance(value, list) else str(value)).split())
    return text if len(text) <= _LONGEST_SAMPLE else text[: _LONGEST_SAMPLE - 1] + "…"


class Overview:
    """Counts the records that pass through it, by template."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._filled: dict[str, Counter[str]] = defaultdict(Counter)
        self._samples: dict[str, dict[str, str]] = defaultdict(dict)

    def watch(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            template = record["template"]
            self.counts[template] += 1
            filled, samples = self._filled[template], self._samples[template]
            for name, value in record.items():
                has_value = value not in (None, "", [], {})
                filled[name] += has_value
                if has_value and name not in samples:
                    samples[name] = _sample(value)
            yield record

    def lines(self, names: Mapping[str, str]) -> Iterator[str]:
        """`names` are the templates', by id."""
        for template, count in self.counts.most_common(_SHOWN_TEMPLATES):
            yield f"{template} {names.get(template, '')}".strip() + f": {count:,} record{'s' * (count != 1)}"
            columns = {
                name: n for name, n in self._filled[template].items() if name not in ("template", "page")
            }
            width = max(map(len, columns))
            for name, filled in columns.items():
                yield f"  {name:{width}}  {filled / count:4.0%}  {self._samples[template].get(name, '')}".rstrip()
        if (others := len(self.counts) - _SHOWN_TEMPLATES) > 0:
            yield f"and the records of {others:,} smaller templates"
