"""Splitting a URL into one spelling of its site, segments and parameters."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from sitecluster.errors import InputError, LimitError
from sitecluster.hashing import stable_number

MAX_URL_LENGTH = 32_768
MAX_SEGMENTS = 256
MAX_PARAMETERS = 1024

URL_PARTS = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*:)?//)?([^/?#]*)([^?#]*)\??([^#]*)")
# A page that scripts build keeps its own path after `#/` or `#!`. That goes on the path, behind a mark.
ROUTE = re.compile(r"#(?:!/?|/)([^#/?][^#]*)")
ROUTE_MARK = "#"
# A semicolon separates only where a name and "=" follow it; elsewhere it is part of a value.
_PARAMETER_BREAK = re.compile(r"&|;(?=[^&;=/]+=)")
_PATH_PARAMETER = re.compile(r";([^/;=]+)=([^/;]*)")
# What the pattern grammar gives a meaning to stays percent-encoded, as does the invisible.
_STAYS_ENCODED = re.compile(r"[%/{}*|?#&;\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ODD = re.compile(r"[^A-Za-z0-9_./:,=@~()!'$\[\]-]")


class Url(NamedTuple):
    """A URL with percent-encoding undone, so that equal URLs compare equal."""

    site: str
    segments: tuple[str, ...]
    params: tuple[tuple[str, str], ...]
    trailing_slash: bool = False

    @property
    def path(self) -> str:
        return "/" + "/".join(self.segments)

    @property
    def text(self) -> str:
        """One spelling of the URL, without its scheme."""
        query = "&".join(map("=".join, self.params))
        return f"//{self.site}{self.path}{'/' * (self.trailing_slash and bool(self.segments))}{'?' * bool(query)}{query}"

    @property
    def identity(self) -> tuple[str, tuple[str, ...], frozenset[tuple[str, str]]]:
        """Equal for URLs that differ only in spelling, the order of parameters or a trailing slash."""
        return self.site, self.segments, frozenset(self.params)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({name for name, _ in self.params}))


def _encode(found: re.Match[str]) -> str:
    errors = "surrogateescape" if "\udc80" <= found[0] <= "\udcff" else "surrogatepass"
    return quote(found[0], safe="", errors=errors)


def spell_segment(text: str) -> str:
    return _STAYS_ENCODED.sub(_encode, unquote(text, errors="surrogateescape"))


def spell_value(text: str) -> str:
    if not _ODD.search(text):
        return text
    return spell_segment(text.replace("+", " ")).replace("%2F", "/")


@lru_cache(maxsize=4096)
def site_of_host(authority: str) -> str:
    host = authority.rpartition("@")[2].lower().removesuffix(":80").removesuffix(":443")
    if "%" in host:
        host = unquote(host).lower()
    if not host.isascii():
        name, colon, port = host.partition(":")
        with suppress(UnicodeError):
            host = name.encode("idna").decode() + colon + port
    return host.removeprefix("www.").rstrip(".")


def site_of(url: str) -> str:
    parts = URL_PARTS.match(url)
    assert parts
    return site_of_host(parts[2])


def check_joins(joins: Sequence[str]) -> tuple[str, ...]:
    for join in joins:
        if not re.fullmatch(r"\*\.[^\s/*]+", join):
            raise InputError(f"cannot join the sites {join!r}: write it like *.blog.example")
    return tuple("*." + site_of_host(join[2:]) for join in joins)


def joined_site(site: str, joins: Sequence[str]) -> str:
    """The name that `site` goes by, given entries such as `*.blog.example`."""
    for join in joins:
        if site == join[2:] or site.endswith(join[1:]):
            return join
    return site


def split_query(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in _PARAMETER_BREAK.split(query) if pair)
    return [(spell_value(name), spell_value(value)) for name, _, value in pairs]


# A link is split when it is queued, sent and judged, and again on each page that has it.
@lru_cache(maxsize=2048)
def split_url(url: str) -> Url:
    """Split any text as a URL. The scheme and host may be missing; a fragment is dropped unless it is a route."""
    parts = URL_PARTS.match(url)
    assert parts
    _, authority, path, query = parts.groups()
    if route := ROUTE.match(url, parts.end()):
        page, inner = split_url(url[: parts.end()]), split_url(f"//_/{route[1]}")
        return Url(page.site, (*page.segments, ROUTE_MARK, *inner.segments), page.params + inner.params)
    params = split_query(query) if query else []
    if ";" in path:
        params += [(spell_value(name), spell_value(value)) for name, value in _PATH_PARAMETER.findall(path)]
        path = _PATH_PARAMETER.sub("", path)
    trailing_slash = path.endswith("/")
    segments = (path[:-1] if trailing_slash else path).split("/")[1:]
    if _ODD.search(path):
        segments = [spell_segment(segment) for segment in segments]
    return Url(site_of_host(authority), tuple(segments), tuple(params), trailing_slash)


@lru_cache(maxsize=1 << 14)
def key_of(url: str) -> int:
    """A number for a URL, whatever its spelling, that is the same in every run."""
    parts = split_url(url[:MAX_URL_LENGTH])
    return stable_number((parts.site, parts.segments, sorted(parts.params)))


def check_limits(url: str) -> None:
    if len(url) <= MAX_SEGMENTS:
        return
    path, _, query = url.partition("?")
    if len(url) > MAX_URL_LENGTH:
        raise LimitError(f"a URL is longer than {MAX_URL_LENGTH:,} characters")
    if path.count("/") > MAX_SEGMENTS + 2:
        raise LimitError(f"a URL has more than {MAX_SEGMENTS} segments")
    if query.count("&") + url.count(";") >= MAX_PARAMETERS:
        raise LimitError(f"a URL has more than {MAX_PARAMETERS:,} parameters")


def is_an_address(value: object) -> bool:
    """Whether a record's value is a whole web address."""
    return isinstance(value, str) and value.startswith(("http://", "https://"))
