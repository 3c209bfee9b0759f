"""From what a selector found to a field's value."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from parsel import Selector, SelectorList

from sitecluster.page.embedded import json_values, linked_things, types_of
from sitecluster.page.sections import Labels, sections_under, trimmed
from sitecluster.page.shown import cut_up, value_of

_labels_of = lru_cache(maxsize=2)(Labels)


def every(found: Iterable[Any], *cuts: str, entry: int = 0, split: str = "") -> list[str] | None:
    """Return the texts that were found. Each regex in `cuts` keeps its group, and the one in `split` makes a list."""
    return list(cut_up((value_of(getattr(node, "root", node)) for node in found), entry, cuts, split)) or None


def first(found: Iterable[Any], *cuts: str, entry: int = 0, split: str = "") -> str | None:
    return next(iter(every(found, *cuts, entry=entry, split=split) or ()), None)


def distinct(texts: list[str] | None) -> list[str] | None:
    return texts and list(dict.fromkeys(texts))


def prose(texts: list[str] | str | None, without: Sequence[str] = ()) -> str | None:
    """Return one text, without the lines that are the template's."""
    lines = ("\n\n".join(texts) if isinstance(texts, list) else texts or "").split("\n")
    return "\n".join(line for line in lines if line not in without).strip() or None


def section(page: Any, label: str, tag: str = "", up: int = 0) -> SelectorList[Selector]:
    """Return all that stands under a label. `up` is the number of blocks around the label that its value is outside of."""
    top = page.xpath(".")[0].root
    return SelectorList(
        Selector(root=found, type="html") for found in sections_under(_labels_of(top), top, label, tag, up)
    )


def omitting(found: Iterable[Selector], parts: str) -> list[Any]:
    """Return elements without their parts at an XPath."""
    return [trimmed(selector.root, parts) for selector in found]


def linked_data(page: Any, path: str) -> list[str]:
    """Return the values at a path such as `Product.offers.price` in a page's JSON-LD."""
    things = reversed(linked_things(page.xpath(".")[0].root))
    return json_values({kind: thing for thing in things for kind in types_of(thing)[:1]}, path)
