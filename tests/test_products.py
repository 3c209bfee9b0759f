"""A product's record says what a visitor reads, and nothing of the products around it."""

import json

import pytest

import sitecluster
from tests.conftest import QUICK
from tests.sites import links, page, prose, routed

SITE = "https://shop.example"
RELATED = (
    '<section class="related">'
    + "".join(
        f'<div class="card"><a href="/p/{n}"><img src="/{n}.jpg"><h3>Other lamp {n}</h3></a><span class="price">$7.{n}</span></div>'
        for n in (90, 91)
    )
    + "</section>"
)


def name_of(number):
    return prose(("name", number), 3).title()


def lamp(number, price, extra="", data=None):
    script = (
        f'<script type="application/ld+json">{json.dumps({"@type": "Product", "name": name_of(number)} | data)}</script>'
        if data
        else ""
    )
    return page(
        f'<main><h1>{name_of(number)}</h1>{price}<div class="description">{prose(number, 30)}</div>{extra}</main>{RELATED}{script}',
        name_of(number),
    )


def usual(number):
    return f'<p class="price">${number + 20}.50</p>'


def records(make, count=12, **options):
    found = sitecluster.extract([(f"{SITE}/p/{n}", make(n)) for n in range(count)], **options)
    return sorted(found, key=lambda record: int(record["url"].rpartition("/")[2]))


@pytest.mark.parametrize(
    ("shown", "price", "regular"),
    [
        ('<p class="price">$91<sup>95</sup></p>', 91.95, None),
        ('<p class="price"><del>$80.00</del> <ins>$60.00</ins></p>', 60, 80),
        ('<p class="price"><span style="text-decoration: line-through">$80.00</span> $60.00</p>', 60, 80),
        ('<p class="price"><span hidden>$1.00</span>$60.00</p>', 60, None),
        ('<p class="price">$60.00</p><p class="shipping">Free shipping over $50.00</p>', 60, None),
        ('<p class="stock">Sold out</p>', None, None),
    ],
)
def test_an_odd_page_among_usual_ones_has_the_price_to_pay(shown, price, regular):
    found = records(lambda n: lamp(n, shown if n == 5 else usual(n)))
    assert (found[5]["price"], found[5]["regularPrice"]) == (price, regular)
    assert found[6]["price"] == 26.5


def test_the_visible_price_wins_over_stale_metadata():
    found = records(
        lambda n: lamp(n, usual(n), data={"offers": {"price": str(n + 99), "priceCurrency": "CAD"}})
    )
    assert [(own["price"], own["priceCurrency"]) for own in found] == [(n + 20.5, "CAD") for n in range(12)]


def test_common_labels_are_columns_and_rare_ones_specs_and_an_unlabelled_value_is_kept():
    def make(n):
        rows = {"Weight": f"{n + 1} kg", f"Finish {'ABCD'[n % 4]}": prose((n, "finish"), 1)}
        table = "".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in rows.items())
        return lamp(n, usual(n), f'<table>{table}</table><div class="rte-x">{prose((n, "x"), 2)}</div>')

    found = records(make)
    assert list(found[1]) == [
        "url",
        "template",
        "name",
        "price",
        "regularPrice",
        "priceCurrency",
        "weight",
        "rte",
        "weight_2",
        "description",
        "specs",
    ]
    assert found[1]["specs"] == {"Finish B": prose((1, "finish"), 1)}


def test_variants_and_reviews_are_records_inside_the_record():
    def make(n):
        options = "".join(f"<option>{size} - ${n + 20 + at}.50</option>" for at, size in enumerate("SML"))
        reviews = "".join(
            f'<div class="review"><span class="author">{prose((n, at), 1)}</span> <time>2025-03-1{at}</time>'
            + f'<p class="text">{prose((n, at, "text"))}</p>' * (at != 1)
            + "</div>"
            for at in range(3)
        )
        return lamp(
            n, usual(n), f'<select name="size">{options}</select><section class="reviews">{reviews}</section>'
        )

    record = records(make)[2]
    assert [(own["name"], own["price"]) for own in record["offers"]] == [
        ("S", 22.5),
        ("M", 23.5),
        ("L", 24.5),
    ]
    assert [own["author"] for own in record["review"]] == [prose((2, at), 1) for at in range(3)]
    assert [prose((2, at, "text")) in own.values() for at, own in enumerate(record["review"])] == [
        True,
        False,
        True,
    ]


