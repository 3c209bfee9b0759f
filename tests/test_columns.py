"""Any template gives a whole table: each kind of column, with no example and with one."""

import random
import tomllib

import pytest

import sitecluster
from sitecluster.errors import InputError
from sitecluster.records.values.stock import in_stock
from tests.sites import page, prose

SITE = "https://club.example"
DAYS = ("Friday", "Saturday", "Sunday")
COUNT = 14


def words(*seed, count=2):
    return prose(seed, count).title()


def entity(body, n):
    return page(f"<main><h1>{words('name', n)}</h1>{body}</main>", words("name", n))


def table(body_of, **options):
    pages = [(f"{SITE}/e/{n}", entity(body_of(n), n)) for n in range(COUNT)]
    return sorted(sitecluster.extract(pages, **options), key=lambda r: int(r["url"].rpartition("/")[2]))


def columns(records):
    return {name: [record[name] for record in records] for name in records[0]}


def each(value_of):
    return list(map(value_of, range(COUNT)))


def people(n):
    return [words("person", (n + at) % 6) for at in range(1 + n % 3)]


def joined(names):
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def crumbs(n):
    steps = ("Home", words("state", n % 3), words("town", n % 3, n % 2), words("name", n))
    return "<nav>" + " ".join(f'<a href="/to/{step}">{step}</a>' for step in steps) + "</nav>"


def menu(n):
    return (
        "<select>"
        + "".join(f"<option{' selected' * (at == n % 3)}>{day}</option>" for at, day in enumerate(DAYS))
        + "</select>"
    )


