"""Patterns: readable URL shapes. docs/patterns.md has the grammar."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import quote, unquote

from sitecluster.errors import InputError
from sitecluster.urls.parsing import (
    ROUTE,
    ROUTE_MARK,
    URL_PARTS,
    Url,
    site_of_host,
    spell_segment,
    spell_value,
)
from sitecluster.urls.tokens import ANY_DEPTH, HEX, INT, SLUG

Position = int | str
"""A segment counted from the left (0, 1, ...) or the right (-1, -2, ...), or a parameter's name."""

_PIECES = re.compile(r"(\{[^{}]*\}|\*+)")
_HOST = re.compile(
    r"(?:\*\.)?(?:[^\s/.:*{}]+\.)+[^\s/.:*{}]*(?::\d+)?|localhost(?::\d+)?|[\w-]+:\d+|\[.+\](?::\d+)?"
)
_TYPED = {INT: "[0-9]+", HEX: "[0-9a-fA-F]{7,}(?:-[0-9a-fA-F]{4,12}){0,4}"}
_UNITS = re.compile(r"(?:%[0-9A-F]{2})+|[^\x00-\x7f]+|.", re.DOTALL)
_END_OF_PATH = "/?(?:[?#]|;[^/;=]+=[^/]*(?:[?#]|$)|$)"
_SLOW = re.compile(r"\*|\{slug\}[^/?&]*\{slug\}|\}[0-9]*\{|\{slug\}[0-9a-fA-F]*\{hex\}")


@dataclass(frozen=True)
class Pattern:
    """A URL shape. Each segment and value is text with placeholders; a value of None is any value."""

    segments: tuple[str, ...]
    params: tuple[tuple[str, str | None], ...] = ()
    trailing_slash: bool = False
    site: str = ""

    @cached_property
    def text(self) -> str:
        slash = "/" if self.trailing_slash and self.segments and self.segments[-1] != ANY_DEPTH else ""
        if self.segments[-1:] == ("",):
            slash = "/"
        query = "&".join(name if value is None else f"{name}={value}" for name, value in self.params)
        return f"{self.site}/{'/'.join(self.segments)}{slash}" + (f"?{query}" if query else "")

    @cached_property
    def path_regex(self) -> re.Pattern[str]:
        """Matches the whole of a path as `split_url` spells it, with no trailing slash."""
        steps = ("(?:/.*)?" if s == ANY_DEPTH else "/" + segment_regex(s) for s in self.segments)
        return re.compile("".join(steps))

    @cached_property
    def _param_tests(self) -> list[tuple[Callable[[str], object], Callable[[str], object]]]:
        return [(_token_test(name), _token_test(value)) for name, value in self.params]

    def matches(self, url: Url) -> bool:
        return (
            (not self.site or _same_site(self.site, url.site))
            and self.path_regex.fullmatch(url.path if url.segments else "") is not None
            and self.matches_params(url)
        )

    def matches_params(self, url: Url) -> bool:
        # Plain loops: a crawl runs this several times for each link.
        for is_name, is_value in self._param_tests:
            for name, value in url.params:
                if is_name(name) and is_value(value):
                    break
            else:
                return False
        return True

    def regex(self, site: str = "") -> str:
        """A regex for whole URLs as they are sent, to paste into a `LinkExtractor`."""
        if ROUTE_MARK in self.segments:
            at = self.segments.index(ROUTE_MARK)
            page = Pattern(self.segments[:at], site=self.site).regex(site).removesuffix(_END_OF_PATH)
            route = Pattern(self.segments[at + 1 :], self.params).regex().removeprefix("^" + _host_regex(""))
            return page + r"/?(?:\?[^#]*)?#!?" + route.replace("/", "/?", 1)
        needs = "".join(map(_param_lookahead, self.params))
        path = "".join(
            "(?:/[^?#]*)?" if segment == ANY_DEPTH else "/" + _expand(segment, "[^/?#]", _as_sent)
            for segment in self.segments
        )
        return f"^{_host_regex(self.site or site)}{needs}{path}{_END_OF_PATH}"

    @property
    def is_linear(self) -> bool:
        """Whether matching cannot backtrack badly, as holds for every learned pattern."""
        return self.segments.count(ANY_DEPTH) <= 1 and not _SLOW.search(self.text.replace(ANY_DEPTH, ""))


def _same_site(wanted: str, site: str) -> bool:
    if ":" not in wanted:
        site = site.partition(":")[0]
    return site == wanted or (wanted.startswith("*.") and (site == wanted[2:] or site.endswith(wanted[1:])))


def _host_regex(site: str) -> str:
    if not site:
        return "(?:https?://[^/?#]+)?"
    prefix = r"(?:[^/?#]+\.)?" if site.startswith("*.") else r"(?:www\.)?"
    host = re.escape(site.removeprefix("*.")).replace(r"\-", "-")
    return f"https?://{prefix}{host}" + ("" if ":" in site else "(?::[0-9]+)?")


def _param_lookahead(param: tuple[str, str | None]) -> str:
    name, value = param
    start = f"(?=[^#]*[?&;]{_expand(name, '[^&#=]', _as_sent)}"
    if value is None or value == "*":
        return start + "(?:[=&#]|$))"
    equals = "=" if value else "=?"
    return f"{start}{equals}{_expand(value, '[^&#]', _value_as_sent)}(?:[&;#]|$))"


