"""Each wanted page is a record, is merged into one, or is listed with its reason; and the status says which."""

import json
import random
from typing import NamedTuple
from unittest.mock import Mock

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.output.records.of_crawl import account_for
from sitecluster.records import extracting, recording
from sitecluster.records.accounting import Standing, Unrecorded
from tests.conftest import read_tsv
from tests.simulator.run import Simulation, daily_run
from tests.sites import links, note, page, prose, routed

HOME = "http://shop.example"
BLOCK = "<html><title>Denied</title><body><h1>Access denied</h1><p>Try again later.</p></body></html>"


class Outcome(NamedTuple):
    records: list
    unrecorded: dict
    coverage: dict
    requests: list

    @property
    def paths(self):
        return {record["url"].removeprefix(HOME) for record in self.records}


def run(site, folder, target="/item/1", **settings):
    simulation, _ = daily_run(
        site, HOME + "/", folder, {"targets": [HOME + target], "records": True} | settings
    )
    records = list(map(json.loads, (folder / "records.jsonl").read_text().splitlines()))
    unrecorded = {line["url"].removeprefix(HOME): line for line in read_tsv(folder / "unrecorded.tsv")}
    return Outcome(
        records, unrecorded, json.loads((folder / "coverage.json").read_text()), simulation.requests
    )


def name(number):
    return prose(("name", number), 3).title()


def item(number, extra="", head=""):
    facts = f"<tr><th>SKU</th><td>K-{number}</td></tr><tr><th>Weight</th><td>{number + 3} kg</td></tr>"
    main = f"<h1>{name(number)}</h1><p class='price'>${number + 10}.50</p><table>{facts}</table><p>{prose(number, 30)}</p>"
    return page(f"<main>{main}{extra}</main>", name(number)).replace("</head>", f"{head}</head>")


def bundle(number):
    parts = "".join(f"<li><b>{prose((number, part), 1)}</b></li>" for part in range(3))
    top = f"<header><h1>{name(number)}</h1><span class='price'>${number + 10}.50</span></header>"
    facts = f"<dl><dt>SKU</dt><dd>K-{number}</dd></dl><h2>In this set</h2><ol>{parts}</ol>"
    return page(
        f"<section class='set'>{top}{facts}<article>{prose(number, 30)}</article></section>", name(number)
    )


def index(numbers, href="/item/{}", kind="cards"):
    return links(((href.format(number), name(number)) for number in numbers), kind)


def shop(answer=item, count=40, **routes):
    return routed({"/": page(index(range(count))), r"/item/(\d+)": answer} | routes)


FATES = {
    "plain": item,
    "second layout": bundle,
    "copy": lambda number: item(1),
    "canonical copy": lambda number: item(1, f"<i>{number}</i>", "<link rel='canonical' href='1'>"),
    "block page": lambda number: BLOCK,
    "empty": lambda number: page("<main><table></table></main>", ""),
    "gone": lambda number: None,
}


@pytest.mark.parametrize("seed", range(12))
def test_each_fetched_page_at_a_wanted_url_is_accounted_for(tmp_path, seed):
    chance = random.Random(seed)
    odd = chance.sample(sorted(FATES), 3)
    fates = {n: chance.choice(odd) if n > 1 and chance.random() < 0.3 else "plain" for n in range(50)}
    outcome = run(shop(lambda n: FATES[fates[n]](n), len(fates)), tmp_path, refresh=seed % 2 == 1)

    for number, fate in fates.items():
        path = f"/item/{number}"
        if fate in ("plain", "second layout"):
            assert path in outcome.paths, (path, fate)
        elif HOME + path in outcome.requests and fate != "gone":
            assert path not in outcome.paths, (path, fate)
            line = outcome.unrecorded[path]
            assert line["same_as"] == (HOME + "/item/1") * fate.endswith("copy"), (fate, line)
            assert fate.endswith("copy") or outcome.coverage["status"] == "incomplete"
    assert outcome.coverage["found"] == len(outcome.records) == len(outcome.paths)


@pytest.mark.parametrize(("every", "status"), [(4, "incomplete"), (20, "complete")])
def test_many_listed_pages_that_are_gone_are_no_few_dead_links(tmp_path, every, status):
    assert run(shop(lambda n: item(n) if n % every else None), tmp_path).coverage["status"] == status


