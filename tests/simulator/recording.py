"""A recorded site: a file of responses, one JSON object a line, with `url`, `status`, `type` and `html`."""

import json
import re
from collections.abc import Collection
from html import unescape
from pathlib import Path
from urllib.parse import unquote

from sitecluster.demo.server import Answer, Asked
from sitecluster.inputs.streams import unpacked
from sitecluster.page.links import resolve
from sitecluster.urls.parsing import split_url

_LINK = re.compile(r"""(<a\s[^>]*?)\bhref=(["'])(.*?)\2""", re.IGNORECASE)


class Recording:
    """Owns the responses. It is a closed world: links to what was not recorded are not followed."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            records = [json.loads(line) for line in unpacked(file)[1]]
        self._host = records[0]["url"].split("/")[2]
        self._records = {self._key(record["url"]): record for record in reversed(records)}

    @staticmethod
    def _key(url: str) -> object:
        parts = split_url(url)
        return parts.identity[1:], parts.trailing_slash and bool(parts.segments)

    def has(self, url: str) -> bool:
        return self._key(url) in self._records and url.split("/")[2] == self._host

    @property
    def urls(self) -> list[str]:
        return [record["url"] for record in self._records.values()]

    def unlink(self, urls: Collection[str]) -> None:
        """Take the address off every link to these URLs, as a site does for pages that it no longer has."""
        keys = set(map(self._key, urls))
        ends = {unquote(url).rstrip("/").rpartition("/")[2].partition("?")[0] for url in urls}
        for record in self._records.values() if keys else ():

            def without_address(link: re.Match[str], base: str = record["url"]) -> str:
                address = unquote(unescape(link[3])).partition("#")[0]
                is_named = (
                    address.partition("?")[0].rstrip("/").rpartition("/")[2] in ends or address[:1] == "?"
                )
                return (
                    link[1]
                    if is_named and self._key(resolve(base, unescape(link[3]).partition("#")[0])) in keys
                    else link[0]
                )

            record["html"] = _LINK.sub(without_address, record.get("html", ""))

    def answer(self, asked: Asked) -> Answer | None:
        record = self._records.get(self._key(asked.target))
        if record is None:
            return None
        headers = {"Content-Type": record["type"]} | (
            {"Location": record["location"]} if "location" in record else {}
        )
        return Answer(record.get("html", ""), record["status"], headers)
