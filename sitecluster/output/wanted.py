"""Which of a crawl's pages are wanted: the targets, and the pages that may be the same thing in another layout."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from functools import reduce
from typing import NamedTuple

from sitecluster.model.model import Model
from sitecluster.records.accounting import Standing
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Finding, Visit
from sitecluster.urls.forms import without_index_file
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape

# A place that has linked to so many targets is a list of them.
_ENTRIES_OF_A_LIST = 5
_MANY_FORMS = 3


class _Page(NamedTuple):
    """A page that is no target."""

    url: str
    place: object
    """Where its link stood. None for a sitemap, which lists all kinds of page together."""
    parent: str | None
    is_kin: bool


class WantedPages:
    """Gives each page its standing, by its URL and by where its link stood. Its content is judged later."""

    def __init__(
        self, model: Model, visits: Iterable[tuple[SitePolicy, Visit]], targets: Set[str], is_redesigned: bool
    ) -> None:
        self._model, self._targets = model, targets
        self._shapes = {_form_of(url) for url in targets}
        self._open_shapes = _shapes_of_many_forms(targets)
        self._patterns = {(site_of(url), match.pattern) for url in targets if (match := model.classify(url))}
        self._listed: Counter[object] = Counter()
        self._parents: Counter[str | None] = Counter()
        self._templates: set[str | None] = set()
        self._others: dict[str | None, list[_Page]] = defaultdict(list)
        self._folders = _common_folders(targets)
        self._is_redesigned = is_redesigned
        files, homes = set[int](), dict[str, str]()
        for policy, visit in visits if targets else ():
            if visit.finding is Finding.FILE:
                files.add(visit.bucket)
            elif visit.is_page:
                if not visit.is_example:
                    homes.setdefault(visit.site, visit.url)
                self._note(policy, visit, is_in_a_list=bool(visit.trail) and visit.trail[0] not in files)

        lists = (
            self._others[parent]
            for parent in self._parents
            if parent and self._parents[parent] >= _ENTRIES_OF_A_LIST
        )
        self._forms_of_lists = {
            _form_of(url) for url in (*homes.values(), *(page.url for pages in lists for page in pages))
        }
        self._has_a_list = max(self._listed.values(), default=0) >= _ENTRIES_OF_A_LIST

    def _note(self, policy: SitePolicy, visit: Visit, is_in_a_list: bool) -> None:
        place = (policy.site, policy.bucket(visit.bucket).context) if is_in_a_list else None
        parent = policy.wanted.current_id(visit.parent)
        if visit.url in self._targets:
            self._listed.update((place, (place, parent)) if place else ())
            self._parents[parent] += is_in_a_list
            self._templates.add(visit.template)
        # A pattern says all that there is to say of the URLs that are wanted.
        elif not policy.wanted.targets.patterns or policy.wanted.examples:
            self._others[visit.template].append(_Page(visit.url, place, parent, policy.wanted.is_kin(visit)))

    def _is_at_a_targets_url(self, url: str) -> bool:
        if _form_of(url) in self._shapes or _form_of(url, is_exact=False) in self._open_shapes:
            return True
        match = self._model.classify(url)
        return match is not None and (site_of(url), match.pattern) in self._patterns

    def _is_telling(self, address: str) -> bool:
        """Whether a URL's form says what its page is. At the top of a site it does not, nor where the lists have it too."""
        url = split_url(address)
        return (len(url.segments) > 1 or bool(url.params)) and _form_of(address) not in self._forms_of_lists

    def _is_found_like_them(self, page: _Page) -> bool:
        """Whether a page's link stood where the targets' links do, or its markup is like theirs."""
        # A place that has linked to no target may be the list of something else.
        is_listed_apart = page.place is not None and not self._listed[page.place] and self._has_a_list
        return self._listed[page.place] >= _ENTRIES_OF_A_LIST or (page.is_kin and not is_listed_apart)

    def _is_in_their_list(self, page: _Page) -> bool:
        """The targets' own pages are no lists of them: they link to all kinds of page from the same places."""
        is_listed = self._listed[page.place, page.parent] >= _ENTRIES_OF_A_LIST
        return is_listed and page.parent not in self._templates

    def _standing_by_url(self, page: _Page) -> Standing | None:
        if not self._is_at_a_targets_url(page.url):
            return None
        has_their_form = _form_of(page.url) in self._shapes
        signs = (has_their_form and self._is_telling(page.url)) + self._is_found_like_them(page)
        # After a redesign, the earlier pages and their lists have other markup than the targets.
        if (has_their_form and self._is_in_their_list(page)) or self._is_redesigned:
            signs = 2
        if not self._folders <= _folders_of(page.url):
            signs = min(signs - 1, self._listed[page.place] >= _ENTRIES_OF_A_LIST)
        return (Standing.POSSIBLE, Standing.LIKELY, Standing.ENTRY)[max(signs, 0)]

    def _stand_only_among_targets(self, pages: list[_Page]) -> bool:
        return len(pages) >= _ENTRIES_OF_A_LIST and all(
            self._listed[page.place, page.parent] >= _ENTRIES_OF_A_LIST for page in pages
        )

    def _of_template(self, pages: list[_Page]) -> dict[str, Standing]:
        """A template has one standing. If most of its pages have it, so have the others."""
        by_url = {page.url: standing for page in pages if (standing := self._standing_by_url(page))}
        if not by_url:
            is_listed = self._stand_only_among_targets(pages)
            return dict.fromkeys((page.url for page in pages), Standing.LIKELY) if is_listed else {}
        standing = Counter(by_url.values()).most_common(1)[0][0]
        return dict.fromkeys(
            [page.url for page in pages] if 2 * len(by_url) > len(pages) else by_url, standing
        )

    def standings(self) -> dict[str, Standing]:
        found = dict.fromkeys(self._targets, Standing.TARGET)
        for pages in self._others.values():
            found |= self._of_template(pages)
        return found


def _form_of(url: str, is_exact: bool = True) -> object:
    parts = split_url(without_index_file(url))
    return parts.site, Shape.rough(parts, with_forms=is_exact)


def _shapes_of_many_forms(urls: Set[str]) -> set[object]:
    """Return the shapes within which the URLs are spelled in so many ways that one more way means nothing."""
    shapes = Counter({_form_of(url): _form_of(url, is_exact=False) for url in urls}.values())
    return {shape for shape, forms in shapes.items() if forms >= _MANY_FORMS}


def _folders_of(url: str) -> set[tuple[int, str]]:
    """Return the folders that a page stands in, each with its depth. Those with a number, such as a year, name no kind."""
    folders = split_url(without_index_file(url)).segments[:-1]
    return {(depth, folder) for depth, folder in enumerate(folders) if not folder.isdecimal()}


def _common_folders(urls: Set[str]) -> set[tuple[int, str]]:
    """A few URLs may share a folder by chance."""
    return reduce(set.intersection, map(_folders_of, urls)) if len(urls) >= _ENTRIES_OF_A_LIST else set()
