"""URLs as lists of tokens: which of them are ids, and which URLs differ in only one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from sitecluster.urls.paging import PAGE_NAMES, without_paging
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern, Position
from sitecluster.urls.secrets import is_random, without_tokens
from sitecluster.urls.tokens import INT, kind, words

Token = tuple[Position, str]
"""A segment with its index, or a parameter's name with its value."""
Form = tuple[str, frozenset[Token]]
"""A site and a URL's tokens, of which some may be `ANY`."""
ANY = "*"
_NUMBERED = re.compile(r"^\d|\d(?:\.[a-z]{2,5})?$")
_QUERY = re.compile(r"[\w.@\[\]-]+=[^=]|[a-z_]+=$")
_INDEX_FILE = re.compile(r"(^|/)index\.html?(?=$|\?)")
_YEAR = re.compile(r"(?:19|20)\d\d")
# `p` is too often an id to be taken for a page number.
_PAGING = PAGE_NAMES - {"p"}


def _own_parameters(url: Url) -> list[tuple[str, str]]:
    """A session id says nothing of a link, and nor does a list's query that it carries along for the way back."""
    return [pair for pair in without_tokens(url).params if not is_query(pair[1])]


@lru_cache(maxsize=4096)
def tokens_of(url: Url) -> frozenset[Token]:
    """Return a URL's segments and parameters."""
    return frozenset((*enumerate(url.segments), *_own_parameters(url)))


def address_of(url: Url) -> Form:
    """Return what is equal for the URLs of one link."""
    return url.site, tokens_of(url)


def is_query(value: str) -> bool:
    return _QUERY.match(value) is not None


def is_year(value: str) -> bool:
    return _YEAR.fullmatch(value) is not None


def is_id(value: str) -> bool:
    """Whether a token is a number, begins or ends with one, or looks made by a machine."""
    return (
        _NUMBERED.search(value) is not None
        or kind(value) is not None
        or (value.isalnum() and is_random(value) and not value.isalpha())
    )


@lru_cache(maxsize=4096)
def ids_of(url: Url) -> frozenset[str]:
    """Return the ids of what a URL is about. A site's folder, a date and a page number are none."""
    segments = without_paging(url.segments)
    dated = next((at for at, segment in enumerate(segments) if is_year(segment)), len(segments))
    has_folder = len(segments) > 1 and kind(segments[0]) is None
    undated = (
        segment
        for at, segment in enumerate(segments)
        if at >= has_folder and not (at >= dated and segment.isdecimal())
    )
    values = (value for name, value in _own_parameters(url) if name.lower() not in _PAGING)
    return frozenset(filter(is_id, (*undated, *values)))


@lru_cache(maxsize=4096)
def form_of(url: Url) -> Form:
    """Return a form that is equal for URLs which differ only in their ids."""
    return url.site, frozenset((at, ANY if is_id(value) else value) for at, value in tokens_of(url))


def wider_forms(url: Url) -> Iterator[Form]:
    """Yield each form that leaves open one word of a URL besides its ids."""
    site, tokens = form_of(url)
    for token in tokens:
        if token[1] != ANY:
            yield site, tokens - {token} | {(token[0], ANY)}


def shortened(url: Url) -> Iterator[Url]:
    """Yield the URL without each one of its parameters, and without its last segment."""
    for pair in url.params:
        yield url._replace(params=tuple(other for other in url.params if other != pair))
    if url.segments:
        yield url._replace(segments=url.segments[:-1])


def without_parameters(url: Url) -> Iterator[Url]:
    """Yield the URL with none of its parameters, with just one, and with all but one."""
    parameters = _own_parameters(url)
    subsets = {
        (),
        *((pair,) for pair in parameters),
        *(tuple(other for other in parameters if other != pair) for pair in parameters),
    }
    yield from (url._replace(params=params) for params in subsets if len(params) < len(parameters))


def is_elsewhere(asked_for: Url, end: Url) -> bool:
    """Whether a redirect leaves the page that was asked for, and does not just respell its address."""
    names = set(words(" ".join(ids_of(asked_for) or asked_for.segments[-1:]).lower()))
    is_same = asked_for.segments == end.segments and set(asked_for.params) <= set(end.params)
    return not is_same and not (names and names <= set(words(end.path.lower())))


def common_pattern(urls: Iterable[Url]) -> Pattern:
    """Return the narrowest pattern for URLs that have the same depth and the same parameters."""
    first, *others = urls
    values: dict[Position, set[str]] = {}
    for at, value in (token for url in (first, *others) for token in tokens_of(url)):
        values.setdefault(at, set()).add(value)

    def spelled(at: Position) -> str:
        if all(kind(value) == INT for value in values[at]):
            return INT
        value, *further = values[at]
        return ANY if further or is_id(value) else value

    names = sorted(at for at in values if isinstance(at, str))
    return Pattern(
        tuple(map(spelled, range(len(first.segments)))),
        tuple((name, None if spelled(name) in (ANY, "") else spelled(name)) for name in names),
        first.trailing_slash,
    )


def without_index_file(url: str) -> str:
    """Return the URL of the folder, if a URL names the file that web servers give for one."""
    return _INDEX_FILE.sub(r"\1", url)
