"""Telling a list's next page by its URL."""

from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import INT, fold_numbers, is_opaque, kind, words

_PAGE_WORDS = frozenset(("page", "seite", "pagina", "página", "strona", "sayfa", "sida"))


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


def without_paging(segments: tuple[str, ...]) -> tuple[str, ...]:
    """A path without a tail such as /page/2, which the script of the first page also answers."""
    is_paged = len(segments) > 1 and segments[-2].lower() in _PAGE_WORDS and kind(segments[-1]) == INT
    return segments[:-2] if is_paged else segments
