"""The address of a picture at its full size."""

import re
from itertools import chain

from sitecluster.page.html import Element, lineage

# The largest first. Where a script loads the picture, `src` is only a placeholder.
_FULL = (
    "data-zoom-image",
    "data-large_image",
    "data-zoom",
    "data-zoom-src",
    "data-full",
    "data-large",
    "data-old-hires",
)
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "src")
_ENTRY = re.compile(r"\s*(\S+?)(?:\s+([\d.]+)[wx])?\s*(?:,(?=\s)|(?<=[wx]),|$)")
_PICTURE = re.compile(r"(?i)\.(?:jpe?g|png|webp|avif|gif)(?:$|\?)")
_DECORATION = re.compile(
    r"(?i)logo|icon|sprite|badge|payment|avatar|spinner|loader|loading|placeholder|(?:blank|spacer|pixel)\.(?:gif|png)"
    r"|/flags?/|stars?[-_.\d]|rating|\.svg"
)
_SMALLEST = 50


def _largest_of(srcset: str) -> str:
    entries = [(found[2] or "1", found[1]) for found in _ENTRY.finditer(srcset)]
    return max(entries, key=lambda entry: (len(entry[0].partition(".")[0]), entry[0]), default=("", ""))[1]


def address_of(picture: Element) -> str:
    parent = lineage(picture, 1)[-1]
    sources = (picture, *(parent.iter("source") if parent.tag == "picture" else ()))
    addresses = chain(
        filter(_PICTURE.search, (parent.get("href", ""), *(picture.get(name, "") for name in _FULL))),
        (_largest_of(source.get(name, "")) for source in sources for name in _SETS),
        (picture.get(name, "") for name in _LAZY),
    )
    return next(filter(_is_an_address, addresses), "").strip()


def _is_an_address(text: str) -> bool:
    return bool(text.strip()) and "data:" not in text[:9] and "{" not in text


def is_decoration(picture: Element, address: str) -> bool:
    sizes = [int(size) for name in ("width", "height") if (size := picture.get(name, "")).isdecimal()]
    is_tiny = min(sizes, default=_SMALLEST) < _SMALLEST and address == picture.get("src")
    said = address.partition("?")[0][-60:] + " " + re.sub(r"(?i)lazy\S*", "", picture.get("class", ""))
    # Without scripts, a counter of visits is a picture that a program answers.
    is_a_counter = (
        next(picture.iterancestors("noscript"), None) is not None
        and "?" in address
        and not picture.get("alt")
    )
    return not address or is_tiny or is_a_counter or _DECORATION.search(said) is not None
