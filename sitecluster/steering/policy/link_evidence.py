"""Evidence that a link leads to content, which a logged-in crawl needs before it follows one.

The evidence is in how a site's templates write their links. Content has a text that varies with its URL, as a row's
title does. The menu has the same text and URL everywhere. A control has the template's text, such as "Take", while
its URL varies with the page or the row.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import IntEnum
from math import inf

from sitecluster.page.link_roles import Role, ShownLink
from sitecluster.steering.policy.content_forms import ContentForms
from sitecluster.steering.policy.link_groups import ENOUGH, LONG_LIST, Group, GroupKey, LinkGroups, SeenLink
from sitecluster.steering.policy.targets import Targets
from sitecluster.urls.acting import may_be_a_command
from sitecluster.urls.forms import address_of, ids_of
from sitecluster.urls.parsing import Url, split_url

_OF_LISTS = (Role.OF_A_LIST, Role.LIKE_A_PAGER, Role.FILTER)


class Evidence(IntEnum):
    """What is known of a link. Of several sightings, the highest counts."""

    CONTROL = 0
    UNKNOWN = 1
    CONTENT = 2


class _Stage(IntEnum):
    """The order in which unknown links are trusted. Each stage's pages may yet show the later ones to be controls."""

    LISTS = 1
    LINKS_OF_SECTIONS = 2
    LINKS_OF_ENTITIES = 3
    PARTS_OF_ONE_THING = 4


def _is_a_name(sighting: SeenLink) -> bool:
    link, group = sighting.link, sighting.group
    is_rare = link.role == Role.PLAIN and group.labels[link.label] <= group.most_namesakes
    return bool(link.label) and (len(sighting.namesakes) == 1 or is_rare)


def _is_in_the_menu(sighting: SeenLink) -> bool:
    """A link that stands on more pages than its text has URLs is the same everywhere."""
    link = sighting.link
    return link.role == Role.PLAIN and bool(link.label) and len(sighting.pages) > len(sighting.namesakes)


def _place_of(group: Group) -> object:
    """Return what is equal for groups that differ only in the first word of their URLs, if these have no ids."""
    url = group.sightings[0].url
    return group.key if ids_of(url) else (group.key[0], len(url.segments), url.names)


def _lists_parts(group: Group) -> bool:
    """Whether links are many things below their page, as the issues of a site's only project are."""
    urls = [sighting.url for sighting in group.sightings]
    are_many = len(set(map(ids_of, urls))) >= ENOUGH or len(group.labels) >= LONG_LIST
    return are_many and not any(url.params for url in urls)


