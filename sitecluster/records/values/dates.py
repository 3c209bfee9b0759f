"""Dates. A text is one only if all of it is, and only its column can say whether the day comes first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from sitecluster.page.numbers import locale_named

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "DMY", "MDY", "YMD"
_CLOCK = r"(?:(?:,|\s+(?:at|um|à|-))?\s+(?P<clock>\d\d?:\d\d.{0,16}))?"
_NUMERIC = re.compile(rf"(\d\d?)(?P<mark>[./-]) ?(\d\d?)(?P=mark) ?(\d{{4}}|\d\d){_CLOCK}")
_YEAR_FIRST = re.compile(rf"(\d{{4}})\s?[./年년-]\s?(\d\d?)\s?[./月월-]\s?(\d\d?)\s?[.日일]?{_CLOCK}")
_SHORT_YEAR_FIRST = re.compile(r"^\d\d(?=[./-]\d\d?[./-]\d\d?(?!\d))")
_HAS_DAY_AND_YEAR = re.compile(r"(?=.*(?<![\d:])\d\d?(?![\d:])).*(?<!\d)[12]\d{3}(?!\d)|\d\d?-\w{3}-\d\d$")
_ZONE = re.compile(r"(?<= )[A-Z]{2,3}T$")
_WORD = re.compile(r"[^\W\d_]{3,}")
# Besides the page's own, the months of these languages are known.
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "sv", "cs")
_LONGEST = 50


@lru_cache
def _months(language: str) -> frozenset[str]:
    names = locale_named(language).months
    return frozenset(
        name.lower().rstrip(".")
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for name in names[context][width].values()
    ) | {"sept"}


@lru_cache
def _offsets_in(locale: str) -> dict[str, str]:
    """Return the offsets of a country's zones by their abbreviations. India, Ireland and Israel each have an IST."""
    from babel.core import get_global

    names = (
        get_global("territory_zones").get(locale.replace("_", "-").rpartition("-")[2].upper(), ())
        if len(locale) > 2
        else ()
    )
    known = available_timezones() if names else set()
    moments = (
        datetime(2026, month, 1, tzinfo=ZoneInfo(name)) for name in names if name in known for month in (1, 7)
    )
    return {moment.tzname() or "": moment.strftime("%z") for moment in moments}


@lru_cache
def _parser(language: str) -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser([language], settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})


def _parsed(text: str, language: str) -> str | None:
    with suppress(ValueError, OverflowError):
        if moment := _parser(language).get_date_data(text).date_obj:
            has_time = ":" in text or moment.time() != time()
            return str((moment if has_time else moment.date()).isoformat())
    return None


def evident_order(text: str) -> str | None:
    """The order that a date shows its column to have. Dates with dots start with the day everywhere."""
    if not (found := _NUMERIC.fullmatch(text)):
        return None
    first, second = int(found[1]), int(found[3])
    return MONTH_FIRST if second > 12 else DAY_FIRST if first > 12 or found["mark"] == "." else None


def order_of_column(texts: Iterable[str], locale: str) -> str:
    """The order that a column's dates show, or else that of the locale. English alone says nothing."""
    texts, pattern = list(texts), locale_named(locale).date_formats["short"].pattern
    forms = {(found["mark"], len(found[4])) for found in map(_NUMERIC.fullmatch, texts) if found}
    if (own := re.match(r"y+(\W)", pattern)) and forms == {(own[1], 2)}:
        return YEAR_FIRST
    orders = set(filter(None, map(evident_order, texts)))
    if orders or locale.lower() in ("", "en"):
        return orders.pop() if len(orders) == 1 else ""
    return MONTH_FIRST if pattern.startswith("M") else DAY_FIRST


def _numeric(text: str, order: str) -> tuple[int, int, int, str | None] | None:
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]), int(found[2]), int(found[3]), found["clock"]
    if not (found := _NUMERIC.fullmatch(text)):
        return None
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    order = order if order and max(first, second) <= 12 else evident_order(text) or ""
    if not order and first != second:
        return None
    year = year if len(found[4]) == 4 else datetime.strptime(found[4], "%y").year
    month, day = (second, first) if order == DAY_FIRST else (first, second)
    return year, month, day, found["clock"]


@lru_cache(maxsize=1 << 14)
def as_date(text: str, order: str = "", locale: str = "en") -> str | None:
    """The date in ISO 8601, with the time and zone that the text has. None if it is no date, or could be two."""
    if len(text) > _LONGEST:
        return None
    text = _ZONE.sub(lambda found: _offsets_in(locale).get(found[0], found[0]), text)
    with suppress(ValueError):
        if text[4:5] == text[7:8] == "-":
            moment = datetime.fromisoformat(text)
            return (moment if len(text) > len("2000-01-31") else moment.date()).isoformat()
    if order == YEAR_FIRST:
        text, order = (
            _SHORT_YEAR_FIRST.sub(lambda found: str(datetime.strptime(found[0], "%y").year), text),
            "",
        )
    if parts := _numeric(text, order):
        with suppress(ValueError):
            day = date(*parts[:3]).isoformat()
            return _parsed(f"{day} {parts[3]}", "en") if parts[3] else day
    return None if parts else _in_words(text, locale)


def _in_words(text: str, locale: str) -> str | None:
    words = set(_WORD.findall(text.lower())) if _HAS_DAY_AND_YEAR.match(text) else None
    languages = (
        name for name in (locale[:2].lower() or "en", *_LANGUAGES) if words and words & _months(name)
    )
    return next(filter(None, (_parsed(text, language) for language in languages)), None)


def spellings_of(text: str) -> set[str]:
    """The days that an example's value may mean, as a person or a spreadsheet wrote it."""
    days = {as_date(text, order) for order in (DAY_FIRST, MONTH_FIRST)}
    if re.fullmatch(r"[2-6]\d{4}(?:\.\d+)?", text):
        # Spreadsheets count days from the end of 1899.
        days.add(date.fromordinal(date(1899, 12, 30).toordinal() + int(text[:5])).isoformat())
    return {day[:10] for day in days if day}
