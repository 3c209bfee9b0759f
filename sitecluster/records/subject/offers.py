"""A product's variants: from metadata, from the JSON in scripts and attributes, or from a menu of options."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sitecluster.page.declared import Declared, Thing
from sitecluster.page.embedded import DECODER, plain_text
from sitecluster.page.html import Element
from sitecluster.page.json import is_scalar, listed, objects_in
from sitecluster.page.money import amounts_in, as_price
from sitecluster.page.text import line_of
from sitecluster.records.values.stock import in_stock

if TYPE_CHECKING:
    from sitecluster.records.subject.subject import Subject

Offer = dict[str, str]
_VARIANTS_KEY = re.compile(r"(?i)varia|skus|offers|options|sizes|^$")
_PRICE_KEYS = ("salePrice", "sale_price", "display_price", "finalPrice", "price", "amount")
_REGULAR_KEYS = (
    "compare_at_price",
    "compareAtPrice",
    "display_regular_price",
    "regular_price",
    "regularPrice",
)
_NAME_KEYS = ("public_title", "title", "name", "label", "size", "color", "option1")
_STOCK_KEYS = ("available", "availableForSale", "is_in_stock", "inStock", "in_stock")
_MOST_OFFERS = 250


def _offers_of_variants(declared: Declared, thing: Thing) -> Iterator[Thing]:
    for variant in declared.at(thing, "hasVariant"):
        for offer in declared.at(variant, "offers")[:1]:
            if isinstance(offer, dict):
                yield variant | offer | {"name": variant.get("name")}


def declared_offers(declared: Declared, things: list[Thing]) -> list[Thing]:
    """Return each offer, with the name and the code of the variant that it is for."""
    for thing in things:
        offers = list(_offers_of_variants(declared, thing)) or declared.at(thing, "offers.offers")
        offers = offers or declared.at(thing, "offers") or [thing] * ("price" in thing)
        if offers := [offer for offer in offers if isinstance(offer, dict)]:
            return offers[:_MOST_OFFERS]
    return []


def declared_price(declared: Declared, offer: Thing) -> str:
    """A specification with a type other than that of a sale is of a former price. One for members is not for all."""
    parts = declared.at(offer, "priceSpecification")
    parts = [part for part in parts if not declared.at(part, "validForMemberTier")]
    current = [part for part in parts if declared.text(part, "priceType").endswith("SalePrice")]
    current += [part for part in parts if not declared.text(part, "priceType")]
    texts = (*declared.texts(offer, "price", "lowPrice"), *declared.texts(current, "price", "minPrice"))
    return next((text for text in texts if as_price(text)), "")


def declared_regular_price(declared: Declared, offer: Thing) -> str:
    parts = declared.at(offer, "priceSpecification")
    former = [part for part in parts if re.search("List|Strike|SRP", declared.text(part, "priceType"))]
    return declared.text(former, "price")


def amount_in_data(value: Any) -> str:
    """An amount as JSON holds it: a number, a text, or an object with the number in units or in cents."""
    if isinstance(value, dict):
        if isinstance(cents := value.get("centAmount", value.get("cents")), int):
            return f"{cents / 10 ** int(value.get('fractionDigits', 2)):.2f}"
        return amount_in_data(_first(value, ("amount", "value", "current")))
    return str(value) if is_scalar(value) and as_price(str(value)) else ""


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key) not in (None, "")), None)


def _offer_in_data(entry: dict[str, Any]) -> Offer:
    name, available = _first(entry, _NAME_KEYS), _first(entry, _STOCK_KEYS)
    if name is None and isinstance(options := entry.get("attributes", entry.get("options")), dict):
        name = " / ".join(map(str, options.values()))
    return {
        "name": plain_text(str(name)) if isinstance(name, str | int) else "",
        "sku": str(entry["sku"]) if isinstance(entry.get("sku"), str | int) else "",
        "price": amount_in_data(_first(entry, _PRICE_KEYS)),
        "regularPrice": amount_in_data(_first(entry, _REGULAR_KEYS)),
        "availability": ("InStock" if available else "OutOfStock") if isinstance(available, bool) else "",
    }


def _arrays(page: Subject) -> Iterator[list[Any]]:
    sources = [page.data]
    for element in page.root.iter("form", "div", "select"):
        for name, value in element.items():
            if (
                value.startswith(("[{", '{"'))
                and re.search("varia|product", name)
                and page.layout.is_own(element)
            ):
                with suppress(ValueError, RecursionError):
                    sources.append({"variants": DECODER.decode(value)})
    for holder in objects_in(sources):
        yield from (
            value for key, value in holder.items() if isinstance(value, list) and _VARIANTS_KEY.search(key)
        )


def _in_data(page: Subject) -> list[Offer]:
    """Only an array that holds the price which the page shows is the subject's. That also tells units from cents."""
    shown = as_price(page.prices.price)
    if not shown:
        return []
    for offers in filter(None, map(_variants_in, _arrays(page))):
        prices = [as_price(offer["price"], ".") for offer in offers]
        if shown in prices:
            return offers
        if round(100 * shown) in prices:
            return [offer | _from_cents(offer) for offer in offers]
    return []


