"""Naming a field: schema.org's name where one fits, else the page's own word."""

from __future__ import annotations

import re
from collections.abc import Container

from sitecluster.records.candidates import Candidate
from sitecluster.records.wrapper import RESERVED

_SYNONYMS = {
    "author": "authors by byline written_by posted_by autor auteur",
    "availability": "stock in_stock instock stock_status",
    "articleBody": "article_body",
    "brand": "brands vendor marke marque marca",
    "category": "categories cat_links section article_section kategorie",
    "color": "colour",
    "dateModified": "date_modified modified modified_time updated updated_time last_updated last_modified",
    "datePublished": "date_published published published_time publication_date publish_date pub_date posted posted_on date_posted entry_date",
    "description": "desc summary short_description beschreibung",
    "gtin": "ean upc barcode gtin13 gtin12",
    "image": "img photo thumbnail_url image_url",
    "isbn": "isbn_13 isbn13",
    "keywords": "tags tag tags_links",
    "ratingValue": "rating rating_value",
    "reviewCount": "review_count",
    "priceCurrency": "price_currency currency",
    "sku": "product_code item_number article_number artikelnummer",
    "telephone": "phone tel telefon",
}
_SCHEMA_NAMES = {word: name for name, words in _SYNONYMS.items() for word in (name.lower(), *words.split())}
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Prefixes that say where a value stands, not what it is.
_PLACES = re.compile(
    r"^(?:(?:og|twitter|article|product|entry|post|field|col|js|item|data|meta|dc|name)_)+(?=[^\W\d]{3})"
)
_LONGEST = 40


def _snake(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", text).lower()))[:_LONGEST].rstrip("_")


def name_for(candidate: Candidate, label: str, is_schema: bool) -> str:
    kind, text = candidate.locator[:2]
    if kind == "json":
        *above, last = text.split(".")
        is_of_a_part = len(above) > 1 and last in ("name", "url", "value", "contentUrl")
        last = above[-1] if is_of_a_part and above[-1] != "offers" else last
        return last if is_schema and last.isidentifier() else _SCHEMA_NAMES.get(_snake(last), _snake(last))
    if is_schema and "@itemprop" in text and candidate.hint.isidentifier():
        return candidate.hint
    if text.endswith("@src"):
        return "image"
    word = _snake(label) or _snake(candidate.hint) or "heading" * text.startswith("//h")
    short = word if label else _PLACES.sub("", word)
    return _SCHEMA_NAMES.get(word) or _SCHEMA_NAMES.get(short, short)


def unused(name: str, taken: Container[str]) -> str:
    number, wish = 1, name
    while name in taken or name in RESERVED:
        number += 1
        name = f"{wish}_{number}"
    return name
