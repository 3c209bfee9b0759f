"""Lists and tables give a record for each row, and threads one for all their pages."""

import json

import openpyxl
import pyarrow.parquet
import pytest

import sitecluster
from sitecluster.errors import InputError
from sitecluster.page.page import Page
from tests.conftest import QUICK
from tests.sites import count, links, page, product, prose, routed

SITE = "https://list.example"
MENU = "<nav>" + links((f"/c/{n}", f"Category {prose(n, 1)}") for n in range(14)) + "</nav>"


def name_of(number):
    return prose(("name", number), 3).title()


def price_of(number):
    return "" if number % 10 == 4 else f"${number}.50"


LAYOUTS = {
    "cards": (
        "<div class='grid'>{}</div>",
        "<div class='card'><h3><a href='/p/{0}'>{1}</a></h3><span class='price'>{2}</span></div>",
    ),
    "table": (
        "<table><tr><th>Name</th><th>Price</th><th>Shelf</th></tr>{}</table>",
        "<tr><td><a href='/p/{0}'>{1}</a></td><td>{2}</td><td>A{0}</td></tr>",
    ),
    "definitions": ("<dl>{}</dl>", "<dt><a href='/p/{0}'>{1}</a></dt><dd>{2}</dd>"),
    "siblings": (
        "<div>{}</div>",
        "<h3><a href='/p/{0}'>{1}</a></h3><p>About no. {0}</p><b class='price'>{2}</b><hr>",
    ),
}


def list_page(at, layout="cards", extra=""):
    around, row = LAYOUTS[layout]
    rows = "".join(row.format(n, name_of(n), price_of(n)) for n in range(10 * at, 10 * at + 10))
    return page(f"{MENU}<main><h1>All things</h1>{around.format(rows)}{extra}</main>", "All things")


