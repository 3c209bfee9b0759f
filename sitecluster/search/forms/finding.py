"""Looking for a site's searches on its start page and the pages near it."""

from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from urllib.parse import urljoin

from sitecluster.search.forms.declared import opensearch_links
from sitecluster.search.forms.searches import Search, find_searches, read_opensearch
from sitecluster.search.results.hub import Hub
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
    return (
        action,
        *search.signature,
        *(way.name for way in controls.menus),
        *(way.name for way in controls.ranges),
    )


def searches_on(page: Fetched, wishes: Wishes) -> list[Search]:
    """Those that stay on the page's site."""
    if wishes.url:
        return [Search(page.url, 0, page.encoding, urljoin(page.url, wishes.url))]
    searches = find_searches(page.text, page.url, page.encoding, wishes.selector, wishes.in_browser)
    return [s for s in searches if s.box_xpath or site_of(s.query("").url) == site_of(page.url)]


async def searches_near(
    web: Web, first: Fetched, wishes: Wishes, on_page: Callable[[Hub], None]
) -> AsyncIterator[tuple[Search, Hub]]:
    """Each search once, with the page that shows it."""
    waiting: deque[tuple[str, int]] = deque()
    shapes: set[Shape] = set()
    tried: set[object] = set()
    page: Fetched | None = first
    depth = 0
    for _ in range(_PAGES_TO_LOOK_AT):
        if page and page.is_html and page.status == 200:
            hub = Hub.read(page.url, page.text)
            on_page(hub)
            searches = searches_on(page, wishes)
            for link in set(opensearch_links(hub.root, page.url)[:1]) - tried if not searches else ():
                tried.add(link)
                description = await web.fetch(
                    Query(link, headers={"Accept": "application/opensearchdescription+xml, */*"})
                )
                search = description and read_opensearch(
                    description.text.encode(description.encoding, "replace"), link
                )
                if search and site_of(search.query("").url) == site_of(page.url):
                    searches.append(search)
            for search in searches:
                if (identity := identity_of(search)) not in tried:
                    tried.add(identity)
                    yield search, hub
            if depth < _DEEPEST and not wishes.url:
                _note_links(hub, depth, waiting, shapes)
        if not waiting:
            return
        link, depth = waiting.popleft()
        page = await web.fetch(Query(link))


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
