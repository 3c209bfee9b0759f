"""Telling a list's next page by its URL."""

from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import INT, fold_numbers, kind, words


def is_next_page(parent: Url, url: Url) -> bool:
    """Whether a URL is its parent with one number changed or added, and no other parameter."""
    if len(url.params) > 1 or (url.params and url.segments != parent.segments):
        return False
    if url.params:
        ((name, value),) = url.params
        return parent.names in ((), (name,)) and (
            kind(value) is not None or (parent.names == (name,) and len(value) > 15)
        )
    if parent.params or not url.segments or INT not in fold_numbers(url.segments[-1]):
        return False
    if len(url.segments) == len(parent.segments):
        ours, theirs = url.segments[-1], parent.segments[-1]
        return url.segments[:-1] == parent.segments[:-1] and fold_numbers(ours) == fold_numbers(theirs)
    added = url.segments[len(parent.segments) :]
    return (
        url.segments[: len(parent.segments)] == parent.segments
        and words(added[-1])[-1:] == ["2"]
        and len(added) <= 2
    )
