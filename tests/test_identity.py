"""Which pages and rows are one entity. The spelling of a URL never decides that."""

import json
import random
from html import escape

import pytest

import sitecluster
from sitecluster.records.accounting import Unrecorded
from sitecluster.records.entities import Row
from sitecluster.records.identity import one_for_each_row, paging_of, reads_posts
from sitecluster.records.locators import Locator
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.steering.identity import Identity
from tests.simulator.run import daily_run
from tests.sites import links, page, prose

HOME = "http://shop.example"
PRODUCTS = 24
PLACES = [
    "/item/{}", "/item/p{}", "/item/page-{}", "/item/page/{}", "/item?page={}", "/item?start={}", "/show.php?s={}",
    "/show.php?sid={}", "/show.php?session={}", "/show.php?t={}", "/show.php?token={}",
]  # fmt: skip
IDS = {
    "number": lambda number: 1000 + number,
    "slug": lambda number: prose(number, 4).replace(" ", "-"),
    "digest": lambda number: f"{random.Random(number).getrandbits(128):032x}",
}


def reviewed_product(number, onward=""):
    reviews = "".join(
        f"<div class='review'><span class='author'>{prose((number, n), 1)}</span> <time>2025-03-1{n}</time>"
        f"<p>{prose((number, n, 'text'), 20)}</p></div>"
        for n in range(3)
    )
    name = prose(("name", number), 3).title()
    facts = f"<p class='price'>${20 + number}.50</p><p>SKU: AB-{number}</p><p>{prose(number, 30)}</p>"
    return page(f"<main><h1>{name}</h1>{facts}<section>{reviews}</section>{onward}</main>", name)


def shop_at(paths):
    def site(asked):
        if asked.path == "/":
            return page(links((escape(path), prose(("name", n), 3)) for n, path in enumerate(paths)))
        return reviewed_product(paths.index(asked.target)) if asked.target in paths else None

    return site


def lines_of(path):
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("seed", range(len(PLACES)))
def test_respelling_the_urls_of_a_site_never_changes_the_number_of_its_records(tmp_path, seed):
    id_of = IDS[random.Random(seed).choice(sorted(IDS))]
    paths = [PLACES[seed].format(id_of(number)) for number in range(PRODUCTS)]
    settings = {"targets": [HOME + paths[1]], "records": True, "refresh": True}
    daily_run(shop_at(paths), HOME + "/", tmp_path, settings)
    assert sorted(record["url"] for record in lines_of(tmp_path / "records.jsonl")) == sorted(
        HOME + path for path in paths
    )

    paths += [PLACES[seed].format(id_of(number)) for number in range(PRODUCTS, PRODUCTS + 2)]
    daily_run(shop_at(paths), HOME + "/", tmp_path, settings)
    assert len(lines_of(tmp_path / "records.jsonl")) == len(paths)
    changes = {(change["change"], change["url"]) for change in lines_of(tmp_path / "changes.jsonl")}
    assert changes == {("added", HOME + path) for path in paths[PRODUCTS:]}


@pytest.mark.parametrize("place", PLACES[:6])
def test_a_link_to_the_next_product_joins_no_pages(place):
    pages = [
        (HOME + place.format(n), reviewed_product(n, f"<a rel='next' href='{place.format(n + 1)}'>Next</a>"))
        for n in range(1, PRODUCTS + 1)
    ]
    records = sitecluster.extract(pages)
    assert [len(record["review"]) for record in records] == [3] * PRODUCTS


def wrapper_with_a_list(*types, others=()):
    parts = [Field(f"part_{n}", [Locator("xpath", f"*[{n + 1}]")], kind) for n, kind in enumerate(types)]
    nested = Field("entries", [Locator("xpath", "//li")], "records", fields=parts)
    return Wrapper("t", [nested, *(Field(name, [Locator("subject", name)]) for name in others)])


@pytest.mark.parametrize(("types", "are_posts"), [(("link", "text"), True), (("link", "number"), False)])
def test_only_a_list_with_words_runs_on_over_pages(types, are_posts):
    assert reads_posts(wrapper_with_a_list(*types)) == are_posts


