"""Whether a page's value is the one that a person or an old feed gave."""

import re
from collections import Counter

from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number, decimal_mark_of
from sitecluster.page.text import folded
from sitecluster.records.values.dates import DAY_FIRST, MONTH_FIRST, as_date, spellings_of

KNOWN_LENGTH = 200
"""A wrapper knows a longer value by its start."""
_LONGEST_TYPED = 50
# A long text is the given one if they share this much of their words, since a person may have missed a line in copying.
_MOST_WORDS = 0.9
_RESPELLED, _TYPED, _NEARLY = 0.98, 0.95, 0.92


def _is_typed_alike(wanted: str, found: str, locale: str) -> bool:
    if not (any(map(str.isdigit, wanted)) and any(map(str.isdigit, found))):
        return False
    if days := spellings_of(wanted):
        shown = {(as_date(found, order, locale) or "")[:10] for order in (DAY_FIRST, MONTH_FIRST)}
        if not days.isdisjoint(shown):
            return True
    # A spreadsheet writes numbers in its own locale, and drops their zeros and their sign.
    numbers = {as_price(wanted, mark) if is_price(wanted) else as_number(wanted, mark) for mark in ".,"}
    number = as_price(found) if is_price(found) else as_number(found, decimal_mark_of(locale))
    return number is not None and number in numbers


def _shared_words(one: str, other: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", text)) for text in (one, other))
    return (ours & theirs).total() / max(ours.total(), theirs.total(), 1)


def closeness(wanted: str, found: str, locale: str) -> float:
    """Return 1 for the same text, a little less for another spelling or type of it, and 0 for another value."""
    if len(found) > 2 * len(wanted) + _LONGEST_TYPED and len(wanted) != KNOWN_LENGTH:
        return 0
    ours, theirs = folded(wanted), folded(found)
    if ours == theirs or (len(wanted) == KNOWN_LENGTH and theirs.startswith(ours[:-10])):
        return 1
    if ours.replace(" ", "") == theirs.replace(" ", ""):
        return _RESPELLED
    if max(len(wanted), len(found)) < _LONGEST_TYPED:
        return _TYPED * _is_typed_alike(wanted, found, locale)
    share = (
        _shared_words(ours, theirs)
        if len(found) > max(_LONGEST_TYPED, len(wanted) / 2) and " " in wanted
        else 0
    )
    return _NEARLY * share * (share >= _MOST_WORDS)
