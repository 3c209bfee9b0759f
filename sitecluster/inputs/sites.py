"""Start URLs, as a person types or lists them."""

from collections.abc import Callable
from pathlib import Path

from sitecluster.errors import InputError
from sitecluster.page.saved import SavedPage
from sitecluster.urls.parsing import site_of
from sitecluster.urls.secrets import Secrets

MOST_SITES = 100_000


def full_url(text: str) -> str:
    """A start URL as a person types it."""
    text = text.strip()
    scheme = "http://" if text.rpartition("@")[2].startswith(("localhost", "127.")) else "https://"
    url = text if "://" in text else scheme + text
    if not url.lower().startswith(("http://", "https://")) or not site_of(url) or " " in site_of(url):
        raise InputError(f"{Secrets().mask(url) if '@' in text else text!r} is not an http or https URL")
    return url


def read_sites(path: Path | None, note: Callable[[str], None] = lambda message: None) -> list[str]:
    """Return the URLs of any input that holds some. `note` is told of the rows that are none."""
    if path is None:
        return []
    from sitecluster.inputs.context import Context
    from sitecluster.inputs.reading import read_inputs

    urls: dict[str, None] = {}
    for found in read_inputs([str(path)], Context(note=note)):
        urls |= dict.fromkeys([found.url] if isinstance(found, SavedPage) else found.to_pylist())
        if len(urls) > MOST_SITES:
            raise InputError(f"{path} names more than {MOST_SITES:,} sites")
    if pathless := next((url for url in urls if url.startswith("/")), None):
        raise InputError(f"{path}: {pathless} names no host")
    return list(map(full_url, urls))