def _as_sent(literal: str, in_query: bool = False) -> str:
    """A regex for literal text, whether or not the URL percent-encodes it."""
    parts = []
    for unit in _UNITS.findall(literal):
        raw = unquote(unit, errors="replace")
        encoded = unit if unit.startswith("%") else quote(unit, safe="")
        if encoded == raw:
            parts.append(raw if raw == "-" else re.escape(raw))
            continue
        spellings = [f"(?i:{encoded})" if re.search("[A-F]", encoded) else encoded]
        if raw.isspace() and in_query:
            spellings.append(r"\+" * len(raw))
        if raw.isprintable() and not set(raw) & set("?#\ufffd" + ("&+" if in_query else "/")):
            spellings.append(re.escape(raw))
        parts.append(spellings[0] if len(spellings) == 1 else f"(?:{'|'.join(spellings)})")
    return "".join(parts)


def _value_as_sent(literal: str) -> str:
    return _as_sent(literal, in_query=True)


def _expand(text: str, character: str, escape: Callable[[str], str]) -> str:
    parts = []
    for index, piece in enumerate(_PIECES.split(text)):
        if index % 2 == 0:
            parts.append(escape(piece))
        elif piece == SLUG or (text == "*" and "/" in character):
            parts.append(character + "+")
        elif piece.startswith("*"):
            parts.append(
                (character if piece == "*" else character.replace("[^/]", ".").replace("/", "")) + "*"
            )
        else:
            parts.append(_TYPED.get(piece) or f"(?:{'|'.join(map(escape, piece[1:-1].split('|')))})")
    return "".join(parts)


@lru_cache(maxsize=8192)
def token_regex(text: str | None) -> re.Pattern[str]:
    """Matches the whole of one segment, name or value as `split_url` spells it."""
    return re.compile(".*" if text is None else _expand(text, ".", re.escape))


def _token_test(text: str | None) -> Callable[[str], object]:
    listed = None if text is None else alternatives(text)
    return token_regex(text).fullmatch if listed is None else frozenset(listed).__contains__


def segment_regex(text: str) -> str:
    return _expand(text, "[^/]", re.escape)


def query_regex(name: str, value: str | None) -> str:
    """Finds a parameter in a query that needs no decoding."""
    ending = (
        "(=|&|$)" if value is None else f"={_expand(value, '[^&]', re.escape)}(&|$)" if value else "=?(&|$)"
    )
    return f"(^|&){_expand(name, '[^&=]', re.escape)}{ending}"


def positions(pattern: Pattern) -> list[tuple[Position, str | None]]:
    """What a pattern with at most one {**} asks for at each position."""
    segments = pattern.segments
    gap = segments.index(ANY_DEPTH) if ANY_DEPTH in segments else len(segments)
    steps = [(i if i < gap else i - len(segments), segment) for i, segment in enumerate(segments) if i != gap]
    return [*steps, *pattern.params]


def alternatives(text: str) -> list[str] | None:
    """The tokens that a segment stands for, or None if it has a wildcard."""
    if "{" not in text and "*" not in text:
        return [text]
    if text.startswith("{") and text.count("{") == 1 and text.endswith("}") and "|" in text:
        return text[1:-1].split("|")
    return None


def _spell(text: str, spell: Callable[[str], str], source: str) -> str:
    parts = []
    for index, piece in enumerate(_PIECES.split(text)):
        if index % 2 == 0:
            if "{" in piece or "}" in piece:
                raise InputError(f"bad pattern {source!r}: a brace is not closed")
            parts.append(spell(piece))
        elif piece.startswith("*") or piece in (INT, HEX, SLUG):
            parts.append(piece[:2] if piece.startswith("*") else piece)
        elif "|" in piece:
            parts.append("{" + "|".join(map(spell, piece[1:-1].split("|"))) + "}")
        else:
            raise InputError(
                f"bad pattern {source!r}: {piece} is none of {INT}, {HEX}, {SLUG}, {{a|b}} or a whole "
                f"segment {ANY_DEPTH}; a regex needs re: before it"
            )
    return "".join(parts)


def parse_pattern(text: str) -> Pattern:
    """Read a pattern or a glob."""
    parts = URL_PARTS.match(text)
    assert parts
    scheme, host, path, query = parts.groups()
    if path and (route := ROUTE.match(text, parts.end())):
        page, inner = parse_pattern(text[: parts.end()]), parse_pattern("/" + route[1])
        return Pattern(
            (*page.segments, ROUTE_MARK, *inner.segments),
            page.params + inner.params,
            inner.trailing_slash,
            page.site,
        )
    if not path or (host and not scheme and not _HOST.fullmatch(host)):
        raise InputError(
            f"bad pattern {text!r}: start with / or with a host and a path, as in /item/* or "
            "example.com/**; a regex needs re: before it"
        )
    if not host and text.startswith("//"):
        raise InputError(f"bad pattern {text!r}: it starts with // but names no host")
    path, _, path_params = path.partition(";")
    trailing_slash = path.endswith("/")
    segments = tuple(
        ANY_DEPTH if segment in ("**", ANY_DEPTH) else _spell(segment, spell_segment, text)
        for segment in path.removesuffix("/").split("/")[1:]
    )
    pairs = (pair.partition("=") for pair in re.split("[&;]", f"{query}&{path_params}") if pair)
    params = tuple(
        (_spell(name, spell_value, text), _spell(value, spell_value, text) if equals else None)
        for name, equals, value in pairs
    )
    return Pattern(segments, params, trailing_slash, site_of_host(host))
