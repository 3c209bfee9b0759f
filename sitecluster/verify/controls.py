"""Accounting for the links that a logged-in crawl left, since nothing showed that they lead to content."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sitecluster.pages.link_roles import Role
from sitecluster.policy.link_evidence import LinkEvidence
from sitecluster.policy.link_groups import Sighting
from sitecluster.urls.forms import common_pattern, form_of, ids_of
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.shape import Shape
from sitecluster.verify.coverage import LeftControl

# So many links of a kind on one page stand in the rows of a list.
_FEWEST_ROWS = 3
_NAMED_KINDS = 3


def _kind_of(sighting: Sighting) -> object:
    """Links are of one kind if they differ only in their ids, or else if they have one text."""
    url = sighting.url
    return form_of(url) if ids_of(url) else (sighting.link.label, Shape.rough(url))


def _names_the_same(url: Url, other: Url) -> bool:
    has_its_id = bool(ids_of(url)) and ids_of(url) == ids_of(other)
    return (
        url[:2] == other[:2] if not ids_of(other) else has_its_id and url.segments[:1] == other.segments[:1]
    )


def _advice(kinds: Sequence[LeftControl]) -> str:
    rules = " ".join(f"--keep '{kind.keep}'" for kind in kinds[:_NAMED_KINDS])
    return (
        f"They were left, since with a login they may change something. If they only show pages, add {rules}."
    )


class ControlAccount:
    """Groups one site's left links into kinds, and doubts the crawl where a kind may have led on."""

    def __init__(self, evidence: LinkEvidence, urls: Iterable[str]) -> None:
        self._evidence = evidence
        by_kind: dict[object, list[Sighting]] = defaultdict(list)
        for sightings in filter(None, map(evidence.links.sightings, urls)):
            by_kind[_kind_of(sightings[0])].append(sightings[0])
        self._by_rule: dict[str, list[Sighting]] = defaultdict(list)
        for kind in by_kind.values():
            self._by_rule[common_pattern(sighting.url for sighting in kind).text] += kind

    @property
    def kinds(self) -> list[LeftControl]:
        kinds = (
            LeftControl(rule, len(links), links[0].link.label, links[0].link.url)
            for rule, links in self._by_rule.items()
        )
        return sorted(kinds, key=lambda kind: (-kind.count, kind.keep))

    def doubts(self, examples: Sequence[str], has_targets: bool) -> Iterator[str]:
        """`has_targets` says whether the crawl seeks some kinds of page only, and has found them."""
        kinds = self.kinds
        if pagers := [kind for kind in kinds if self._may_be_a_pager(self._by_rule[kind.keep])]:
            yield f"Links such as {pagers[0].example} may lead to the rest of a list. {_advice(pagers)}"
        rows = [kind for kind in kinds if self._are_rows_only_links(self._by_rule[kind.keep])]
        if unlinked := [url for url in examples if not self._is_linked(split_url(url))]:
            if ways := rows or [kind for kind in kinds if kind not in pagers]:
                yield f"No page that was fetched links to {unlinked[0]}. Links such as {ways[0].example} may lead there. {_advice(ways)}"
        elif rows and not has_targets:
            yield f"The rows of a list have only links such as {rows[0].example}. {_advice(rows)}"

    def _is_linked(self, url: Url) -> bool:
        """Whether a page other than a URL's own links to it, or to the same id in the same folder."""
        sightings = (sighting for group in self._evidence.links for sighting in group.sightings)
        return any(_names_the_same(own.url, url) and own.first_page[:2] != url[:2] for own in sightings)

    @staticmethod
    def _may_be_a_pager(links: list[Sighting]) -> bool:
        return any(sighting.link.role == Role.LIKE_A_PAGER for sighting in links)

    def _are_rows_only_links(self, links: list[Sighting]) -> bool:
        alone = [
            own
            for own in links
            if own.link.role == Role.PLAIN and not self._evidence.content.is_named_in(own.url)
        ]
        first_pages = {own.first_page for own in alone}
        return len(alone) >= _FEWEST_ROWS * len(first_pages) > 0
