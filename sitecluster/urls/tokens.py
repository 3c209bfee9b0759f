"""What a URL token looks like, and the terms of a URL."""

import re
from functools import lru_cache

from sitecluster.urls.parsing import ROUTE_MARK, Url

INT, HEX, SLUG, ANY_DEPTH = "{int}", "{hex}", "{slug}", "{**}"

_HEX = re.compile(
    r"(?=[a-fA-F-]*[0-9])(?:[0-9a-f]{7,}|[0-9A-F]{7,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"
)
_NUMBERS = re.compile(r"(%[0-9A-F]{2})|[0-9]+")
_DIGITS = re.compile(r"[0-9]+")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,4}$")
_NAMESPACE = re.compile(r"[^\W\d]{2,24}:(?=.)")
_LEADING_WORD = re.compile(r"[^\W\d_]{1,24}(?:_[^\W\d_]{1,24}){0,2}(?=[-_.,][a-z]{0,2}[0-9])")
_ID_AT_END = re.compile(r"(?<=.)[-_.,](?:[a-z]{1,3}|[a-z][-_.])?[0-9]+$")
_RUNS = re.compile(r"[^\W\d_]+|\d+(?:\.\d+(?![.\d]))?")
_WITH_DIGIT = re.compile(r"\b[^\W\d]*+\d\w*")
_OPAQUE = re.compile(r"(?=.*(?:[0-9].*[A-Za-z]|[A-Za-z].*[0-9]|[a-z][A-Z]))\S{8,}|[0-9]{10,}|[a-z]{20,}")
_WORDS = re.compile(r"[^\W_]+")


def kind(token: str) -> str | None:
    """`{int}` or `{hex}` for a token that can only be data, else None."""
    if token.isdigit() and token.isascii():
        return INT
    return HEX if len(token) >= 7 and _HEX.fullmatch(token) else None


def fold_numbers(token: str) -> str:
    if "%" not in token:
        return _DIGITS.sub(INT, token)
    return _NUMBERS.sub(lambda found: found[1] or INT, token)


def extension(token: str) -> str:
    found = _EXTENSION.search(token, max(1, len(token) - 6))
    return found[0] if found else ""


def namespace(token: str) -> str:
    found = _NAMESPACE.match(token)
    return found[0] if found else ""


@lru_cache(maxsize=1 << 16)
def form(token: str) -> str:
    """A token with its free text and numbers replaced: `a{int}.html`, `{slug}_{int}`, `Talk:{slug}`."""
    if typed := kind(token):
        return typed
    if token == ROUTE_MARK:
        return token
    if not token or len(token) > 512:
        return SLUG if token else ""
    if prefix := namespace(token):
        return prefix + SLUG
    ending = extension(token)
    stem = token.removesuffix(ending)
    if typed := kind(stem):
        return typed + ending
    folded = fold_numbers(stem)
    if INT in folded and len(_WORDS.findall(folded.replace(INT, " "))) <= 1:
        return folded + ending
    if leading := _LEADING_WORD.match(stem):
        return stem[: leading.end() + 1] + SLUG + ending
    if trailing := _ID_AT_END.search(stem):
        return SLUG + fold_numbers(trailing[0]) + ending
    return SLUG + ending


def words(token: str) -> list[str]:
    return _WORDS.findall(token)


def runs(text: str) -> list[str]:
    """The runs of letters, and those of digits. A number with a fraction is one run."""
    return _RUNS.findall(text)


def without_numbers(text: str) -> str:
    """Text with every word that holds a digit made one mark."""
    return _WITH_DIGIT.sub("#", text[:400])


def is_opaque(token: str) -> bool:
    """Whether a token looks made by a machine, as a session id or a cursor does."""
    return _OPAQUE.fullmatch(token[:64]) is not None and token.count("-") in (0, 1, 4)


def paper_url_terms(url: Url) -> set[str]:
    """The paper's terms: tokens and their sub-terms by position, and parameters."""
    terms = {f"pos1={url.site}"}
    for position, segment in enumerate(url.segments, 2):
        terms.update(f"pos{position}={token}" for token in (segment, *words(segment)))
    for name, value in url.params:
        terms.update((f"?{name}", f"?{name}={value}"))
    return terms
