"""How the built-in spider finds and reads a site's sitemaps."""

from collections.abc import Iterable, Iterator
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from twisted.python.failure import Failure

from sitecluster.addon.following import LinkFollower, cause_of
from sitecluster.crawl.gate import ANYWHERE
from sitecluster.crawl.manners import MannersMiddleware
from sitecluster.crawl.requests import (
    STEERABLE_KEY,
    first_url,
)
from sitecluster.inputs.sitemaps import MAX_NESTING, parse_sitemap_bytes
from sitecluster.page.links import resolve
from sitecluster.urls.parsing import split_url

_USUAL_SITEMAPS = (
    "/sitemap.xml",
    "/sitemap_index.xml",
    "/sitemap-index.xml",
    "/sitemap.xml.gz",
    "/sitemap.txt",
)


class SitemapFollower(LinkFollower):
    _sitemaps: bool | None
    """What the user said about sitemaps, if anything."""

    def _look_for_sitemaps(self, url: str) -> Iterator[Request]:
        robots = urljoin(url, "/robots.txt")
        manners = self.crawler.get_downloader_middleware(MannersMiddleware)
        if manners and (body := manners.robots_of(url)) is not None:
            yield from self._sitemaps_in(body, robots)
        else:
            yield Request(robots, self._parse_robots, errback=self._guess_sitemap, meta={ANYWHERE: True})

    def _ask_for_sitemap(self, url: str, depth: int, is_guess: bool = False) -> Request:
        errback = self._guess_sitemap if is_guess else self._sitemap_failed
        arguments = {"depth": depth, "is_guess": is_guess}
        return Request(url, self._parse_sitemap, errback=errback, cb_kwargs=arguments, meta={ANYWHERE: True})

    def _parse_robots(self, response: Response) -> Iterator[Request]:
        return self._sitemaps_in(response.body, first_url(response))

    def _sitemaps_in(self, robots: bytes, url: str) -> Iterator[Request]:
        named = [
            urljoin(url, sitemap) for sitemap in Protego.parse(robots.decode("utf-8-sig", "ignore")).sitemaps
        ]
        yield from (self._ask_for_sitemap(sitemap, 1) for sitemap in named)
        if not named:
            yield from self._guess_after(url)

    def _guess_sitemap(self, failure: Failure) -> Iterator[Request]:
        request = failure.request  # type: ignore[attr-defined]
        return self._guess_after(first_url(request))

    def _guess_after(self, tried: str) -> Iterator[Request]:
        """Ask for the next of the usual names. Only the first is tried, unless the user has asked for sitemaps."""
        names, path = (
            ("/robots.txt", *_USUAL_SITEMAPS[: None if self._sitemaps else 1]),
            split_url(tried).path,
        )
        for name in names[names.index(path) + 1 :][:1]:
            yield self._ask_for_sitemap(urljoin(tried, name), 1, is_guess=True)
        if self._sitemaps and path == names[-1]:
            self.logger.warning(
                "Found no sitemap: robots.txt names none, and %s are none", ", ".join(_USUAL_SITEMAPS)
            )

    def _sitemap_failed(self, failure: Failure) -> None:
        problem = f"Cannot read the sitemap {failure.request.url}: {cause_of(failure)}."  # type: ignore[attr-defined]
        # One that is gone lists nothing, and the account names one that failed.
        (self._doubt if type(failure.value) is IgnoreRequest else self.logger.warning)(problem)

    def _parse_sitemap(self, response: Response, depth: int, is_guess: bool = False) -> Iterator[Request]:
        pages, children, problem = parse_sitemap_bytes(response.body, response.url)
        if problem and (not is_guess or not isinstance(response, HtmlResponse)):
            self._doubt(f"{problem[0].upper()}{problem[1:]}. The pages that only it lists are missing.")
        if problem and is_guess and not (pages or children):
            yield from self._guess_after(first_url(response))
        for url in children:
            if depth < MAX_NESTING:
                yield self._ask_for_sitemap(url, depth + 1)
            else:
                self._list(url, f"sitemaps are nested more than {MAX_NESTING} deep")
        yield from self._follow_listed(response, pages)

    def _follow_listed(self, response: Response, listed: Iterable[str]) -> Iterator[Request]:
        pages = list(filter(None, (resolve(response.url, url.partition("#")[0]) for url in listed)))
        if elsewhere := [url for url in pages if not self._access.gate.is_on_site(url)]:
            self.logger.warning(
                "The sitemap %s lists %d pages on another site, such as %s. They are in skipped.tsv; to fetch "
                "them, give that site as a start URL too",
                response.url,
                len(elsewhere),
                elsewhere[0],
            )
        yield from self._follow(pages, {STEERABLE_KEY: True})
