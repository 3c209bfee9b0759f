"""A refresh through sales, moves, redesigns, outages and kills, in the simulator."""

import json

import pytest

from sitecluster.refresh.differences import digest_of, nested_changes
from tests.simulator.run import daily_run
from tests.simulator.shop_days import HOME, OUTAGES, Shop, name_of, run_days
from tests.sites import links, page, prose, routed

SETTINGS = {"targets": [HOME + "p/0"], "refresh": True, "records": True}


def read(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("seed", range(3))
def test_a_day_that_is_not_incomplete_has_every_row_right(tmp_path, seed):
    tally = run_days(seed, 9, tmp_path)
    assert (tally.faults, tally.false_alarms) == ([], [])


@pytest.mark.parametrize(
    "events", [["move", "move"], ["sale", "redesign", "sale"], ["outage", "kill", "new prices"]], ids=" ".join
)
def test_bad_days_in_a_row(tmp_path, events):
    tally = run_days(11, 0, tmp_path, events)
    assert (tally.faults, tally.false_alarms, tally.rows > 0) == ([], [], True)


def test_a_new_page_that_met_a_block_page_is_asked_for_again(tmp_path):
    shop = Shop(11)
    daily_run(shop, HOME, tmp_path, SETTINGS)
    shop.prices[500] = 1999
    blocked = page("<h1>Just a moment</h1>")
    daily_run(lambda asked: blocked if asked.path == "/p/500" else shop(asked), HOME, tmp_path, SETTINGS)
    daily_run(shop, HOME, tmp_path, SETTINGS)
    assert name_of(500) in {own["name"] for own in read(tmp_path / "records.jsonl")}


@pytest.mark.parametrize("outages", [OUTAGES[1:3], OUTAGES[2:0:-1]], ids=["404 first", "block page first"])
def test_two_days_of_outage_neither_add_a_block_page_nor_forget_the_lists(tmp_path, outages):
    shop = Shop(1018)
    daily_run(shop, HOME, tmp_path, SETTINGS)
    for shop.outage in outages:
        daily_run(shop, HOME, tmp_path, SETTINGS)
        assert not read(tmp_path / "changes.jsonl")
    shop.outage, shop.prices[500] = None, 1999
    daily_run(shop, HOME, tmp_path, SETTINGS)
    assert sorted(own["name"] for own in read(tmp_path / "records.jsonl")) == sorted(
        map(name_of, shop.prices)
    )


def test_a_move_removes_nothing_and_every_output_reads_one_table(tmp_path, cli):
    shop, folder = Shop(11), tmp_path / "run"
    daily_run(shop, HOME, folder, SETTINGS)
    before = shop.to_pay(7)
    shop.folders.append("items")
    shop.prices[7] += 100
    daily_run(shop, HOME, folder, SETTINGS)
    (change,) = read(folder / "changes.jsonl")
    assert change["fields"] == {
        "url": [HOME + "p/7", HOME + "items/7"],
        "price": [before / 100, before / 100 + 1],
    }
    del shop.prices[9]
    daily_run(shop, HOME, folder, SETTINGS)
    (removal,) = read(folder / "changes.jsonl")
    assert (removal["change"], removal["record"]["name"]) == ("removed", name_of(9)) and removal[
        "time"
    ] >= change["time"]
    cli("extract", "run", "--out", "table.jsonl")
    assert read(tmp_path / "table.jsonl") == read(folder / "records.jsonl")
    assert all(record["fetched"] for record in read(folder / "records.jsonl"))
    history = cli("history", "run", "--url", HOME + "p/7", "--field", "price").stdout.splitlines()
    assert [line.split("\t")[3:] for line in history[1:]] == [
        ["price", str(before / 100), str((before + 100) / 100)]
    ]


def test_a_row_is_known_by_its_key_wherever_it_stands(tmp_path):
    tenders = {number: 1000 + number for number in range(30)}

    def register(at):
        shown = sorted(tenders, reverse=True)[10 * at - 10 : 10 * at]
        rows = "".join(f"<tr><td>T-{n}</td><td>{prose(n, 4)}</td><td>{tenders[n]}</td></tr>" for n in shown)
        onward = links([(f"/all?page={at + 1}", "Next")] * (10 * at < len(tenders)), "pagination")
        return page(
            f"<h1>Tenders</h1><table><tr><th>Reference</th><th>Title</th><th>Value</th></tr>{rows}</table>{onward}"
        )

    site, settings = (
        routed({"/": page(links(["/all?page=1"])), r"/all\?page=(\d)": register}),
        SETTINGS | {"targets": [HOME + "all?page=1"]},
    )
    daily_run(site, HOME, tmp_path, settings)
    tenders |= {30: 5, 31: 6, 12: 7}
    del tenders[3]
    daily_run(site, HOME, tmp_path, settings)
    told = sorted((own["change"], own["record"]["reference"]) for own in read(tmp_path / "changes.jsonl"))
    assert told == [("added", "T-30"), ("added", "T-31"), ("changed", "T-12"), ("removed", "T-3")]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("Listed 18 days ago", "Listed 19 days ago", True),
        (
            "https://a.example/1.jpg?X-Amz-Signature=a&w=9",
            "https://a.example/1.jpg?X-Amz-Signature=b&w=9",
            True,
        ),
        ("https://a.example/1.jpg?v=1", "https://a.example/1.jpg?v=2", True),
        ("https://a.example/watch?v=1", "https://a.example/watch?v=2", False),
        (["a", "b"], ["b", "a"], True),
        ("Ships in 3 days", "Ships in 5 days", False),
        ("https://a.example/1.jpg?id=1", "https://a.example/1.jpg?id=2", False),
    ],
)
def test_what_changes_by_itself_is_no_change(old, new, is_same):
    assert (digest_of(old) == digest_of(new)) is is_same


def test_nested_records_are_matched_by_identity():
    old, new = (
        [{"name": "S", "price": 1}, {"name": "M", "price": 2}],
        [{"name": "M", "price": 3}, {"name": "L", "price": 4}],
    )
    assert [(own["change"], own["key"]) for own in nested_changes("offers", old, new)] == [
        ("removed", "S"),
        ("changed", "M"),
        ("added", "L"),
    ]
