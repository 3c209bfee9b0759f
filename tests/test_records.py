"""Records from saved pages: with no labels, by example, through a wrapper file, and after a redesign."""

import csv
import json

import pyarrow.parquet
import pytest

import sitecluster
from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.page.html import parse_html
from sitecluster.records.examples import read_examples
from sitecluster.records.file import load_wrappers, save_wrappers
from sitecluster.records.learning import learn_wrapper
from sitecluster.records.mending import mend
from sitecluster.records.subject.subject import Subject
from tests.sites import note, prose

SITE = "https://shop.example/p/"


def name_of(number):
    return prose(("name", number), 3).title()


def lamp(number, price=None, head=""):
    return f"""<html lang="de"><head><title>{name_of(number)} | Shop</title>{head}</head><body>
        <nav><a href="/">Start</a><a href="/hilfe">Hilfe</a></nav>
        <div class="widget nav-main"><h1 class="title">{name_of(number)}</h1>
        <span class="price">{price or f"1.{number + 100},50 €"}</span>
        <table><tr><th>Gewicht</th><td>{number + 2},5</td></tr><tr><th>Erschienen</th><td>{number % 27 + 1}. März 2024</td></tr></table>
        <ul class="tags">{"".join(f"<li>{prose((number, n), 1)}</li>" for n in range(2 + number % 3))}</ul>
        <p class="next">Weiter: <a href="/p/{number + 1}">{name_of(number + 1)}</a></p></div>
        <footer>Ein Laden, 2026</footer></body></html>"""


def views(make=lamp):
    return [Subject(f"{SITE}{n}", parse_html(make(n))) for n in range(12)]


def learned(examples=None, make=lamp):
    return learn_wrapper(
        Template("t-0001", "shop.example"),
        views(make),
        examples and {url: [own] for url, own in examples.items()},
    )


def record(wrapper, html):
    return wrapper.record(wrapper.read(Subject(SITE + "40", parse_html(html))))


@pytest.fixture
def feed(tmp_path):
    def write(make=lamp):
        (tmp_path / "pages.jsonl").write_text(
            "".join(json.dumps({"url": f"{SITE}{n}", "html": make(n)}) + "\n" for n in range(30))
        )
        return "pages.jsonl"

    return write


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_fields_are_named_and_typed_in_the_pages_locale():
    found = record(learned(), lamp(40))
    assert (found["name"], found["price"], found["priceCurrency"]) == (name_of(40), 1140.5, "EUR")
    assert {42.5, "2024-03-14"} <= {value for value in found.values() if not isinstance(value, list)}
    assert [prose((40, n), 1) for n in range(3)] in found.values()
    assert not any("Laden" in str(value) or "Hilfe" in str(value) for value in found.values())


def test_linked_data_gives_its_own_names():
    def make(number):
        data = {
            "@type": "Product",
            "name": name_of(number),
            "sku": f"L-{number}",
            "brand": {"name": prose(number, 1)},
        }
        return lamp(number, head=f'<script type="application/ld+json">{json.dumps(data)}</script>')

    found = record(learned(make=make), make(40))
    assert (found["sku"], found["brand"]) == ("L-40", prose(40, 1))


def test_an_example_gives_just_its_fields_and_a_missing_value_is_named():
    wrapper = learned({SITE + "3": {"title": name_of(3), "kg": "5,5"}})
    assert record(wrapper, lamp(40)) == {"title": name_of(40), "kg": 42.5}
    with pytest.raises(InputError, match="colour"):
        learned({SITE + "3": {"title": name_of(3), "colour": "mauve"}})


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.json", json.dumps({"url": SITE + "3", "title": "Café"}).encode()),
        ("a.csv", f"My products\r\n\r\nURL;title\r\n{SITE}3;Café\r\n;\r\n".encode("cp1252")),
        ("a.txt", f"url\ttitle\n{SITE}3\tCafé\n".encode("utf-16")),
    ],
)
def test_examples_are_read_as_people_save_them(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved)
    assert read_examples(tmp_path / name) == {SITE + "3": [{"title": "Café"}]}


@pytest.mark.parametrize("name", ["w.toml", "w.json"])
def test_a_wrapper_file_gives_the_same_records_and_a_newer_one_is_refused(tmp_path, name):
    save_wrappers([wrapper := learned()], tmp_path / name)
    assert record(load_wrappers(tmp_path / name)[0], lamp(40)) == record(wrapper, lamp(40))
    text = (tmp_path / name).read_text()
    (tmp_path / name).write_text(
        text.replace("version = 3", "version = 9").replace('"version": 3', '"version": 9')
    )
    with pytest.raises(InputError, match="version"):
        load_wrappers(tmp_path / name)


