"""Registers that only a form reaches, and a web that asks them without a server."""

import asyncio
import random
from datetime import date, datetime, timedelta
from urllib.parse import parse_qs, urlencode, urljoin

from sitecluster.demo.server import Answer, Asked, answer_of
from sitecluster.search.forms.finding import Wishes
from sitecluster.search.harvest.searcher import Searcher
from sitecluster.search.web import Fetched, SearchStopped
from tests.sites import links, page, product, prose

HOME = "http://register.example/"
COUNTIES = [prose(("county", n), 1) for n in range(24)]
KINDS = [prose(("kind", n), 1) for n in range(12)]
WORDS = [prose(("word", n), 1) for n in range(400)]
PRICES = {
    "even": lambda chance: round(chance.uniform(1, 900), 2),
    "skewed": lambda chance: round(chance.lognormvariate(3, 1.2), 2),
    "houses": lambda chance: 1000 * round(chance.lognormvariate(5.6, 0.5)) + chance.choice([0, 500, 950]),
    "whole": lambda chance: chance.randrange(1700, 2000),
    "clumps": lambda chance: round(chance.choice([5, 80, 81, 4000]) + chance.random(), 2),
}


def select(name, options, any_label="All"):
    first = f'<option value="">{any_label}</option>' if any_label else ""
    return (
        f'<select name="{name}">{first}{"".join(f"<option>{option}</option>" for option in options)}</select>'
    )


CONTROLS = {
    "q": '<input name="q">',
    "county": select("county", COUNTIES),
    "forced": select("county", COUNTIES, None),
    "kind": "".join(f'<input type="radio" name="kind" value="{kind}">' for kind in ["", *KINDS]),
    "boxes": "".join(f'<input type="checkbox" name="kind" value="{kind}">' for kind in KINDS),
    "price": '<input name="min_price"><input name="max_price">',
    "day": '<input type="date" name="day_from"><input type="date" name="day_to">',
    "typed day": '<input name="dateFrom"><input name="dateTo">',
    "closed": '<input type="checkbox" name="closed" value="1"> with closed ones',
    "theme": select("theme", ["light", "dark", "grey", "blue"], None) + select("skin", "abcdefgh"),
    "way": select("way", ["up", "down"]),
}


class Register:
    def __init__(
        self,
        size,
        *controls,
        cap=50,
        per_page=50,
        counts=True,
        prices="even",
        needs=0,
        excludes_top=False,
        seed=0,
    ):
        chance = random.Random(size + seed)
        self.rows = [
            {
                "id": number,
                "name": " ".join(chance.choices(WORDS, k=3)),
                "county": chance.choice(COUNTIES),
                "kind": chance.choice(KINDS),
                "price": PRICES[prices](chance),
                "day": date(2005, 1, 1) + timedelta(int(7000 * chance.random() ** 0.5)),
                "closed": "closed" in controls and number % 5 == 0,
            }
            for number in range(size)
        ]
        self.form = f'<form action="/find">{"".join(CONTROLS[name] for name in controls)}<button>Search</button></form>'
        self.cap, self.per_page, self.counts, self.needs, self.excludes_top = (
            cap,
            per_page,
            counts,
            needs,
            excludes_top,
        )

    def matching(self, asked):
        rows = [row for row in self.rows if "closed" in asked or not row["closed"]]
        for name in {"county", "kind"} & asked.keys():
            rows = [row for row in rows if row[name] in asked[name]]
        rows = [row for row in rows if "q" not in asked or asked["q"][0] in row["name"].split()]
        for low, high, field, read in (
            ("min_price", "max_price", "price", float),
            ("day_from", "day_to", "day", date.fromisoformat),
            ("dateFrom", "dateTo", "day", lambda text: datetime.strptime(text, "%m/%d/%Y").date()),
        ):
            if low in asked:
                least = read(asked[low][0])
                rows = [row for row in rows if row[field] >= least]
            if high in asked:
                most = read(asked[high][0])
                rows = [
                    row for row in rows if row[field] < most or (row[field] == most and not self.excludes_top)
                ]
        rows = rows[::-1] if asked.get("way") == ["down"] else rows
        return rows if len(asked.keys() - {"page"}) >= self.needs else []

    def __call__(self, asked):
        if asked.path.startswith("/p/"):
            return product(int(asked.path[3:]))
        if asked.path != "/find":
            return (
                page(f"{self.form}<p>Try: {' '.join(WORDS[:4])}</p>{links(['/help'])}")
                if asked.path == "/"
                else None
            )
        query = parse_qs(asked.target.partition("?")[2])
        try:
            rows = self.matching(query)
        except ValueError:
            return Answer(page("<p>That is no date.</p>"), 400)
        number = int(query.get("page", [1])[0])
        shown = rows[: self.cap][(number - 1) * self.per_page : number * self.per_page]
        said = (
            f"the first {self.cap} of <b>{len(rows):,}</b>"
            if len(rows) > self.cap
            else f"{len(rows)} results"
        )
        has_more = min(len(rows), self.cap) > number * self.per_page
        onward = [("/find?" + urlencode(query | {"page": number + 1}, doseq=True), "Next")] * has_more
        results = links((f"/p/{row['id']}", row["name"]) for row in shown)
        return page(
            self.form
            + f"<p>Showing {said}</p>" * self.counts
            + results
            + links(onward, "pager")
            + links(["/help"])
        )


class DirectWeb:
    def __init__(self, site):
        self.site, self.requests, self.limit, self.trouble, self.asked = site, 0, 50, "", []

    async def fetch(self, query, is_search=False):
        if self.requests >= self.limit:
            raise SearchStopped
        self.requests += 1
        self.asked.append(query)
        answer = answer_of(
            self.site, Asked("/" + query.url.split("/", 3)[3], method=query.method, body=query.body)
        )
        if location := answer.headers.get("Location"):
            return await self.fetch(type(query)(urljoin(query.url, location)))
        return Fetched(
            query.url, answer.status, answer.body if isinstance(answer.body, str) else answer.body.decode()
        )

    async def compute(self, work):
        return work()


def harvest(site, keywords=None):
    """The searcher, once it is done, and the numbers of the records that it reached."""
    searcher = Searcher(DirectWeb(site), Wishes(), keywords)

    async def run():
        await searcher.sample(HOME)
        await searcher.harvest()

    asyncio.run(run())
    return searcher, records_of(searcher)


def records_of(searcher):
    return {int(link.rpartition("/")[2]) for link in searcher.found if "/p/" in link}
