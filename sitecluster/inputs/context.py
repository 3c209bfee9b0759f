"""What the readers share: the user's options, and the count of what could not be used."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urljoin

from sitecluster.errors import InputError, LimitError
from sitecluster.files import printable
from sitecluster.urls.parsing import check_limits

_SHOWN = 3
_PADDING = " \t\r\n\f\v\u00a0\u200b\u200e\u200f\u202f\u3000\ufeff\x1a"
_QUOTES = {'"': '"', "'": "'", "<": ">", "\u201c": "\u201d", "\u2018": "\u2019", "`": "`"}
# Without a scheme the host needs a dot, or an XPath such as //body/a would pass.
_FULL = re.compile(
    r"(?:https?:|(?=//[^/\[*@]*[.:]|//localhost))//(?:[^\s/?#@]*@)?[^\s/?#@\"<>,;|]+(?:[/?#]|$)",
    re.IGNORECASE,
)
_SCHEMELESS = re.compile(
    r"(?:(?:[\w-]+\.)+(?P<top>[^\W\d_]{2,24}|xn--[\w-]+)\.?|localhost|(?:\d+\.){3}\d+)(?::\d+)?(?P<path>[/?#]|$)"
)
_FILE_ENDINGS = frozenset((
    "html", "htm", "php", "asp", "aspx", "jsp", "xml", "txt", "csv", "json", "js", "css", "jpg", "jpeg",
    "png", "gif", "pdf", "xlsx", "svg",
))  # fmt: skip


class NoUrlsError(InputError):
    """A file holds no URLs. In a folder, that is only worth a note."""


class NoColumnError(InputError):
    """A table lacks the column that the user named. Another sheet of its workbook may have it."""


class RowError(LimitError):
    """A row is past a limit. The message starts with the row's number."""


def clean_url(text: str) -> str | None:
    """A URL as the input spelled it, without padding or quotes; None if the text is not one."""
    text = text.strip(_PADDING)
    while text and text[0] in _QUOTES:
        text = text[1:].removesuffix(",").removesuffix(_QUOTES[text[0]]).strip(_PADDING)
    if _FULL.match(text) or (text.startswith("/") and not text.startswith(("//", "/ ", "/*"))):
        return printable(text)
    host = _SCHEMELESS.match(text[:400])
    return printable(text) if host and (host["top"] or "").lower() not in _FILE_ENDINGS else None


@dataclass
class Context:
    url_column: str | None = None
    base_url: str | None = None
    note: Callable[[str], None] = lambda message: None
    name: str = ""
    """The file being read."""
    visited: set[str] = field(default_factory=set)
    _rejected: int = 0
    _shown: list[str] = field(default_factory=list)

    def url(self, value: object, number: int, unit: str = "line") -> str | None:
        """The URL in a row, or None with the row counted."""
        url = clean_url(value) if isinstance(value, str) else None
        if url is None:
            self.reject(value, number, unit)
            return None
        try:
            check_limits(url)
        except LimitError as error:
            raise RowError(f"{unit} {number}: {error}") from None
        return urljoin(self.base_url, url) if self.base_url and url.startswith("/") else url

    def reject(self, value: object, number: int, unit: str = "line") -> None:
        self._rejected += 1
        if len(self._shown) < _SHOWN:
            self._shown.append(f"{unit} {number}: {printable(str(value or '')[:60])!r}")

    def take_rejected(self) -> str:
        count, shown = self._rejected, self._shown
        self._rejected, self._shown = 0, []
        rows = "1 row is not a URL" if count == 1 else f"{count:,} rows are not URLs"
        return f"{rows} ({'; '.join(shown)}{'; ...' * (count > len(shown))})" if count else ""
