"""A product's codes, stock, pictures and category."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from sitecluster.pages.html import Element
from sitecluster.records.reading.embedded import types_of
from sitecluster.records.reading.pictures import address_of, is_decoration
from sitecluster.records.reading.text import line_of, words_about
from sitecluster.records.subject.layout import share_of
from sitecluster.records.values.stock import in_stock, speaks_of_stock
from sitecluster.urls.parsing import split_url

if TYPE_CHECKING:
    from sitecluster.records.subject.subject import Subject

_NUMBER_WORD = r"(?:#|no\b|nr\b|n[°º]|num(?:ber|mer|éro)?\b|code\b|id\b)"
_SKU_LABEL = (
    rf"(?:sku|(?:item|product|produkt|artikel|article|art|catalog(?:ue)?|cat|stock|style|bestell|order|web)\.?[ -]?{_NUMBER_WORD}"
    r"|r[eé]f(?:[eé]r[eê]nc[eia]a?)?\b|c[oó]d(?:igo|ice|e)?\b(?: (?:articolo|prodotto|produit|article|d[eo]l? produ[ct]+o))?"
    r"|артикул|код(?: товара)?|k[oó]d(?: produktu)?|šifra|varenummer|cikkszám|品番|商品番号|型番|货号|상품번호)"
)
_LABELLED_SKU = re.compile(rf"(?i){_SKU_LABEL}[\s.:：#]*{_NUMBER_WORD}?[\s.:：#]*")
_ENDS_AS_SKU = re.compile(rf"(?i)(?:^|(?<=\s)(?=item|product|article|sku)){_SKU_LABEL}[\s.]*{_NUMBER_WORD}?$")
_ANY_LABEL = re.compile(r"[^\d:：]{2,30}[:：]\s*(?=\S)")
_CALLED_SKU = re.compile(
    r"(?i)sku(?![a-z])|(?:item|article|product)[-_ ]?(?:number|num|no|code|reference|ref)(?![a-z])"
)
_DIGIT = re.compile(r"\d")
_LONGEST_CODE_LINE = 70
_CODE = re.compile(
    r"(?=[^\s]*\d|[A-Z][A-Z_./-]{2})[^\W_][\w./#+-]{1,40}(?: (?=\S*\d|[A-Z]+\b)[A-Z\d./-]+){0,3}"
)
_BUYING = re.compile(
    r"(?i)add to (?:cart|bag|basket|trolley)|buy now|warenkorb|au panier|al carr|ao carrinho|winkelwagen|do koszyka|в корзину|comprar"
)
_LONGEST_STOCK_LINE = 60
# A value is the subject's only if it stands at least this near to the heading.
_LEAST_NEARNESS = 0.2
_MOST_PICTURES = 30


def _shown_skus(page: Subject) -> Iterator[tuple[float, str]]:
    """The codes that a page shows, each with how much says that it is the subject's: its label, its markup, the URL."""
    layout, in_url = page.layout, re.sub(r"[\W_]", "", page.url.split("/", 3)[-1]).casefold()
    texts = layout.texts
    for at, (text, element) in enumerate(texts):
        if len(text) > _LONGEST_CODE_LINE or not (_CODE.match(text) or _DIGIT.search(text) or ":" in text):
            continue
        found = _LABELLED_SKU.match(text.lstrip("(|[ ")) or _ANY_LABEL.match(text)
        label, rest = (found[0], found.string[found.end() :]) if found else (texts[at - 1][0], text)
        if not (code := _CODE.match(rest.lstrip(": "))) or (not found and code[0] != rest.lstrip(": ")):
            continue
        bare = re.sub(r"[\W_]", "", code[0]).casefold()
        markup = " ".join(
            value
            for other in (element, *islice(element.iterancestors(), 1))
            for value in other.values()
            if len(value) < 150
        )
        signs = (
            bool(_ENDS_AS_SKU.search(label.rstrip(" .:：#")) and len(label) < 40),
            _CALLED_SKU.search(markup) is not None,
            len(bare) > 4 and bare in in_url and (found is not None or label.endswith(":")),
        )
        if any(signs) and layout.is_own(element):
            yield sum(signs) + layout.nearness(element), code[0].rstrip(".")


def sku_of(page: Subject) -> str:
    """The declared code if the page shows it too or shows none, and else the one that a visitor reads."""
    declared = page.declared
    of_variant = declared.text(page.offer, "sku") if page.is_of_one_variant else ""
    said = (
        of_variant or declared.text(page.things, "sku") or declared.text(page.offer, "sku", "itemOffered.sku")
    )
    said = _ANY_LABEL.sub("", said, 1) if ": " in said else said
    if said and any(said in text for text, _ in page.layout.texts):
        return said
    return (
        max(_shown_skus(page), key=lambda found: found[0], default=(0, ""))[1]
        or said
        or declared.text(page.things, "productID").rpartition(":")[2]
        or declared.tag("product:retailer_item_id", "product:sku", "og:sku", "sku")
        or page.in_data("sku")
    )


