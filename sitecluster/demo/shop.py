"""The demo shop: products, lists and reviews, with facets, print copies and a calendar to get lost in."""

import json
import random
import re
from dataclasses import dataclass
from html import escape
from urllib.parse import urlencode

from sitecluster.demo.register import register_page
from sitecluster.demo.server import Answer, Asked

_CATEGORIES = ("lamps", "chairs", "tables", "shelves", "rugs", "mirrors")
_FACETS = {
    "colour": ("red", "green", "blue", "black"),
    "size": ("small", "medium", "large"),
    "sort": ("price", "name"),
}
_STYLES = (
    "alpine", "bright", "classic", "coastal", "compact", "folding", "grand", "modern", "nordic", "quiet",
    "round", "rustic", "slim", "urban", "vintage", "woven",
)  # fmt: skip
_MATERIALS = (
    "ash", "bamboo", "birch", "brass", "cedar", "copper", "cotton", "glass", "linen", "maple", "marble",
    "oak", "steel", "teak", "walnut", "wool",
)  # fmt: skip
_WORDS = (
    "built", "finished", "shaped", "polished", "balanced", "sturdy", "light", "warm", "simple",
    "timeless", "generous", "careful", "suits", "brightens", "fills", "hallway", "kitchen", "study",
    "garden", "bedroom", "attic", "office", "porch", "evenings", "guests", "families", "readers", "years",
    "winter", "summer",
)  # fmt: skip
_PER_PAGE, _PER_API_PAGE = 10, 25
_YEARS = range(2020, 2036)


@dataclass
class Product:
    number: int
    name: str
    category: str
    colour: str
    size: str
    price: str
    stock: int
    description: str
    reviews: list[str]

    @property
    def path(self) -> str:
        return f"/product/{self.name.lower().replace(' ', '-')}-{self.number}"


def _sentence(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(_WORDS, k=words)).capitalize() + "."


def _product(number: int) -> Product:
    chance = random.Random(number)
    category = _CATEGORIES[number % len(_CATEGORIES)]
    kind = "shelf" if category == "shelves" else category[:-1]
    name = f"{_STYLES[number % 16]} {_MATERIALS[number // 16 % 16]} {kind}".title()
    reviews = [_sentence(chance, 9) for _ in range(chance.choice((0, 0, 1, 3)))]
    colour, size = chance.choice(_FACETS["colour"]), chance.choice(_FACETS["size"])
    price = f"£{chance.randint(15, 480)}.{chance.randint(0, 99):02}"
    return Product(
        number, name, category, colour, size, price, chance.randint(0, 14), _sentence(chance, 22), reviews
    )


def _link(path: str, text: object) -> str:
    return f'<a href="{escape(path)}">{escape(str(text))}</a>'


def _page(title: str, content: str) -> str:
    sections = [(f"/category/{name}", name.title()) for name in _CATEGORIES]
    sections += [("/events/2026/1", "Events"), ("/about", "About"), ("/login", "Log in")]
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)} | Demo shop</title></head>'
        f'<body><header>{_link("/", "Demo shop")}<form action="/search" role="search"><input type="search" name="q">'
        f"<button>Search</button></form><nav><ul>{''.join(f'<li>{_link(*pair)}</li>' for pair in sections)}</ul></nav>"
        f"</header><main>{content}</main><footer><p>Nothing here is for sale.</p></footer></body></html>"
    )


def _cards(products: list[Product]) -> str:
    cards = (
        f'<li class="card"><h3>{_link(p.path, p.name)}</h3><span class="cost">{p.price}</span></li>'
        for p in products
    )
    return f'<ol class="cards">{"".join(cards)}</ol>'


