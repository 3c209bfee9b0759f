"""The type of a column, by its name and all of its values."""

import re
from collections import Counter
from collections.abc import Sequence

from sitecluster.page.money import is_price
from sitecluster.page.numbers import as_number
from sitecluster.records.values.dates import DAY_FIRST, as_date

_CODE_NAME = re.compile(
    r"(?i:sku|isbn|gtin|ean|upc|mpn|zip|postal|postcode|plz|phone|fax|code|version|release|model|reference"
    r"|(?:^|_)(?:id|no|nr|ref|number)$)|Id$"
)
# A longer run of digits is a code, not an amount.
_LONGEST_NUMBER = 9
# A column has a type if this share of its values do: "on request" does not make amounts text.
_MOST = 0.8
# 1.2.10 is a version, and 01.02.10 a date.
_VERSION = re.compile(r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d")
_LINK = re.compile(r"(?:https?:)?//[^ ]*")


def _is_a_code(number: str) -> bool:
    """Spaces group the digits of telephone numbers too."""
    return number[0] == "+" or (number[0] == "0" and number[1:2].isdigit())


def kind_of_value(text: str, locale: str) -> str:
    if is_price(text):
        return "price"
    if text.isdigit() and len(text) > _LONGEST_NUMBER:
        return "code"
    if as_number(text) is not None:
        return "code" if _is_a_code(text) else "number"
    if as_date(text, DAY_FIRST, locale) and not _VERSION.fullmatch(text):
        return "date"
    return "link" if _LINK.fullmatch(text) else "text"


def type_of(name: str, values: Sequence[str], locale: str) -> str:
    kinds = Counter(kind_of_value(value, locale) for value in values)
    if "price" in name.lower() and kinds["price"] + kinds["number"] >= _MOST * len(values) > 0:
        return "price"
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    is_text = count < _MOST * len(values) or name in ("name", "title")
    return "text" if is_text or _are_codes(name, kind, kinds["code"] > 0) else kind


def _are_codes(name: str, kind: str, has_codes: bool) -> bool:
    """Whether a column's values only look like numbers or dates."""
    if kind == "date":
        return bool(_CODE_NAME.search(name) and re.search("(?i)version|sku|code|_(?:id|no|number)$", name))
    return (
        kind == "code"
        or (kind == "number" and has_codes)
        or (kind != "link" and bool(_CODE_NAME.search(name)))
    )
