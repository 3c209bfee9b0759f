"""Accounting for the links that a logged-in crawl left, since nothing showed that they lead to content."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from sitecluster.page.link_roles import Role
from sitecluster.steering.checks.coverage import LeftControl
from sitecluster.steering.policy.link_evidence import LinkEvidence
from sitecluster.steering.policy.link_groups import SeenLink
from sitecluster.urls.acting import may_be_a_command
from sitecluster.urls.forms import address_of, common_pattern, form_of, ids_of
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.shape import Shape

# So many links of a kind on one page stand in the rows of a list.
_FEWEST_ROWS = 3
_NAMED_KINDS = 3


def _kind_of(sighting: SeenLink) -> object:
    """Links are of one kind if one text of the template leads to them, or else if they differ only in their ids."""
    url, label = sighting.url, sighting.link.label
    return (label, Shape.rough(url)) if label and len(sighting.namesakes) > 1 else form_of(url)


def _names_the_same(url: Url, other: Url) -> bool:
    if not ids_of(other):
        return address_of(url) == address_of(other)
    return ids_of(url) == ids_of(other) and url.segments[:1] == other.segments[:1]


def _advice(kinds: Sequence[LeftControl]) -> str:
    rules = " ".join(f"--keep '{kind.keep}'" for kind in kinds[:_NAMED_KINDS])
    return f"They were left, since with a login they may change something. If you know that they only show pages, add {rules}."


class ControlAccount:
    """Groups one site's left links into kinds, and doubts the crawl where a kind may have led on."""

    def __init__(self, evidence: LinkEvidence, held: Iterable[str], refused: Iterable[str]) -> None:
        """`refused` are the links that the gate took for commands. Only those that are rows' titles are in doubt."""
        self._evidence = evidence
        urls = [*held, *filter(self._is_a_title, refused)]
        by_kind: dict[object, list[SeenLink]] = defaultdict(list)
        for first in dict.fromkeys(
            sightings[0] for sightings in map(evidence.links.sightings, urls) if sightings
        ):
            by_kind[_kind_of(first)].append(first)
        self._by_rule: dict[str, list[SeenLink]] = defaultdict(list)
        for kind in by_kind.values():
            self._by_rule[common_pattern(sighting.url for sighting in kind).text] += kind

    def _is_a_title(self, url: str) -> bool:
        return any(sighting.url in self._evidence.content for sighting in self._evidence.links.sightings(url))

    def _may_show_pages(self, kind: LeftControl) -> bool:
        """A warning must not advise to follow what reads as a command."""
        first = self._by_rule[kind.keep][0]
        return self._is_a_title(first.link.url) or not may_be_a_command(first.url, first.link.label)

    @property
    def kinds(self) -> list[LeftControl]:
        kinds = (
            LeftControl(rule, len(links), links[0].link.label, links[0].link.url)
            for rule, links in self._by_rule.items()
        )
        return sorted(kinds, key=lambda kind: (-kind.count, kind.keep))

    def doubts(self, examples: Sequence[str], has_targets: bool) -> Iterator[str]:
        """`has_targets` says whether the crawl seeks some kinds of page only, and has found them."""
        kinds = list(filter(self._may_show_pages, self.kinds))
        if pagers := list(filter(self._may_be_a_pager, kinds)):
            yield f"Links such as {pagers[0].example} may lead to the rest of a list. {_advice(pagers)}"
        rows = list(filter(self._are_rows_only_links, kinds))
        if unlinked := list(filterfalse(self._is_linked, examples)):
            if ways := rows or [kind for kind in kinds if kind not in pagers]:
                yield f"No page that was fetched links to {unlinked[0]}. Links such as {ways[0].example} may lead there. {_advice(ways)}"
        elif rows and not has_targets:
            yield f"The rows of a list have only links such as {rows[0].example}. {_advice(rows)}"

    def _is_linked(self, spelled: str) -> bool:
        """Whether a page other than a URL's own links to it, or to the same id in the same folder."""
        url = split_url(spelled)
        sightings = (sighting for group in self._evidence.links for sighting in group.sightings)
        return any(
            _names_the_same(sighting.url, url)
            and (sighting.pages != {url.segments} or sighting.first_page.params != url.params)
            for sighting in sightings
        )

    def _may_be_a_pager(self, kind: LeftControl) -> bool:
        return any(sighting.link.role == Role.LIKE_A_PAGER for sighting in self._by_rule[kind.keep])

    def _are_rows_only_links(self, kind: LeftControl) -> bool:
        alone = [
            link
            for link in self._by_rule[kind.keep]
            if self._is_a_title(link.link.url)
            or (link.link.role == Role.PLAIN and not self._evidence.content.is_named_in(link.url))
        ]
        first_pages = {sighting.first_page for sighting in alone}
        return len(alone) >= _FEWEST_ROWS * len(first_pages) > 0
