"""Saving the files that a crawl's records link to, with Scrapy's files pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.pipelines.files import FilesPipeline
from scrapy.utils.asyncio import run_in_thread

from sitecluster.addon.following import cause_of
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.gate import as_ours
from sitecluster.crawl.requests import OWN_REQUEST
from sitecluster.files import replacing
from sitecluster.output.records.attachments import FILES_FOLDER, Attachments, folder_for, name_for
from sitecluster.output.records.concluding import FILE_FAILURES, Concluding
from sitecluster.output.results import Results
from sitecluster.steering.hooks import Hooks

LARGEST_FILE = 100 << 20
_AT_ONCE = 16


class _Pipeline(FilesPipeline):
    """It gives files safe names, writes each whole or not at all, and notes why one failed."""

    folder: Path
    failures: dict[str, str]
    handle_httpstatus_list: Any

    def get_media_requests(self, item: Any, info: Any) -> list[Request]:
        return list(item)

    def item_completed(self, results: Any, item: Any, info: Any) -> None:
        """The folder says which files there are."""

    def media_to_download(self, request: Request, info: Any, *, item: Any = None) -> None:
        """Only files that the folder lacks are asked for."""

    def media_failed(self, failure: Any, request: Request, info: Any) -> Any:
        self.failures.setdefault(request.url, cause_of(failure))
        return {}

    async def media_downloaded(
        self, response: Response, request: Request, info: Any, *, item: Any = None
    ) -> Any:
        kind = (response.headers.get("Content-Type") or b"").decode("latin-1")
        if response.status != 200 or not response.body or "html" in kind:
            self.failures[request.url] = f"it answered with status {response.status} and no file"
            return {}
        url = request.cb_kwargs["url"]
        (folder := self.folder / folder_for(url)).mkdir(parents=True, exist_ok=True)
        with replacing(folder / name_for(url, kind)) as file:
            file.write(response.body)
        return {}


class Downloads(Hooks):
    """Fetches the files once the pages are there, since only then are the columns sure."""

    def __init__(self, extension: CrawlExtension) -> None:
        self._extension = extension
        self._pages_seen, self._is_closed = -1, False

    def find_last_work(self) -> bool:
        extension, sites = self._extension, list(self._extension.crawl.state.sites)
        wants_documents = any(policy.wanted.documents for policy in sites) and extension.config.records
        pages = sum(policy.growth.pages for policy in sites)
        if is_due := bool(extension.config.files or wants_documents) and pages != self._pages_seen:
            self._pages_seen = pages
            self._extension.spawn("saving files", self._save())
        return is_due

    def close(self) -> None:
        self._is_closed = True

    def _lacking(self) -> list[str]:
        extension = self._extension
        attachments = Attachments(extension.folder.path, extension.config.files)
        records = Concluding(Results(extension.crawl.snapshot()), extension.folder.path).records_so_far()
        urls = {folder_for(url): url for url in attachments.addresses_in(records)}
        return [url for url in urls.values() if not attachments.path_of(url)]

    def _requests(self, urls: list[str]) -> Iterator[Request]:
        extension = self._extension
        site = next(iter(extension.crawl.fetched_examples), None) or next(iter(extension.crawl.state.log)).url
        meta = {
            OWN_REQUEST: True,
            "download_maxsize": LARGEST_FILE,
            "download_warnsize": 0,
            "playwright": False,
        }
        for url in urls:
            is_on_site = extension.access.gate.is_on_site(url)
            yield as_ours(Request(url, meta=meta, cb_kwargs={"url": url}), url if is_on_site else site)

    async def _save(self) -> None:
        extension = self._extension
        requests = self._requests(await run_in_thread(self._lacking))
        pipeline = _Pipeline(
            folder := extension.folder.path.absolute() / FILES_FOLDER, crawler=extension.crawler
        )
        pipeline.folder, pipeline.failures = folder, {}
        # Redirects are followed, each through the gate.
        pipeline.handle_httpstatus_list = [*range(200, 300), *range(400, 1000)]
        pipeline.open_spider()
        while not self._is_closed and (batch := list(islice(requests, _AT_ONCE))):
            await pipeline.process_item(batch)
        extension.store.put_json(FILE_FAILURES, dict(islice(pipeline.failures.items(), _AT_ONCE)))
