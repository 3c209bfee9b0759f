"""A page as the readers hand it on."""

from dataclasses import dataclass, field
from typing import Any

from sitecluster.pages.html import decode_html


@dataclass
class Page:
    """A URL, with the body that it answered with if that is known."""

    url: str
    body: str | bytes | None = None
    status: int = 200
    content_type: str = "text/html"
    items: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_good(self) -> bool:
        """False for error pages, redirects and files, which must not become templates."""
        return self.may_be_good and (bool(self.body) or "json" not in self.content_type.lower())

    @property
    def may_be_good(self) -> bool:
        """Whether its body is worth reading."""
        kind = self.content_type.lower()
        return 200 <= self.status < 300 and ("html" in kind or not kind or "json" in kind)

    def text(self) -> str:
        if isinstance(self.body, bytes) and "json" in self.content_type:
            return self.body.decode(errors="replace")
        if isinstance(self.body, bytes):
            return decode_html(self.body, self.content_type)[1]
        return self.body or ""