def _variants_in(array: list[Any]) -> list[Offer]:
    """Return an array's entries if all have a price. Entries with pages of their own are other products."""
    entries = [entry for entry in array[:_MOST_OFFERS] if isinstance(entry, dict)]
    offers = list(map(_offer_in_data, entries))
    are_priced = len(offers) > 1 and all(offer["price"] for offer in offers)
    return offers if are_priced and not entries[0].keys() & {"url", "handle"} else []


def _has_the_shown_price(page: Subject, offers: list[Offer]) -> bool:
    return len(offers) > 1 and as_price(page.prices.price) in [as_price(offer["price"]) for offer in offers]


def _from_cents(offer: Offer) -> Offer:
    return {
        key: f"{(as_price(offer[key], '.') or 0) / 100:.2f}"
        for key in ("price", "regularPrice")
        if offer[key]
    }


def _of_options(options: list[Element]) -> list[Offer]:
    offers: list[Offer] = []
    for option in options[:_MOST_OFFERS]:
        text = line_of(option) or option.get("value", "")
        found = amounts_in(text)
        name = text[: found[0].start()] if found else text
        if len(found) > 1 or (found and name.rstrip().endswith("+")):
            # A surcharge is no price, and nor is a range in a filter.
            return []
        if price := found[0][0] if found else amount_in_data(option.get("data-price")):
            said = "OutOfStock" if in_stock(text) is False or "disabled" in option.attrib else ""
            sku = option.get("data-sku", "")
            offers.append({"name": name.strip(" -–—:(/|"), "sku": sku, "price": price, "availability": said})
    return offers


def _in_menu(page: Subject) -> list[Offer]:
    layout = page.layout
    choices = [(menu, list(menu.iter("option"))) for menu in page.root.iter("select")]
    priced = page.nodes("/descendant::*/@data-price/parent::*[not(self::option)]")
    choices += [
        (first, [e for e in priced if e.tag == first.tag and layout.is_own(e)]) for first in priced[:1]
    ]
    for menu, options in choices:
        if layout.is_about_the_subject(menu) and _has_the_shown_price(page, offers := _of_options(options)):
            return offers
    return []


def _in_metadata(page: Subject) -> list[Offer]:
    declared = page.declared
    said = [
        {
            "name": declared.text(offer, "name", "itemOffered.name", "seller"),
            "sku": declared.text(offer, "sku", "itemOffered.sku"),
            "price": declared_price(declared, offer),
            "regularPrice": declared_regular_price(declared, offer),
            "availability": declared.text(offer, "availability").rpartition("/")[2],
        }
        for offer in listed(page.offers)
    ]
    return said if _has_the_shown_price(page, said) else []


def offers_of(page: Subject) -> list[Offer]:
    said = _in_metadata(page)
    is_named = len({offer["name"] for offer in said}) > 1
    offers = said if is_named else _in_data(page) or _in_menu(page) or said
    offers = list({tuple(offer.items()): offer for offer in offers}.values())
    return (
        [{key: value for key, value in offer.items() if value} for offer in offers] if len(offers) > 1 else []
    )