def test_things_of_another_kind_in_the_same_layout_get_no_record(tmp_path):
    def post(number):
        recipe = json.dumps({"@type": "Recipe", "name": name(number), "recipeIngredient": [prose(number, 2)]})
        card = f"<h2>Ingredients</h2><p>{prose(number, 2)}</p><h2>Method</h2><p>{prose(-number)}</p>"
        # The last recipe has lost its metadata, and is a recipe all the same.
        data = f"<script type='application/ld+json'>{recipe}</script>" * (number != 38)
        main = data + card if number % 3 else f"<h2>{prose(number, 2)}</h2><p>{prose(-number)}</p>"
        return page(
            f"<article><h1>{name(number)}</h1><p>{prose(number, 40)}</p>{main}</article>", name(number)
        )

    outcome = run(shop(post), tmp_path)
    assert outcome.paths == {f"/item/{number}" for number in range(40) if number % 3}
    assert outcome.unrecorded["/item/3"]["reason"].startswith("another kind")
    assert outcome.coverage["status"] == "complete"


@pytest.mark.parametrize(
    ("targets", "languages"), [(["/en/item/1"], ["en"]), (["/en/item/1", "/de/item/2"], ["en", "de"])]
)
def test_a_translation_is_merged_into_the_page_in_the_examples_language(tmp_path, targets, languages):
    def translated(language, number):
        switch = links(
            [(f"/{other}/item/{number}", other) for other in ("en", "de")] * (number < 20), "switch"
        )
        text = item(number, f"<p>{prose((language, number))}</p>{switch}")
        return text.replace("<html>", f"<html lang='{language}'>")

    home = page(index(range(20), "/en/item/{}") + index(range(21), "/de/item/{}"))
    site = routed({"/": home, r"/(en|de)/item/(\d+)": translated})
    outcome = run(site, tmp_path, targets=[HOME + target for target in targets])
    wanted = {f"/{language}/item/{number}" for language in languages for number in range(20)}
    assert outcome.paths == wanted | {"/de/item/20"}
    if languages == ["en"]:
        assert outcome.unrecorded["/de/item/5"]["same_as"] == HOME + "/en/item/5"


@pytest.mark.parametrize("canonical", ["./", "/", ""])
def test_namesakes_stay_apart_whatever_they_name_as_canonical(tmp_path, canonical):
    def talk(number):
        main = f"<main><h1>{name(number // 2)}</h1><p>Room: {number}</p><p>{prose(number, 30)}</p></main>"
        return page(main).replace("</head>", f"<link rel='canonical' href='{canonical}'></head>")

    site = routed({"/": page(index(range(20), "/item/{}/")), r"/item/(\d+)/": talk})
    assert len(run(site, tmp_path, "/item/1/").records) == 20


def test_a_menu_or_a_box_of_related_pages_does_not_make_a_target_a_list(tmp_path):
    menu = links(((f"/topic/{n}", prose(("topic", n), 4)) for n in range(25)), "topics")

    def talk(number):
        return page(f"<h1>{name(number)}</h1><p>{prose(number, 8)}</p>{menu}", name(number))

    def paper(number):
        related = "".join(
            f"<li><a href='/item/{n % 40}'>{name(n % 40)}</a><p>{prose(n % 40, 12)}</p></li>"
            for n in range(number + 1, number + 6)
        )
        return page(f"<h1>{name(number)}</h1><p>{prose(number, 12)}</p><ul>{related}</ul>", name(number))

    topics = {r"/topic/(\d+)": lambda number: page(f"<h2>{prose(number, 9)}</h2>{menu}")}
    for answer in (talk, paper):
        outcome = run(shop(answer, **topics), tmp_path / answer.__name__)
        assert outcome.paths == {f"/item/{number}" for number in range(40)}


def test_a_small_sites_only_table_is_a_list_and_is_complete(tmp_path):
    def framed(heading, main):
        return page(
            f"<nav><a href='/'>Home</a> <a href='/about'>About</a></nav><main><h1>{heading}</h1>{main}</main>"
        )

    rows = "".join(f"<tr><td>{name(n)}</td><td>{prose(n, 2)}</td><td>{140 + n}</td></tr>" for n in range(60))
    table = f"<table><tr><th>Berth</th><th>Holder</th><th>Fee</th></tr>{rows}</table>"
    pages = {"/": links(["/berths"]), "/about": f"<p>{prose('about', 20)}</p>", "/berths": table}
    outcome = run(routed({path: framed(path, main) for path, main in pages.items()}), tmp_path, "/berths")
    assert len(outcome.records) == outcome.coverage["found"] == 60
    assert outcome.coverage["status"] == "complete"


