"""Naming a field: schema.org's name where one fits, else the page's label, else a plain word in its markup."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from sitecluster.records.values.columns import type_of

RESERVED = ("url", "template", "page", "fetched")
"""The keys that records have besides their fields."""
_SYNONYMS = {
    "author": "authors by byline written_by posted_by autor auteur",
    "availability": "stock in_stock instock stock_status",
    "articleBody": "article_body",
    "brand": "brands brand_name vendor marke marque marca",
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
    "regularPrice": "regular_price list_price old_price",
    "reviewCount": "review_count",
    "priceCurrency": "price_currency currency",
    "sku": "product_code item_number article_number artikelnummer",
    "telephone": "phone tel telefon",
}
_SCHEMA_NAMES = {word: name for name, words in _SYNONYMS.items() for word in (name.lower(), *words.split())}
# What a person might head a column with. A class that is none of these says how a value looks, not what it is.
_PLAIN_WORDS = frozenset((
    "address", "age", "agency", "agent", "album", "amenities", "area", "artist", "bathrooms", "baths", "bedrooms",
    "beds", "binding", "birthday", "buyer", "calories", "capacity", "cast", "certificate", "chef", "city", "closing",
    "code", "company", "condition", "contact", "country", "county", "course", "cuisine", "date", "deadline", "degree",
    "department", "difficulty", "dimensions", "director", "distance", "district", "duration", "edition", "editor",
    "email", "employer", "engine", "experience", "fax", "floor", "format", "fuel", "gender", "genre", "genres", "grade",
    "headline", "height", "hours", "industry", "ingredients", "instructions", "instructor", "language", "length",
    "level", "licence", "license", "listed", "locality", "location", "maker", "manufacturer", "material", "mileage",
    "model", "nationality", "neighborhood", "neighbourhood", "opening", "organisation", "organization", "organizer",
    "origin", "owner", "pages", "platform", "position", "postcode", "producer", "publisher", "quantity", "rank",
    "reference", "region", "rent", "role", "rooms", "runtime", "salary", "score", "season", "sector", "seller",
    "series", "servings", "shop", "size", "sizes", "source", "speaker", "specialty", "state", "status", "street",
    "studio", "subject", "subtitle", "supplier", "team", "time", "topic", "town", "transmission", "unit", "venue",
    "version", "views", "volume", "votes", "website", "weight", "width", "year", "zip",
))  # fmt: skip
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Words that say where a value stands or how it is shown.
_FILLERS = frozenset(
    ("name", "value", "text", "info", "line", "link", "links", "list", "main", "item", "items", "field")
)
_LONGEST = 40
FORMS = {
    "telephone": re.compile(r"(?:\+|\(|0|\d{3}[.-])[\d ()./-]{7,18}\d"),
    "email": re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "address": re.compile(
        r"(?s)(?=.{8,150}$)(?:\d+\w? [^\W\d].*|.*[^\W\d] \d+\w?,.*|.*, [A-Z]{2})\b.*\b\d{4,5}\b.*"
        r"|\d+\w? .{2,40} (?:St|Street|Rd|Road|Ave|Avenue|Blvd|Lane|Drive|Way)\b.*"
    ),
    "year": re.compile(r"\(?(?:19|20)\d\d\)?"),
}


def _snake(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", text).lower()))[:_LONGEST].rstrip("_")


def name_for_label(label: str) -> str:
    word = _snake(label)
    return _SCHEMA_NAMES.get(word, word)


def name_for_markup(hint: str) -> str:
    """The plain word that a class or an id ends in, or nothing."""
    words = [word for word in _snake(hint).split("_") if word not in _FILLERS]
    endings = ("_".join(words[start:]) for start in range(len(words)))
    names = (
        _SCHEMA_NAMES.get(word) or word * (word in _PLAIN_WORDS)
        for word in endings
        if word not in ("by", "section")
    )
    return next(filter(None, names), "")


def name_for_path(path: str, is_schema: bool) -> str:
    """Of a value in JSON. The name of a part stands for the part."""
    *above, last = path.split(".")
    is_of_a_part = len(above) > 1 and last in ("name", "url", "value", "contentUrl")
    last = above[-1] if is_of_a_part and above[-1] != "offers" else last
    return last if is_schema and last.isidentifier() else name_for_label(last)


def name_for_values(values: Sequence[str], locale: str) -> str:
    """What a column is by the look of its values, or nothing."""
    if type_of("", "", values, locale) == "date":
        return "date"
    return next(
        (
            name
            for name, form in FORMS.items()
            if sum(map(bool, map(form.fullmatch, values))) > 0.8 * len(values)
        ),
        "",
    )


def unused(name: str, taken: Container[str]) -> str:
    number, wish = 1, name
    while name in taken or name in RESERVED:
        number += 1
        name = f"{wish}_{number}"
    return name
