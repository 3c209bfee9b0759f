"""Generated sites: awkward in many ways at once, each mixed from a seed, with the truth known."""

import json
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from urllib.parse import urlencode

from sitecluster.demo.server import Answer, Asked

ENTITY_HEADER = "X-Entity"
"""It names the entity that a response shows. The crawl never reads it."""

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_PER_PAGE = 12
_Link = tuple[str, str]


@dataclass(frozen=True)
class Traits:
    """How a site is awkward. An empty string leaves that trait out."""

    entities: int = 150
    data: str = "text"
    urls: str = "slug"
    lists: str = "paged"
    variants: int = 1
    gone: str = ""
    noise: str = ""
    trap: str = ""
    blog: int = 0
    outage: str = ""
    outage_from: int = 40
    outage_length: int = 30
    redesign_from: int = 0

    @classmethod
    def mixed(cls, seed: int) -> "Traits":
        chance = random.Random(f"traits {seed}")

        def pick(*choices: str, none: int = 0) -> str:
            return chance.choice([*choices, *[""] * none])

        return cls(
            entities=chance.randint(60, 260),
            data=pick("text", "text", "numbers", "pictures", "json", "script", "files", "code"),
            urls=pick("slug", "id", "query", "dispatch", "dated", "root"),
            lists=pick("paged", "offset", "cursor", "path", "tiles", "index", "archive", "tree", "chain"),
            variants=chance.choice([1, 1, 1, 3]),
            gone=pick("404", "notice", none=3),
            noise=pick("clock", "counter", "adverts", "related", "session", none=2),
            trap=pick("calendar", "days", "prose", "facets", "loop", "paging", none=3),
            blog=chance.choice([0, 0, 40, 200]),
            outage=pick("captcha", "maintenance", "503", "403", "redirect", none=8),
            outage_from=chance.randint(8, 70),
            outage_length=chance.choice([1, 5, 20, 60]),
            redesign_from=chance.choice([0] * 5 + [chance.randint(30, 90)]),
        )

    @property
    def is_endless(self) -> bool:
        return self.trap in ("calendar", "days", "prose", "loop", "paging")

    @property
    def is_troubled(self) -> bool:
        """Whether a crawl that found everything may still have reason to doubt that."""
        return bool(self.outage or self.is_endless or self.gone)


def _words(seed: object, count: int) -> str:
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices(_SYLLABLES, k=3)) for _ in range(count))


