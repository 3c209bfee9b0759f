"""Reading an input, usually a sitemap, from the web."""

from http.client import HTTPException
from importlib.metadata import version
from typing import IO
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from w3lib.url import safe_url_string

from sitecluster.errors import InputError

USER_AGENT = f"sitecluster/{version('sitecluster')} (Scrapy)"


class FetchError(InputError):
    """A web address did not answer with its content."""


def is_web_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def open_web_address(url: str) -> IO[bytes]:
    try:
        stream: IO[bytes] = urlopen(
            Request(safe_url_string(url), headers={"User-Agent": USER_AGENT}), timeout=60
        )
    except HTTPError as error:
        error.close()
        raise FetchError(f"cannot fetch {url}: it answered with status {error.code}") from None
    except (OSError, ValueError, HTTPException) as error:
        raise FetchError(f"cannot fetch {url}: {getattr(error, 'reason', error)}") from None
    return stream