def _can_be_bought(page: Subject) -> bool:
    buttons = (
        element for element in page.layout.root.iter("button", "input") if "disabled" not in element.attrib
    )
    return any(
        _BUYING.search(button.get("value", "") + line_of(button)) and page.layout.is_own(button)
        for button in islice(buttons, 200)
    )


def _stock_in_data(page: Subject) -> str:
    said = (
        page.stock_in_data(key)
        for key in ("inStock", "in_stock", "available", "availableForSale", "inventory", "stock")
    )
    return next(
        ("InStock" if is_in_stock else "OutOfStock" for is_in_stock in said if isinstance(is_in_stock, int)),
        "",
    )


def _stock_lines(page: Subject) -> list[str]:
    """Return the lines near the heading that speak of the product's stock."""
    layout = page.layout
    return [
        re.sub(r"^[^:]{3,20}: ", "", line if len(line := line_of(element)) <= _LONGEST_STOCK_LINE else text)
        for text, element in layout.texts
        if len(text) <= _LONGEST_STOCK_LINE
        and speaks_of_stock(text)
        and not re.search(r"(?i)notify|e-?mail|when|\bif\b|\?|alert|filter", text)
        and layout.nearness(element) > _LEAST_NEARNESS
        and element.tag not in ("a", "label")
        and layout.is_own(element)
    ]


def availability_of(page: Subject) -> str:
    """Return the page's words. Themes keep both answers in their markup and hide one by a style sheet, so each is checked."""
    declared = page.declared
    said = declared.text(page.offer, "availability") or declared.tag(
        "product:availability", "og:availability"
    )
    said, shown = said.rpartition("/")[2], _stock_lines(page)
    if agreeing := [text for text in shown if said and in_stock(text) == in_stock(said)]:
        return agreeing[0]
    if any(in_stock(text) is False for text in shown) and _can_be_bought(page) and (said or len(shown) > 1):
        shown = [text for text in shown if in_stock(text) is not False]
    return shown[0] if shown else said or _stock_in_data(page)


def _gallery(page: Subject) -> list[str]:
    """The pictures in the smallest block around the heading that has any, as far as they stand in one kind of place."""
    layout, done = page.layout, set[Element]()
    for block in layout.above_heading:
        places: dict[object, list[str]] = defaultdict(list)
        for picture in islice((element for element in block.iter("img") if element not in done), 150):
            done.add(picture)
            address = address_of(picture)
            if not is_decoration(picture, address) and not layout.is_in_frame(picture):
                link = next(picture.iterancestors("a"), None)
                leads_away = (
                    link is not None and layout.leads_away(link) and link.get("href", "").strip() != address
                )
                if (
                    not leads_away
                    and not layout.is_of_others(picture)
                    and layout.nearness(picture) > _LEAST_NEARNESS
                ):
                    places[tuple(ancestor.tag for ancestor in picture.iterancestors())].append(address)
        if places:
            first, longest = next(iter(places.values())), max(places.values(), key=len)
            # The row of thumbnails stands for the gallery only where it links to the pictures themselves.
            return longest if first[0] in longest else first
    return []


def images_of(page: Subject) -> list[str]:
    declared = list(dict.fromkeys(page.declared.texts(page.things[:1], "image")))
    declared = declared or list(filter(None, [page.declared.tag("og:image")]))
    declared = [address for address in declared if not re.search("(?i)logo", address)]
    shown = [] if len(declared) > 1 or (declared and page.is_article) else list(dict.fromkeys(_gallery(page)))

    def stem(address: str) -> str:
        return re.sub(r"[-_]\d+x\d*|\.\w+$", "", address.partition("?")[0].rpartition("/")[2])

    has_the_declared = not declared or (len(shown) > 1 and stem(declared[0]) in map(stem, shown))
    return (shown if has_the_declared else declared)[:_MOST_PICTURES]


def _crumbs(page: Subject) -> list[tuple[str, str]]:
    declared = page.declared
    for thing in declared.linked:
        if "BreadcrumbList" in types_of(thing):
            return [
                (
                    declared.text(step, "name", "item"),
                    declared.text(step, "item.@id", "item.url") or declared.text(step, "item"),
                )
                for step in declared.at(thing, "itemListElement")
            ]
    for element in (
        element for element in page.layout.root.iter("nav", "ol", "ul", "div", "p", "span") if element.attrib
    ):
        is_called_so = "crumb" in f"{words_about(element)} {element.get('aria-label', '').lower()}"
        if is_called_so and element not in page.layout.above_heading and (links := list(element.iter("a"))):
            return [(line_of(link), link.get("href", "")) for link in links]
    return []


def category_of(page: Subject) -> str:
    """The last step of the breadcrumbs that is neither the home page nor the subject itself."""
    for at, (name, href) in reversed(list(enumerate(_crumbs(page)))):
        url = split_url(page.absolute(href))
        is_home = (href and not url.segments and not url.params) or (
            not at and re.match("(?i)home|start", name)
        )
        is_itself = (href and url.identity == split_url(page.url).identity) or share_of(
            page.layout.name, name
        ) > 0.8
        if name and not is_home and not is_itself and not name.endswith(("...", "…")):
            return name
    return page.declared.text(page.things, "category", "articleSection") or page.declared.tag(
        "article:section"
    )
