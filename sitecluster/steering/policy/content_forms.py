"""The forms of the URLs that are known to lead to content. They speak for links whose text does not."""

from collections import Counter
from collections.abc import Iterable

from sitecluster.page.link_roles import Role
from sitecluster.steering.policy.link_groups import ENOUGH, LONG_LIST, GroupKey, SeenLink
from sitecluster.urls.forms import Form, address_of, form_of, ids_of, shortened, tokens_of, wider_forms
from sitecluster.urls.parsing import Url


def _forms_shared_with_namesakes(sighting: SeenLink) -> set[Form]:
    """A text that recurs while one word of its URL changes shows that this word is data."""
    its_form = form_of(sighting.url)
    others = (other for other in sighting.namesakes[:LONG_LIST] if form_of(other) != its_form)
    return {form for other in others for form in wider_forms(other)}.intersection(wider_forms(sighting.url))


def _is_filed_under_its_page(sighting: SeenLink) -> bool:
    """Whether only a name that varies is added to a page's path, which leaves no room for a command."""
    link, folder = sighting.link, sighting.url.segments[:-1]
    if link.role != Role.PLAIN or sighting.url.params or not link.label or not folder:
        return False
    siblings = sum(other.segments[:-1] == folder for other in sighting.namesakes[:LONG_LIST])
    return siblings >= ENOUGH and folder in sighting.pages


class ContentForms:
    """Learns from the examples, and from the URLs that lists of names lead to."""

    def __init__(self, examples: list[Url]) -> None:
        self._addresses: set[Form] = set()
        self._names: set[str] = set()
        self._forms: Counter[Form] = Counter()
        self._wider_forms: Counter[Form] = Counter()
        self._folders: set[Form] = set()
        self._links_to_folders: set[tuple[GroupKey, tuple[str, ...]]] = set()
        self._example_forms = {form for url in examples if not ids_of(url) for form in wider_forms(url)}
        for example in examples:
            self.add(example)

    def __contains__(self, url: Url) -> bool:
        return address_of(url) in self._addresses

    def add(self, url: Url) -> None:
        if url in self:
            return
        self._addresses.add(address_of(url))
        self._names.update(ids_of(url) or url.segments[-1:])
        self._wider_forms.update(() if self._forms[form_of(url)] else wider_forms(url))
        self._forms[form_of(url)] += 1
        folders = (Url(url.site, url.segments[:depth], ()) for depth in range(len(url.segments) + 1))
        self._folders.update(map(form_of, (*folders, *shortened(url))))

    def note_links_to_folders(self, sightings: Iterable[SeenLink]) -> None:
        """A tab that leads to the folder of one project's issues leads to another project's too."""
        plain = (
            sighting
            for sighting in sightings
            if not sighting.url.params and form_of(sighting.url) in self._folders
        )
        self._links_to_folders.update((sighting.group.key, sighting.url.segments[-1:]) for sighting in plain)

    def is_named_in(self, url: Url) -> bool:
        """Whether a URL holds the id or the name of some content."""
        return any(value in self._names for _, value in tokens_of(url))

    def fits_an_example(self, sighting: SeenLink) -> bool:
        """Whether a link differs from an example with no id only in the word that is its name."""
        is_possible = bool(self._example_forms and sighting.link.label)
        return is_possible and not self._example_forms.isdisjoint(_forms_shared_with_namesakes(sighting))

    def fits(self, sighting: SeenLink) -> bool:
        """Whether a link's URL has the form of content, as with "Read more", or is the folder of some."""
        url = sighting.url
        if self._forms[form_of(url)] >= ENOUGH or form_of(url) in self._folders:
            return True
        if not url.params and (sighting.group.key, url.segments[-1:]) in self._links_to_folders:
            return True
        is_lone = len(sighting.namesakes) == 1 and sighting.link.role == Role.PLAIN
        forms = wider_forms(url) if is_lone else _forms_shared_with_namesakes(sighting)
        return any(self._wider_forms[form] >= LONG_LIST for form in forms) or _is_filed_under_its_page(
            sighting
        )
