"""The fields with schema.org's names, which each page's subject gives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from sitecluster.records.covering import cover, ways_to_all
from sitecluster.records.locators import Locator, Markup, find
from sitecluster.records.subject.prices import Amount, Prices
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.wrapper import TO_PAY, Field, Values

_TYPES = {
    "price": "price", "regularPrice": "price", "datePublished": "date", "ratingValue": "number", "reviewCount": "number",
    "image": "link", SPECS: SPECS,
}  # fmt: skip
_OF_PRODUCTS = ("regularPrice", "priceCurrency", "availability", "sku", "gtin", "mpn", "brand")
_OF_ALL = ("category", "author", "datePublished", "ratingValue", "reviewCount", "image")
# A value that is the same on all pages is the site's own, if it is one of these.
_MUST_VARY = frozenset(("sku", "gtin", "mpn", "image", "description", "datePublished", "price", "author"))
_OFFER_FIELDS = {
    "name": "text",
    "sku": "text",
    "price": "price",
    "regularPrice": "price",
    "availability": "text",
}
_REVIEW_FIELDS = {"author": "text", "datePublished": "date", "ratingValue": "number", "reviewBody": "text"}
_CALLED_PRICE = re.compile(r"(?i)pri[cxj]|pre[iczç]|cena|cost|now|цена|价|価")
FEWEST_TO_COMPARE = 8
"""With fewer pages, what is the same on all of them may be so by chance."""


def subject_field(name: str, pages: Sequence[Markup], least_fill: float = 0.0) -> Field | None:
    found = [find(page, Locator("subject", name), many=True) for page in pages]
    # A text of the template may stand on only some of its pages.
    values, fill = Counter(map(str, filter(None, found))), fmean(map(bool, found))
    is_constant = values.total() >= FEWEST_TO_COMPARE and max(values.values()) > 0.9 * values.total()
    if fill <= least_fill or (is_constant and name in _MUST_VARY):
        return None
    many = any(isinstance(value, list) and len(value) > 1 for value in found)
    field = Field(name, [Locator("subject", name)], _TYPES.get(name, "text"), many, round(fill, 2))
    # A heading that all pages share names none of them, but shows that a page is one of them.
    return replace(field, is_hidden=is_constant and name == "name")


def _are_for_sale(pages: Sequence[Subject], prices: set[str], fill: float) -> bool:
    """An amount that all pages share, that few have, or that has another label is not their price."""
    is_varied = len(pages) < FEWEST_TO_COMPARE or len(prices - {""}) > 1 or any(page.offers for page in pages)
    return is_varied and fill >= 0.3 and fmean(map(_is_called_otherwise, pages)) <= 0.5 * fill


def _ways_to_amounts(pages: Sequence[Subject], shown: Sequence[Amount | None]) -> list[Locator]:
    ways = (
        ways_to_all((amount.element, None) for amount in shown if amount)
        if len(pages) >= FEWEST_TO_COMPARE
        else {}
    )
    wanted: list[object] = [amount and amount.value for amount in shown]
    found, _ = cover(ways, wanted, lambda way, n: _price_at(pages[n].prices, pages[n].nodes(way)))
    return [Locator("xpath", way) for way in found]


def price_field(pages: Sequence[Subject], in_lists: Mapping[str, Values]) -> Field | None:
    """Each page says which amount it takes for its price. Where most pages have that overrules the odd one.

    Of several amounts on a page, that which its row in a list shows is the price.
    """
    shown = [page.prices.as_listed(in_lists.get(page.url, {}).get("price", "")) for page in pages]
    prices = {amount.text if amount else page.prices.price for amount, page in zip(shown, pages, strict=True)}
    if not _are_for_sale(pages, prices, fill := fmean(bool(page.prices.price) for page in pages)):
        return None
    return Field("price", [*_ways_to_amounts(pages, shown), TO_PAY], "price", fill=round(fill, 2))


def _is_called_otherwise(page: Subject) -> bool:
    """Whether a page's amount has a label of its own, such as "Salary", under which it gets a column."""
    shown = page.prices.shown
    if shown is None or shown.evidence > 0 or page.offers:
        return False
    labels = [label for label, pair in page.pairs.items() if shown.text in pair.value]
    return bool(labels) and not any(map(_CALLED_PRICE.search, labels))


def _price_at(prices: Prices, elements: list[object]) -> float | None:
    amount = prices.amount_within(elements[:20])  # type: ignore[arg-type]
    return amount.value if amount else None


def _nested(name: str, types: dict[str, str], pages: Sequence[Subject]) -> Field | None:
    found = [page.read(name) for page in pages]
    keys = {key for entries in found for entry in entries for key in entry}
    fields = [
        Field(key, [Locator("subject", key)], kind, fill=0) for key, kind in types.items() if key in keys
    ]
    fields += [Field("inStock", [Locator("subject", "availability")], "stock", fill=0)] * (
        "availability" in keys
    )
    fill = round(fmean(map(bool, found)), 2)
    return Field(name, [Locator("subject", name)], "records", fill=fill, fields=fields) if fields else None


def _of_products(pages: Sequence[Subject], has_price: bool) -> Iterator[Field | None]:
    for name in _OF_PRODUCTS:
        yield (found := subject_field(name, pages, 0 if name in ("regularPrice", "availability") else 0.1))
        if not found and name == "regularPrice" and has_price and len(pages) >= FEWEST_TO_COMPARE:
            # The sample may have no sale, and tomorrow may.
            yield Field(name, [Locator("subject", name)], "price", fill=0)
        if found and name == "availability":
            yield Field("inStock", found.locators, "stock", fill=found.fill)
    yield _nested("offers", _OFFER_FIELDS, pages)


def known_fields(pages: Sequence[Subject], has_price: bool) -> Iterator[Field]:
    of_products = _of_products(pages, has_price) if has_price or any(page.offers for page in pages) else ()
    of_all = (subject_field(name, pages, 0.1) for name in _OF_ALL)
    return filter(None, (*of_products, *of_all, _nested("review", _REVIEW_FIELDS, pages)))
