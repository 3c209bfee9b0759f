"""Telling a list's next page by its URL."""

import re
from functools import lru_cache

from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import is_token, without_tokens
from sitecluster.urls.tokens import INT, fold_numbers, is_opaque, kind, words

_PAGE_WORDS = frozenset(("page", "seite", "pagina", "página", "strona", "sayfa", "sida"))
PAGE_NAMES = _PAGE_WORDS | {
    "p", "pg", "pn", "pag", "paged", "pageno", "pagenum", "page_no", "pagenumber", "pageindex", "start", "offset", "ofs",
    "skip", "from", "st", "cursor", "after", "before",
}  # fmt: skip
"""The usual names of a parameter that says which part of a list to show."""
_YEAR, _MONTH = re.compile(r"(?:19|20)\d\d"), re.compile(r"0?[1-9]|1[0-2]")
_DATE = re.compile(rf"(?<![^/=]){_YEAR.pattern}(?:([-/])(?:{_MONTH.pattern})(?:\1[0-3]?\d)?|[01]\d[0-3]\d)$")
_JOINT = re.compile(r"[+,]")
_NUMBER = re.compile(r"[0-9]+")
_PAGE_IN_A_HEADING = re.compile(rf"(?i)\W+(?:{'|'.join(sorted(_PAGE_WORDS))}) \d+(?:\D{{1,5}}\d+)?\)?")


def is_next_page(parent: Url, url: Url) -> bool:
    """Whether a URL is its parent with one number or cursor changed or added."""
    if url.params and url.segments == parent.segments:
        changed = set(url.params) - set(parent.params)
        if len(changed) != 1 or not set(parent.names) <= set(url.names):
            return False
        ((_, value),) = changed
        return kind(value) is not None or is_opaque(value)
    if set(url.params) != set(parent.params) or not url.segments or INT not in fold_numbers(url.segments[-1]):
        return False
    if len(url.segments) == len(parent.segments):
        ours, theirs = url.segments[-1], parent.segments[-1]
        return url.segments[:-1] == parent.segments[:-1] and fold_numbers(ours) == fold_numbers(theirs)
    added = url.segments[len(parent.segments) :]
    is_below = url.segments[: len(parent.segments)] == parent.segments
    return is_below and len(added) <= 2 and words(added[-1])[-1:] == ["2"]


@lru_cache(maxsize=16)
def _spelled(url: Url) -> tuple[str, str]:
    """A URL without its session id, and the same with its numbers folded. A page's is asked for by each link."""
    text = f"{url.path}?{sorted(without_tokens(url).params)}"
    return text, fold_numbers(text)


def step_between(parent: Url, url: Url) -> int:
    """1 if a URL is its parent's with a higher number or another cursor, -1 with a lower number, and else 0."""
    (ours, our_form), (theirs, their_form) = _spelled(parent), _spelled(url)
    if ours != theirs and our_form == their_form:
        before, after = (
            [int(number[:18]) for number in _NUMBER.findall(spelled)] for spelled in (ours, theirs)
        )
        return 1 if after > before else -1
    added = set(url.params) - set(parent.params)
    is_a_filter = any(
        name not in parent.names and name.lower() not in PAGE_NAMES and value.isdecimal()
        for name, value in added
    )
    return int(is_next_page(parent, url) and not is_a_filter)


def is_dated(url: Url) -> bool:
    """Whether a URL names a month or a day, and no more than that."""
    values = [value for name, value in url.params if name.lower() not in PAGE_NAMES]
    if any(map(_YEAR.fullmatch, values)) and any(map(_MONTH.fullmatch, values)):
        return True
    return any(_DATE.search(text[-40:]) for text in (url.path, *values))


def paging_parameters(parent: Url, url: Url) -> list[str]:
    """Those by which a URL counts on from its parent, as a list's next page does."""
    before = dict(parent.params)
    return [
        name
        for name, value in url.params
        if url.segments == parent.segments
        and value.isdecimal()
        and before.get(name) != value
        and (name.lower() in PAGE_NAMES or str(int(value[:18]) - 1) == before.get(name, "1"))
    ]


def added_filters(parent: Url, url: Url) -> int:
    """How many parameters a link adds to its page's URL, paging and session ids aside. It may be negative."""
    before, after = (
        {name for name, value in other.params if name.lower() not in PAGE_NAMES and not is_token(name, value)}
        for other in (parent, url)
    )
    return len(after) - len(before)


def added_to(first: Url, url: Url) -> Url | None:
    """Return what a URL adds to a list's first, or None if it changes more of that than its paging."""
    kept = {(name, value) for name, value in first.params if PAGE_NAMES.isdisjoint(words(name.lower()))}
    if (url.site, url.segments) != (first.site, first.segments) or not kept <= set(url.params):
        return None
    return Url(url.site, (), tuple(pair for pair in url.params if pair not in kept))


def added_steps(parent: Url, url: Url) -> int:
    """How many words a path adds to its page's, or takes away, as filters do in `/shoes/red+wide`. Else 0."""
    ours, theirs = (set(_JOINT.split(",".join(without_paging(other.segments)))) for other in (parent, url))
    is_related = parent.segments[:1] == url.segments[:1] and (ours < theirs or theirs < ours)
    return (len(theirs) - len(ours)) * is_related


def is_view_of(url: Url, page: Url) -> bool:
    """Whether a URL is a page's own with more segments or parameters. Every URL would be the home page's."""
    ours, theirs = ({*other.segments, *other.params} for other in (url, page))
    return url.site == page.site and bool(theirs) and theirs < ours


def without_paging(segments: tuple[str, ...]) -> tuple[str, ...]:
    """A path without a tail such as /page/2, which the script of the first page also answers."""
    is_paged = len(segments) > 1 and segments[-2].lower() in _PAGE_WORDS and kind(segments[-1]) == INT
    return segments[:-2] if is_paged else segments


def without_page_number(heading: str) -> str:
    """Return a heading without a part such as "(page 2 of 3)"."""
    return _PAGE_IN_A_HEADING.sub("", heading)


def numbers_in(url: Url) -> tuple[int, list[int]]:
    """Return a key that sorts the pages of one list into their order."""
    numbers = [int(number[:18]) for number in _NUMBER.findall(_spelled(url)[0])]
    return len(numbers), numbers
