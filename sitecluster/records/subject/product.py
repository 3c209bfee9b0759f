"""A product's codes, stock, pictures and category."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from sitecluster.page.declared import Declared
from sitecluster.page.embedded import types_of
from sitecluster.page.html import Element, lineage
from sitecluster.page.layout import Layout
from sitecluster.page.text import line_of, share_of, words_about
from sitecluster.records.subject.pictures import address_of, is_decoration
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
_LONGEST_CODE_LINE = 70
_CODE = re.compile(
    r"(?=[^\s]*\d|[A-Z][A-Z_./-]{2})[^\W_][\w./#+-]{1,40}(?: (?=\S*\d|[A-Z]+\b)[A-Z\d./-]+){0,3}"
)
_BUYING = re.compile(
    r"(?i)add to (?:cart|bag|basket|trolley)|buy now|warenkorb|au panier|al carr|ao carrinho|winkelwagen|do koszyka|в корзину|comprar"
)
_LONGEST_STOCK_LINE = 60
# A value is the subject's only if it stands at least this near to the heading.
_LEAST_NEARNESS, _NEARNESS_THAT_OVERRULES = 0.2, 0.5
_MOST_PICTURES = 30


@lru_cache(maxsize=1 << 13)
def _code_in(text: str) -> tuple[str, str] | None:
    """Return the label and the code of a text that has both, or no label for a text that is all one code."""
    if found := _LABELLED_SKU.match(text.lstrip("(|[ ")) or _ANY_LABEL.match(text):
        code = _CODE.match(found.string[found.end() :].lstrip(": "))
        return (found[0], code[0]) if code else None
    code = _CODE.match(text.lstrip(": "))
    return ("", code[0]) if code and code[0] == code.string else None


def _codes_in(texts: list[tuple[str, Element]]) -> Iterator[tuple[str, str, bool, Element]]:
    """Yield each text that may be a code: the text before it, itself, whether that is a label, and its element."""
    for at, (text, element) in enumerate(texts):
        if len(text) <= _LONGEST_CODE_LINE and (found := _code_in(text)):
            (label, code), before = found, texts[at - 1][0]
            is_labelled = bool(label) or before.endswith(":") or element.tag in ("td", "dd")
            yield label or before, code, is_labelled, element


def _shown_skus(page: Subject) -> Iterator[tuple[float, str]]:
    """Yield the codes that a page shows, each with how much says that it is the subject's: its label, its markup, the URL."""
    layout, in_url = page.layout, re.sub(r"[\W_]", "", page.url.split("/", 3)[-1]).casefold()
    for label, code, is_labelled, element in _codes_in(layout.texts):
        bare = re.sub(r"[\W_]", "", code).casefold()
        is_in_url = len(bare) > 4 and bare in in_url and is_labelled
        if element in layout.plain_frame and not is_in_url:
            continue
        markup = " ".join(value for e in lineage(element, 1) for value in e.values() if len(value) < 150)
        signs = (
            bool(_ENDS_AS_SKU.search(label.rstrip(" .:：#")) and len(label) < 40),
            _CALLED_SKU.search(markup) is not None,
            is_in_url,
        )
        if is_in_url or (any(signs) and layout.is_own(element)):
            yield sum(signs) + layout.nearness(element), code.rstrip(".")


def _declared_sku(page: Subject) -> str:
    owners = [page.offer, *page.things] if page.is_of_one_variant else page.things
    said = page.declared.text(owners, "sku") or page.declared.text(page.offer, "sku", "itemOffered.sku")
    return _ANY_LABEL.sub("", said, 1) if ": " in said else said


def _other_code(page: Subject) -> str:
    return (
        page.declared.text(page.things, "productID").rpartition(":")[2]
        or page.declared.tag("product:retailer_item_id", "product:sku", "og:sku", "sku")
        or page.in_data("sku")
    )


def sku_of(page: Subject) -> str:
    """Return the code that a visitor reads as the subject's. The declared one decides among several, or stands in."""
    said = _declared_sku(page)
    shown = {code: evidence for evidence, code in sorted(_shown_skus(page))}
    if said in shown or (said and not shown and any(said in text for text, _ in page.layout.texts)):
        return said
    return max(shown, key=shown.__getitem__, default="") or said or _other_code(page)


def _can_be_bought(page: Subject) -> bool:
    buttons = (element for element in page.root.iter("button", "input") if "disabled" not in element.attrib)
    return any(
        _BUYING.search(button.get("value", "") + line_of(button)) and page.layout.is_own(button)
        for button in islice(buttons, 200)
    )


def _stock_in_data(page: Subject) -> str:
    keys = ("inStock", "in_stock", "available", "availableForSale", "inventory", "stock")
    said = (stock for stock in map(page.in_framework.get, keys) if isinstance(stock, int))
    return next(("InStock" if stock else "OutOfStock" for stock in said), "")


