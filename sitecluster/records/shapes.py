"""What values look like: how alike a field's are, and which type that makes it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from html import unescape

from sitecluster.records.values import as_currency, as_date, as_number

_RUNS = re.compile(r"(\d[\d.,]*)|([^\W\d_]+(?:[\s'’.&-]+[^\W\d_]+)*)|\s+")
_SPELLINGS = str.maketrans("’‘–—″“”", '\'\'--"""')
_CODE_NAME = re.compile(
    r"(?i:sku|isbn|gtin|ean|upc|mpn|zip|postal|phone|code|version|(?:^|_)(?:id|no|number)$)|Id$"
)
# Past this many pieces a text is prose, whose punctuation says nothing.
_PROSE = 12
# A longer run of digits is a code, not an amount.
_LONGEST_NUMBER = 9
_LONGEST_PRICE, _LONGEST_DATE = 24, 45
# A field has a type if this share of its values do: "call for price" does not make prices text.
_MOST = 0.8


def folded(text: str) -> str:
    """Text without what a person changes in copying it."""
    plain = unicodedata.normalize("NFKC", unescape(text).translate(_SPELLINGS))
    return " ".join(plain.casefold().split()).strip(" ,;:.|-")


@lru_cache(maxsize=1 << 14)
def shape_of(text: str) -> str:
    """`$9` for a price, `a 9 9` for a date, `a` for words."""
    shape = _RUNS.sub(lambda run: "9" if run[1] else "a" if run[2] else "", text[:200])
    return "prose" if len(shape) > _PROSE or len(text) > 200 else shape


@lru_cache(maxsize=1 << 16)
def similarity(one: str, other: str) -> float:
    """From 0 to 1: how likely two values are of one field."""
    lengths: float = (min(len(one), len(other)) / max(len(one), len(other), 1)) ** 0.5
    digits = 1 - abs(_digit_share(one) - _digit_share(other))
    ours, theirs = shape_of(one), shape_of(other)
    shapes = 1.0 if ours == theirs else 0.7 * len(set(ours) & set(theirs)) / len(set(ours) | set(theirs))
    return digits * (0.5 * shapes + 0.5 * lengths)


def _digit_share(text: str) -> float:
    return sum(map(str.isdigit, text[:60])) / max(1, sum(map(str.isalnum, text[:60])))


def likeness_of(values: Sequence[str]) -> float:
    pairs = list(zip(values, (*values[1:], *values[:1]), strict=True))
    return sum(similarity(*pair) for pair in pairs) / max(1, len(pairs))


@lru_cache(maxsize=1 << 14)
def is_price(text: str) -> bool:
    """A number and a currency, and nothing else."""
    if len(text) > _LONGEST_PRICE or shape_of(text).count("9") != 1 or not (currency := as_currency(text)):
        return False
    if len(currency) > 2 and currency.isascii() and currency.istitle():
        # Such a word, as Pts for pesetas, is more often a unit.
        return False
    return not any(map(str.isalpha, text.replace(currency, "")[3:])) and len(text.split()) <= 4


def _type_of_one(text: str, locale: str) -> str:
    if is_price(text):
        return "price"
    if as_number(text, locale) is not None:
        is_code = len(text) > _LONGEST_NUMBER and text.isdigit()
        return "code" if is_code or (text[0] == "0" and text[1:2].isdigit()) else "number"
    is_dotted_version = text.count(".") == 2 and not any(len(part) == 4 for part in text.split("."))
    if (
        len(text) <= _LONGEST_DATE
        and len(text.split()) <= 8
        and not is_dotted_version
        and as_date(text, locale)
    ):
        return "date"
    return "link" if text.startswith(("http://", "https://", "//")) and " " not in text else "text"


def type_of(name: str, locator: str, values: Sequence[str], locale: str) -> str:
    if locator.endswith(("@href", "@src")):
        return "link"
    kinds = Counter(_type_of_one(value, locale) for value in values)
    if "price" in name.lower() and kinds["price"] + kinds["number"] >= _MOST * len(values) > 0:
        return "price"
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    is_code = kind == "code" or (kind == "number" and (kinds["code"] or _CODE_NAME.search(name)))
    return "text" if is_code or count < _MOST * len(values) or name == "name" else kind
