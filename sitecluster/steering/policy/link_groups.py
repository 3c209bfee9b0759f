"""The links that a site's pages have shown, grouped by where a template writes them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sitecluster.page.link_roles import Role, ShownLink
from sitecluster.urls.forms import Form, address_of, ids_of
from sitecluster.urls.parsing import MAX_URL_LENGTH, Url, split_url
from sitecluster.urls.shape import Shape

ENOUGH = 3
"""So many different things show that a text varies with them."""
LONG_LIST = 10
"""A toolbar has fewer links than this."""
# Names repeat too. In a long list of names, one text may stand for this share of the subjects.
_NAMESAKES = 0.2
_FEW_REPEATS = 1.5

GroupKey = tuple[int, str]
"""A place in a template, and a rough shape of URLs."""


@dataclass(eq=False)
class Group:
    """The links of one rough shape that stand in one place of a template."""

    key: GroupKey
    sightings: list["SeenLink"] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    subjects: set[object] = field(default_factory=set)
    """What the links are about: their page, their ids, or else their folders."""
    is_about_its_page: bool = False

    def add(self, sighting: "SeenLink", is_about_its_page: bool) -> None:
        self.labels[sighting.link.label] += 1
        self.sightings.append(sighting)
        self.subjects.add(
            _subject(sighting.first_page, True) if is_about_its_page else _subject(sighting.url)
        )
        self.is_about_its_page |= is_about_its_page

    @property
    def most_namesakes(self) -> float:
        """How often a text may recur and still be a name. A button recurs for every subject."""
        return _NAMESAKES * len(self.subjects) if len(self.labels) >= LONG_LIST else 0

    @property
    def has_varied_texts(self) -> bool:
        return len(self.sightings) <= len(self.labels) * max(self.most_namesakes, _FEW_REPEATS)

    @property
    def has_plain_varied_links(self) -> bool:
        return self.has_varied_texts and all(sighting.link.role == Role.PLAIN for sighting in self.sightings)

    @property
    def is_a_list(self) -> bool:
        return len(self.labels) >= ENOUGH and not self.is_about_its_page

    @property
    def lists_names(self) -> bool:
        """A page's own choices, such as people to assign it to, vary too. But every page has the same ones."""
        is_long = len(self.labels) >= LONG_LIST and not self.is_about_its_page
        return (is_long or min(len(self.subjects), len(self.labels)) >= ENOUGH) and self.has_varied_texts


@dataclass(eq=False)
class SeenLink:
    """One link with one text in one place, on however many pages."""

    link: ShownLink
    url: Url
    group: Group
    first_page: Url
    pages: set[tuple[str, ...]]
    """The paths of a few of the pages that have it."""
    namesakes: list[Url]
    """All URLs of its shape that its text has led to."""

    def add_page(self, page: Url) -> bool:
        """Return whether the page is news."""
        if is_news := len(self.pages) < ENOUGH and page.segments not in self.pages:
            self.pages.add(page.segments)
        return is_news


def _subject(url: Url, is_a_page: bool = False) -> object:
    """Return what a URL is about. Without an id, its last word may be a name or a command."""
    return ids_of(url) or (url.segments if url.params or is_a_page else url.segments[:-1])


class LinkGroups:
    """Every sighting of a link, by its URL and by its group."""

    def __init__(self) -> None:
        self._sightings: dict[Form, list[SeenLink]] = {}
        self._groups: dict[GroupKey, Group] = {}
        self._namesakes: dict[tuple[str, Shape], list[Url]] = defaultdict(list)

    def __iter__(self) -> Iterator[Group]:
        return iter(self._groups.values())

    def sightings(self, spelled: str) -> list[SeenLink]:
        return self._sightings.get(address_of(split_url(spelled[:MAX_URL_LENGTH])), [])

    def add(self, page: Url, link: ShownLink, is_an_entity: bool) -> SeenLink | None:
        """Take in a link of a page, and return its sighting if that is news."""
        url = split_url(link.url[:MAX_URL_LENGTH])
        sightings = self._sightings.setdefault(address_of(url), [])
        if known := next((known for known in sightings if known.link[1:] == link[1:]), None):
            return known if known.add_page(page) else None
        shape = Shape.rough(url)
        key = (link.place, f"{url.site}{shape}")
        group, namesakes = self._groups.setdefault(key, Group(key)), self._namesakes[link.label, shape]
        same_text = [known for known in sightings if known.link.label == link.label]
        sighting = SeenLink(link, url, group, page, {page.segments}, namesakes)
        sightings.append(sighting)
        if not same_text:
            namesakes.append(url)
        if all(known.group is not group for known in same_text):
            group.add(sighting, _is_about(sighting, is_an_entity))
        return sighting


def _is_about(sighting: SeenLink, is_on_an_entity: bool) -> bool:
    """Whether a link refers to the page that it was first seen on."""
    url, page = sighting.url, sighting.first_page
    if ids_of(page):
        return ids_of(page) <= ids_of(url)
    if url.segments == page.segments:
        return sighting.link.role != Role.PLAIN or len(url.params) > 1
    return is_on_an_entity and url.segments[: len(page.segments)] == page.segments