def _stock_lines(page: Subject, least_nearness: float) -> list[str]:
    """Return the lines near the heading that speak of the product's stock."""
    layout = page.layout
    return [
        re.sub(r"^[^:]{3,20}: ", "", line if len(line := line_of(element)) <= _LONGEST_STOCK_LINE else text)
        for text, element in layout.likely_texts
        if len(text) <= _LONGEST_STOCK_LINE
        and speaks_of_stock(text)
        and not re.search(r"(?i)notify|e-?mail|when|\bif\b|\?|alert|filter", text)
        and layout.nearness(element) > least_nearness
        and element.tag not in ("a", "label")
        and layout.is_own(element)
    ]


def _declared_availability(page: Subject) -> str:
    """A product can be bought if one of its variants can, unless the URL names one."""
    declared = page.declared
    said = list(declared.texts([page.offer, *page.offers * (not page.is_of_one_variant)], "availability"))
    first = said[0] if said else declared.tag("product:availability", "og:availability")
    return next(filter(in_stock, said), first).rpartition("/")[2]


def availability_of(page: Subject) -> str:
    """Return the page's words. Themes keep both answers in their markup and hide one by a style sheet, so each is checked."""
    said, shown = _declared_availability(page), _stock_lines(page, _LEAST_NEARNESS)
    if said and (agreeing := [text for text in shown if in_stock(text) == in_stock(said)]):
        return agreeing[0]
    # Further down, such a line is as often about one way of delivery or one seller.
    shown = _stock_lines(page, _NEARNESS_THAT_OVERRULES) if said and shown else shown
    shown = _without_hidden_denial(page, shown) if said or len(shown) > 1 else shown
    return shown[0] if shown else said or _stock_in_data(page)


def _without_hidden_denial(page: Subject, lines: list[str]) -> list[str]:
    """A line that says "sold out" beside a working button to buy is one that a style sheet hides."""
    others = [text for text in lines if in_stock(text) is not False]
    return others if others != lines and _can_be_bought(page) else lines


def _shows_the_subject(layout: Layout, picture: Element, address: str) -> bool:
    link = next(picture.iterancestors("a"), None)
    leads_away = link is not None and layout.leads_away(link) and link.get("href", "").strip() != address
    if leads_away or is_decoration(picture, address):
        return False
    return layout.is_about_the_subject(picture) and layout.nearness(picture) > _LEAST_NEARNESS


def _gallery(page: Subject) -> list[str]:
    """The pictures in the smallest block around the heading that has any, as far as they stand in one kind of place."""
    layout, done = page.layout, set[Element]()
    for block in layout.above_heading:
        places: dict[object, list[str]] = defaultdict(list)
        for picture in islice((element for element in block.iter("img") if element not in done), 150):
            done.add(picture)
            if _shows_the_subject(layout, picture, address := address_of(picture)):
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
    shown = (
        [] if len(declared) > 1 or (declared and not page.is_product) else list(dict.fromkeys(_gallery(page)))
    )

    def stem(address: str) -> str:
        return re.sub(r"[-_]\d+x\d*|\.\w+$", "", address.partition("?")[0].rpartition("/")[2])

    has_the_declared = not declared or (len(shown) > 1 and stem(declared[0]) in map(stem, shown))
    return (shown if has_the_declared else declared)[:_MOST_PICTURES]


def _declared_crumbs(declared: Declared) -> list[tuple[str, str]]:
    trails = [thing for thing in declared.linked if "BreadcrumbList" in types_of(thing)]
    return [
        (declared.text(step, "name", "item"), declared.text(step, "item.@id", "item.url", "item"))
        for step in declared.at(trails[:1], "itemListElement")
    ]


def _shown_crumbs(page: Subject) -> list[tuple[str, str]]:
    for box in page.root.iter("nav", "ol", "ul", "div", "p", "span"):
        is_called_so = box.attrib and "crumb" in words_about(box) + box.get("aria-label", "").lower()
        if is_called_so and box not in page.layout.above_heading and (links := list(box.iter("a"))):
            return [(line_of(link), link.get("href", "")) for link in links]
    return []


def _is_a_category(page: Subject, name: str, href: str) -> bool:
    url = split_url(page.absolute(href))
    is_home_or_itself = href and (not (url.segments or url.params) or url.identity == page.address.identity)
    is_named = name and not name.endswith(("...", "…")) and share_of(page.layout.name, name) <= 0.8
    return bool(is_named and not is_home_or_itself)


def category_of(page: Subject) -> str:
    """Return the last step of the breadcrumbs that is neither the home page nor the subject itself."""
    declared, crumbs = page.declared, _declared_crumbs(page.declared) or _shown_crumbs(page)
    if crumbs and re.match("(?i)home|start", crumbs[0][0]):
        del crumbs[0]
    shown = next((name for name, href in reversed(crumbs) if _is_a_category(page, name, href)), "")
    return (
        shown or declared.text(page.things, "category", "articleSection") or declared.tag("article:section")
    )
