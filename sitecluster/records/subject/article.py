"""An article's body, author and date, from one page."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import chain
from typing import TYPE_CHECKING

from lxml import etree

from sitecluster.page.html import Element, base_of, lineage
from sitecluster.page.links import resolve
from sitecluster.page.text import NO_TEXT, is_hidden, line_of, words_about
from sitecluster.records.values.dates import DAY_FIRST, as_date

if TYPE_CHECKING:
    from sitecluster.records.subject.subject import Subject

_BY = re.compile(
    r"(?i)^(?:(?:written|posted|published|words|story) )?(?:by|von|par|por|di|door|author)\b:?\s*"
)
DATE_IN_TEXT = re.compile(
    r"(?:\d\d?(?:st|nd|rd|th|\.)? (?:de )?[^\W\d]{3,12}\.?,? (?:de )?|[^\W\d]{3,12}\.? \d\d?(?:st|nd|rd|th)?,? )\d{4}"
    r"|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"
)
_TIME_AFTER = re.compile(r",? \d\d?:\d\d(?::\d\d)?(?i: ?[ap](?:m|\. ?m\.?))?(?: [A-Z]{3,4}\b)?")
_UPDATED = re.compile(r"(?i)updated|modifi|edited|revised|aktualisiert|mis à jour|actualizad")
_LONGEST_BYLINE = 80
# A byline or a date is the article's only if it stands at least this near to the heading.
_LEAST_NEARNESS = 0.6


def body_of(page: Subject, as_markdown: bool) -> str:
    """With one page there is nothing to compare, so a single-page extractor finds the body."""
    from lxml import html

    # It warns of a library for proxies, which only its downloads would need.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    tree = html.document_fromstring(etree.tostring(page.root, method="html", encoding="unicode") or "<p></p>")
    options = (
        {"output_format": "markdown", "include_links": True, "include_formatting": True}
        if as_markdown
        else {}
    )
    text = trafilatura.extract(tree, url=page.url, include_comments=False, **options) or ""  # type: ignore[arg-type]
    first, _, rest = text.partition("\n")
    return rest.strip() if first.lstrip("# ") == page.layout.name and rest else text


def markdown_of(element: Element, url: str) -> str:
    from markdownify import markdownify

    base, copy = base_of(element.getroottree().getroot(), url), deepcopy(element)
    for other in list(copy.iterdescendants("*")):
        if other.tag in NO_TEXT or (is_hidden(other) and len(line_of(other)) < _LONGEST_BYLINE):
            other.clear(keep_tail=True)
        for name in {"href", "src"}.intersection(other.keys()):
            other.set(name, resolve(base, other.get(name, "").strip()))
    markup = etree.tostring(copy, method="html", encoding="unicode", with_tail=False)
    return re.sub(r"\n{3,}", "\n\n", markdownify(markup, heading_style="ATX", bullets="-")).strip()


def date_in(text: str, locale: str = "en") -> str:
    """The date that a short text is or holds."""
    if len(text) > _LONGEST_BYLINE or not any(map(str.isdigit, text)):
        return ""
    parts = [part for day in DATE_IN_TEXT.finditer(text) for part in _with_and_without_time(day)]
    parts = [text, *parts] if text[0].isdigit() or text.startswith(tuple(parts)) else parts
    return next((part for part in parts if as_date(part, DAY_FIRST, locale)), "")


def _with_and_without_time(day: re.Match[str]) -> list[str]:
    time = _TIME_AFTER.match(day.string, day.end())
    return [day[0] + time[0], day[0]] if time else [day[0]]


def without_by(text: str) -> str:
    return _BY.sub("", text).strip(" ,|•·-")


def _is_a_byline(text: str, element: Element) -> bool:
    above, name = " ".join(map(words_about, lineage(element, 1))), without_by(text)
    is_called_so = element.get("rel") == "author" or re.search("author|byline", above) or _BY.match(text)
    is_a_name = len(name) > 1 and len(name.split()) <= 4 and not re.search(r"\d|:$", name)
    return bool(is_called_so) and is_a_name and (name[0].isupper() or element.tag == "a")


def _near_the_heading(page: Subject, texts: Iterable[tuple[str, Element]]) -> Iterator[tuple[str, Element]]:
    """Yield the short texts that may be an article's byline or date. A product has none, and a comment has its own."""
    layout = page.layout
    for text, element in () if page.is_product else texts:
        is_near = len(text) <= _LONGEST_BYLINE and layout.nearness(element) > _LEAST_NEARNESS
        if is_near and not layout.is_of_visitors(element):
            yield text, element


def author_of(page: Subject) -> str:
    said = page.declared.texts(page.things[:1], "author", "creator")
    if names := [without_by(name) for name in dict.fromkeys(said) if not name.startswith("http")]:
        return ", ".join(names)
    for text, element in _near_the_heading(page, page.layout.likely_texts):
        if _is_a_byline(text, element) and page.layout.is_own(element):
            return without_by(text)
    name = page.declared.tag("author", "article:author", "dc.creator")
    return "" if page.is_product or name.startswith("http") else without_by(name)


def date_of(page: Subject) -> str:
    declared, layout = page.declared, page.layout
    said = declared.text(page.things or declared.linked, "datePublished", "dateCreated") or declared.tag(
        "article:published_time", "date", "pubdate", "dc.date", "publish-date", "parsely-pub-date"
    )
    if as_date(said, DAY_FIRST):
        return said
    times = ((element.get("datetime", ""), element) for element in page.root.iter("time"))
    for text, element in _near_the_heading(page, chain(times, layout.likely_texts)):
        day = date_in(text, page.locale)
        if day and layout.is_own(element) and not _is_of_an_update(day, element):
            return day
    return ""


def _is_of_an_update(day: str, element: Element) -> bool:
    above = element.getparent()
    line = line_of(
        element if above is None or len(line_of(above)) > _LONGEST_BYLINE or element.tag != "time" else above
    )
    shown = (element.tag == "time" and line_of(element)) or day
    is_called_so = _UPDATED.search(words_about(element)) and "publish" not in words_about(element)
    return bool(is_called_so or _UPDATED.search(line.partition(shown)[0][-20:]))
