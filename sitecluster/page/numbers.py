"""Numbers, whose decimal mark may be a point or a comma."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

NUMBER = (
    r"(?:\d{1,3}(?:[.,'’ \u00a0\u202f\u2009]\d{3})+(?!\d)(?:[.,]\d+)?"
    r"|\d\d?(?:,\d\d)+,\d{3}(?:\.\d+)?|\d+(?:[.,]\d+)?|(?<![^\W\d])[.,]\d\d?(?!\d))"
)
"""A regex for one number: in groups of three, in Indian groups, plain, or with nothing before its mark."""
_SIGNED = re.compile(rf"[-−+]?{NUMBER}")
_LAST_MARK = re.compile(r"(.*)([.,])(\d+)")
_OTHER_MARK = {".": ",", ",": "."}
_ARABIC_MARKS = str.maketrans("٫٬", ".,")
# Floats and 64-bit integers hold so many digits. A longer run is a code.
_MOST_DIGITS = 15


@lru_cache
def locale_named(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    for spelling in (name.replace("-", "_"), name[:2]):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(spelling)
    return Locale("en")


def decimal_mark_of(locale: str) -> str:
    return "," if locale_named(locale).number_symbols["latn"]["decimal"] == "," else "."


def evident_mark(number: str) -> str | None:
    """The decimal mark that a number shows its column to have. 1,234 and 12 show none."""
    if not (found := _LAST_MARK.fullmatch(number.lstrip("-−+"))):
        return None
    whole, mark, rest = found.groups()
    if mark in whole:
        return _OTHER_MARK[mark]
    could_be_a_group = len(rest) == 3 and whole.isdecimal() and len(whole) <= 3 and int(whole) > 0
    return None if could_be_a_group else mark


def mark_of_column(numbers: Iterable[str]) -> str:
    """The decimal mark that most of a column's numbers show, or nothing."""
    marks = list(filter(None, map(evident_mark, numbers)))
    return max(".,", key=marks.count) if marks else ""


def as_number(text: str, decimal: str = ".") -> int | float | None:
    """The number that a text is. `decimal` decides only where the text cannot, and without one 1.234 is 1234."""
    text = text.translate(_ARABIC_MARKS)
    if not _SIGNED.fullmatch(text):
        return None
    mark = evident_mark(text) or decimal
    whole, rest = text.rsplit(mark, 1) if mark and mark in text else (text, "")
    digits = "".join(filter(str.isdecimal, whole)) or "0"
    if len(digits) > _MOST_DIGITS:
        return None
    number = float(f"{digits}.{rest}") if rest else int(digits)
    return -number if text[0] in "-−" else number
