"""The type of a column, by its name and all of its values."""

import re
from collections import Counter
from collections.abc import Sequence

from sitecluster.records.values.dates import DAY_FIRST, as_date
from sitecluster.records.values.money import is_price
from sitecluster.records.values.numbers import as_number

_CODE_NAME = re.compile(
    r"(?i:sku|isbn|gtin|ean|upc|mpn|zip|postal|postcode|plz|phone|fax|code|version|release|model|reference"
    r"|(?:^|_)(?:id|no|nr|ref|number)$)|Id$"
)
# A longer run of digits is a code, not an amount.
_LONGEST_NUMBER = 9
# A column has a type if this share of its values do: "on request" does not make amounts text.
_MOST = 0.8
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d\d")


def _type_of_one(text: str, locale: str) -> str:
    if is_price(text):
        return "price"
    if text.isdigit() and (len(text) > _LONGEST_NUMBER or (text[0] == "0" and len(text) > 1)):
        return "code"
    if as_number(text) is not None:
        # Spaces group the digits of telephone numbers too.
        return "code" if text[0] == "+" or (text[0] == "0" and text[1:2].isdigit()) else "number"
    # 1.2.10 is a version, and 01.02.10 a date.
    if as_date(text, DAY_FIRST, locale) and (len(text) == len("01.02.10") or not _DOTTED.fullmatch(text)):
        return "date"
    return "link" if text.startswith(("http://", "https://", "//")) and " " not in text else "text"


def type_of(name: str, locator: str, values: Sequence[str], locale: str) -> str:
    if locator.endswith(("@href", "src")):
        return "link"
    kinds = Counter(_type_of_one(value, locale) for value in values)
    if "price" in name.lower() and kinds["price"] + kinds["number"] >= _MOST * len(values) > 0:
        return "price"
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    is_code = (
        kind == "code" or (kind == "number" and kinds["code"]) or (kind != "link" and _CODE_NAME.search(name))
    )
    is_a_day = kind == "date" and not re.search("(?i)version|sku|code|_(?:id|no|number)$", name)
    return (
        "text"
        if (is_code and not is_a_day) or count < _MOST * len(values) or name in ("name", "title")
        else kind
    )
