"""A recorded site: a file of responses, one JSON object a line, with `url`, `status`, `type` and `html`."""

import json
from pathlib import Path

from sitecluster.demo.server import Answer, Asked
from sitecluster.inputs.streams import unpacked
from sitecluster.urls.parsing import split_url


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

    def answer(self, asked: Asked) -> Answer | None:
        record = self._records.get(self._key(asked.target))
        if record is None:
            return None
        headers = {"Content-Type": record["type"]} | (
            {"Location": record["location"]} if "location" in record else {}
        )
        return Answer(record.get("html", ""), record["status"], headers)