@pytest.mark.parametrize("refresh", [False, True])
def test_a_blocked_run_replaces_neither_the_table_nor_the_wrapper(tmp_path, refresh):
    first = run(shop(), tmp_path, refresh=refresh)
    wrapper = (tmp_path / "wrapper.toml").read_text()
    blocked = run(lambda asked: BLOCK, tmp_path, refresh=refresh)
    assert (blocked.records, blocked.coverage["status"]) == (first.records, "incomplete")
    assert "price" in wrapper and "price" in (tmp_path / "wrapper.toml").read_text()
    assert all(record["price"] for record in run(shop(), tmp_path, refresh=refresh).records)


@pytest.mark.parametrize("start", [12, 30, 70])
def test_an_outage_costs_nothing_where_every_page_has_a_changing_quotation(tmp_path, start):
    chance, asked_for = random.Random(start), []

    def paged(number):
        onward = links([(f"/list/{number + 1}", "Next")] * (number < 11), "pager")
        return page(index(range(10 * number, 10 * number + 10)) + onward)

    good = shop(**{"/": page(links(["/list/0"])), r"/list/(\d+)": paged})

    def site(asked):
        asked_for.append(asked)
        is_down = start <= len(asked_for) < start + 25
        answer = page("<h1>Back soon</h1><p>We are working on the site.</p>") if is_down else good(asked)
        quotation = f"<blockquote>{prose(chance.random(), 15)}</blockquote></body>"
        return answer and answer.replace("</body>", quotation)

    assert run(site, tmp_path).paths == {f"/item/{number}" for number in range(120)}


def test_a_refresh_keeps_a_doubt_until_a_whole_crawl_settles_it(tmp_path):
    broken = shop(lambda number: Answer("Sorry", 500) if number == 7 else item(number))
    statuses = [run(broken, tmp_path, refresh=True).coverage["status"] for _ in range(4)]
    assert statuses == ["incomplete"] * 4
    mended = run(shop(), tmp_path, refresh=True)
    assert (len(mended.records), mended.coverage["doubts"]) == (40, [])


def test_an_entity_that_left_every_list_and_says_otherwise_is_removed(tmp_path):
    def jobs(closed, unlisted=()):
        def job(number):
            return item(
                number, "<p>This job is closed.</p>" if number in closed else "<a href='#x'>Apply</a>"
            )

        return shop(job, **{"/": page(index(sorted(set(range(40)) - {*closed, *unlisted})))})

    run(jobs(()), tmp_path, refresh=True)
    today = run(jobs({3, 8}, unlisted={20}), tmp_path, refresh=True)
    changes = {(change["change"], change["url"]) for change in sitecluster.Run(tmp_path).changes()}
    assert {url for _, url in changes} == {HOME + "/item/3", HOME + "/item/8"}
    assert "/item/20" in today.paths and today.coverage["changes"] == 2


def test_columns_and_records_are_there_before_the_crawl_ends(tmp_path):
    settings = {"targets": [HOME + "/item/1"], "records": True}
    simulation, _ = daily_run(shop(count=200), HOME + "/", tmp_path, settings, limit=90)
    assert "price" in "".join(simulation.shown_columns[0].lines())
    assert 60 < len(list(sitecluster.Run(tmp_path).records())) < 90
    records = run(shop(count=200), tmp_path).records
    assert sorted(record["price"] for record in records) == [number + 10.5 for number in range(200)]


