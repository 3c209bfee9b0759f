"""Reaching all that a form can give, decided without Scrapy."""

import asyncio
from urllib.parse import parse_qsl

import pytest

from sitecluster.demo.server import Answer
from sitecluster.search.forms.finding import Wishes
from sitecluster.search.harvest.searcher import Searcher
from tests.registers import HOME, WORDS, DirectWeb, Register, harvest, records_of
from tests.sites import links, page


@pytest.mark.parametrize(
    ("controls", "options"),
    [
        (["price"], {"prices": "skewed"}),
        (["price"], {"prices": "whole"}),
        (["price"], {"counts": False}),
        (["day"], {}),
        (["q", "county", "kind", "price", "theme", "way"], {}),
    ],
)
def test_a_capped_catalogue_is_harvested_within_three_times_the_fewest_queries(controls, options):
    searcher, records = harvest(Register(5000, *controls, **options))
    assert len(records) == 5000
    assert searcher.requests <= 3 * 5000 / 50


@pytest.mark.parametrize(
    ("size", "controls", "options", "most"),
    [
        (900, ["forced", "boxes", "theme"], {}, 60),
        (1500, ["county", "kind"], {"counts": False}, 330),
        (600, ["county", "closed"], {}, 50),
        (600, ["county", "closed"], {"counts": False}, 80),
        (300, ["county", "kind"], {"needs": 2}, 400),
        (900, ["q", "county"], {"needs": 1}, 60),
        (900, ["typed day"], {}, 70),
        (900, ["price"], {"excludes_top": True, "prices": "whole"}, 60),
        (500, ["price"], {"per_page": 10}, 90),
        (90, ["way"], {}, 15),
    ],
)
def test_each_kind_of_control_gives_all_rows(size, controls, options, most):
    searcher, records = harvest(Register(size, *controls, **options))
    assert len(records) == size
    assert searcher.requests <= most
    assert searcher.tally.reached == searcher.tally.reported == size * options.get("counts", True)


def test_rows_that_no_query_can_show_are_a_doubt():
    searcher, records = harvest(Register(2000, "county"))
    assert (len(records), searcher.tally.reached, searcher.tally.reported) == (1200, 1200, 2000)
    assert "800 of the 2,000" in searcher.tally.doubts[0]
    assert "cut off" in harvest(Register(2000, "county", counts=False))[0].tally.doubts[0]


def test_rows_without_a_price_are_reached_by_the_next_control():
    register = Register(900, "price", "county")
    for row in register.rows[::9]:
        row["price"] = float("nan")
    assert len(harvest(register)[1]) == 900


def test_a_capped_list_is_harvested_by_its_facets():
    def site(asked):
        chosen = {name: int(value) for name, value in asked.params.items() if name[0] == "m"}
        rows = [n for n in range(420) if all(n % int(name[1:]) == value for name, value in chosen.items())]
        here = "/list?" + "".join(f"{name}={value}&" for name, value in chosen.items())
        facets = [f"{here}m{m}={v}" for m in (3, 4, 5) if f"m{m}" not in chosen for v in range(m)]
        shown = links((f"/p/{n}", f"the record {n}") for n in rows[:20])
        return page(
            f"<p>{len(rows[:20])} of {len(rows)}</p>{links([*facets, here + 'sort=a', here + 'sort=b'], 'facets')}{shown}"
        )

    searcher = Searcher(web := DirectWeb(site), Wishes())
    web.limit = 200
    asyncio.run(searcher.harvest_list(HOME + "list", 420))
    assert len(records_of(searcher)) == searcher.tally.reported == 420


def test_postbacks_are_paged_with_each_pages_own_state():
    def site(asked):
        sent, rows, number = dict(parse_qsl(asked.body.decode())), [], 1
        word = sent.get("ctl$txtFind", "")
        if sent.get("__EVENTTARGET") == "ctl$grid" and "ctl$btnFind" not in sent:
            word, number = (
                sent["__VIEWSTATE"].removeprefix("state-"),
                int(sent["__EVENTARGUMENT"].removeprefix("Page$")),
            )
        if word in WORDS[:3] and "ctl$btnPrint" not in sent:
            rows = range(WORDS.index(word), 90, 3)
        pager = links(
            (f"javascript:__doPostBack('ctl$grid','Page${n}')", n) for n in (1, 2, 3) if rows and n != number
        )
        return page(
            f'<form method="post"><input type="hidden" name="__VIEWSTATE" value="state-{word}">'
            f'<input type="submit" name="ctl$btnPrint" value="Print"><p>For example: {", ".join(WORDS[:3])}</p>'
            '<input name="ctl$txtFind"><input type="submit" name="ctl$btnFind" value="Find">'
            f"{links(f'/p/{n}' for n in rows[number * 10 - 10 : number * 10])}{pager}</form>"
        )

    assert len(harvest(site)[1]) == 90


@pytest.mark.parametrize(("shows_form", "refusal"), [(True, 403), (False, 403), (False, 200)])
def test_a_token_that_is_good_once_is_renewed(shows_form, refusal):
    register, tokens = Register(200, "county"), [10_000]

    def site(asked):
        is_good = asked.params.get("token") == f"t{tokens[0]}"
        tokens[0] += is_good
        if asked.path == "/find" and not is_good:
            return Answer(page("<p>The form has expired.</p>"), refusal)
        form = register.form.replace(
            "<button>", f'<input type="hidden" name="token" value="t{tokens[0]}"><button>'
        )
        return (register(asked) or "").replace(register.form, form * (shows_form or asked.path == "/"))

    assert len(harvest(site)[1]) == 200
