"""All the columns of some pages or rows of one template."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import islice

from sitecluster.page.embedded import json_paths
from sitecluster.records.locators import Locator, Markup, find
from sitecluster.records.slots.aligning import Alignment
from sitecluster.records.slots.columns import Column, Form, SlotColumns, without_twins
from sitecluster.records.subject.subject import Subject

_MARKUP_IN_CODE = re.compile(r"[^<>]</([a-z][a-z0-9]{0,9})>")
_MOST_PATHS, _MOST_VALUES = 600, 200


def _markup_in_scripts(page: Subject) -> Iterator[Locator]:
    scripts = (script for script in page.root.iter("script") if "json" not in script.get("type", ""))
    for tag in sorted(set(_MARKUP_IN_CODE.findall("".join(script.text or "" for script in scripts)))):
        yield Locator(
            "xpath", f'//script[contains(., "</{tag}>")]', cuts=(f"<{tag}\\b[^>]*>([^<]+)</{tag}>",)
        )


class Sample:
    """Aligns some pages or rows. With `examples`, it also has what only those show, and all the scripts' data."""

    def __init__(
        self,
        scopes: Sequence[Markup],
        locale: str,
        like_pages: Container[str] = (),
        examples: Sequence[int] = (),
    ) -> None:
        """`like_pages` are the URLs of all the template's pages."""
        self.scopes, self.locale, self.like_pages, self._examples = scopes, locale, like_pages, examples
        self.pages = [scope for scope in scopes if isinstance(scope, Subject)]

    @cached_property
    def alignment(self) -> Alignment:
        return Alignment(self.scopes, self._examples)

    @cached_property
    def columns(self) -> list[Column]:
        """Those that are not cut from another."""
        return without_twins((*SlotColumns(self.alignment), *self._of_data()))

    def _paths_in(self, page: Markup) -> Iterator[tuple[Locator, Form]]:
        if not isinstance(page, Subject):
            yield from (
                (Locator("subject", f"specs.{label}"), Form.TEXT) for label in getattr(page, "cells", ())
            )
            return
        data = page.json if self._examples else page.linked_data
        for path in islice(dict.fromkeys(json_paths(data, "")), _MOST_PATHS):
            is_declared = path.partition(".")[0] in page.linked_data
            yield Locator("json", path), Form.METADATA if is_declared else Form.DATA
        yield from ((locator, Form.SCRIPT) for locator in _markup_in_scripts(page))
        yield from ((Locator("subject", f"data.{path}"), Form.DATA) for path in page.read("data"))

    def _of_data(self) -> Iterator[Column]:
        for (locator, form), count in Counter(
            way for page in self.scopes for way in self._paths_in(page)
        ).items():
            if count > 1 or self._examples or len(self.scopes) == 1:
                values = tuple(tuple(find(page, locator, many=True)[:_MOST_VALUES]) for page in self.scopes)
                label = locator.text.removeprefix("specs.") * (form is Form.TEXT)
                yield from [Column(locator, values, form, label=label)] * any(values)