def restyled(number):
    html = (
        lamp(number)
        .replace('class="', 'class="v2-')
        .replace("<span", "<div><b")
        .replace("</span>", "</b></div>")
    )
    return html.replace("<h1", "<header><h2").replace("</h1>", "</h2></header>")


def test_a_wrapper_mends_itself_after_a_redesign_and_not_after_new_prices():
    wrapper = learned({SITE + "3": {"title": name_of(3), "price": "1.103,50 €"}})
    mended, names = mend(wrapper, views(restyled), wrapper.known)
    assert record(mended, restyled(40)) == record(wrapper, lamp(40))
    assert "price" in names
    assert mend(wrapper, views(lambda n: lamp(n, f"{n + 7},00 €")), wrapper.known)[1] == []


def test_extract_writes_each_format_and_keeps_a_sites_text_as_text(cli, feed, tmp_path):
    pages = feed(lambda n: lamp(n).replace(name_of(5), "=HYPERLINK(1)"))
    for name in ("r.jsonl", "r.csv", "r.parquet"):
        cli("extract", pages, "-o", name)
    records = lines(tmp_path / "r.jsonl")
    assert [row["price"] for row in pyarrow.parquet.read_table(tmp_path / "r.parquet").to_pylist()] == [
        r["price"] for r in records
    ]
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = {row["url"]: row["name"] for row in csv.DictReader(file)}
    assert len(cells) == len(records) == 30
    assert cells[SITE + "5"] == "'=HYPERLINK(1)"
    # The next lamp's name is not this one's field.
    assert not any(name_of(int(r["url"].removeprefix(SITE)) + 1) in str(r) for r in records)


def test_a_field_whose_fill_falls_is_reported_by_name(cli, feed, tmp_path):
    (tmp_path / "one.json").write_text(json.dumps({"url": SITE + "3", "title": name_of(3), "kg": "5,5"}))
    cli("extract", feed(), "-o", "r.jsonl", "--examples", "one.json", "--save-wrapper", "w.toml")
    without = feed(lambda n: lamp(n).replace(f"<tr><th>Gewicht</th><td>{n + 2},5</td></tr>", ""))
    done = cli("extract", without, "-o", "r.jsonl", "--wrapper", "w.toml")
    assert "the field 'kg'" in done.stderr
    assert {record["kg"] for record in lines(tmp_path / "r.jsonl")} == {None}


def test_a_labelled_field_takes_the_place_of_a_nameless_one_with_its_values():
    def make(number):
        maker = prose(("maker", number), 2)
        return (
            lamp(number)
            .replace("</h1>", f"</h1><i class='nobr'>{maker}</i>")
            .replace("<footer>", f"<dl><dt>Werkstatt:</dt><dd>{maker}</dd></dl><footer>")
        )

    values = record(learned(make=make), make(40))
    assert [name for name, value in values.items() if value == prose(("maker", 40), 2)] == ["werkstatt"]


def test_a_link_that_only_looks_like_an_entitys_is_data(cli, feed, tmp_path):
    def make(number):
        brand = prose(("brand", number % 5), 1)
        return lamp(number).replace(
            "</h1>", f"</h1><p><b>Reihe:</b> <a href='/p/{900 + number % 5}'>{brand}</a></p>"
        )

    cli("extract", feed(make), "--out", "out.jsonl")
    first = next(row for row in lines(tmp_path / "out.jsonl") if row["url"] == SITE + "1")
    assert first["reihe"] == prose(("brand", 1), 1)
    assert name_of(2) not in first.values()


@pytest.mark.parametrize("count", [9, 16, 30])
def test_a_labelled_value_of_the_sites_frame_is_no_field_of_a_small_template(count):
    def framed(html):
        return html.replace("</body>", '<p class="served">Online now: 7</p></body>')

    pages = [(f"{SITE}{n}", framed(lamp(n))) for n in range(count)]
    pages += [(f"https://shop.example/note/{n}", framed(note(n))) for n in range(40)]
    records = [own for own in sitecluster.extract(pages) if own["url"].startswith(SITE)]
    assert len(records) == count
    assert not any("online_now" in own for own in records)
