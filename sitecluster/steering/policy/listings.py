"""What pages list of the pages that a crawl has found, by which a pager is read on past known entries."""

from collections import Counter, defaultdict
from collections.abc import Set

from sitecluster.recent import Recent

_REMEMBERED_PAGES = 200_000
# A page is worth its fetch if it lists so many found pages that no page of its kind has listed.
_FEWEST_UNLISTED = 2


class Listings:
    """The keys of the pages that one site's crawl has found, and those of them that each kind of list has listed."""

    def __init__(self) -> None:
        self._found: Recent[int, bool] = Recent(_REMEMBERED_PAGES)
        self._listed: dict[object, set[int]] = defaultdict(set)
        self._pages = 0
        self._links: Counter[int] = Counter()

    def note_found(self, key: int) -> None:
        self._found[key] = True

    def read(self, kind: object, links: Set[int]) -> tuple[int, bool]:
        """How many found pages a page lists, and whether its kind of list had not listed them before."""
        rows = {key for key in links if key in self._found}
        self._pages += bool(rows)
        self._links.update(rows)
        unlisted = rows - self._listed[kind]
        self._listed[kind] |= unlisted
        # What most pages link to is a menu.
        return sum(2 * self._links[key] <= self._pages + 1 for key in rows), len(unlisted) >= _FEWEST_UNLISTED
