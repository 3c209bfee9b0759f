"""Counting entities, of which one may be shown by several URLs: its later pages, its tabs and its copies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from sitecluster.policy.visits import Visit
from sitecluster.urls.paging import PAGE_NAMES, without_paging
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.tokens import INT, fold_numbers

_Key = tuple[tuple[str, ...], frozenset[tuple[str, str]]]
# An entity's other pages add no more than this many parameters or segments to its URL.
_MOST_ADDED = 2


def _shorter_urls(url: Url) -> Iterator[tuple[_Key, bool]]:
    """The URLs that this one may be a further page of, each with whether only paging was taken off."""
    params = frozenset(url.params)
    for size in range(1, _MOST_ADDED + 1):
        for dropped in combinations(url.params[:8], size):
            yield (
                (url.segments, params.difference(dropped)),
                all(name.lower() in PAGE_NAMES for name, _ in dropped),
            )
        if len(url.segments) > size:
            yield (url.segments[:-size], params), INT in fold_numbers(url.segments[-1])


def _first_page(url: Url) -> _Key:
    """`p` is too often an id to be taken for a page number here."""
    names = PAGE_NAMES - {"p"} if len(url.params) > 1 or len(url.segments) > 1 else frozenset[str]()
    return without_paging(url.segments), frozenset(
        pair for pair in url.params if pair[0].lower() not in names
    )


def count_entities(targets: Iterable[Visit]) -> int:
    """`targets` are the visits to one site's wanted pages."""
    urls = {visit: split_url(visit.url) for visit in targets}
    headings = {(url.segments, frozenset(url.params)): visit.heading for visit, url in urls.items()}
    # One script may take several kinds of id for an entity, as a forum shows a thread by any of its posts.
    by_id: dict[object, dict[frozenset[str], set[_Key]]] = defaultdict(lambda: defaultdict(set))
    for visit, url in urls.items():
        if visit.twinned and not visit.is_page:
            continue
        firsts = (
            key
            for key, is_paging in _shorter_urls(url)
            if key in headings and (is_paging or headings[key] == visit.heading)
        )
        key = min(firsts, key=lambda key: len(key[0]) + len(key[1]), default=None) or _first_page(url)
        if not visit.repeats:
            by_id[key[0], headings.get(key, visit.heading)][frozenset(name for name, _ in key[1])].add(key)
    return sum(len(kinds[max(kinds, key=len)]) for kinds in by_id.values())
