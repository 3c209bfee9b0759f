"""What a generated spider needs to know of the crawl's identity, so that it too gives one item for each entity."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sitecluster.records.accounting import Unrecorded
from sitecluster.records.entities import Row
from sitecluster.urls.parsing import split_url

# One merge may be chance.
_FEWEST_MERGES = 2


@dataclass
class SameEntity:
    parameters: list[str]
    """Those that name no other entity."""
    endings: list[str]
    """Regexes for such ends of a path."""
    page_number: str
    """A regex whose group is the number of an entity's further page, if entities have several."""
    has_copies: bool
    """Whether entities recur at URLs that none of these explains, and equal values are a safe sign of that."""

    @property
    def has_plain_urls(self) -> bool:
        return bool(self.parameters or self.endings)

    def plain(self, address: str) -> object:
        url = split_url(address)
        path = re.sub(f"(?:{'|'.join(self.endings)})$", "", url.path)
        return url.site, path.rstrip("/"), [pair for pair in url.params if pair[0] not in self.parameters]


def _additions(address: str, plain: str) -> tuple[list[str], list[str]]:
    """Return the parameters and the end of a path that a URL has beyond another, as names and as a regex."""
    url, other = split_url(address), split_url(plain)
    start = other.path.rstrip("/")
    if not url.path.startswith(start):
        return [], []
    ending = url.path.removeprefix(start).rstrip("/")
    regex = re.sub(r"\d+", r"\\d+", re.escape(ending)) + "/?"
    return sorted({name for name, _ in set(url.params) - set(other.params)}), [regex] * bool(ending)


def _recurring(lists: Iterable[list[str]]) -> list[str]:
    counts = Counter(entry for found in lists for entry in found)
    return sorted(entry for entry, count in counts.items() if count >= _FEWEST_MERGES)


def _page_number(rows: Iterable[Row], found: SameEntity) -> str:
    links = ((link, row.url) for row in rows if row.paging for link in row.paging.pages)
    forms = Counter[str]()
    for names, endings in (_additions(*pair) for pair in links):
        forms.update(rf"[?&]{re.escape(name)}=(\d+)" for name in names if name in found.parameters)
        forms.update(ending.replace(r"\d+", r"(\d+)", 1) for ending in endings if ending in found.endings)
    return next((form for form, _ in forms.most_common() if r"(\d+)" in form), "")


def _harmless(parameters: list[str], endings: list[str], urls: set[str]) -> SameEntity:
    """Keep each part that tells no two of the entities apart."""
    kept = SameEntity([], [], "", False)
    for parts, part in (*((kept.parameters, p) for p in parameters), *((kept.endings, e) for e in endings)):
        parts.append(part)
        if len({str(kept.plain(url)) for url in urls}) < len(urls):
            parts.pop()
    return kept


def same_entity(rows: Sequence[Row], unrecorded: Unrecorded) -> SameEntity:
    """`rows` are the crawl's distinct records, and `unrecorded` has the pages that were merged into them."""
    urls = {row.url for row in rows if not row.wrapper.rows}
    merges = [(url, same_as) for url, _, same_as in unrecorded if same_as]
    added = [_additions(url, same_as) for url, same_as in merges if same_as in urls]
    found = _harmless(_recurring(names for names, _ in added), _recurring(ends for _, ends in added), urls)
    found.page_number = _page_number(rows, found)
    found.has_copies = any(found.plain(url) != found.plain(same_as) for url, same_as in merges)
    return found
