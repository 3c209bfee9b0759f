"""What a page's markup hides from the eye."""

import re
from functools import lru_cache

from sitecluster.pages.html import Element

_HIDING_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_HIDING_CLASS = re.compile(
    r"(?i)(?:^|\s)(?:(?:is-|u-|js-)?hidden|hide|d-none|(?:element-)?invisible|sr-only|visually-?hidden|screen-?reader(?:-text|-only)?"
    r"|[\w-]*offscreen)(?=\s|$)"
)
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:d-)?(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")


@lru_cache(maxsize=1 << 14)
def _hides(classes: str) -> bool:
    return _HIDING_CLASS.search(classes) is not None and not _SHOWN_WHEN_WIDE.search(classes)


def is_hidden(element: Element) -> bool:
    """Whether an element's own attributes hide it."""
    if not (attributes := element.attrib):
        return False
    style = attributes.get("style")
    return (
        "hidden" in attributes
        or _hides(attributes.get("class", ""))
        or (style is not None and _HIDING_STYLE.search(style) is not None)
    )


def shown_words(element: Element) -> str:
    """An element's text, with a space at every tag, and without the parts that are for screen readers."""
    parts = [element.text or ""]
    for child in element:
        parts += [
            shown_words(child) if isinstance(child.tag, str) and not is_hidden(child) else "",
            child.tail or "",
        ]
    return " ".join(" ".join(parts).split())
