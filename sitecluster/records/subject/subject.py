"""A page's subject, and the fields that can be read off one page without knowing its template."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.records.reading.embedded import plain_text, script_data, types_of
from sitecluster.records.reading.pairs import Pair, pairs_in
from sitecluster.records.reading.text import text_of, words_about
from sitecluster.records.subject import article, product
from sitecluster.records.subject.declared import Declared, Thing
from sitecluster.records.subject.in_data import flattened, object_named, of_frameworks
from sitecluster.records.subject.layout import Layout, share_of
from sitecluster.records.subject.offers import (
    amount_in_data,
    declared_offers,
    declared_price,
    declared_regular_price,
    offers_of,
)
from sitecluster.records.subject.prices import Prices, amounts_among
from sitecluster.records.values.money import as_price, currency_of
from sitecluster.urls.parsing import split_url

SPECS = "specs"
_PRODUCT_TYPES = frozenset(
    ("Product", "ProductGroup", "IndividualProduct", "ProductModel", "Vehicle", "Car", "Book")
)
# A declared thing is the subject if its name and the page's share this many of their words.
_AGREEING = 0.6
_MOST_PAIRS = 150


class Subject:
    """Each field is worked out when it is first asked for."""

    def __init__(self, url: str, root: Element) -> None:
        self.url = url
        self.declared = Declared(root)
        self.layout = Layout(url, root, self.declared)
        self.locale = (root.get("lang") or root.get("xml:lang") or "en").strip()[:20]
        self._read: dict[str, Any] = {}

    @cached_property
    def _base(self) -> str:
        return base_of(self.layout.root, self.url)

    def absolute(self, address: str) -> str:
        return address if address.startswith(("http://", "https://")) else resolve(self._base, address)

    @cached_property
    def data(self) -> dict[str, Any]:
        return script_data(self.layout.root)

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
        best = max((agreement for agreement, _ in rated), default=0)
        things = [thing for agreement, thing in rated if agreement >= max(_AGREEING, best - 0.15)]
        products = [thing for _, thing in rated if _PRODUCT_TYPES.intersection(types_of(thing))]
        # A shop's only declared product may have a name for search engines.
        things = things or [
            product for product in products if len(products) == 1 and "@element" not in product
        ]
        return sorted(
            things,
            key=lambda thing: ("offers" not in thing and "hasVariant" not in thing, -self._agreement(thing)),
        )

    @cached_property
    def _in_data(self) -> dict[str, Any]:
        """The fullest object in the page's scripts that has the subject's name."""
        return object_named(self.data, self.layout.name)

    @cached_property
    def _in_framework(self) -> dict[str, Any]:
        return object_named(of_frameworks(self.data), self.layout.name)

    def stock_in_data(self, key: str) -> object:
        return self._in_framework.get(key)

    def in_data(self, key: str) -> str:
        value = self._in_data.get(key)
        value = value.get("name") if isinstance(value, dict) else value
        return plain_text(str(value)) if isinstance(value, str | int) and not isinstance(value, bool) else ""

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
        layout = self.layout
        said = [
            declared_price(self.declared, offer)
            for offer in ([self._named_offer] if self._named_offer else self.offers)
        ]
        said.append(self.declared.tag("product:sale_price:amount", "product:price:amount", "og:price:amount"))
        shown = [
            amount for amount in amounts_among(layout.texts, layout.strikes) if layout.is_own(amount.element)
        ]
        is_for_sale = "price" in self._in_data if not any(said) and not shown else False
        price = self._in_data.get("price") if is_for_sale else None
        if is_for_sale and (self._in_framework or not isinstance(price, int)):
            # In a shop's own scripts a whole number may be in cents, and nothing on the page could tell.
            said.append(amount_in_data(price))
        return Prices(shown, [text for text in said if as_price(text)], layout.nearness)

    @cached_property
    def is_product(self) -> bool:
        if any(_PRODUCT_TYPES.intersection(types_of(thing)) for thing in self.things) or self.offers:
            return True
        shown = self.prices.shown
        if shown is None or self._is_declared_an_article:
            return not self._is_declared_an_article and bool(self.prices.price)
        return not shown.has_words or (shown.evidence > 0 and self.layout.nearness(shown.element) > 0.5)

    @cached_property
    def _is_declared_an_article(self) -> bool:
        return any(kind.endswith(("Article", "Posting")) for thing in self.things for kind in types_of(thing))

    @property
    def is_a_thread(self) -> bool:
        return any(
            kind in ("DiscussionForumPosting", "QAPage")
            for thing in self.declared.things
            for kind in types_of(thing)
        )

    @property
    def is_article(self) -> bool:
        return not self.is_product

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """The subject's labelled values. Those in a folded tab count."""
        layout, found = self.layout, dict[str, Pair]()
        for pair in pairs_in(next(layout.root.iter("body"), layout.root)):
            is_a_title = (
                pair.element.tag in ("a", "h1", "h2", "h3", "pre")
                or next(pair.element.iterancestors("a", "pre"), None) is not None
            )
            if len(found) < _MOST_PAIRS and not (
                is_a_title or layout.is_in_frame(pair.element) or layout.is_of_others(pair.element)
            ):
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
        declared, price = (
            self.declared,
            self._in_data.get("price") if not self.prices.shown or of_frameworks(self.data) else None,
        )
        said = (
            declared.text(
                [self.offer, *declared.at(self.things, "offers")],
                "priceCurrency",
                "priceSpecification.priceCurrency",
            )
            or declared.tag("product:price:currency", "og:price:currency")
            or declared.text([price, self._in_data if price else None], "currencyCode", "currency")
        )
        return currency_of(self.prices.price, said.upper()) if self.prices.price else ""

    def _regular_price(self) -> str:
        said = declared_regular_price(self.declared, self.offer)
        return self.prices.regular or said * ((as_price(said) or 0) > (as_price(self.prices.price) or 0) > 0)

    def _description(self, as_markdown: bool = False) -> str:
        """The largest block that the markup calls so, or else what is declared."""
        layout = self.layout
        blocks = (
            element for element in layout.root.iter("div", "section", "p") if "descri" in words_about(element)
        )
        candidates = (
            block for block in blocks if block not in layout.above_heading and not layout.is_in_frame(block)
        )
        shown = {text_of(block): block for block in islice(candidates, 12) if not layout.is_of_others(block)}
        said = self.declared.text(self.things, "description") or self.in_data("description")
        best = max([*shown, said], key=len)
        if as_markdown and best in shown:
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
    "data": lambda page: flattened(page._in_framework),
    "offers": offers_of,
    "review": Subject._reviews,
}
