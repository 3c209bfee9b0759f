"""Naming a field: schema.org's name where one fits, else the page's label, else a plain word in its markup."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from unicodedata import category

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
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Words of the markup that say where a value stands or how it looks, and not what it is.
_FILLERS = frozenset((
    "active", "align", "area", "auto", "base", "between", "big", "black", "block", "blue", "body", "bold", "border",
    "bottom", "box", "btn", "button", "card", "cell", "center", "centered", "clear", "clearfix", "col", "column",
    "columns", "container", "content", "dark", "default", "div", "end", "even", "field", "first", "flex", "float",
    "fluid", "font", "full", "gap", "gray", "green", "grey", "grid", "group", "has", "hidden", "holder", "info", "inline",
    "inner", "item", "items", "justify", "label", "large", "last", "layout", "left", "light", "line", "link", "links",
    "list", "main", "margin", "medium", "middle", "muted", "nobr", "nowrap", "odd", "outer", "padding", "page", "panel",
    "primary", "pull", "red", "responsive", "right", "rounded", "row", "secondary", "section", "semibold", "single",
    "small", "span", "start", "striped", "table", "text", "top", "type", "value", "view", "views", "white", "wide",
    "widget", "wrap", "wrapper",
))  # fmt: skip
_OF_ANY_PART = frozenset(("name", "url", "value", "contentUrl", "nodes", "edges", "node", "text", "rendered"))
_VOWEL = re.compile("[aeiouy]")
_LONGEST = 40
FORMS = {
    "telephone": re.compile(r"(?:\+|\(|0|\d{3}[.-])[\d ()./-]{7,18}\d"),
    "email": re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "address": re.compile(
        r"(?s)(?=.{8,150}$)(?!\d\d? \w+ \d{4}\b)(?:\d+\w? [^\W\d].*|.*[^\W\d] \d+\w?,.*|.*, [A-Z]{2})\b.*\b\d{4,5}\b.*"
        r"|\d+\w? .{2,40} (?:St|Street|Rd|Road|Ave|Avenue|Blvd|Lane|Drive|Way)\b.*"
    ),
    "time": re.compile(r"\d\d?[:h]\d\d(?: ?[AaPp]\.?[Mm]\.?)?"),
    "year": re.compile(r"\(?(?:19|20)\d\d\)?"),
}


def _snake(text: str) -> str:
    """Thai and the Indian scripts write their vowels as marks, which a regex takes for no part of a word."""
    kept = (char if category(char)[0] in "LMN" else " " for char in _HUMP.sub(" ", text).lower())
    return "_".join("".join(kept).split())[:_LONGEST].rstrip("_")


def name_for_label(label: str) -> str:
    word = _snake(label)
    return _SCHEMA_NAMES.get(word, word)


def name_for_markup(hint: str) -> str:
    """Return the last words of a class or an id that may say what a value is."""
    words = (word for word in _snake(hint.partition(" ")[0]).split("_") if word not in _FILLERS)
    plain = [word for word in words if word.isalpha() and len(word) > 2 and _VOWEL.search(word)]
    is_made_up = _HUMP.search(hint) and not re.search("[a-z]{3}[A-Z][a-z]{2}", hint)
    names = ("_".join(plain[-2:]), "".join(plain[-1:]))
    return "" if is_made_up else next(filter(None, map(_SCHEMA_NAMES.get, names)), names[0])


def name_for_path(path: str) -> str:
    """Return the name of a value in JSON or metadata. The name of a part stands for the part."""
    last = next(
        (step for step in path.split(".")[:0:-1] if step not in _OF_ANY_PART), path.rpartition(".")[2]
    )
    if path.startswith("data."):
        # A site's program has named it, as an API names its values.
        return _snake(last)
    is_of_schema_org = (path[:1].isupper() or "." not in path) and last.isidentifier()
    return last if is_of_schema_org else name_for_label(last)


def name_for_values(values: Sequence[str], locale: str) -> str:
    """What a column is by the look of its values, or nothing."""
    if type_of("", values, locale) == "date":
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
