"""Work on many pages: skipping the blocks that repeat, using every core, and showing progress."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import sitecluster
from sitecluster import work
from sitecluster.demo.shop import Shop
from sitecluster.page import terms
from sitecluster.page.html import parse_html
from sitecluster.page.outline import walk
from sitecluster.page.terms import StructureReader
from sitecluster.records import extracting
from tests.conftest import QUICK
from tests.sites import links, page, product, prose


def test_a_walk_that_skips_known_blocks_gives_what_a_whole_one_does(monkeypatch):
    monkeypatch.setattr(terms._local, "reader", StructureReader(), raising=False)
    rng = random.Random(0)
    menus = [
        links((f"/{kind}/{n}", prose((kind, n), 3)) for n in range(40)) + "<img src='a.png'> after"
        for kind in "abc"
    ]
    pages = [product(n, "".join(f"<menu>{menu}</menu>" for menu in rng.sample(menus, 2))) for n in range(30)]
    roots, skipped = list(map(parse_html, pages)), 0
    for root, quick in zip(roots, list(map(walk, roots)), strict=True):
        # No run of siblings is long enough to be thinned, and such a walk skips no block.
        whole = walk(root, is_thinned=True)
        assert (quick.facts, quick.terms.tolist()) == (whole.facts, whole.terms.tolist())
        skipped += len(quick.places) < len(whole.places)
        assert all(quick.places[element] is place for element, place in whole.places.items())
    assert skipped > 20


def test_other_cores_read_the_same_records(monkeypatch):
    pages = [(f"https://shop.example/p/{n}", product(n)) for n in range(80)]
    alone = sitecluster.extract(pages)
    monkeypatch.setattr(extracting, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(extracting, "read_page", read_here := Mock(wraps=extracting.read_page))
    monkeypatch.setattr(work, "listeners", [(states := []).append])
    with work.on_all_cores(2):
        assert sitecluster.extract(pages) == alone
    assert read_here.call_count == 25
    assert any(state.startswith("read 79 of 80 pages") for state in states)


def test_a_crawl_ends_with_its_result_and_the_next_step(serve, cli, tmp_path):
    url = serve(Shop(60).answer).url
    done = cli(
        "crawl", url, "--target", url + "/product/bright-ash-chair-1", "--records", "-o", "run", *QUICK
    )
    wrote, account, onward = done.stderr.splitlines()[-3:]
    assert (done.stdout, wrote) == ("", "Wrote 60 records to run/records.jsonl")
    assert account.startswith("Pruned: 60 targets found.") and "{" not in account
    cli(*onward.removeprefix("Next: sitecluster ").partition(",")[0].split())
    assert (tmp_path / "table.xlsx").stat().st_size


def test_a_very_long_table_gives_each_row_and_not_its_headings():
    rows = [[f"L-{n}", prose(n, 3), prose(-n, 2)] for n in range(4000)]
    cells = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    html = page(
        f"<h1>Register</h1><table><tr><th>Licence</th><th>Firm</th><th>Holder</th></tr>{cells}</table>"
    )
    records = sitecluster.extract([("https://register.example/all", html)])
    assert [[record[name] for name in ("licence", "firm", "holder")] for record in records] == rows


def test_work_goes_to_other_cores_once_it_has_taken_long_here(monkeypatch):
    monkeypatch.setattr(work, "time", Mock(monotonic=itertools.count().__next__))
    with ThreadPoolExecutor(1) as other, work.using(lambda is_large: other if is_large else None):
        places = list(work.in_order(lambda job: (job, threading.get_ident()), range(5), large_after=2))
    assert [(job, place == threading.get_ident()) for job, place in places] == [(n, n < 2) for n in range(5)]
