"""A product's variants: from metadata, from the JSON in scripts and attributes, or from a menu of options."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sitecluster.pages.html import Element
from sitecluster.records.reading.embedded import DECODER, listed, objects_in, plain_text
from sitecluster.records.reading.text import line_of
from sitecluster.records.subject.declared import Declared, Thing
from sitecluster.records.values.money import amounts_in, as_price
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


def declared_offers(declared: Declared, things: list[Thing]) -> list[Thing]:
    """Each offer, with the name and the code of the variant that it is for."""
    for thing in things:
        of_variants = [
            variant | offer | {"name": variant.get("name")}
            for variant in declared.at(thing, "hasVariant")
            for offer in declared.at(variant, "offers")[:1]
            if isinstance(offer, dict)
        ]
        offers = of_variants or declared.at(thing, "offers.offers") or declared.at(thing, "offers")
        if offers := [offer for offer in offers or [thing] * ("price" in thing) if isinstance(offer, dict)]:
            return offers[:_MOST_OFFERS]
    return []


def declared_price(declared: Declared, offer: Thing) -> str:
    """A specification with a type is of a former price, in whatever order they come."""
    current = [
        specification
        for specification in declared.at(offer, "priceSpecification")
        if not declared.text(specification, "priceType")
    ]
    texts = (*declared.texts(offer, "price", "lowPrice"), *declared.texts(current, "price", "minPrice"))
    return next((text for text in texts if as_price(text)), "")


def declared_regular_price(declared: Declared, offer: Thing) -> str:
    specifications = declared.at(offer, "priceSpecification")
    former = [
        specification
        for specification in specifications
        if re.search("List|Strike|SRP", declared.text(specification, "priceType"))
    ]
    return declared.text(former, "price")


def amount_in_data(value: Any) -> str:
    """An amount as JSON holds it: a number, a text, or an object with the number in units or in cents."""
    if isinstance(value, dict):
        if isinstance(cents := value.get("centAmount", value.get("cents")), int):
            return f"{cents / 10 ** int(value.get('fractionDigits', 2)):.2f}"
        return amount_in_data(
            next((value[key] for key in ("amount", "value", "current") if key in value), None)
        )
    return (
        str(value)
        if isinstance(value, str | int) and not isinstance(value, bool) and as_price(str(value))
        else ""
    )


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
    for element in page.layout.root.iter("form", "div", "select"):
        for name, value in element.items():
            if (
                value.startswith(("[{", '{"'))
                and re.search("varia|product", name)
                and page.layout.is_own(element)
            ):
                with suppress(ValueError, RecursionError):
                    sources.append({"variants": DECODER.decode(value)})
    for _, holder in objects_in(sources):
        yield from (
            value for key, value in holder.items() if isinstance(value, list) and _VARIANTS_KEY.search(key)
        )


def _in_data(page: Subject) -> list[Offer]:
    """Only an array that holds the price which the page shows is the subject's. That also tells units from cents."""
    shown = as_price(page.prices.price)
    for entries in _arrays(page) if shown else ():
        offers = [_offer_in_data(entry) for entry in entries[:_MOST_OFFERS] if isinstance(entry, dict)]
        prices = [as_price(offer["price"], ".") for offer in offers]
        if (
            len(offers) > 1
            and all(prices)
            and not any("url" in entry or "handle" in entry for entry in entries[:1])
        ):
            if shown in prices:
                return offers
            if shown and round(100 * shown) in prices:
                return [offer | _from_cents(offer) for offer in offers]
    return []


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
        if (found and re.search(r"[+]\s*$", name)) or len(found) > 1:
            # A surcharge is no price, and nor is a range in a filter.
            return []
        if price := found[0][0] if found else amount_in_data(option.get("data-price")):
            said = "OutOfStock" if in_stock(text) is False or "disabled" in option.attrib else ""
            sku = option.get("data-sku", "")
            offers.append({"name": name.strip(" -–—:(/|"), "sku": sku, "price": price, "availability": said})
    return offers


def _in_menu(page: Subject) -> list[Offer]:
    layout = page.layout
    choices = [(menu, list(menu.iter("option"))) for menu in layout.root.iter("select")]
    priced: Any = layout.root.xpath("//*[@data-price][not(self::option)]")
    choices += [
        (first, [e for e in priced if e.tag == first.tag and layout.is_own(e)]) for first in priced[:1]
    ]
    for menu, options in choices:
        offers = [] if layout.is_in_frame(menu) or layout.is_of_others(menu) else _of_options(options)
        if len(offers) > 1 and as_price(page.prices.price) in [as_price(offer["price"]) for offer in offers]:
            return offers
    return []


def offers_of(page: Subject) -> list[Offer]:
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
    is_named = len(said) > 1 and len({offer["name"] for offer in said}) > 1
    is_current = as_price(page.prices.price) in [as_price(offer["price"]) for offer in said]
    offers = said if is_named and is_current else _in_data(page) or _in_menu(page) or said * is_current
    offers = list({tuple(offer.items()): offer for offer in offers}.values())
    return (
        [{key: value for key, value in offer.items() if value} for offer in offers] if len(offers) > 1 else []
    )
