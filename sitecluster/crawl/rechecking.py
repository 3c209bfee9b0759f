"""Sending a recheck: the original request's transport, no cache, and no way to the spider."""

from scrapy import Request
from scrapy.http.request import NO_CALLBACK

from sitecluster.crawl.extension import CrawlExtension, reply_of
from sitecluster.crawl.requests import OWN_REQUEST, deserialise
from sitecluster.frontier.links import Lease

_HISTORY = ("redirect_", "retry_times", "is_start_request", "playwright_include_page")


def _as_recheck(original: Request) -> Request:
    meta = {key: value for key, value in original.meta.items() if not str(key).startswith(_HISTORY)}
    # A retry would only hide the outage that the recheck is there to see.
    meta |= {OWN_REQUEST: True, "dont_cache": True, "dont_retry": True}
    return original.replace(callback=NO_CALLBACK, errback=None, cb_kwargs={}, meta=meta, dont_filter=False)


async def recheck(extension: CrawlExtension, lease: Lease) -> None:
    entry, crawl, engine = lease.entry, extension.crawl, extension.crawler.engine
    assert engine and entry.request
    try:
        request = _as_recheck(deserialise(entry.request, entry.url, entry.priority, extension.spider))
        try:
            response = await engine.download_async(request)
        except Exception:
            # No answer is an answer too: the site may be down.
            return
        if redirects := response.request and response.request.meta.get("redirect_urls"):
            crawl.redirect(lease, (redirects[1:] or [response.url])[0], followed=True)
        else:
            crawl.read(lease, reply_of(response, entry.url))
    finally:
        crawl.finish(lease)
