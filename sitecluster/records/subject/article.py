"""An article's body, author and date, from one page."""

from __future__ import annotations

import re
from copy import deepcopy
from itertools import islice
from typing import TYPE_CHECKING

from lxml import etree

from sitecluster.pages.hidden import is_hidden
from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.records.reading.text import NO_TEXT, line_of, words_about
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
_UPDATED = re.compile(r"(?i)updated|modifi|edited|revised|aktualisiert|mis à jour|actualizad")
_LONGEST_BYLINE = 80
# A byline or a date is the article's only if it stands at least this near to the heading.
_LEAST_NEARNESS = 0.6


def body_of(page: Subject, as_markdown: bool) -> str:
    """With one page there is nothing to compare, so a single-page extractor finds the body."""
    import trafilatura
    from lxml import html

    tree = html.document_fromstring(
        etree.tostring(page.layout.root, method="html", encoding="unicode") or "<p></p>"
    )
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
    parts = DATE_IN_TEXT.findall(text)
    parts = [text, *parts] if text[0].isdigit() or (parts and text.startswith(parts[0])) else parts
    return next((part for part in parts if as_date(part, DAY_FIRST, locale)), "")


def without_by(text: str) -> str:
    return _BY.sub("", text).strip(" ,|•·-")


def _is_a_byline(text: str, element: Element) -> bool:
    above, name = " ".join(map(words_about, (element, *islice(element.iterancestors(), 1)))), without_by(text)
    is_called_so = element.get("rel") == "author" or re.search("author|byline", above) or _BY.match(text)
    is_a_name = len(name) > 1 and len(name.split()) <= 4 and not re.search(r"\d|:$", name)
    return bool(is_called_so) and is_a_name and (name[0].isupper() or element.tag == "a")


def author_of(page: Subject) -> str:
    said = page.declared.texts(page.things[:1], "author", "creator")
    if names := [without_by(name) for name in dict.fromkeys(said) if not name.startswith("http")]:
        return ", ".join(names)
    layout = page.layout
    near = (
        (text, element)
        for text, element in layout.texts
        if len(text) < _LONGEST_BYLINE and layout.nearness(element) > _LEAST_NEARNESS
    )
    for text, element in near if page.is_article else ():
        if _is_a_byline(text, element) and layout.is_own(element):
            return without_by(text)
    name = page.declared.tag("author", "article:author", "dc.creator") * page.is_article
    return "" if name.startswith("http") else without_by(name)


def date_of(page: Subject) -> str:
    declared, layout = page.declared, page.layout
    said = declared.text(page.things or declared.linked, "datePublished", "dateCreated") or declared.tag(
        "article:published_time", "date", "pubdate", "dc.date", "publish-date", "parsely-pub-date"
    )
    if as_date(said, DAY_FIRST) or not page.is_article:
        return said if as_date(said, DAY_FIRST) else ""
    times = ((element.get("datetime", ""), element) for element in layout.root.iter("time"))
    near = (
        (text, element)
        for text, element in (*times, *layout.texts)
        if layout.nearness(element) > _LEAST_NEARNESS
    )
    days = (
        (day, element)
        for text, element in near
        if (day := date_in(text, page.locale)) and layout.is_own(element)
    )
    return next((day for day, element in days if not _is_of_an_update(day, element)), "")


def _is_of_an_update(day: str, element: Element) -> bool:
    above = element.getparent()
    line = line_of(
        element if above is None or len(line_of(above)) > _LONGEST_BYLINE or element.tag != "time" else above
    )
    shown = line_of(element) if element.tag == "time" else day
    is_called_so = _UPDATED.search(words_about(element)) and "publish" not in words_about(element)
    return bool(is_called_so or _UPDATED.search(line.partition(shown)[0][-20:]))
