"""Typing a value as the page words it: prices, numbers and dates in the page's locale.

A generated spider gets a copy of these functions, so they use nothing of sitecluster.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from price_parser import Price

_NUMBER = re.compile(r"[-−]?(?:\d{1,3}(?:[.,' \u00a0\u202f’]\d{3})+|\d+)(?:[.,]\d+)?")
_DATE_PARTS = re.compile(r"\d+|[^\W\d_]+")
_CLOCK = re.compile(r"\b(\d\d?):(\d\d)(?::(\d\d))?\s*([ap](?=\.?m))?", re.IGNORECASE)
# A two-digit year from here up is of the last century, as in POSIX.
_PIVOT_YEAR = 69


@lru_cache
def _locale(name: str) -> Locale:
    for spelling in (name.replace("-", "_"), name[:2]):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(spelling)
    return Locale("en")


@lru_cache
def _months(locale: str) -> dict[str, int]:
    return {"sept": 9} | {
        name.lower().rstrip("."): number
        for language in (Locale("en"), _locale(locale))
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in language.months[context][width].items()
    }


def as_number(text: str, locale: str = "en") -> int | float | None:
    """The number that a text is. The locale decides only where the text cannot, as in 1,234."""
    if not _NUMBER.fullmatch(text):
        return None
    text = text.replace("−", "-")
    whole, mark, rest = re.split(r"([.,])(?=\d+$)", text) if re.search(r"[.,]\d+$", text) else (text, "", "")
    is_grouping = (
        len(rest) == 3
        and whole.lstrip("-") != "0"
        and len(whole.lstrip("-")) <= 3 + 4 * whole.count(mark)
        and (mark in whole or mark != _locale(locale).number_symbols["latn"]["decimal"])
    )
    digits = re.sub(r"[^-\d]", "", whole)
    return int(digits + rest) if is_grouping or not mark else float(f"{digits}.{rest}")


def as_price(text: str, locale: str = "en") -> float | None:
    amount = Price.fromstring(text).amount_text
    number = as_number(amount.strip(".,"), locale) if amount else None
    return Price.fromstring(text).amount_float if number is None else float(number)


def as_currency(text: str, locale: str = "en") -> str:
    """As the page writes it: `$` alone does not say which dollar."""
    return Price.fromstring(text).currency or ""


def as_date(text: str, locale: str = "en") -> str | None:
    """The date in ISO 8601, with the time if the text has one."""
    with suppress(ValueError):
        if text[4:5] == "-":
            moment = datetime.fromisoformat(text)
            return moment.isoformat() if len(text) > len("2000-01-31") else moment.date().isoformat()
    clock = _CLOCK.search(text)
    parts = _DATE_PARTS.findall((text[: clock.start()] + text[clock.end() :] if clock else text).lower())
    numbers = [part for part in parts if part.isdecimal()]
    # The last, since a weekday's short name may be a month's too.
    month = next((_months(locale)[part] for part in reversed(parts) if part in _months(locale)), None)
    if month and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        year, month, day = numbers[0], int(numbers[1]), numbers[2]
    elif len(numbers) == 3 and not month:
        first, second, year = numbers
        is_month_first = _locale(locale).date_formats["short"].pattern.startswith("M")
        is_month_first = int(second) > 12 or (is_month_first and int(first) <= 12)
        month, day = (int(first), second) if is_month_first else (int(second), first)
    else:
        return None
    with suppress(ValueError, OverflowError):
        century = 0 if len(year) == 4 else 1900 if int(year) >= _PIVOT_YEAR else 2000
        found = date(century + int(year), month, int(day)).isoformat()
        if clock:
            hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
            found += f"T{hour:02}:{clock[2]}:{clock[3] or '00'}"
        return found if len(year) in (2, 4) else None
    return None
