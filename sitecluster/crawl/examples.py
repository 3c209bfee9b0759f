"""Fetching the example URLs before anything else. The spider gets them only if it asks for them."""

import logging

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from w3lib.url import safe_url_string

from sitecluster.crawl.requests import OWN_REQUEST
from sitecluster.crawl.session import Session
from sitecluster.policy.acting import looks_like_login
from sitecluster.terms.urls import split_url

logger = logging.getLogger("sitecluster")

# An example behind a login works only once the spider has logged in.
_TRIES_AT_PAGES = (0, 4, 20)


def take_ready_response(session: Session, url: str) -> Response | None:
    """An example's response, which this worker or another fetched before the spider asked for it."""
    if url not in session.ready_responses:
        return None
    if ready := session.ready_responses.pop(url):
        return ready
    text = session.store.get_json(f"example/{url}")
    headers = {"Content-Type": "text/html; charset=utf-8"}
    return None if text is None else HtmlResponse(url, headers=headers, body=text, encoding="utf-8")


class Examples:
    def __init__(self, session: Session) -> None:
        self._session = session
        have = {visit.url for policy in session.sites.by_name.values() for visit in policy.examples}
        wanted = session.config.targets.examples if session.config.mode == "focus" else ()
        self._problems = dict.fromkeys((url for url in wanted if url not in have), "")
        self._tries = 0
        if session.store.shared:
            session.ready_responses.update(dict.fromkeys(map(safe_url_string, wanted)))

    @property
    def are_due(self) -> bool:
        if not self._problems or self._tries >= len(_TRIES_AT_PAGES):
            return False
        return self._session.counts["pages"] >= _TRIES_AT_PAGES[self._tries]

    async def fetch(self) -> None:
        self._tries += 1
        store = self._session.store
        for url in list(self._problems):
            # Among workers, the first to come fetches an example for all.
            if store.shared and self._tries == 1 and not store.try_lock(f"example/{url}"):
                del self._problems[url]
            elif problem := await self._fetch(url):
                self._problems[url] = problem
            else:
                del self._problems[url]

    async def _fetch(self, url: str) -> str:
        engine = self._session.crawler.engine
        assert engine
        try:
            request = Request(url, meta={OWN_REQUEST: True, "allow_offsite": True})
            response = await engine.download_async(request)
        except Exception as error:
            return str(error) or type(error).__name__
        if response.status != 200:
            return f"it answered with status {response.status}"
        if not isinstance(response, HtmlResponse):
            return "it is not an HTML page"
        if response.url != request.url and looks_like_login(split_url(response.url)):
            return "it redirects to a login page"
        fetch = self._session.observe_unqueued(request, response, asked_for=url)
        # A page seen before the login may lack what the spider is after.
        if (
            response.url == request.url
            and not (fetch.outline and fetch.outline.has_password)
            and self._tries == 1
        ):
            self._session.ready_responses[request.url] = response
            if self._session.store.shared:
                self._session.store.put_json(f"example/{request.url}", response.text)
        return ""

    def warn(self) -> None:
        for url, problem in self._problems.items():
            logger.warning("The example %s could not be used: %s", url, problem or "the crawl ended first")
