"""Looking for a site's searches on its start page and the pages near it."""

from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from operator import attrgetter
from urllib.parse import urljoin

from sitecluster.page.page import Page
from sitecluster.search.forms.declared import opensearch_link
from sitecluster.search.forms.searches import Search, find_searches, read_opensearch
from sitecluster.search.hubs.hub import Hub
from sitecluster.search.web import Fetched, Query, Web
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import SLUG, extension, kind

_PAGES_TO_LOOK_AT = 12
_DEEPEST = 3
_PAGE_ENDINGS = ("", ".html", ".htm", ".php", ".asp", ".aspx", ".jsp", ".do")


@dataclass(frozen=True)
class Wishes:
    """What the user said of the search."""

    url: str | None = None
    selector: str | None = None
    in_browser: bool = False
    method: str = "default"


def identity_of(search: Search) -> tuple[object, ...]:
    """It is the same for a search that many pages show."""
    if search.form is None:
        return search.signature
    controls = search.controls
    action = Shape.rough(split_url(search.query("").url.partition("?")[0]), with_forms=True)
    return action, *search.signature, *map(attrgetter("name"), (*controls.menus, *controls.ranges))


def searches_on(page: Fetched, wishes: Wishes) -> list[Search]:
    """Those that stay on the page's site."""
    if wishes.url:
        return [Search(page.url, 0, page.encoding, urljoin(page.url, wishes.url))]
    searches = find_searches(page.text, page.url, page.encoding, wishes.selector, wishes.in_browser)
    return [s for s in searches if s.box_xpath or site_of(s.query("").url) == site_of(page.url)]


async def searches_near(
    web: Web, first: Fetched, wishes: Wishes, on_page: Callable[[Page], None]
) -> AsyncIterator[tuple[Search, Hub]]:
    """Each search once, with the page that shows it."""
    waiting: deque[tuple[str, int]] = deque()
    shapes: set[Shape] = set()
    tried: set[object] = set()
    page: Fetched | None = first
    depth = 0
    for _ in range(_PAGES_TO_LOOK_AT):
        if page and page.is_good:
            hub = Hub(page.page)
            on_page(hub.page)
            for search in searches_on(page, wishes) or await _described_searches(web, hub.page, tried):
                if (identity := identity_of(search)) not in tried:
                    tried.add(identity)
                    yield search, hub
            if depth < _DEEPEST and not wishes.url:
                _note_links(hub, depth, waiting, shapes)
        if not waiting:
            return
        link, depth = waiting.popleft()
        page = await web.fetch(Query(link))


async def _described_searches(web: Web, page: Page, tried: set[object]) -> list[Search]:
    """Return the search of a page's OpenSearch description, unless that was tried."""
    if (link := opensearch_link(page)) is None or link in tried:
        return []
    tried.add(link)
    file = await web.fetch(Query(link, headers={"Accept": "application/opensearchdescription+xml, */*"}))
    search = file and read_opensearch(file.text.encode(file.encoding, "replace"), link)
    return [search] if search and site_of(search.query("").url) == page.address.site else []


def _note_links(hub: Hub, depth: int, waiting: deque[tuple[str, int]], shapes: set[Shape]) -> None:
    """One link of each shape, and those that speak of a search first."""
    for link in hub.anchors:
        url = split_url(link)
        shape = Shape(
            tuple(kind(segment) or segment for segment in url.segments[:2]) + (SLUG,) * len(url.segments[2:])
        )
        is_page = not url.params and extension(url.path) in _PAGE_ENDINGS
        if is_page and shape not in shapes and not hub.acts(link) and not looks_like_login(url):
            shapes.add(shape)
            (waiting.appendleft if "search" in link.lower() else waiting.append)((link, depth + 1))