KINDS = {
    "a labelled value": (lambda n: f"<p><b>Coach:</b> {words(n)}</p>", words),
    "a value without a label": (lambda n: f'<div class="where">{words(n)}</div>', words),
    "a side of a match": (lambda n: f"<p>{words(n)} vs {words(-n - 1)}</p>", lambda n: words(-n - 1)),
    "a writer in a byline": (lambda n: f"<p>by {words(n)} on 2025-03-{n + 10}</p>", words),
    "a time after a day": (lambda n: f"<p>{DAYS[n % 3]} {n + 10}:25</p>", lambda n: f"{n + 10}:25"),
    "a section of several blocks": (
        lambda n: (
            f"<h2>Method</h2><p>{prose(n, 30)}</p><p>{prose(-n - 1, 30)}</p><h2>Notes</h2><p>{words(n)}</p>"
        ),
        lambda n: f"{prose(n, 30)}\n{prose(-n - 1, 30)}",
    ),
    "a list": (lambda n: "<h2>Cast</h2><ul>" + "".join(f"<li>{x}</li>" for x in people(n)) + "</ul>", people),
    "a list within one text": (lambda n: f"<p><b>Cast:</b> {joined(people(n))}</p>", people),
    "a level of the breadcrumb": (crumbs, lambda n: words("state", n % 3)),
    "an e-mail address": (
        lambda n: f'<a href="mailto:p{n}@club.example">Write</a>',
        "p{}@club.example".format,
    ),
    "a picture": (lambda n: f'<img src="/photos/{n}.jpg">', f"{SITE}/photos/{{}}.jpg".format),
    "a link among others": (
        lambda n: (
            f'<p><a href="https://a.example/{n}">Video</a> <a href="https://b.example/{n}">Slides</a></p>'
        ),
        "https://b.example/{}".format,
    ),
    "an input's value": (lambda n: f'<label>Town</label><input value="{words(n)}">', words),
    "the selected option": (lambda n: f"<label>Day</label>{menu(n)}", lambda n: DAYS[n % 3]),
    "an optional value of a list of definitions": (
        lambda n: (
            "<dl>"
            + "".join(
                f"<dt>{x}</dt><dd>{words(x, n)}</dd>"
                for at, x in enumerate(("Stone", "Maker", "Donor"))
                if n % 3 != at
            )
            + "</dl>"
        ),
        lambda n: words("Maker", n) if n % 3 != 1 else None,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_table_has_each_kind_of_column(kind):
    body_of, value_of = KINDS[kind]
    assert each(value_of) in columns(table(body_of)).values()


@pytest.mark.parametrize("kind", KINDS)
def test_one_example_finds_each_kind_of_column(kind):
    body_of, value_of = KINDS[kind]
    found = table(body_of, examples={"url": f"{SITE}/e/2", "title": words("name", 2), "wanted": value_of(2)})
    assert columns(found)["wanted"] == each(value_of)


def test_an_empty_value_is_null_and_never_the_next_label():
    def body(n):
        return (
            f"<dl><dt>Coach</dt><dd>{words(n) * (n % 4 > 0)}</dd><dt>Town</dt><dd>{words(-n - 1)}</dd></dl>"
        )

    assert columns(table(body))["coach"] == each(lambda n: words(n) if n % 4 else None)


@pytest.mark.parametrize("seed", range(4))
def test_labelled_values_keep_their_columns_in_any_order(seed):
    def body(n):
        labels = random.Random(f"{seed} {n}").sample(("Coach", "Town", "Ground"), 3)
        return "".join(f"<p><b>{label}:</b> {words(label, n)}</p>" for label in labels)

    found = columns(table(body))
    assert [found["coach"], found["ground"]] == [
        each(lambda n, x=x: words(x, n)) for x in ("Coach", "Ground")
    ]


def test_a_link_goes_by_its_caption_and_a_cell_by_its_heading():
    def body(n):
        cells = f"<table><tr><th>Ground</th><th>Coach</th></tr><tr><td>{words(n)}</td><td>{words(-n - 1)}</td></tr></table>"
        return f'<p><a href="https://a.example/{n}">Video</a></p>' * (n % 2) + cells

    found = columns(table(body))
    assert found["video_link"] == each(lambda n: f"https://a.example/{n}" if n % 2 else None)
    assert found["coach"] == each(lambda n: words(-n - 1))


def test_a_date_is_never_cut_into_parts():
    found = columns(
        table(lambda n: f"<p><b>Founded:</b> {n + 13}/{n % 9 + 1}/19{n + 50} (at {words(n)})</p>")
    )
    assert each(lambda n: n + 13) not in found.values()
    assert each(lambda n: f"19{n + 50}-0{n % 9 + 1}-{n + 13}") in found.values()


def test_pages_with_one_title_are_named_by_their_first_own_line_and_their_tables_are_no_list():
    def player(n):
        facts = "".join(
            f"<tr><td>{x}:</td><td>{words(x, n)}</td><td>{n}</td></tr>" for x in ("Club", "Agent", "Town")
        )
        seasons = "".join(
            f"<tr><td>{2000 + at}</td><td>{words(at, n)}</td><td>{at * n}</td></tr>" for at in range(9)
        )
        return page(f'<div class="top">{words(n)}</div><table>{facts}{seasons}</table>', "Player")

    found = sitecluster.extract([(f"{SITE}/e/{n}", player(n)) for n in range(COUNT)])
    assert sorted(record["name"] for record in found) == sorted(each(words))


def test_posts_that_take_two_rows_of_a_table_keep_their_own_writers_and_days():
    def body(n):
        posts = (
            f"<tr><th>No. {n}-{at}</th><th>Author: {words(n, at, count=1)}</th><th>Date: 2026-01-1{at} 09:00</th></tr>"
            f"<tr><td><pre>{prose((n, at), 20)}</pre></td></tr>"
            for at in range(3 + n % 2)
        )
        return f'<table class="messages"><tr><th>Messages</th></tr>{"".join(posts)}</table>'

    posts = table(body)[3]["comment"]
    assert [(post["author"], post["datePublished"][:10], post["text"]) for post in posts] == [
        (words(3, at, count=1), f"2026-01-1{at}", prose((3, at), 20)) for at in range(4)
    ]


def test_the_steps_inside_the_sections_of_a_recipe_are_its_content():
    def body(n):
        steps = ",".join(f'{{"@type": "HowToStep", "text": "{prose((n, at))}"}}' for at in range(2))
        section = f'{{"@type": "HowToSection", "name": "Dough", "itemListElement": [{steps}]}}'
        data = f'{{"@type": "Recipe", "name": "{words("name", n)}", "recipeInstructions": [{section}]}}'
        return f'<script type="application/ld+json">{data}</script>'

    assert each(lambda n: [prose((n, at)) for at in range(2)]) in columns(table(body)).values()


def test_all_columns_gives_what_the_default_table_has_no_room_for():
    def body(n):
        return "".join(f"<p><b>{words('label', at)}:</b> {words(at, n)}</p>" for at in range(40))

    wanted = [each(lambda n, at=at: words(at, n)) for at in range(40)]
    assert len(table(body)[0].keys() - {"url", "template"}) <= 30
    everything = columns(table(body, all_columns=True)).values()
    assert all(column in everything for column in wanted)


def test_an_absent_value_is_refused_with_the_nearest_texts():
    with pytest.raises(InputError, match=f"nearest texts are '{words(2)}'"):
        table(lambda n: f"<p>{words(n)}</p>", examples={"url": f"{SITE}/e/2", "coach": words(2) + "xyz"})


def test_an_example_that_fits_two_columns_asks_for_a_second_page_which_decides(caplog):
    def body(n):
        return f'<p class="a">{words(n)}</p><p class="b">{words(n if n == 2 else -n - 1)}</p>'

    examples = [{"url": f"{SITE}/e/2", "coach": words(2)}]
    table(body, examples=examples)
    assert "fits several columns" in caplog.text
    found = table(body, examples=[*examples, {"url": f"{SITE}/e/3", "coach": words(-4)}])
    assert found[5]["coach"] == words(-6)


def test_a_saved_wrapper_gives_the_same_columns(tmp_path):
    def body(n):
        return "".join(body_of(n) for body_of, _ in KINDS.values())

    pages = [(f"{SITE}/e/{n}", entity(body(n), n)) for n in range(COUNT)]
    learned = sitecluster.extract(pages)
    learned.wrapper.save(path := tmp_path / "wrapper.toml")
    assert tomllib.loads(path.read_text())["version"] == 3
    assert list(sitecluster.extract(pages, wrapper=path)) == list(learned)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Not in stock", False),
        ("Nicht mehr auf Lager", False),
        ("Plus de 10 disponibles", None),
        ("In stock", True),
    ],
)
def test_a_denial_turns_the_stock_around_and_a_count_does_not(text, meaning):
    assert in_stock(text) is meaning