@pytest.mark.parametrize(
    ("fields", "subjects"), [(["articleBody"], 1), (["articleBody", "price"], 2), (["name"], 2)]
)
def test_an_amount_tells_variants_apart_and_not_the_pages_of_a_text(fields, subjects):
    wrapper = wrapper_with_a_list("text", others=fields)
    pages = [
        Subject.parse(f"{HOME}/t?page={n}", page(f"<main><h1>Lamp</h1><p class='price'>${n}0.50</p></main>"))
        for n in (1, 2)
    ]
    assert len({paging_of(each, wrapper).subject for each in pages}) == subjects


def test_pages_that_differ_only_in_their_form_values_are_several_entities(tmp_path):
    def site(asked):
        if asked.path == "/":
            return page(links((f"/t/{n}", prose(n, 3)) for n in range(20)))
        number = int(asked.path.rpartition("/")[2])
        form = (
            f"<form><label>Ref <input value='P-{number}'></label><textarea>{prose(number)}</textarea></form>"
        )
        return page(f"<main><h1>{min(number, 16)} High Street</h1>{form}</main>")

    daily_run(site, HOME + "/", tmp_path, {"targets": [HOME + "/t/1"], "records": True})
    assert len(lines_of(tmp_path / "records.jsonl")) == 20


ONE, OTHER = "0123456789abcdef0123", "fedcba9876543210fedc"


@pytest.mark.parametrize(
    "form", ["/p?id=1&sid={}", "/p?PHPSESSID={}&id=1", "/p;jsessionid={}?id=1", "/p?s={}"]
)
def test_a_session_id_is_no_part_of_a_key_until_it_tells_entities_apart(form):
    first, second, identity = HOME + form.format(ONE), HOME + form.format(OTHER), Identity()
    key_of = identity.key_of
    assert not identity.learn_parameters([(first, "Chair"), (second, "Chair")])
    assert key_of(first) == key_of(second)
    assert identity.learn_parameters([(first, "Chair"), (second, "Table")])
    assert key_of(first) != key_of(second)


def table(url, rows, key="id"):
    return [Row(url, "t", Wrapper("t", [], key=key), values) for values in rows]


def firms(kind="Firm", numbers=range(3), **more):
    return [{"id": str(n), "name": f"{kind} {prose((kind, n), 2)}", **more} for n in numbers]


def linked(query="", kind="Firm"):
    return [row | {"url": f"{HOME}/f?id={row['id']}{query}"} for row in firms(kind)]


ROWS = {
    "pages that overlap": (table(HOME, firms()) + table(HOME + "/2", firms(numbers=range(2, 5))), 5),
    "a counter has moved": (table(HOME, firms(views="7")) + table(HOME + "/2", firms(views="8")), 3),
    "two hosts": (table(HOME, firms()) + table("http://other.example", firms()), 6),
    "two registers on one host": (table(HOME, firms()) + table(HOME + "/doctors", firms("Doctor")), 6),
    "equal rows on one page": (table(HOME, firms(numbers=[1, 1]), ""), 2),
    "one link, worded otherwise": (
        table(HOME, linked(), "url") + table(HOME + "/2", linked(kind="Co"), "url"),
        3,
    ),
    "links that carry the way back": (
        table(HOME, linked(), "url") + table(HOME + "/2", linked("&back=2"), "url"),
        3,
    ),
    "links that carry their register": (
        table(HOME, linked("&of=1"), "url") + table(HOME + "/2", linked("&of=2", "Doctor"), "url"),
        6,
    ),
}


@pytest.mark.parametrize("case", ROWS)
def test_rows_are_one_only_on_evidence(case):
    rows, count = ROWS[case]
    assert len(list(one_for_each_row(rows, Unrecorded()))) == count


def test_one_list_in_three_orders_gives_its_rows_once_and_a_whole_account(tmp_path):
    def site(asked):
        order = asked.params.get("o", "")
        cells = "".join(
            f"<tr><td><a href='/t/{n}{f'?back={order}' * bool(order)}'>T-{n}</a></td><td>{prose(n)}</td><td>{7 * n}</td></tr>"
            for n in sorted(range(20), reverse=order == "2")
        )
        head = "<tr><th>Ref</th><th><a href='/?o=1'>Title</a></th><th><a href='/?o=2'>Size</a></th></tr>"
        return page(f"<h1>Tickets</h1><table>{head}{cells}</table>") if asked.path == "/" else None

    _, results = daily_run(site, HOME + "/", tmp_path, {"targets": [HOME + "/"], "rows": True})
    assert len(lines_of(tmp_path / "records.jsonl")) == 20
    assert not results.summary.coverage.doubts
