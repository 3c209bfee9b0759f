"""The requests in a web server's access log, or in Scrapy's log."""

import re
from collections.abc import Iterator
from typing import IO

from sitecluster.inputs.context import Context, NoUrlsError
from sitecluster.inputs.delimited import lines_of
from sitecluster.page.saved import SavedPage
from sitecluster.urls.parsing import MAX_URL_LENGTH

_ACCESS = re.compile(r'\] "(?P<method>[A-Z]+) (?P<url>\S+)(?: HTTP/[\d.]+)?" (?P<status>\d{3}) ')
_SCRAPY = re.compile(
    r"(?:Crawled|Redirecting) \((?P<status>\d{3})\) (?:to <[^>]*> from )?<(?P<method>[A-Z]+) (?P<url>\S+?)>"
)
_SCRAPY_LINE = re.compile(r"^[\d:, -]+ \[scrapy\.[\w.]+\] [A-Z]+: ", re.MULTILINE)
_NOT_MODIFIED = 304
_LINES_TO_TELL = 5


def is_log(start: str) -> bool:
    lines = [line for line in start.splitlines() if line.strip()][:_LINES_TO_TELL]
    return any(_ACCESS.search(line) or _SCRAPY.search(line) or _SCRAPY_LINE.match(line) for line in lines)


def read_log(text: IO[str], context: Context) -> Iterator[SavedPage]:
    count = 0
    for number, line in enumerate(lines_of(text), 1):
        found = _ACCESS.search(line, 0, 2 * MAX_URL_LENGTH) or _SCRAPY.search(line, 0, 2 * MAX_URL_LENGTH)
        if found and found["method"] in ("GET", "HEAD") and (url := context.url(found["url"], number)):
            count += 1
            status = int(found["status"])
            yield SavedPage(url, None, 200 if status == _NOT_MODIFIED else status)
    if not count:
        raise NoUrlsError("it is a log with no GET request in it; Scrapy logs them at LOG_LEVEL DEBUG")
