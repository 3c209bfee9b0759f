"""Each URL's template and pattern, for millions of URLs, and their TSV form."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from sitecluster.files import cell, tsv_line
from sitecluster.model.model import Model, site_model
from sitecluster.model.templates import Match
from sitecluster.urls.columns import CHUNK, Strings, join, matching, rewrite, rows_by_site, strings
from sitecluster.urls.first_matches import first_matches

HEADER = ("url", "template", "pattern", "confidence")

Indexes = NDArray[np.integer]


class Assignments:
    def __init__(self, urls: Strings) -> None:
        self.urls = urls
        self._answers: dict[tuple[str, str, str], int] = {("", "", ""): 0}
        self._answer_of = np.zeros(len(urls), np.int32)

    @classmethod
    def by_url(cls, model: Model, urls: Strings) -> "Assignments":
        assignments = cls(urls)
        for site, rows in rows_by_site(urls, ()).items():
            if known := site_model(model, site):
                site_urls = urls if len(rows) == len(urls) else urls.take(rows)
                found = first_matches([pattern for pattern, _ in known.ordered_patterns], site_urls)
                assignments.set_matches(rows, [match for _, match in known.ordered_patterns], found)
        return assignments

    def _number(self, answer: tuple[str, str, str]) -> int:
        return self._answers.setdefault(answer, len(self._answers))

    def set_matches(self, rows: Indexes, matches: Sequence[Match | None], found: Indexes) -> None:
        numbers = [self._number((m.template, m.pattern, f"{m.confidence:g}")) if m else 0 for m in matches]
        self._answer_of[rows] = np.array([*numbers, 0], np.int32)[found]

    def set_one(self, row: int, template: str, pattern: str) -> None:
        self._answer_of[row] = self._number((template, pattern, ""))

    @property
    def unknown(self) -> int:
        return int((self._answer_of == 0).sum())

    def templates(self) -> dict[str, str]:
        ids = [template for template, _, _ in self._answers]
        return dict(zip(self.urls.to_pylist(), (ids[n] for n in self._answer_of.tolist()), strict=True))

    def write(self, file: BinaryIO) -> None:
        file.write(tsv_line(HEADER))
        endings = strings([tsv_line(("", *answer)).decode() for answer in self._answers])
        for start in range(0, len(self.urls), CHUNK):
            urls = self.urls.slice(start, CHUNK)
            urls = rewrite(urls, ~matching(urls, r"^[a-zA-Z/][ -~]*$"), cell)
            lines = join(urls, endings.take(self._answer_of[start : start + CHUNK]))
            _, offsets, text = lines.buffers()
            file.write(memoryview(text)[: np.frombuffer(offsets, np.int64)[len(lines)]])