def test_an_example_never_merges_products_with_equal_values():
    example = {"url": f"{SITE}/p/1", "cost": "$21.50"}
    assert [own["cost"] for own in records(lambda n: lamp(n, usual(n % 2)), examples=example)] == [
        20.5,
        21.5,
    ] * 6


def test_markdown_keeps_a_bodys_structure():
    def post(n):
        body = f'<p>{prose(n, 60)} <a href="/x">see {n}</a></p><h2>Packing</h2><ul><li>{prose(-n, 3)}</li></ul><pre><code>pack({n})</code></pre>'
        return page(
            f'<article><h1>{name_of(n)}</h1><div class="post-body">{body}<p>{prose((n, 2), 50)}</p></div></article>',
            name_of(n),
        )

    body = records(post, markdown=True)[3]["articleBody"]
    assert all(
        part in body for part in (f"[see 3]({SITE}/x)", "## Packing", f" {prose(-3, 3)}", "```\npack(3)")
    )


def test_a_list_says_which_of_a_pages_amounts_is_its_price(serve, cli, tmp_path):
    def product(n):
        return page(
            f"<main><h1>{name_of(n)}</h1><b>${n + 3}.00</b><div><p>{prose(n, 30)}</p></div>"
            f"<div><div><div><div><i>${n + 200}.00</i></div></div></div></div></main>",
            name_of(n),
        )

    cards = "".join(
        f'<li><a href="/p/{n}">{name_of(n)}</a> <span>${n + 200}.00</span></li>' for n in range(15)
    )
    server = serve(
        routed({"/": page(links(["/all"])), "/all": page(f"<ul>{cards}</ul>"), r"/p/(\d+)": product})
    )
    cli("crawl", server.url, "--target", server.url + "/p/1", "--records", "--out", "run", *QUICK)
    assert sorted(own["price"] for own in sitecluster.Run.open(tmp_path / "run").records()) == list(
        range(200, 215)
    )


def test_an_amount_with_a_label_of_its_own_is_no_price():
    facts = "<dl><dt>Town</dt><dd>{}</dd><dt>Salary</dt><dd>£{},000</dd></dl>".format
    record = records(
        lambda n: page(f"<h1>{name_of(n)}</h1>{facts(prose(n, 1), 20 + n)}<p>{prose(n, 40)}</p>", name_of(n))
    )[3]
    assert record["salary"] == 23_000 and "price" not in record


def test_a_class_names_only_the_first_line_of_its_element():
    def book(number):
        return lamp(
            number,
            "<b class='price'>$9.50</b>",
            f"<div class='publisher'>{prose(number, 2)}<br>June {number + 1}, 2020</div>",
        )

    assert {own["publisher"] for own in records(book)} == {prose(n, 2) for n in range(12)}


def test_metadata_in_two_scripts_is_one_product_and_a_dinar_has_three_decimals():
    def make(n):
        rating = {"@type": "Product", "@id": "#lamp", "aggregateRating": {"ratingValue": f"4.{n % 9 + 1}"}}
        data = {"@id": "#lamp", "offers": {"price": f"{n + 10}.525", "priceCurrency": "KWD"}}
        return lamp(n, "", f'<script type="application/ld+json">{json.dumps(rating)}</script>', data)

    record = records(make)[3]
    assert (record["price"], record["ratingValue"]) == (13.525, 4.4)


@pytest.mark.parametrize(
    ("beside", "regular"),
    [("<span>$80.00</span>", 80), ("<p>Price: $80.00</p>", 80), ("<p>Gift wrapping from $80.00</p>", None)],
)
def test_a_higher_amount_is_no_former_price_if_its_words_are_of_something_else(beside, regular):
    found = records(lambda n: lamp(n, f'<div><b class="price-new">${n + 20}.50</b> {beside}</div>'))
    assert [(own["price"], own["regularPrice"]) for own in found] == [(n + 20.5, regular) for n in range(12)]


def test_an_empty_description_is_null_and_not_its_heading():
    def make(n):
        tab = f"<div id='description'><div>About it</div><div>{prose(n, 8) * (n % 3 > 0)}</div></div>"
        return page(f"<main><h1>{name_of(n)}</h1>{usual(n)}{tab}</main>", name_of(n))

    assert [own["description"] for own in records(make)] == [
        prose(n, 8) if n % 3 else None for n in range(12)
    ]