def test_a_cell_keeps_its_heading_where_a_table_lacks_other_columns():
    def body(n):
        labels = [label for at, label in enumerate(("Ground", "Coach", "Town")) if n % 4 != at]
        heads, cells = (
            "".join(f"<{tag}>{text}</{tag}>" for text in texts)
            for tag, texts in (("th", labels), ("td", [words(x, n) for x in labels]))
        )
        return f"<table><tr>{heads}</tr><tr>{cells}</tr></table>"

    found = columns(table(body))
    assert found.keys() == {"url", "template", "name", "ground", "coach", "town"}
    assert found["coach"] == each(lambda n: words("Coach", n) if n % 4 != 1 else None)


def test_a_sentence_that_only_repeats_the_name_is_no_column():
    found = table(
        lambda n: f'<p class="hint">Tell {words("name", n)} what you think, and win.</p><b>{words(n)}</b>'
    )
    assert list(found[3].values())[2:] == [words("name", 3), words(3)]


def test_the_links_to_the_previous_and_the_next_entity_are_no_column():
    def body(n):
        steps = (
            f'<div><a href="/e/{at % COUNT}">{prose(("name", at % COUNT), 8)}</a></div>'
            for at in (n - 1, n + 1)
        )
        return (
            f'<b>{words(n)}</b><section><h2>Read on</h2><div class="steps">{"".join(steps)}</div></section>'
        )

    assert list(table(body)[3].values())[2:] == [words("name", 3), words(3)]


def test_a_number_is_named_by_the_word_under_it():
    tile = '<div class="tile"><h2>{}</h2><p>{}</p></div>'.format
    found = columns(table(lambda n: f"<div>{tile(n + 40, 'Posts')}{tile(3 * n + 11, 'Topics')}</div>"))
    assert (found["posts"], found["topics"]) == (each(lambda n: n + 40), each(lambda n: 3 * n + 11))


def test_a_byline_gives_the_writer_without_the_day():
    def post(n, at):
        byline = (
            f'By: <a href="/m/{at}">{words("writer", n, at, count=1)}</a> on April {at + 1}, 2026, 9 a.m.'
        )
        return f'<div class="post"><p><small>{byline}</small></p><div class="body">{prose((n, at), 30)}</div></div>'

    records = table(lambda n: "".join(post(n, at) for at in range(3)))
    assert [post["author"] for post in records[5]["comment"]] == [
        words("writer", 5, at, count=1) for at in range(3)
    ]


def test_the_posts_that_a_member_wrote_elsewhere_are_not_the_pages_text():
    def post(n, at):
        title = f'<div class="post-title"><a href="/t/{n}{at}#p1">{words("topic", n, at, count=4)}</a></div>'
        return f'<div class="post">{title}<p>On April {at + 1}, 2026</p><div class="body">{prose((n, at), 30)}</div></div>'

    found = columns(table(lambda n: "".join(post(n, at) for at in range(4))))
    assert len(found["url"]) == COUNT and "articleBody" not in found


