"""Which forms are searches, and how they are sent."""

import asyncio
import json
from urllib.parse import parse_qsl

import pytest

from sitecluster.page.counts import count_in, sentences_with_numbers
from sitecluster.page.html import parse_html
from sitecluster.search.forms.finding import Wishes
from sitecluster.search.forms.searches import find_searches, read_opensearch
from sitecluster.search.harvest.searcher import Searcher
from sitecluster.search.web import Fetched, SearchStopped
from tests.sites import listing, page

URL = "https://example.com/shop/"
SEARCH = '<input name="q"><button name="go" value="1">Search</button>'
NEWSLETTER = '<input name="address" type="email"><input type="checkbox" name="offers" checked><button name="join">Subscribe</button>'


def sent(form, word="oak", encoding="utf-8"):
    (search,) = find_searches(page(form), URL, encoding)
    query = search.query(word)
    return query.body.decode() or query.url.partition("?")[2]


@pytest.mark.parametrize(
    "form",
    [
        '<form method="dialog"><input type="search" name="q"><button>Search</button></form>',
        '<form><input type="search" name="q"><button formmethod="dialog">Search</button></form>',
        '<form action="/search"><fieldset disabled><input name="q"></fieldset><button>Search</button></form>',
        '<form method="post"><select name="size"><option>S<option>M</select><button>Go</button></form>',
        '<form action="/currency"><select name="to"><option>EUR<option>USD</select><button>Change</button></form>',
        '<form><select name="sort"><option>price<option>name</select><button>Go</button></form>',
        '<form method="post" action="/poll"><select name="a"><option>1<option>2</select><button>Vote and view results</button></form>',
        '<form method="post"><input type="search" name="q"><button>Save this search</button></form>',
        '<form method="post" action="/register"><input name="q"><button>Go</button></form>',
        '<form action="http://[bad"><input type="search" name="q"></form>',
        # The site could not tell that the sign-up was not meant.
        f'<form method="post"><input name="q"><button>Search</button>{NEWSLETTER}</form>',
    ],
)
def test_what_is_not_surely_a_search_is_never_sent(form):
    assert find_searches(page(form), URL, "utf-8") == []


@pytest.mark.parametrize(
    "body", [SEARCH + NEWSLETTER, NEWSLETTER + SEARCH, f"<footer>{NEWSLETTER}</footer><main>{SEARCH}</main>"]
)
def test_a_form_with_a_sign_up_too_is_sent_as_a_search_alone(body):
    assert sorted(parse_qsl(sent(f'<form method="post">{body}</form>'), keep_blank_values=True)) == [
        ("go", "1"),
        ("q", "oak"),
    ]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ('<form accept-charset="unknown ISO-8859-2"><input type="search" name="q"></form>', "q=%B3"),
        ('<form accept-charset="utf-16"><input type="search" name="q"></form>', "q=%C5%82"),
        (
            '<form><input type="search" name="q"><input type="hidden" name="_charset_"></form>',
            "q=%C5%82&_charset_=UTF-8",
        ),
        (
            '<form><fieldset disabled><legend><input type="search" name="q"></legend><input name="a" value="1"></fieldset></form>',
            "q=%C5%82",
        ),
        (
            '<form><input name="q"><input type="image" name="go" alt="Search"><input type="button" name="b" value="1"></form>',
            "q=%C5%82&go.x=0&go.y=0",
        ),
        (
            '<form method="post" action="/register"><input name="last_name"><button>Search the register</button></form>',
            "last_name=%C5%82",
        ),
        (
            f'<form method="post"><input type="submit" name="lang" value="Cymraeg">{SEARCH}</form>',
            "q=%C5%82&go=1",
        ),
    ],
)
def test_a_form_is_sent_as_the_html_standard_says(form, expected):
    assert sorted(sent(form, "ł").split("&")) == sorted(expected.split("&"))


@pytest.mark.parametrize(
    ("template", "query_input", "expected"),
    [
        ("/s{?q}", "required name=q", "/s?q=a+b"),
        ("/s{?lang,terms}", {"valueName": "terms"}, "/s?terms=a+b"),
        ("/s?in=all{&k,page}", "required name=k", "/s?in=all&k=a+b"),
        ("/s{/word}", None, "/s/a%20b"),
    ],
)
def test_a_search_action_is_a_uri_template(template, query_input, expected):
    action = {"@type": "SearchAction", "target": template, "query-input": query_input}
    (search,) = find_searches(
        page(f'<script type="application/ld+json">{json.dumps(action)}</script>'), URL, "utf-8"
    )
    assert search.query("a b").url == "https://example.com" + expected


