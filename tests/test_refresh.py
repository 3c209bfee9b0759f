"""The next day's crawl, in the simulator."""

import json

import pytest

from sitecluster.demo.server import Answer
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.refresh.today import Check, Errand, State, Today
from sitecluster.refresh.yesterday import Known, Yesterday
from sitecluster.steering.checks.coverage import CLAIMS_MORE, IN_ANOTHER_LAYOUT
from tests.shops import HOME, ChangingShop
from tests.simulator.run import daily_run
from tests.sites import page

SETTINGS = {"targets": [HOME + "p/3"], "refresh": True, "records": True}


def read(path):
    return list(map(json.loads, path.read_text().splitlines()))


class Day:
    def __init__(self, shop, folder, **options):
        simulation, results = daily_run(shop, HOME, folder, SETTINGS, **options)
        self.requests, self.coverage = len(simulation.requests), results.summary.coverage
        self.changes = read(folder / "changes.jsonl")
        self.said = {(change["change"], change["url"]) for change in self.changes}
        self.prices = {
            int(r["url"].rpartition("/")[2]): int(r["price"]) for r in read(folder / "records.jsonl")
        }


def test_ten_days_in_a_row_find_every_change_and_the_state_does_not_grow(tmp_path):
    shop, sizes = ChangingShop(300), []
    first = Day(shop, tmp_path)
    for _ in range(10):
        changes, day = shop.age(), Day(shop, tmp_path)
        assert day.said == changes and len(day.changes) == len(changes)
        assert day.prices == shop.prices
        assert day.requests <= 0.3 * first.requests
        sizes.append((tmp_path / "state.sqlite").stat().st_size / len(shop.prices))
    assert sizes[-1] <= 1.1 * sizes[2]
    edit = next(change for change in day.changes if change["change"] == "changed")
    assert list(edit["fields"]) == ["price"]


def test_truthful_sitemap_dates_find_everything_for_an_eighth_of_the_requests(tmp_path):
    shop = ChangingShop(800, shows="sitemap", sitemap=True)
    first, changes, second = Day(shop, tmp_path), shop.age(), Day(shop, tmp_path)
    assert second.said == changes
    assert second.requests <= 0.12 * first.requests


@pytest.mark.parametrize("share", [0.02, 0.2])
@pytest.mark.parametrize("sitemap", [False, True])
def test_changes_that_nothing_shows_are_found_or_within_the_bound(tmp_path, sitemap, share):
    shop = ChangingShop(300, shows="nowhere", sitemap=sitemap)
    _, changes, day = Day(shop, tmp_path), shop.age(share), Day(shop, tmp_path)
    assert day.said <= changes
    assert day.said == changes or (
        share < 0.1
        and day.coverage.status == "pruned"
        and day.coverage.missed_at_most >= len(changes - day.said)
    )


def test_validators_spare_the_bodies_of_pages_that_must_be_asked_for(tmp_path):
    shop, statuses = ChangingShop(200, shows="nowhere", etags=True), []

    def site(asked):
        statuses.append(getattr(answer := shop(asked), "status", None))
        return answer

    _, changes, day = Day(site, tmp_path), shop.age(0.3), Day(site, tmp_path)
    assert day.said == changes
    assert statuses.count(304) > 80


@pytest.mark.parametrize(
    "trouble",
    [Answer("", 503), Answer("", 404), page("<h1>Are you a robot?</h1>")],
    ids=["down", "gone", "block"],
)
def test_an_outage_removes_nothing_and_the_next_day_catches_up(tmp_path, trouble):
    shop = ChangingShop(150)
    first, changes = Day(shop, tmp_path), shop.age()
    shop.trouble = trouble
    bad = Day(shop, tmp_path)
    assert (bad.said, bad.prices) == (set(), first.prices)
    assert bad.coverage.doubts and bad.coverage.missed_at_most is None
    shop.trouble = None
    assert Day(shop, tmp_path).said == changes


def test_a_counter_is_known_by_the_pages_of_the_templates_that_have_it():
    wrappers = [
        Wrapper("large", [Field("text", [])], []),
        Wrapper("small", [Field("text", []), Field("visitors", [])], []),
    ]
    pages = {n: Known(f"{HOME}{n}", "", template="small" if n < 6 else "large") for n in range(100)}
    today = Today(None, Yesterday(pages=pages, wrappers=wrappers))
    for n, known in pages.items():
        today.checks[n] = Check(known.url, State.READ, Errand.AUDIT, differing=["text", "visitors"] * (n < 6))
        today.checks[n].counted = {"visitors": n} if n < 6 else {}
    assert today.volatile() == {"visitors"}


def test_a_redesign_is_no_change(tmp_path):
    shop = ChangingShop(150)
    _, changes = Day(shop, tmp_path), shop.age()
    shop.style = "new"
    day = Day(shop, tmp_path)
    assert day.said == changes
    assert day.prices == shop.prices


def test_a_refresh_that_is_cut_short_keeps_yesterday_and_reports_each_change_once(tmp_path):
    shop = ChangingShop(200)
    first, changes = Day(shop, tmp_path), shop.age()
    assert Day(shop, tmp_path, limit=12).prices == first.prices
    day = Day(shop, tmp_path)
    assert day.said == changes and len(day.changes) == len(changes)


@pytest.mark.parametrize(
    ("doubt", "whole_runs"),
    [
        ("12 requests failed.", [1, 2, 4, 7]),
        (f"The list {CLAIMS_MORE} 900 entries.", [7]),
        (f"Pages such as /old/1 {IN_ANOTHER_LAYOUT}.", [7]),
    ],
)
def test_a_lasting_doubt_does_not_cost_a_whole_crawl_each_day(doubt, whole_runs):
    days = {run: Yesterday(run=run - 1, doubts=[("shop", doubt)], doubted_since=0) for run in range(1, 9)}
    assert [run for run, yesterday in days.items() if yesterday.needs_a_whole_crawl] == whole_runs