def test_a_forms_help_text_and_a_custom_elements_source_are_no_columns():
    form = "<label>Public?</label><div>If this is public, the sender gets a mail with your comment.</div>"
    found = table(
        lambda n: f'<p><b>Coach:</b> {words(n)}</p><div>{form}</div><lazy-part src="/svc/{n}"></lazy-part>'
    )
    assert set(found[0]) == {"url", "template", "name", "coach"}


def test_a_value_ends_at_the_next_heading_cell_in_its_row():
    row = '<table><tr><th class="required">Priority</th><td>{}</td><th>Status</th><td>{}</td></tr></table>'.format
    found = columns(table(lambda n: row(words(n), DAYS[n % 3])))
    assert found.keys() == {"url", "template", "name", "priority", "status"} and found["priority"] == each(
        words
    )


def test_a_text_of_the_template_that_some_pages_have_is_no_author():
    def post(n):
        box = '<div class="author"><h3>About the Author</h3></div>' * (n % 4 > 0)
        return f'<time datetime="2024-03-{n + 10}">{n + 10} March 2024</time>{box}<article><p>{prose(n, 150)}</p></article>'

    found = columns(table(post))
    assert "articleBody" in found and "author" not in found


def test_a_pages_own_address_is_no_column():
    def thing(n):
        address = f"{SITE}/things/{words(n).replace(' ', '-')}"
        data = f'{{"@type": "Product", "name": "{words("name", n)}", "url": "{address}", "color": "{words("hue", n)}"}}'
        return f'<link rel="canonical" href="{address}"><script type="application/ld+json">{data}</script><p>{prose(n)}</p>'

    assert [name for name in columns(table(thing)) if name.startswith(("url", "color"))] == ["url", "color"]


def test_a_row_of_headings_names_the_row_under_it_in_a_larger_table():
    def body(n):
        pairs = (("Ground", "Coach"), ("Town", "Founder"))[n % 3 == 0 :]
        rows = (
            f"<tr><th>{a}</th><th>{b}</th></tr><tr><td>{words(a, n)}</td><td>{words(b, n)}</td></tr>"
            for a, b in pairs
        )
        return f'<table><tr><th colspan="2">Facts</th></tr>{"".join(rows)}</table>'

    found = columns(table(body))
    assert found["founder"] == each(lambda n: words("Founder", n))
    assert found["coach"] == each(lambda n: words("Coach", n) if n % 3 else None)


@pytest.mark.parametrize("label", ["ที่อยู่", "पता"])
def test_a_name_keeps_the_marks_that_are_its_vowels(label):
    assert columns(table(lambda n: f"<p><b>{label}:</b> {words(n)}</p>"))[label] == each(words)


def test_a_heading_that_all_pages_share_is_no_name():
    def player(n):
        return page(
            f"<h1>Our Club</h1><div><p>{words(-n - 1, count=3)}</p><b>{words(n)}</b></div>", "Our Club"
        )

    urls = each(lambda n: f"{SITE}/e/{words(n).lower().replace(' ', '-')}")
    found = sitecluster.extract(list(zip(urls, each(player), strict=True)))
    assert {record["url"]: record["name"] for record in found} == dict(zip(urls, each(words), strict=True))


def test_a_label_in_a_rare_spelling_fills_the_same_column():
    def body(n):
        return f"<h2>Sponsor{'s' * (n != 5)}</h2><p>{words(n)}</p><h2>Town</h2><p>{words(-n - 1)}</p>"

    assert columns(table(body))["sponsors"] == each(words)


def test_an_examples_field_is_null_where_only_another_list_takes_its_place():
    def body(n):
        lists = {"Partners": people(n + 1) * (n % 2), "Sponsors": people(n) * (n % 4 != 1)}
        parts = (
            f"<h2>{x}</h2><ul><li>{'</li><li>'.join(names)}</li></ul>" for x, names in lists.items() if names
        )
        return f'<div class="support">{"".join(parts)}</div>'

    found = table(body, examples={"url": f"{SITE}/e/2", "title": words("name", 2), "sponsors": people(2)})
    assert columns(found)["sponsors"] == each(lambda n: people(n) if n % 4 != 1 else None)


def test_a_list_leaves_out_no_entry_that_the_example_does_not_leave_out():
    def cast(n):
        return [words(n), *["Ada Usual"] * (n != 2), words(-n - 1)]

    def body(n):
        entries = (f'<div id="{5 if x == "Ada Usual" else len(x) * 99 + n}">{x}</div>' for x in cast(n))
        return f"<h2>Cast</h2><ul>{''.join(entries)}</ul>"

    assert columns(table(body, examples={"url": f"{SITE}/e/2", "cast": cast(2)}))["cast"] == each(cast)