def test_opensearch_parameters_are_filled_in_and_a_template_with_an_unknown_one_is_passed_over():
    description = b"""<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
        <InputEncoding>ISO-8859-1</InputEncoding>
        <Url type="text/html" template="/near?q={searchTerms}&amp;box={geo:box}"/>
        <Url type="text/html" indexOffset="0"
             template="/s?q={searchTerms}&amp;i={startIndex}&amp;n={count}&amp;l={language}&amp;e={inputEncoding}&amp;b={geo:box?}"/>
        </OpenSearchDescription>"""
    assert (
        read_opensearch(description, URL).query("é").url
        == "https://example.com/s?q=%E9&i=0&n=100&l=*&e=ISO-8859-1&b="
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Showing the first 100 of <b>1,412</b> companies", (1412, True)),
        ("Results 1–10 of 1412. Page 1 of 10", (1412, True)),
        ("1.412 Treffer", (1412, True)),
        ("Your search found 1 412 records; only the first 50 results are shown", (1412, True)),
        ("Results: 37, 10 results per page", (37, True)),
        ("1 to 20 of more than 1,000", (1000, False)),
        ("Showing the first 100 results. Please refine your search", (100, False)),
        ("Page 2 of 15", None),
        ("Call 555 1234, © 2026", None),
        ('<a href="/x">Chairs (12 items)</a>', None),
    ],
)
def test_a_sites_count_is_read(text, expected):
    assert count_in(list(sentences_with_numbers(parse_html(page(f"<p>{text}</p>"))))) == expected


@pytest.mark.parametrize(
    "form",
    [
        '<form method="post" action="/ask"><input name="query" placeholder="Your query"><button>Send query</button></form>',
        '<form action="/ask"><input name="query"><button>Send</button></form>',
        '<form method="post" action="/research"><input name="topic"><button>Research this for me</button></form>',
        '<form method="post" action="/suchauftrag"><input name="suche"><button>Anfrage senden</button></form>',
        '<form method="post"><input name="a" placeholder="Votre nom"><input name="q"><button>Find a dealer</button></form>',
    ],
)
def test_a_form_that_writes_to_the_site_is_no_search_whatever_words_it_shares_with_one(form):
    assert find_searches(page(form), URL, "utf-8") == []


POSTBACK = "__doPostBack('c$btnSearch','')"
EVENT = '<input type="hidden" name="__EVENTTARGET"><input name="q">'
BOX = '<input type="search" name="q">'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            f'<form method="post">{EVENT}<a href="javascript:{POSTBACK}">Search</a></form>',
            "__EVENTTARGET=c%24btnSearch&__EVENTARGUMENT=",
        ),
        (
            f'<form method="post">{EVENT}<input type="button" value="Search" onclick="{POSTBACK}"></form>',
            "__EVENTTARGET=c%24btnSearch&__EVENTARGUMENT=",
        ),
        (
            f'<table><td><form>{BOX}</td><td><input type="hidden" name="a" value="1"></form></td></table><input name="b">',
            "a=1",
        ),
        (f'<div><form><input type="hidden" name="a" value="1"></div>{BOX}</form>', "a=1"),
        (f'<form>{BOX}<select name="a"><option disabled selected>Pick<option>1</select></form>', ""),
        (f'<form>{BOX}<select name="a"><option disabled>Pick<option>1</select></form>', "a=1"),
        (f'<form>{BOX}<select name="a" size="4"><option>1<option>2</select></form>', ""),
    ],
)
def test_a_form_sends_what_a_browser_would(html, expected):
    assert sorted(sent(html).split("&")) == sorted(filter(None, ["q=oak", *expected.split("&")]))


class OneAnswer:
    """A web on which a form always gets the same page."""

    requests, limit, trouble = 0, 100, ""

    def __init__(self, form, answer):
        self.form, self.answer, self.sent = form, answer, []

    async def fetch(self, query, is_search=False):
        self.sent += [query.body.decode() or query.url] * is_search
        words = "<p>oak pine birch maple cedar walnut larch willow alder beech</p>"
        return Fetched(query.url, 200, page(self.form + (self.answer if is_search else words)))


@pytest.mark.parametrize(
    ("method", "answer", "most"),
    [
        ("post", "<p>Thank you. We will be in touch.</p>", 1),
        ("post", "<p>Done.</p>", 2),
        ("get", listing(range(9)), 5),
    ],
)
def test_a_form_whose_answers_do_not_depend_on_the_query_is_left_alone(method, answer, most):
    web = OneAnswer(f'<form method="{method}" action="/search">{SEARCH}</form>', answer)
    with pytest.raises(SearchStopped, match="not sent again"):
        asyncio.run(Searcher(web, Wishes()).sample(URL))
    assert len(web.sent) == most


def test_every_value_of_a_repeated_name_is_sent_with_every_query():
    hidden = '<input type="hidden" name="type" value="post"><input type="hidden" name="type" value="page">'
    web = OneAnswer(f'<form method="post" action="/search">{hidden}{SEARCH}</form>', "<p>No results.</p>")
    with pytest.raises(SearchStopped, match="found nothing"):
        asyncio.run(Searcher(web, Wishes()).sample(URL))
    assert len(web.sent) > 5
    assert all("type=post&type=page" in body for body in web.sent)