class GeneratedSite:
    """Owns one site's pages, and the count of its requests, by which outages and redesigns come."""

    def __init__(self, traits: Traits, seed: int = 0) -> None:
        self.traits = traits
        self._seed = seed
        self._chance = random.Random(f"noise {seed}")
        self._requests = 0
        self._pages: dict[str, Callable[[], Answer | str]] = {}
        numbers = range(traits.entities)
        self._gone = set(numbers[traits.entities // 3 : 2 * traits.entities // 3] if traits.gone else ())
        self.entities = {f"{n}-{v}" for n in numbers if n not in self._gone for v in range(traits.variants)}
        self.example = "/files/*.pdf" if traits.data == "files" else self._url(1)
        for number in numbers:
            for variant in range(traits.variants):
                self._add(self._url(number, variant), self._entity, number, variant)
                if traits.data == "files":
                    self._add(f"/files/{number}-{variant}.pdf", _file, f"{number}-{variant}")
        doors = [self._add_lists(), *self._add_blog(), *self._trap_doors()]
        self._add(
            "/", lambda: self._page("Welcome", f"<p>{self._say('home', 20)}</p>{self._links(doors, 'doors')}")
        )
        self._add("/about", lambda: self._page("About", f"<address>{self._say('about', 20)}</address>"))
        self._add("/down", self._maintenance)

    def _add(self, target: str, render: Callable[..., Answer | str], *arguments: object) -> str:
        self._pages[target] = lambda: render(*arguments)
        return target

    def _say(self, what: object, count: int) -> str:
        return _words((self._seed, what), count)

    def answer(self, asked: Asked) -> Answer | str | None:
        self._requests += 1
        traits, params = self.traits, asked.params
        if (
            traits.outage
            and 0 <= self._requests - traits.outage_from < traits.outage_length
            and asked.path != "/down"
        ):
            return self._blocked()
        params.pop("sid", None)
        render = self._pages.get(asked.path + (f"?{urlencode(params)}" if params else ""))
        answer = render() if render else self._trap(asked.path, params)
        if isinstance(answer, str):
            answer = Answer(answer)
        if answer and isinstance(answer.body, str) and 0 < traits.redesign_from < self._requests:
            for old, new in (
                ("article", "section"),
                ("main>", "div>"),
                ("h1>", "h2>"),
                ("ul", "ol"),
                ('class="', 'class="new-'),
            ):
                answer.body = (
                    answer.body.replace(f"<{old}", f"<{new}")
                    .replace(f"</{old}", f"</{new}")
                    .replace(f" {old}", f" {new}" if "=" in old else f" {old}")
                )
        return answer

    def _blocked(self) -> Answer | str:
        if self.traits.outage == "captcha":
            return f"<title>One moment</title><h1>Are you human?</h1><p>Incident {self._chance.getrandbits(64):016x}</p>"
        if self.traits.outage == "redirect":
            return Answer("", 302, {"Location": "/down"})
        return (
            self._maintenance()
            if self.traits.outage == "maintenance"
            else Answer("Try later", int(self.traits.outage))
        )

    def _maintenance(self) -> str:
        return self._page("Back soon", "<p>We are working on the site.</p>")

    def _links(self, links: Iterable[_Link], kind: str) -> str:
        def href(target: str) -> str:
            session = f"{'&' if '?' in target else '?'}sid={self._chance.getrandbits(64):016x}"
            return escape(target + session if self.traits.noise == "session" else target)

        return (
            f'<ul class="{kind}">'
            + "".join(f'<li><a href="{href(to)}">{text}</a></li>' for to, text in links)
            + "</ul>"
        )

    def _page(self, title: str, main: str) -> str:
        chance, noise = self._chance, ""
        if self.traits.noise == "clock":
            noise = f"<small>Made in {chance.random():.4f} s on node {chance.randint(1, 99)}</small>"
        elif self.traits.noise == "counter":
            main += f"<p>Seen {chance.randint(1000, 99999)} times</p>"
        elif self.traits.noise == "adverts":
            noise = (
                f'<aside><img src="/ads/{chance.getrandbits(24)}.png">{_words(chance.random(), 8)}</aside>'
            )
        elif self.traits.noise == "related":
            noise = self._links(
                map(self._link, chance.sample(range(self.traits.entities // 4), 3)), "popular"
            )
        menu = self._links([("/", "Home"), ("/about", "About")], "menu")
        body = f"<nav>{menu}</nav><main><h1>{title}</h1>{main}</main>{noise}<footer>A made-up site</footer>"
        return f"<html><head><title>{title}</title></head><body>{body}</body></html>"

    def _url(self, number: int, variant: int = 0) -> str:
        slug = self._say(("name", number), 2).replace(" ", "-")
        address = {
            "slug": f"/item/{slug}",
            "id": f"/item/{1000 + number}",
            "query": f"/view?id={1000 + number}",
            "dispatch": f"/index.php?do=show&ref={1000 + number}",
            "dated": f"/{2000 + number // 60}/{number // 5 % 12 + 1:02}/{slug}",
            "root": f"/{slug}",
        }[self.traits.urls]
        return f"{address}{'&' if '?' in address else '?'}option={variant}" if variant else address

    def _link(self, number: int) -> _Link:
        is_tile = self.traits.lists == "tiles"
        return self._url(number), '<img src="/tile.png">' if is_tile else self._say(("name", number), 2)

    def _entity(self, number: int, variant: int) -> Answer | str:
        traits, name = self.traits, self._say(("name", number), 2)
        onward = [self._link(number + 1)] if traits.lists == "chain" and number + 1 < traits.entities else []
        if number in self._gone:
            notice = self._page(
                "Gone", f"<p>This entry has expired.</p>{self._links(onward, 'next') if onward else ''}"
            )
            return Answer(notice, 404 if traits.gone == "404" and not onward else 200)
        chance, code = (
            random.Random(f"{self._seed} {number} {variant}"),
            f"SKU {70_000 + 7 * number + variant}",
        )
        record = json.dumps({"name": name, "code": code, "about": self._say(number, 20)})
        title, data = {
            "text": (name, f"<p>{self._say(number, 40)}</p><b>{code}</b>"),
            "numbers": ("Reading", "".join(f"<span>{chance.uniform(0, 99):.3f}</span>" for _ in range(2))),
            "pictures": ("Photo", f'<img src="/photos/{chance.getrandbits(40):x}.jpg">'),
            "json": ("Item", f'<script type="application/ld+json">{record}</script>'),
            "script": ("Item", f"<script>window.state = {record};</script>"),
            "files": ("Download", self._links([(f"/files/{number}-{variant}.pdf", "Get the file")], "file")),
            "code": ("Part", f"<p>Boxed.</p><b>{code}</b>"),
        }[traits.data]
        options = [(self._url(number, other), f"Option {other}") for other in range(traits.variants)][1:]
        page = self._page(
            title,
            f'<article class="entity">{data}{self._links(options, "options")}</article>{self._links(onward, "next")}',
        )
        return page if traits.data == "files" else Answer(page, 200, {ENTITY_HEADER: f"{number}-{variant}"})

    def _list(self, title: str, numbers: Iterable[int], onward: Iterable[_Link] = ()) -> str:
        cards = self._links(map(self._link, numbers), "cards")
        return self._page(
            title, (cards if "<li" in cards else "<p>No entries.</p>") + self._links(onward, "onward")
        )

    def _add_lists(self) -> _Link:
        style, total = self.traits.lists, self.traits.entities
        chunks = [range(start, min(start + _PER_PAGE, total)) for start in range(0, total, _PER_PAGE)]
        if style == "chain":
            return self._link(0)
        if style == "index":
            keys = [first + second for first in "abcdefg" for second in "abcdefghijklmnopqrstuvwxyz"]
            filled = dict(zip(random.Random(self._seed).sample(keys, len(chunks)), chunks, strict=True))
            letters = [
                (self._add(f"/index/{key}", self._list, f"Names in {key}", filled.get(key, ())), key)
                for key in keys
            ]
            return self._add("/index", self._list, "Index", (), letters), "A to Z"
        if style == "tree":
            return self._add_branch("/browse", chunks), "Browse"
        if style == "archive":
            # A chain of months, with a gap of two years.
            chunks = [*chunks[:2], *[range(0)] * 24, *chunks[2:]]
        addresses = [self._list_url(style, number) for number in range(len(chunks))]
        for number, chunk in enumerate(chunks):
            self._add(
                addresses[number],
                self._list,
                "Catalogue",
                chunk,
                [(to, "Next") for to in addresses[number + 1 :][:1]],
            )
        return addresses[0], "Catalogue"

    def _list_url(self, style: str, number: int) -> str:
        return {
            "offset": f"/list?shelf=3&start={number * _PER_PAGE}",
            "cursor": f"/list?after={random.Random(number).getrandbits(80):020x}",
            "path": f"/list/page/{number + 1}",
            "archive": f"/archive/{2010 + number // 12}/{number % 12 + 1}",
        }.get(style, f"/list?page={number + 1}")

    def _add_branch(self, path: str, chunks: list[range]) -> str:
        if len(chunks) == 1:
            return self._add(path, self._list, "Shelf", chunks[0])
        halves = {self._say((path, side), 1): half for side, half in enumerate((chunks[::2], chunks[1::2]))}
        return self._add(
            path,
            self._list,
            "Choose",
            (),
            [(self._add_branch(f"{path}/{n}", h), n) for n, h in halves.items()],
        )

    def _add_blog(self) -> list[_Link]:
        def post(number: int) -> str:
            return self._page(
                self._say(("title", number), 4), f"<blockquote>{self._say(('post', number), 50)}</blockquote>"
            )

        posts = [
            (self._add(f"/blog/{n}", post, n), self._say(("title", n), 4)) for n in range(self.traits.blog)
        ]
        for start in range(0, len(posts), 20):
            older = [(f"/blog?from={start + 20}", "Older")] if start + 20 < len(posts) else []
            self._add(
                f"/blog?from={start}",
                lambda own: self._page("Blog", self._links(own, "posts")),
                posts[start : start + 20] + older,
            )
        return [("/blog?from=0", "Blog")] if posts else []

    def _trap_doors(self) -> list[_Link]:
        doors = {"facets": "/filter", "loop": "/loop/", "paging": "/more?page=1"}
        return [(doors.get(self.traits.trap, "/events?at=0"), "More")] if self.traits.trap else []

    def _trap(self, path: str, params: dict[str, str]) -> str | None:
        kind = self.traits.trap
        if path == "/events" and kind in ("calendar", "days", "prose"):
            at = int(params["at"])
            day = date(2020, 1, 15) + timedelta(at if kind == "days" else round(at * 30.44))
            main = f"<p>{_words(self._chance.random(), 30) if kind == 'prose' else 'No events.'}</p>"
            steps = self._links(
                [(f"/events?at={at + step}", text) for step, text in ((-1, "Earlier"), (1, "Later"))], "steps"
            )
            return self._page(f"{day:%d %B %Y}" if kind == "days" else f"{day:%B %Y}", main + steps)
        if path == "/filter" and kind == "facets":
            choices = [(f"f{name}", str(value)) for name in range(6) for value in range(4)]
            facets = [
                (f"/filter?{urlencode(sorted((params | {name: value}).items()))}", value)
                for name, value in choices
            ]
            return self._list(
                "Filter", random.Random(str(params)).sample(range(self.traits.entities // 2), 6), facets
            )
        if path.startswith("/loop/") and kind == "loop":
            return self._list("Folder", (), [(f"{path}{name}/", name) for name in ("news", "files")])
        if path == "/more" and kind == "paging":
            return self._list(
                f"Page {params['page']}", (), [(f"/more?page={int(params['page']) + 1}", "Next")]
            )
        return None


def _file(entity: str) -> Answer:
    return Answer(
        f"%PDF-1.4 {entity}".encode(), 200, {"Content-Type": "application/pdf", ENTITY_HEADER: entity}
    )