def test_a_long_crawl_reads_its_later_pages_as_they_come(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_READ_EARLY_FROM", 60)
    monkeypatch.setattr(recording, "_SAMPLED", set(range(40)))
    read_at_the_end = Mock(wraps=extracting.read_page)
    monkeypatch.setattr(extracting, "read_page", read_at_the_end)
    records = run(shop(count=300), tmp_path).records
    assert sorted(record["price"] for record in records) == [number + 10.5 for number in range(300)]
    assert 60 <= read_at_the_end.call_count < 150


def test_labelled_values_that_most_pages_lack_are_no_rows(tmp_path):
    def profile(number):
        labels = random.Random(number).sample(["Company", "Town", "Diet", "Role", "Team", "Desk", "Phone"], 5)
        fields = (
            f"<div class='field'><b>{label}:</b><i>{prose((number, label), 3)}</i></div>" for label in labels
        )
        return page(f"<main><h1>{name(number)}</h1><div>{''.join(fields)}</div></main>", name(number))

    assert run(shop(profile), tmp_path).paths == {f"/item/{number}" for number in range(40)}


def test_paragraphs_with_a_title_and_a_second_line_are_rows(tmp_path):
    papers = "".join(f"<p><strong>{prose(n, 6)}</strong><br>{name(n)}, {name(-n)}</p>" for n in range(50))

    def article(number):
        return page(
            f"<main><h1>{name(number)}</h1>{papers if number == 1 else f'<p>{prose(number, 60)}</p>'}</main>"
        )

    assert len(run(shop(article, 20), tmp_path).records) == 50


def test_pages_in_another_folder_need_the_targets_own_fields(tmp_path):
    def post(number):
        return page(
            f"<article><h1>{name(number)}</h1><time>2025-03-04</time><p>{prose(number, 60)}</p></article>"
        )

    home = page(links([*(f"/a/item/{n}" for n in range(20)), *(f"/a/life/{n}" for n in range(20, 30))]))
    site = routed({"/": home, r"/a/item/(\d+)": item, r"/a/life/(\d+)": post})
    assert run(site, tmp_path, "/a/item/1").paths == {f"/a/item/{number}" for number in range(20)}


def test_a_second_layout_is_recorded_whole_or_the_crawl_is_incomplete(tmp_path):
    lists = {
        "/old": page(index(range(30), "/2019/item/{}/")),
        "/new": note("new", index(range(30, 150), "/2024/item/{}/index.html", "new")),
    }
    routes = {"/": page(links(lists)), r"/2019/item/(\d+)/": item, r"/2024/item/(\d+)/index.html": bundle}
    outcome = run(routed(routes | lists), tmp_path, "/2019/item/1/")
    assert len(outcome.records) > 30
    assert len(outcome.records) == 150 or "another layout" in outcome.coverage["doubts"][0]


@pytest.mark.parametrize(
    ("path", "standing", "is_lost"),
    [
        ("/item/2", Standing.TARGET, True),
        ("/item/2", Standing.ENTRY, True),
        ("/item/2", Standing.POSSIBLE, False),
        ("/log-in", Standing.ENTRY, False),
        ("/log-in", Standing.TARGET, True),
    ],
)
def test_an_unkept_page_is_a_loss_unless_it_is_the_sites_own_login_page(path, standing, is_lost):
    form = "<form method='post'><input name='user'><input type='password' name='password'></form>"
    site = routed({"/": page(links(["/item/2", "/log-in"])), "/log-in": page(form), r"/item/(\d+)": item})
    unrecorded = Unrecorded()
    account_for({HOME + path: standing}, Simulation(site, HOME + "/", {"mode": "guard"}).run(), unrecorded)
    assert unrecorded.urls == {HOME + path}
    assert bool(unrecorded.lost_urls) == is_lost


def test_pages_that_the_targets_link_to_need_their_fields_to_be_a_layout(tmp_path):
    def linked(number):
        related = [f"/{n}" for n in range(3 * number + 1, 3 * number + 4) if n < 60]
        return item(number, links([*related, f"/{100 + number % 8}"], "related"))

    def maker(number):
        facts = f"<dl><dt>Founded</dt><dd>{1800 + number}</dd><dt>Town</dt><dd>{prose(number, 1)}</dd></dl>"
        return page(f"<aside><h2>{name(number)}</h2>{facts}<q>{prose(number, 20)}</q></aside>", name(number))

    first = "/0"
    site = routed({"/": page(links([first])), r"/(\d+)": lambda n: linked(n) if n < 100 else maker(n)})
    outcome = run(site, tmp_path, first)
    assert outcome.paths == {f"/{number}" for number in range(60)}
    assert {line["reason"].partition(":")[0] for line in outcome.unrecorded.values()} == {"another kind"}


def test_pages_in_the_targets_list_that_show_none_of_a_products_fields_get_no_record(tmp_path):
    def help_page(number):
        steps = f"<h2>Contact</h2><p>{prose(number, 4)}</p><dl><dt>Desk</dt><dd>{prose(-number, 1)}</dd></dl>"
        return page(f"<section class='help'><h1>{name(number)}</h1>{steps}</section>", name(number))

    outcome = run(shop(lambda n: help_page(n) if n >= 30 else item(n)), tmp_path)
    assert outcome.paths == {f"/item/{n}" for n in range(30)}
    assert outcome.unrecorded["/item/30"]["reason"].startswith("another kind")
