"""A page's subject, and the fields that can be read off one page without knowing its template."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import cached_property
from itertools import filterfalse, islice
from typing import Any, Self

from sitecluster.page.declared import Thing
from sitecluster.page.embedded import json_values, plain_text, types_of
from sitecluster.page.frameworks import of_frameworks
from sitecluster.page.html import Element, is_small, lineage, parse_html, some_children
from sitecluster.page.json import is_scalar, listed
from sitecluster.page.money import as_price, currency_of, in_mills
from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage
from sitecluster.page.sections import Labels
from sitecluster.page.text import after_label, share_of, text_of, words_about
from sitecluster.page.xpaths import XPathIndex
from sitecluster.records.subject import article, product
from sitecluster.records.subject.in_data import flattened, object_named
from sitecluster.records.subject.offers import (
    amount_in_data,
    declared_offers,
    declared_price,
    declared_regular_price,
    offers_of,
)
from sitecluster.records.subject.pairs import Pair, pairs_in
from sitecluster.records.subject.prices import Prices, amounts_among
from sitecluster.urls.parsing import split_url

SPECS = "specs"
_PRODUCT_TYPES = frozenset(
    ("Product", "ProductGroup", "IndividualProduct", "ProductModel", "Vehicle", "Car", "Book")
)
# A declared thing is the subject if its name and the page's share this many of their words.
_AGREEING = 0.6
_MOST_PAIRS = 150
# To find the lists of a page with more takes seconds.
_VERY_MANY_ELEMENTS = 10_000
_PARTS_OF_A_NOTICE = 25


class Subject(Page):
    """A page to read a record from. Each field is worked out when it is first asked for."""

    is_a_page = True

    def __init__(self, url: str, root: Element, encoding: str = "utf-8") -> None:
        super().__init__(url, root, encoding)
        self.locale = (root.get("lang") or root.get("xml:lang") or "en").strip()[:20]
        self._index = XPathIndex(root)
        self._read: dict[str, Any] = {}

    @classmethod
    def of(cls, page: SavedPage) -> Self:
        root = parse_html(page.text())
        for block in root.iter("noscript"):
            # A site that scripts build may hold the whole page there, for visitors like us.
            block.tag = "noscript" if is_small(block, _PARTS_OF_A_NOTICE) else "div"
        return cls(page.url, root)

    @property
    def abridged(self) -> Subject:
        """The page to learn from. Of a very large one, that is a copy with only a part of each long list."""
        return self if self._index.size < _VERY_MANY_ELEMENTS else self._with_short_lists

    @cached_property
    def _with_short_lists(self) -> Subject:
        waiting = [root := deepcopy(self.root)]
        for element in waiting:
            if (kept := some_children(element)) is not element:
                element[:] = list(kept)
            waiting += element
        return Subject(self.url, root)

    @cached_property
    def linked_data(self) -> dict[str, Any]:
        """The JSON-LD by its type. Of several nodes of one type, that which is about the page's subject."""
        linked = self.declared.linked
        if len({kind for thing in linked for kind in types_of(thing)[:1]}) < len(linked):
            linked = [*(thing for thing in self.things if "@element" not in thing), *linked]
        return {kind: thing for thing in reversed(linked) for kind in types_of(thing)[:1]}

    @cached_property
    def json(self) -> dict[str, Any]:
        """What the paths of `json` locators start from."""
        return self.data | self.linked_data

    @property
    def top(self) -> Element:
        return self.root

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.root, self.layout.pieces)

    def nodes(self, xpath: str) -> list[Any]:
        return self._index.nodes(xpath)

    def values(self, kind: str, text: str) -> Iterable[Any]:
        if kind == "label":
            return [after_label(self.texts, text)]
        if kind == "subject":
            return listed(self.read(text))
        return json_values(
            self.linked_data if text.partition(".")[0] in self.linked_data else self.json, text
        )

    @cached_property
    def types(self) -> set[str]:
        """The schema.org types that the page declares its subject to be."""
        return {kind for thing in self.things for kind in types_of(thing)}

    def _agreement(self, thing: Thing) -> float:
        element, name = thing.get("@element"), self.declared.text(thing, "headline", "name", "title")
        if element is not None and element in self.layout.above_heading:
            return 1.0
        if element is not None and self.layout.is_of_others(element):
            return 0.0
        if not name:
            return _AGREEING if len(self.declared.entities) == 1 else 0.0
        shown = self.layout.name
        one, other = share_of(name, shown), share_of(shown, name)
        return max(0.8 * max(one, other) + 0.2 * min(one, other), 0.8 * share_of(name, self.layout.title))

    @cached_property
    def things(self) -> list[Thing]:
        """The declared things that agree best with the heading. A page may declare its subject several times."""
        rated = [(self._agreement(thing), thing) for thing in self.declared.entities]
        least = max([_AGREEING, *(agreement - 0.15 for agreement, _ in rated)])
        things = [thing for agreement, thing in rated if agreement >= least] or self._only_product()
        return sorted(
            things, key=lambda thing: (not thing.keys() & {"offers", "hasVariant"}, -self._agreement(thing))
        )

    def _only_product(self) -> list[Thing]:
        """A shop's only declared product may have a name for search engines."""
        products = [thing for thing in self.declared.entities if _PRODUCT_TYPES.intersection(types_of(thing))]
        return products if len(products) == 1 and "@element" not in products[0] else []

    @cached_property
    def _in_data(self) -> dict[str, Any]:
        """The fullest object in the page's scripts that has the subject's name."""
        return object_named(self.data, self.layout.name)

    @cached_property
    def in_framework(self) -> dict[str, Any]:
        return object_named(of_frameworks(self.data), self.layout.name)

    def in_data(self, key: str) -> str:
        value = self._in_data.get(key)
        value = value.get("name") if isinstance(value, dict) else value
        return plain_text(str(value)) if is_scalar(value) else ""

    @cached_property
    def offers(self) -> list[Thing]:
        in_markup = [
            thing for thing in self.declared.things if "Offer" in types_of(thing) and "@element" in thing
        ]
        lone = [thing for thing in in_markup if not self.layout.is_of_others(thing["@element"])][:1]
        return declared_offers(self.declared, self.things) or lone

    @cached_property
    def _named_offer(self) -> Thing | None:
        other = split_url(self.url)
        urls = ((split_url(self.absolute(self.declared.text(offer, "url"))), offer) for offer in self.offers)
        named = (offer for url, offer in urls if url.params and set(url.params) <= set(other.params))
        return next(named, None) if other.params else None

    @property
    def is_of_one_variant(self) -> bool:
        return self._named_offer is not None

    @cached_property
    def offer(self) -> Thing:
        """That of the variant which the URL names, or whose price the page shows."""
        shown = as_price(self.prices.price)
        priced = (offer for offer in self.offers if as_price(declared_price(self.declared, offer)) == shown)
        return self._named_offer or next(priced, self.offers[0] if self.offers else {})

    @cached_property
    def prices(self) -> Prices:
        layout, offers = self.layout, [self._named_offer] if self._named_offer else self.offers
        said = [
            in_mills(declared_price(self.declared, offer), self.declared.text(offer, "priceCurrency"))
            for offer in offers
        ]
        said.append(self.declared.tag("product:sale_price:amount", "product:price:amount", "og:price:amount"))
        amounts = amounts_among(layout.likely_texts, layout.strikes)
        shown = [amount for amount in amounts if layout.is_own(amount.element)]
        if not any(said) and not shown:
            price = self._in_data.get("price")
            # In a shop's own scripts a whole number may be in cents, and nothing on the page could tell.
            if not isinstance(price, int) or self.in_framework:
                said.append(amount_in_data(price))
        return Prices(shown, list(filter(as_price, said)), layout.nearness)

    @cached_property
    def is_product(self) -> bool:
        if self.types & _PRODUCT_TYPES or self.offers:
            return True
        if any(kind.endswith(("Article", "Posting")) for kind in self.types):
            return False
        if (shown := self.prices.shown) is None:
            return bool(self.prices.price)
        return not shown.has_words or (shown.evidence > 0 and self.layout.nearness(shown.element) > 0.5)

    @property
    def is_a_thread(self) -> bool:
        return any(
            {"DiscussionForumPosting", "QAPage"} & {*types_of(thing)} for thing in self.declared.things
        )

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """The subject's labelled values. Those in a folded tab count."""
        found: dict[str, Pair] = {}
        for pair in pairs_in(next(self.root.iter("body"), self.root), self.layout.plain_frame):
            cell = pair.element
            is_a_title = cell.tag in ("h1", "h2", "h3") or any(e.tag in ("a", "pre") for e in lineage(cell))
            if len(found) < _MOST_PAIRS and not is_a_title and self.layout.is_about_the_subject(cell):
                found.setdefault(pair.label, pair)
        return found

    def _specs(self) -> dict[str, str]:
        said = self.declared.at(self.things[:1], "additionalProperty")
        declared = {self.declared.text(entry, "name"): self.declared.text(entry, "value") for entry in said}
        shown = {label: pair.value for label, pair in self.pairs.items() if not _is_in_a_form(pair.element)}
        return shown | {
            label: value for label, value in declared.items() if label and value and label not in shown
        }

    def _currency(self) -> str:
        declared, offers = self.declared, [self.offer, *self.declared.at(self.things, "offers")]
        price = self._in_data.get("price") if not self.prices.shown or of_frameworks(self.data) else None
        said = (
            declared.text(offers, "priceCurrency", "priceSpecification.priceCurrency")
            or declared.tag("product:price:currency", "og:price:currency")
            or declared.text([price, self._in_data if price else None], "currencyCode", "currency")
        )
        return currency_of(self.prices.price, said.upper()) if self.prices.price else ""

    def _regular_price(self) -> str:
        said = declared_regular_price(self.declared, self.offer)
        return self.prices.regular or said * ((as_price(said) or 0) > (as_price(self.prices.price) or 0) > 0)

    def _description(self, as_markdown: bool = False) -> str:
        """Return the largest block that the markup calls so, or else what is declared."""
        layout = self.layout
        likely = filterfalse(layout.plain_frame.__contains__, self.root.iter("div", "section", "p"))
        blocks = (block for block in likely if "descri" in words_about(block))
        own_blocks = (b for b in blocks if b not in layout.above_heading and layout.is_about_the_subject(b))
        shown = {text_of(block): block for block in islice(own_blocks, 12)}
        said = self.declared.text(self.things, "description") or self.in_data("description")
        if (best := max([*shown, said], key=len)) in shown and as_markdown:
            return article.markdown_of(shown[best], self.url)
        return best or self.declared.tag("og:description", "description")

    def _reviews(self) -> list[dict[str, str]]:
        paths = {
            "author": ("author",),
            "datePublished": ("datePublished",),
            "ratingValue": ("reviewRating.ratingValue",),
            "reviewBody": ("reviewBody", "description"),
        }
        return [
            {name: text for name, path in paths.items() if (text := self.declared.text(review, *path))}
            for review in self.declared.at(self.things[:1], "review")
        ]

    def _labelled(self, *labels: str) -> str:
        return next((pair.value for label, pair in self.pairs.items() if label.lower() in labels), "")

    def read(self, name: str) -> Any:
        """A field by its name in READERS, or `specs.LABEL` for one labelled value."""
        kind, _, label = name.partition(".")
        if kind not in self._read:
            self._read[kind] = READERS[kind](self) if kind in READERS else None
        return (self._read[kind] or {}).get(label) if label else self._read[kind]


