"""The records of a crawl whose example is a document, and no page."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from sitecluster.records.entities import Row
from sitecluster.records.locators import Locator
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.urls.parsing import split_url

DOCUMENTS = "documents"


def document_rows(urls: Iterable[str]) -> Iterator[Row]:
    """Yield a row for each document. As with those of a list, a refresh finds them all anew and compares them by URL."""
    nowhere = [Locator("xpath", "self::document")]
    fields = [Field("url", nowhere, "link"), Field("name", nowhere)]
    wrapper = Wrapper(DOCUMENTS, fields, name=DOCUMENTS, rows=nowhere, key="url")
    for url in urls:
        yield Row(
            url, DOCUMENTS, wrapper, {"url": url, "name": unquote(split_url(url).path.rpartition("/")[2])}
        )