class Shop:
    def __init__(self, products: int = 240) -> None:
        self.products = [_product(number) for number in range(1, products + 1)]
        self.product_paths = [product.path for product in self.products]
        self._by_path = dict(zip(self.product_paths, self.products, strict=True))

    def answer(self, asked: Asked) -> Answer | str | None:
        path, params = asked.path, asked.params
        base, _, last = path.rpartition("/")
        if product := self._by_path.get(path):
            return self._detail(product)
        if (product := self._by_path.get(base)) and last in ("reviews", "print"):
            return self._reviews(product) if last == "reviews" else self._print(product)
        if base == "/category" and last in _CATEGORIES:
            return self._category(last, params)
        if (date := re.fullmatch(r"/events/(\d{4})/(\d\d?)", path)) and int(date[1]) in _YEARS:
            return self._calendar(int(date[1]), int(date[2]))
        if path.startswith("/makers/"):
            return register_page(asked)
        if path == "/search":
            return self._search(params)
        if path == "/api/products":
            return self._api(params)
        if path == "/robots.txt":
            return Answer("User-agent: *\nDisallow: /admin/\n", headers={"Content-Type": "text/plain"})
        return self._one_off(path)

    def _api(self, params: dict[str, str]) -> Answer:
        start = int(params["offset"]) if params.get("offset", "").isdecimal() else 0
        items = [
            {
                "id": product.number,
                "name": product.name,
                "price": float(product.price[1:]),
                "stock": product.stock,
                "url": product.path,
            }
            for product in self.products[start : start + _PER_API_PAGE]
        ]
        answer = {"total": len(self.products), "offset": start, "items": items}
        return Answer(json.dumps(answer), headers={"Content-Type": "application/json"})

    def _one_off(self, path: str) -> str | None:
        if path == "/":
            return _page(
                "Welcome",
                f'<section class="hero"><h1>Furniture for every room</h1></section>{_cards(self.products[:4])}',
            )
        if path == "/about":
            return _page(
                "About",
                '<article class="story"><h1>About us</h1><p>A shop that exists to be crawled.</p></article>',
            )
        form = '<form class="login" method="post"><input name="user"><input type="password" name="password"></form>'
        return _page("Log in", f"<h1>Log in</h1>{form}") if path == "/login" else None

    def _detail(self, product: Product) -> str:
        facts = {"Code": f"DS-{product.number:04}", "Colour": product.colour, "Size": product.size}
        rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in facts.items())
        stock = f"{product.stock} in stock" if product.stock else "Sold out"
        sale = '<p class="sale">On sale this week</p>' * (product.number % 7 == 0)
        reviews = f'<p class="rating">{_link(product.path + "/reviews", "Read the reviews")}</p>' * bool(
            product.reviews
        )
        return _page(
            product.name,
            f'<article class="product"><h1>{product.name}</h1><p class="price">{product.price}</p>{sale}'
            f'<p class="stock">{stock}</p><p class="description">{product.description}</p><table class="facts">{rows}</table>'
            f'{reviews}<div class="actions">{_link(product.path + "/print", "Print")}</div></article>',
        )

    def _print(self, product: Product) -> str:
        lines = (
            product.name,
            product.price,
            product.description,
            f"DS-{product.number:04}",
            product.colour,
            product.size,
        )
        return f"<html><head><title>{product.name} | Demo shop</title></head><body>{''.join(f'<pre>{line}</pre>' for line in lines)}</body></html>"

    def _reviews(self, product: Product) -> str:
        quotes = "".join(f'<blockquote class="review"><p>{text}</p></blockquote>' for text in product.reviews)
        return _page(
            "Reviews",
            f'<h1>Reviews of {_link(product.path, product.name)}</h1><section class="reviews">{quotes}</section>',
        )

    def _listing(self, path: str, params: dict[str, str], products: list[Product]) -> str:
        number = int(params["page"]) if params.get("page", "").isdecimal() else 1
        onward = _link(f"{path}?{urlencode(params | {'page': number + 1})}", "Next") * (
            number * _PER_PAGE < len(products)
        )
        return f'{_cards(products[(number - 1) * _PER_PAGE : number * _PER_PAGE])}<div class="pager">{onward}</div>'

    def _category(self, name: str, params: dict[str, str]) -> str:
        path = f"/category/{name}"
        products = [
            p
            for p in self.products
            if p.category == name
            and all(params.get(f, getattr(p, f)) == getattr(p, f) for f in ("colour", "size"))
        ]
        if params.get("sort") in _FACETS["sort"]:
            products.sort(key=lambda product: getattr(product, params["sort"]))
        chosen = {facet: value for facet, value in params.items() if facet != "page"}
        facets = (
            _link(f"{path}?{urlencode(chosen | {facet: value})}", value)
            for facet in _FACETS
            for value in _FACETS[facet]
        )
        return _page(
            name.title(),
            f'<h1>{name.title()}</h1><aside class="facets">{" ".join(facets)}</aside>{self._listing(path, params, products)}',
        )

    def _search(self, params: dict[str, str]) -> str:
        word = params.get("q", "").lower()
        found = [
            product
            for product in self.products
            if word and word in f"{product.name} {product.description}".lower()
        ]
        results = self._listing("/search", params, found) if found else "<p>Nothing matches.</p>"
        return _page(
            "Search", f'<section class="results"><h1>Results for {escape(word)}</h1>{results}</section>'
        )

    def _calendar(self, year: int, month: int) -> str:
        steps = {"Earlier": divmod(year * 12 + month - 2, 12), "Later": divmod(year * 12 + month, 12)}
        links = " ".join(_link(f"/events/{y}/{m + 1}", text) for text, (y, m) in steps.items() if y in _YEARS)
        days = "".join(f"<td>{day}</td>" for day in range(1, 29))
        content = f'<h1>Events in {month}/{year}</h1><table class="calendar"><tr>{days}</tr></table><p>No events.</p>'
        return _page("Events", f'{content}<div class="months">{links}</div>')