def test_a_text_is_one_column_although_the_metadata_has_it_with_its_heading():
    def body(n):
        data = (
            f'{{"@type": "Event", "name": "{words("name", n)}", "abstract": "Story {prose(n, 40 + n)} {n}"}}'
        )
        return f'<h2>Story</h2><p>{prose(n, 40 + n)}</p><script type="application/ld+json">{data}</script>'

    assert sum(prose(3, 43) in str(value) for value in table(body)[3].values()) == 1


def test_a_heading_that_all_pages_share_is_no_column():
    pages = [
        (f"{SITE}/e/{n}", page(f"<h1>Player</h1><p><b>Coach:</b> {words(n)}</p>", "Player"))
        for n in range(COUNT)
    ]
    assert columns(sitecluster.extract(pages)).keys() == {"url", "template", "coach"}


def test_a_name_that_a_picture_repeats_is_not_taken_from_a_breadcrumb():
    def make(n):
        steps = ("Home", *["Sale"] * (n == 3), words("name", n))
        trail = "".join(f'<li><a href="/to/{step}">{step}</a></li>' for step in steps)
        top = f'<img id="photo" src="/{n}.jpg" alt="{words("name", n)}">'
        card = "<div class='{}'><div class='head'><div class='title'>{}</div><i>{}</i></div><u>{}</u></div>".format
        top += card("top", words("name", n), words(n), words(-n))
        others = card("side", "Offers", "New", "More")
        return page(f"<ul class='trail'>{trail}</ul>{top}<p>{prose(n, 30)}</p>{others}", words("name", n))

    found = sitecluster.extract([(f"{SITE}/e/{n}", make(n)) for n in range(COUNT)])
    assert {own["url"]: own["name"] for own in found} == {
        f"{SITE}/e/{n}": words("name", n) for n in range(COUNT)
    }


def test_a_picture_of_the_site_is_no_column_however_its_address_is_spelled():
    def body(n):
        return f'<img class="photo" src="/{n}.jpg"><img class="chat" src="{"../" * (n % 5)}chat.png"><p>{prose(n, 30)}</p>'

    assert "chat.png" not in str([own | {"image": None} for own in table(body)])


@pytest.mark.parametrize("has_a_byline", [True, False])
def test_an_articles_author_and_date_are_never_those_of_a_comment(has_a_byline):
    def body(n):
        byline = f"<p class='byline'>By {words('writer', n)}</p><time datetime='2020-01-{n + 10}'></time>"
        said = f"<b class='comment-author'>{words('reader', n)}</b> <time datetime='2021-02-{n + 10}'>then</time>"
        posts = (f"<li class='comment'>{said}<p>{prose((n, at), 9)}</p></li>" for at in range(n % 3))
        comments = f"<ol>{''.join(posts)}</ol>"
        form = "<form><p class='form-author'><label>Name</label><input name='author'></p></form>"
        data = f'<script type="application/ld+json">{{"@type": "Article", "name": "{words("name", n)}"}}</script>'
        return f"{byline * has_a_byline}<div class='text'>{prose(n, 90)}</div>{comments}{form}{data}"

    found = [(own.get("author"), own.get("datePublished")) for own in table(body)]
    assert found == each(
        lambda n: (words("writer", n), f"2020-01-{n + 10}") if has_a_byline else (None, None)
    )


def test_posts_that_an_article_quotes_are_a_part_of_its_body():
    def body(n):
        quotes = "".join(
            f"<blockquote class='quoted-message'><p>{prose((n, at), 20)}</p><a href='https://other.example/{at}'>{words(at)}</a>"
            f" <time datetime='2020-01-1{at}'>January 1{at}, 2020</time></blockquote>"
            for at in range(5 * (n == 4))
        )
        data = f'<script type="application/ld+json">{{"@type": "Article", "name": "{words("name", n)}"}}</script>'
        tools = "<div class='post-tool'><b>Print</b></div>" * 2
        return (
            f"<div class='post-text'><p>{prose(n, 90)}</p>{quotes}<p>{prose(-n, 90)}</p></div>{tools}{data}"
        )

    found = table(body)
    assert prose((4, 1), 20) in found[4]["articleBody"] and "comment" not in found[4]


def test_a_line_that_only_joins_other_columns_is_none():
    def body(n):
        town, coach = words("town", n), words("coach", n)
        return f'<p class="town">{town}</p><p class="coach">{coach}</p><p class="line">Meet {coach} in {town}!</p>'

    assert list(table(body)[3].values())[2:] == [words("name", 3), words("town", 3), words("coach", 3)]