def _is_in_a_form(element: Element) -> bool:
    return next(element.iter("input", "select", "textarea"), None) is not None


def _declared(*paths: str) -> Callable[[Subject], str]:
    return lambda page: page.declared.text(page.things, *paths)


READERS: dict[str, Callable[[Subject], Any]] = {
    "name": lambda page: page.layout.name,
    "price": lambda page: page.prices.price,
    "regularPrice": Subject._regular_price,
    "priceCurrency": Subject._currency,
    "availability": product.availability_of,
    "sku": product.sku_of,
    "gtin": lambda page: page.declared.text(
        [*page.things, page.offer], "gtin", "gtin13", "gtin12", "gtin14", "gtin8"
    ),
    "mpn": _declared("mpn"),
    "brand": lambda page: (
        page.declared.text(page.things, "brand", "manufacturer")
        or page.declared.tag("product:brand", "og:brand")
        or page._labelled("brand", "marke", "marque", "marca", "manufacturer", "hersteller")
        or page.in_data("brand")
    ),
    "category": product.category_of,
    "author": article.author_of,
    "datePublished": article.date_of,
    "ratingValue": _declared("aggregateRating.ratingValue"),
    "reviewCount": _declared("aggregateRating.reviewCount", "aggregateRating.ratingCount"),
    "image": product.images_of,
    "description": Subject._description,
    "articleBody": lambda page: article.body_of(page, as_markdown=False),
    "markdown": lambda page: article.body_of(page, as_markdown=True),
    SPECS: Subject._specs,
    "descriptionMarkdown": lambda page: page._description(as_markdown=True),
    "data": lambda page: flattened(page.in_framework),
    "offers": offers_of,
    "review": Subject._reviews,
}
