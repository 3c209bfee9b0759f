"""Choosing each column's decimal mark and order of day and month from all of its values, and a list's key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sitecluster.page.money import digits_of
from sitecluster.page.numbers import evident_mark, mark_of_column
from sitecluster.records.values.dates import as_date, evident_order, order_of_column
from sitecluster.records.wrapper import Field, Values, Wrapper

# So many values that show a column's format are enough.
_KEPT = 200
_KEY_NAMES = ("id", "_id", "uuid", "url", "sku", "reference", "code", "slug", "name", "title")


class Formats:
    """Gathers what the values of a wrapper's columns show."""

    def __init__(self, wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        self._telling: dict[int, list[str]] = defaultdict(list)
        self._open_dates: dict[int, str] = {}
        fields = wrapper.fields if wrapper.rows and not wrapper.key else []
        names = [
            field.name
            for field in fields
            if field.name in _KEY_NAMES or (field.type in ("text", "number") and field is fields[0])
        ]
        self._keys: dict[str, dict[int, int]] = {
            name: {} for name in sorted(names, key=lambda name: (*_KEY_NAMES, name).index(name))
        }
        """The fields that may still tell a list's rows apart, the likeliest first."""

    def add_record(self, url: str, values: Values) -> None:
        self.add(values)
        whole = hash(str(values))
        for name, seen in list(self._keys.items()):
            value = values.get(name)
            # Overlapping lists may show one link with other values, but one page does not.
            owner = hash(url) if name == "url" else whole
            known = seen.get(hash(str(value)))
            if value is None or (known is not None and (known == owner) == (name == "url")):
                del self._keys[name]
            else:
                seen[hash(str(value))] = owner

    def add(self, values: Values, fields: Sequence[Field] | None = None) -> None:
        for field in self._wrapper.fields if fields is None else fields:
            value = values.get(field.name)
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, dict):
                    self.add(entry, field.fields)
                elif isinstance(entry, str) and field.type in ("number", "price", "date"):
                    self._note(field, entry if field.type == "date" else digits_of(entry))

    def _note(self, field: Field, text: str) -> None:
        telling = self._telling[id(field)]
        if evident_order(text) if field.type == "date" else evident_mark(text):
            telling += [text] * (len(telling) < _KEPT and text not in telling)
        elif field.type == "date" and as_date(text, "DMY") != as_date(text, "MDY"):
            self._open_dates[id(field)] = text

    def settle(self) -> Iterator[str]:
        """Give each field its format, unless it has one. Yields a sentence for each that stays open."""
        self._wrapper.key = self._wrapper.key or next(iter(self._keys), "")
        for field in self._wrapper.all_fields():
            telling = self._telling[id(field)]
            if field.type != "date":
                field.decimal = field.decimal or mark_of_column(telling)
                continue
            field.order = field.order or order_of_column(
                [*telling, self._open_dates.get(id(field), "")], self._wrapper.locale
            )
            if not field.order and id(field) in self._open_dates:
                yield (
                    f"nothing shows whether the day or the month comes first in {field.name!r}, so dates such as "
                    f'{self._open_dates[id(field)]} stay text; set order = "DMY" or "MDY" for that field in the wrapper'
                )