def lists(layout="cards"):
    return [(f"{SITE}/all?page={at}", list_page(at, layout)) for at in range(1, 4)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_row_is_a_record_and_a_missing_cell_is_null(layout):
    found = {
        (own["page"], own["url"], own["name"], own["price"]) for own in sitecluster.extract(lists(layout))
    }
    assert found == {
        (f"{SITE}/all?page={n // 10}", f"{SITE}/p/{n}", name_of(n), None if n % 10 == 4 else n + 0.5)
        for n in range(10, 40)
    }


def test_no_rows_gives_a_record_for_each_page():
    assert len(sitecluster.extract(lists(), rows=False)) == 3


def test_a_table_of_the_same_labels_on_each_page_is_one_record():
    def stats(number):
        cells = enumerate(("Height", "Weight", "Speed", "Reach", "Age", "Wins"))
        rows = "".join(f"<tr><td>{label}</td><td>{100 * at + number}</td></tr>" for at, label in cells)
        return page(f"<h1>{name_of(number)}</h1><table><tr><th>Figure</th><th>Value</th></tr>{rows}</table>")

    found = sitecluster.extract((f"{SITE}/p/{n}", stats(n)) for n in range(12))
    assert sorted(own["speed"] for own in found) == list(range(200, 212))


def test_a_sold_out_page_that_offers_a_few_others_is_no_list():
    def sold_out(number):
        tiles = (
            f"<li><a href='/p/{n}'>{name_of(n)}</a> <b>${n}.50</b></li>"
            for n in range(number + 50, number + 53)
        )
        return page(
            f"<h1>{name_of(number)}</h1><p>Sold out</p><ul>{''.join(tiles)}</ul><p>{prose(number, 50)}</p>"
        )

    found = sitecluster.extract((f"{SITE}/p/{n}", sold_out(n)) for n in range(5))
    assert sorted((own["name"], own.get("price")) for own in found) == sorted(
        (name_of(n), None) for n in range(5)
    )


def test_a_spanning_cell_belongs_to_each_of_its_rows():
    rows = "".join(
        "<tr>"
        + f"<td rowspan=2>{prose(n, 1)}</td>" * (n % 2 == 0)
        + f"<td>{name_of(n)}</td><td>{n + 1}</td></tr>"
        for n in range(8)
    )
    found = sitecluster.extract(
        [(SITE, page(f"<table><tr><th>County</th><th>Buyer</th><th>Lots</th></tr>{rows}</table>"))]
    )
    assert [(own["county"], own["buyer"], own["lots"]) for own in found] == [
        (prose(n - n % 2, 1), name_of(n), n + 1) for n in range(8)
    ]


def test_one_rows_values_give_all_rows_and_no_value_is_ignored():
    example = {"url": f"{SITE}/all?page=1", "thing": name_of(12), "shelf": "A12"}
    found = sitecluster.extract(lists("table"), example)
    assert {(own["thing"], own["shelf"]) for own in found} == {(name_of(n), f"A{n}") for n in range(10, 40)}
    with pytest.raises(InputError, match="colour"):
        sitecluster.extract(lists("table"), example | {"colour": "mauve"})


def test_a_thread_of_several_pages_is_one_record_with_its_posts_in_order():
    def thread(number, at):
        posts = "".join(
            f"<div class='post'><span class='author'>{prose((number, n), 1)}</span> <time>2025-03-{10 + n}</time>"
            f"<div class='content'>{prose((number, n, 'text'), 25)}</div></div>"
            for n in range(4 * at - 4, 4 * at)
        )
        url = f"{SITE}/topic/{number}"
        pager = f"<a href='{url}'>1</a> 2" if at > 1 else f"1 <a href='{url}?page=2'>2</a>"
        heading = name_of(number) + " - Page 2" * (at > 1 and number % 2)
        return url + "?page=2" * (at > 1), page(f"<h1>{heading}</h1>{posts}<div>{pager}</div>", heading)

    found = sitecluster.extract([thread(number, at) for number in range(6) for at in (2, 1)])
    (record,) = (own for own in found if own["name"] == name_of(3))
    assert len(found) == 6 and record["url"] == f"{SITE}/topic/3"
    assert [post["text"] for post in record["comment"]] == [prose((3, n, "text"), 25) for n in range(8)]


def test_an_article_with_long_comments_is_no_thread(caplog):
    def post(number):
        comments = "".join(
            f"<li class='comment'><b class='author'>{prose((number, at), 1)}</b><time>2020-05-0{at + 1}</time><p>{prose((number, at), 60)}</p></li>"
            for at in range(3 * (number % 2))
        )
        return page(
            f"<main><h1>{name_of(number)}</h1><div class='entry'><p>{prose(number, 50)}</p></div><ol>{comments}</ol></main>"
        )

    found = sitecluster.extract([(f"{SITE}/post/{n}", post(n)) for n in range(20)])
    assert {own["articleBody"] for own in found} == {prose(n, 50) for n in range(20)}
    assert "is filled on" not in caplog.text


def test_lists_that_disagree_with_their_pages_are_reported(caplog):
    def dearer(n):
        return page(
            f"<article><h1>{name_of(n)}</h1><p class='price'>${n + 500}.00</p><p>{prose(n, 30)}</p></article>",
            name_of(n),
        )

    sitecluster.extract(lists() + [(f"{SITE}/p/{n}", dearer(n)) for n in range(10, 40)])
    assert "differs from what the lists show on 27 of 27 pages" in caplog.text


@pytest.mark.parametrize(
    ("here", "html", "following"),
    [
        ("/all", '<a rel="next" href="/all?page=2">»</a>', "/all?page=2"),
        (
            "/all?page=2",
            '<div><a href="/all">1</a> <b>2</b> <a href="/all?page=3">3</a></div>',
            "/all?page=3",
        ),
        (
            "/blog/page/2/",
            '<a href="/blog/">Newer posts</a> <a href="/blog/page/3/">Older posts</a>',
            "/blog/page/3/",
        ),
        (
            "/all?page=1",
            "".join(
                f'<a href="/all?page={n}">{n + 1}<i class="sr-only"> of 9 pages of all our things</i></a>'
                for n in range(4)
            ),
            "/all?page=2",
        ),
        ("/all?start=20", '<a href="/all?start=40">Weiter</a>', "/all?start=40"),
        ("/all?page=3", '<div><a href="/all">1</a> <a href="/all?page=2">2</a> <b>3</b></div>', None),
        ("/post/red-lamps", '<a rel="next" href="/post/blue-chairs">Next post</a>', None),
        ("/t-3.html", '<p class="prev_next pager"><a rel="prev" href="/t?page=2"><i></i></a></p>', None),
        ("/", '<a href="/thread-next-year-2016?action=last">Next Year 2016</a>', None),
        ("/blog/", '<a rel="prev" href="/blog/page/2/">Older posts</a>', "/blog/page/2/"),
    ],
)
def test_a_pager_gives_the_next_page(here, html, following):
    assert Page.parse(SITE + here, page(html)).pager.next == (following and SITE + following)


def paged(total):
    def listed(at):
        onward = links([(f"/all?page={at + 1}", "Next")] * (at < 5), "pagination")
        return list_page(at, extra=f"<p>Showing 10 of {total} results</p>{onward}")

    # The second list repeats a part of the first.
    routes = {r"/all\?page=(\d)": listed, r"/all\?tag=new": list_page(2), r"/p/(\d+)": product}
    return routed({"/": page(links(["/all?page=1", "/all?tag=new"])), **routes})


@pytest.mark.parametrize(("total", "status"), [(50, "complete"), (80, "incomplete")])
def test_a_crawl_for_rows_reads_the_lists_alone_and_checks_their_count(serve, cli, tmp_path, total, status):
    server = serve(paged(total))
    cli("crawl", server.url, "--target", server.url + "/all?page=2", "--records", "--out", "run", *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    assert sorted(own["name"] for own in run.records()) == sorted(map(name_of, range(10, 60)))
    assert (run.coverage.status, run.coverage.found, count(server, "/p/.*")) == (status, 50, 0)


def test_nested_records_are_exploded_stay_nested_in_parquet_and_text_in_a_workbook(cli, tmp_path):
    def make(n):
        offers = [
            {"@type": "Offer", "name": size, "price": f"{n + at + 1}.00"} for at, size in enumerate("SM")
        ]
        data = json.dumps({"@type": "Product", "name": f"=SUM({n})", "offers": offers})
        return page(f"<h1>=SUM({n})</h1><p>{prose(n)}</p><script type='application/ld+json'>{data}</script>")

    (tmp_path / "in.jsonl").write_text(
        "\n".join(json.dumps({"url": f"{SITE}/p/{n}", "html": make(n)}) for n in range(4))
    )
    cli("extract", "in.jsonl", "--out", "all.parquet")
    first = min(pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pylist(), key=lambda own: own["url"])
    assert [(own["name"], own["price"]) for own in first["offers"]] == [("S", 1), ("M", 2)]
    cli("extract", "in.jsonl", "--out", "sizes.xlsx", "--explode", "offers")
    head, *rows = openpyxl.load_workbook(tmp_path / "sizes.xlsx").active.iter_rows()
    names = [cell.value for cell in head]
    assert len(rows) == 8 and "offers.price" in names
    assert {row[names.index("name")].data_type for row in rows} == {"s"}
    assert (
        "no record has such a field"
        in cli("extract", "in.jsonl", "-o", "x.csv", "--explode", "sizes", status=2).stderr
    )


@pytest.mark.parametrize(
    ("shown", "published"),
    [
        ("2020-05-04", "2020-05-04"),
        ("2020-05-04 17:20 UTC", "2020-05-04T17:20:00+00:00"),
        ("May 4, 2020, 5:20 pm", "2020-05-04T17:20:00"),
        ("May 4, 2020, 5:20 p.m.", "2020-05-04T17:20:00"),
        ("May 4, 2020, 12:05 A.M.", "2020-05-04T00:05:00"),
        ("May 4, 2020, 5:20 p. m.", "2020-05-04"),
    ],
)
def test_a_date_in_a_byline_keeps_its_time_of_day(shown, published):
    post = f"<main><h1>{name_of(1)}</h1><p>Posted · {shown} · 3 replies</p><p>{prose(1, 80)}</p></main>"
    (record,) = sitecluster.extract([(f"{SITE}/post/1", page(post))])
    assert record["datePublished"] == published
