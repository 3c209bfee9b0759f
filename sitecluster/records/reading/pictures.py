"""The address of a picture at its full size."""

import re

from sitecluster.pages.html import Element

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
    parent = picture.getparent()
    link = "" if parent is None else parent.get("href", "")
    sources = [] if parent is None or parent.tag != "picture" else list(parent.iter("source"))
    addresses = (
        *(
            address
            for address in (link, *(picture.get(name, "") for name in _FULL))
            if _PICTURE.search(address)
        ),
        *(
            _largest_of(element.get(name, ""))
            for element in (picture, *sources)
            for name in _SETS
            if element.get(name)
        ),
        *(picture.get(name, "") for name in _LAZY),
    )
    return next(
        (
            address.strip()
            for address in addresses
            if address.strip() and "data:" not in address[:9] and "{" not in address
        ),
        "",
    )


def is_decoration(picture: Element, address: str) -> bool:
    sizes = [int(size) for name in ("width", "height") if (size := picture.get(name, "")).isdecimal()]
    is_tiny = min(sizes, default=_SMALLEST) < _SMALLEST and address == picture.get("src")
    said = address.partition("?")[0][-60:] + " " + re.sub(r"(?i)lazy\S*", "", picture.get("class", ""))
    return not address or is_tiny or _DECORATION.search(said) is not None
