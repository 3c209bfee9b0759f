"""A generated shop that is refreshed day after day, through sales, moves, redesigns, outages and kills."""

import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from sitecluster.demo.server import Answer
from tests.simulator.run import daily_run
from tests.sites import links, page, prose, redirect

HOME = "http://shop.example/"
EVENTS = {"none": 20, "sale": 2, "new prices": 1, "move": 1, "redesign": 1, "outage": 2, "kill": 2}
OUTAGES = (Answer("", 503), Answer("", 404), Answer(page("<h1>Just a moment</h1>")), Answer("", 403))


class Shop:
    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        self.prices = {number: chance.randrange(500, 90_000) for number in range(chance.randrange(40, 90))}
        self.next_number, self.per_page = len(self.prices), chance.choice([10, 12, 24])
        self.lists_prices, self.has_metadata = chance.random() < 0.8, chance.random() < 0.5
        self.is_german = chance.random() < 0.3
        self.folders, self.design, self.on_sale, self.outage, self.failing = ["p"], 0, set(), None, 1.0

    def go_on(self, event):
        chance, self.outage = self.chance, None
        # The first product stays, since it is the example.
        for number in chance.sample(sorted(self.prices)[1:], 2):
            self.prices[number] += chance.randrange(100, 900)
        if chance.random() < 0.4:
            del self.prices[chance.choice(sorted(self.prices)[1:])]
        if chance.random() < 0.5:
            self.prices[self.next_number], self.next_number = (
                chance.randrange(500, 90_000),
                self.next_number + 1,
            )
        if event == "sale":
            self.on_sale = set() if self.on_sale else {n for n in self.prices if chance.random() < 0.6}
        elif event == "new prices":
            self.prices = {number: cents * 11 // 10 for number, cents in self.prices.items()}
        elif event == "move":
            self.folders.append(f"shop/{prose(len(self.folders), 1)}")
        elif event == "redesign":
            self.design += 1
        elif event == "outage":
            self.outage, self.failing = chance.choice(OUTAGES), chance.choice([0.3, 1.0])

    def to_pay(self, number):
        return self.prices[number] * (8 if number in self.on_sale else 10) // 10

    def _money(self, cents):
        return f"{cents / 100:.2f} €".replace(".", ",") if self.is_german else f"${cents / 100:.2f}"

    def _price(self, number):
        now = self._money(self.to_pay(number))
        return (
            f"<del>{self._money(self.prices[number])}</del> <ins>{now}</ins>"
            if number in self.on_sale
            else now
        )

    def _list(self, at):
        numbers = sorted(self.prices, reverse=True)
        cards = "".join(
            f'<li><a href="/{self.folders[-1]}/{n}">{name_of(n)}</a> <span>{self._price(n) * self.lists_prices}</span></li>'
            for n in numbers[(at - 1) * self.per_page : at * self.per_page]
        )
        onward = links([(f"/list?page={at + 1}", "Next")] * (at * self.per_page < len(numbers)), "pager")
        return page(f'<h1>All products</h1><ul class="cards{self.design}">{cards}</ul>{onward}')

    def _product(self, number):
        tag, word = ("article", "main", "section")[self.design % 3], prose(("design", self.design), 1)
        offer = {"@type": "Offer", "price": f"{self.to_pay(number) / 100:.2f}"}
        data = json.dumps({"@type": "Product", "name": name_of(number), "offers": offer})
        return page(
            f'<{tag} class="{word}"><h1>{name_of(number)}</h1><p class="{word}-price">{self._price(number)}</p>'
            f'<p class="{word}-code">SKU: K-{number + 1000}</p><div class="{word}-text">{prose(number, 30)}</div></{tag}>'
            + f'<script type="application/ld+json">{data}</script>'
            * self.has_metadata,
            name_of(number),
        )

    def __call__(self, asked):
        folder, _, number = asked.path[1:].rpartition("/")
        if asked.path == "/":
            return page(links([("/list?page=1", "Products")]))
        if self.outage and random.Random(asked.target).random() < self.failing:
            return self.outage
        if asked.path == "/list":
            return self._list(int(asked.params["page"]))
        if folder not in self.folders or int(number) not in self.prices:
            return None
        return (
            self._product(int(number))
            if folder == self.folders[-1]
            else redirect(f"/{self.folders[-1]}/{number}")
        )


def name_of(number):
    return prose(("name", number), 3).title()


@dataclass
class Tally:
    days: int = 0
    calm_days: int = 0
    requests: int = 0
    faults: list[str] = field(default_factory=list)
    """Days that were not called incomplete, and had a missing, extra or wrong row, or more stale ones than the bound."""
    false_alarms: list[str] = field(default_factory=list)
    stale: int = 0
    rows: int = 0


def run_days(seed: int, days: int, folder: Path, events: list[str] | None = None) -> Tally:
    shop, tally, history = Shop(seed), Tally(), {}
    settings = {"targets": [HOME + "p/0"], "refresh": True, "records": True}
    drawn = ["none", *(events or shop.chance.choices(list(EVENTS), list(EVENTS.values()), k=days - 1))]
    for day, event in enumerate(drawn):
        if day:
            shop.go_on(event)
        if event == "kill":
            daily_run(shop, HOME, folder, settings, limit=shop.chance.randrange(3, 12), seed=day)
        simulation, results = daily_run(shop, HOME, folder, settings, seed=day)
        coverage, truth = results.summary.coverage, {name_of(n): shop.to_pay(n) / 100 for n in shop.prices}
        for name, price in truth.items():
            history.setdefault(name, set()).add(price)
        records = list(map(json.loads, (folder / "records.jsonl").read_bytes().splitlines()))
        said = {record["name"]: record.get("price") for record in records}
        wrong = [name for name, price in said.items() if price not in history.get(name, ())]
        stale = [name for name, price in said.items() if price != truth.get(name)]
        missing = len(truth.keys() - said.keys()) + len(records) - len(said)
        where = f"shop {seed}, day {day} ({', '.join(drawn[max(day - 2, 0) : day + 1])})"
        tally.days, tally.requests = tally.days + 1, tally.requests + len(simulation.requests)
        tally.calm_days += event != "outage"
        if coverage.status == "incomplete":
            tally.false_alarms += [f"{where}: {coverage.doubts[0]}"] * (event != "outage")
            continue
        tally.stale, tally.rows = tally.stale + len(stale), tally.rows + len(said)
        if wrong or missing or len(stale) > (coverage.missed_at_most or 0):
            found = f"{len(wrong)} wrong, {missing} missing or twice, {len(stale)} stale of at most {coverage.missed_at_most}"
            tally.faults.append(f"{where}: {found}")
    return tally
