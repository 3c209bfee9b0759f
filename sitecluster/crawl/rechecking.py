"""Sending a recheck: the original request's transport, no cache, and no way to the spider."""

from scrapy import Request
from scrapy.http.request import NO_CALLBACK

from sitecluster.crawl.compat import is_closing
from sitecluster.crawl.extension import CrawlExtension, reply_of
from sitecluster.crawl.gate import RefusedError, download
from sitecluster.crawl.requests import deserialise
from sitecluster.steering.queue.links import Lease

_HISTORY = ("redirect_", "retry_times", "is_start_request", "playwright_include_page", "body_file")


def _as_recheck(original: Request) -> Request:
    meta = {key: value for key, value in original.meta.items() if not str(key).startswith(_HISTORY)}
    # A retry would only hide the outage that the recheck is there to see.
    meta |= {"dont_cache": True, "dont_retry": True}
    return original.replace(callback=NO_CALLBACK, errback=None, cb_kwargs={}, meta=meta, dont_filter=False)


async def recheck(extension: CrawlExtension, lease: Lease) -> None:
    entry, crawl = lease.entry, extension.crawl
    assert entry.request
    is_cancelled = False
    try:
        request = _as_recheck(deserialise(entry.request, entry.url, entry.priority, extension.spider))
        if lease.link.trail and not lease.link.follow_up:
            extension.access.gate.note_link(entry.url, lease.link.acts)
        try:
            response = await download(extension.crawler, request)
        except RefusedError as refusal:
            for to in refusal.urls[1:2]:
                crawl.redirect(lease, to, followed=True)
            return
        except Exception:
            # No answer is an answer too: the site may be down. But a crawl that stops cancels its downloads.
            is_cancelled = is_closing(extension.crawler)
            return
        if redirects := (response.request or request).meta.get("redirect_urls"):
            crawl.redirect(lease, [*redirects, response.url][1], followed=True)
        else:
            crawl.read(lease, reply_of(response, entry.url))
    finally:
        if not is_cancelled:
            crawl.finish(lease)