class LinkEvidence:
    """Collects the links that pages show, and says of each URL whether it is known to lead to content."""

    def __init__(self, targets: Targets) -> None:
        examples = list(map(split_url, targets.examples))
        self.links = LinkGroups()
        self.content = ContentForms(examples)
        self._targets = targets
        self._examples = set(map(address_of, examples))
        self._trusted: set[GroupKey] = set()
        self._noted: Counter[GroupKey] = Counter()
        self._list_parameters: set[str] = set()
        # For each list and parameter, the fewest parameters of a page that offered it.
        self._plainest_offer: dict[tuple[tuple[str, ...], str], float] = {}

    def add(self, spelled: str, links: Iterable[ShownLink]) -> list[ShownLink]:
        """Take in a page's links, and return those that are news."""
        page = split_url(spelled)
        is_an_entity = page in self.content
        news = {link: sighting for link in links if (sighting := self.links.add(page, link, is_an_entity))}
        for sighting in news.values():
            if sighting.link.role in (Role.PAGER, Role.FILTER):
                self._list_parameters.update(sighting.url.names)
            if sighting.link.role in _OF_LISTS:
                self._note_offers(page, sighting.url.names)
        for group in dict.fromkeys(new.group for link, new in news.items() if link.role == Role.PLAIN):
            self._note_names(group)
        return list(news)

    def _note_offers(self, page: Url, names: Iterable[str]) -> None:
        for offer in ((page.segments, name) for name in names):
            self._plainest_offer[offer] = min(self._plainest_offer.get(offer, inf), len(page.params))

    def evidence(self, spelled: str) -> Evidence | None:
        """Return None for a URL that no page has shown, such as a sitemap's."""
        sightings = self.links.sightings(spelled)
        if sightings and self._targets.has_form(spelled, sightings[0].url):
            return Evidence.CONTENT
        return max(map(self._judge, sightings), default=None)

    def _judge(self, sighting: SeenLink) -> Evidence:
        link, group = sighting.link, sighting.group
        is_trusted = group.key in self._trusted
        is_among_names = group.lists_names and (is_trusted or link.role == Role.PLAIN)
        is_a_title = is_among_names and _is_a_name(sighting)
        if link.role in (Role.PAGER, Role.FRAME) or is_a_title or self.content.fits_an_example(sighting):
            return Evidence.CONTENT
        # What follows is weaker evidence, so the link's words may speak against it.
        if not (is_among_names and link.role == Role.PLAIN) and may_be_a_command(sighting.url, link.label):
            return Evidence.CONTROL
        return self._judge_by_form(sighting, is_trusted)

    def _judge_by_form(self, sighting: SeenLink, is_trusted: bool) -> Evidence:
        if _is_in_the_menu(sighting) or self._is_a_filter(sighting) or self.content.fits(sighting):
            return Evidence.CONTENT
        if len(sighting.namesakes) > 1 or not sighting.link.label:
            return Evidence.CONTROL
        return Evidence.CONTENT if is_trusted and sighting.group.has_varied_texts else Evidence.UNKNOWN

    def _is_a_filter(self, sighting: SeenLink) -> bool:
        """The parameters of pagers and filters describe a list, and do nothing."""
        if sighting.link.role not in _OF_LISTS or not self._list_parameters.issuperset(sighting.url.names):
            return False
        # A filter that the plain list offers too would only narrow a filtered one.
        page = sighting.first_page
        changed = (name for name, value in sighting.url.params if (name, value) not in page.params)
        return any(self._plainest_offer.get((page.segments, name)) == len(page.params) for name in changed)

    def _note_names(self, group: Group) -> None:
        if group.lists_names:
            for sighting in group.sightings[self._noted[group.key] :]:
                if _is_a_name(sighting) and sighting.link.role != Role.PAGER:
                    self.content.add(sighting.url)
            self._noted[group.key] = len(group.sightings)

    def learn_forms(self) -> None:
        """Draw the conclusions that need all pages so far."""
        for group in self.links:
            self._note_names(group)
        self.content.note_links_to_folders(sighting for group in self.links for sighting in group.sightings)

    def trust(self, groups: Iterable[GroupKey]) -> None:
        self._trusted.update(groups)

    def next_to_trust(self) -> list[GroupKey]:
        """With no more pages to be seen, return the safest of the groups that are still unknown."""
        places_of_names = {_place_of(group) for group in self.links if group.lists_names}
        stages: dict[_Stage, list[GroupKey]] = defaultdict(list)
        for group in self.links:
            if group.key not in self._trusted and (stage := self._stage(group, places_of_names)):
                stages[stage].append(group.key)
        return stages[min(stages)] if stages else []

    def _stage(self, group: Group, places_of_names: set[object]) -> _Stage | None:
        """Return how late a group may be trusted, or None if it looks like buttons."""
        if group.lists_names:
            return _Stage.LISTS
        if not group.has_plain_varied_links:
            return None
        page = group.sightings[0].first_page
        if page not in self.content and not group.is_about_its_page:
            return _Stage.LINKS_OF_SECTIONS
        # A rare button, such as "Reopen", stands on one entity's page as a lone link would.
        if group.is_a_list or _place_of(group) in places_of_names:
            return _Stage.LINKS_OF_ENTITIES
        is_of_an_example = address_of(page) in self._examples
        return _Stage.PARTS_OF_ONE_THING if _lists_parts(group) and not is_of_an_example else None
