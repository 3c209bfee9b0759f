"""Our link extractor against Scrapy's."""

import inspect
import pickle
import random

import pytest
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

import sitecluster

PARTS = [
    *(
        "/",
        "//",
        ".",
        "..",
        "../",
        "./",
        "?",
        "?q=1",
        "?b=2&a=1",
        "#",
        "#top",
        ";v=1",
        " ",
        "\t",
        "\n",
        "%",
        "%7e",
        "é",
        "a",
        "b/",
    ),
    *(
        "shop.html",
        "x.PDF",
        "http:",
        "http://",
        "https://other.example",
        "HTTP://A.example:80",
        "mailto:",
        "javascript:",
        "[",
        ":",
    ),
]
PAGES = [
    "http://a.example",
    "https://a.example/b/c?page=2",
    "http://a.example/é//x/../y;p",
    "file:///saved/page.html",
]
OPTIONS = [
    {},
    {"allow": "shop", "deny": r"\?"},
    {"allow_domains": "a.example"},
    {"deny_domains": ["other.example"]},
    {"restrict_css": ["p", "div"]},
    {"restrict_xpaths": "//p", "unique": False},
    {"restrict_text": "[1-3]"},
    {"tags": ["img", "area"], "attrs": ["src", "href"]},
    {"canonicalize": True},
    {"deny_extensions": []},
    {"strip": False},
    {"process_value": lambda url: None if "?" in url else url.rpartition("/")[2]},
    {"tags": "*", "attrs": "*", "deny_tags": "area", "deny_attrs": "rel"},
    {"schemes": ()},
]


def invented_page(rng):
    def address():
        return "".join(rng.choices(PARTS, k=rng.randrange(4)))

    def link():
        text = rng.choice(["{}", "<b>{}</b> more", "<!-- {} -->"]).format(rng.randrange(6))
        forms = [
            '<a href="{}">{}</a>',
            '<a rel="nofollow" href="{}">{}</a>',
            '<area href="{}">{}',
            '<img src="{}">{}',
        ]
        return rng.choice(forms).format(address(), text)

    base = rng.choice(["", "", f'<base href="{address()}">'])
    body = "".join(f"<{tag}>{''.join(link() for _ in range(15))}</{tag}>" for tag in ("p", "div"))
    encoding = rng.choice(["utf-8", "latin-1"])
    return HtmlResponse(rng.choice(PAGES), body=f"<head>{base}</head><body>{body}", encoding=encoding)


def links_or_error(extractor, response):
    try:
        return extractor.extract_links(response)
    except ValueError as error:
        return type(error)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "+".join(options) or "plain")
def test_it_gives_scrapys_links_with_each_option(options):
    if not options.keys() <= inspect.signature(LinkExtractor).parameters.keys():
        pytest.skip("this Scrapy lacks the option")
    ours, scrapys, rng, found = (
        sitecluster.LinkExtractor(**options),
        LinkExtractor(**options),
        random.Random(1),
        0,
    )
    for response in (invented_page(rng) for _ in range(150)):
        expected = links_or_error(scrapys, response)
        assert links_or_error(ours, response) == expected, response.text
        found += isinstance(expected, list) and len(expected)
    assert found > 30


def test_it_can_be_pickled_as_scrapys_can():
    copy = pickle.loads(pickle.dumps(sitecluster.LinkExtractor(allow="shop")))
    response = HtmlResponse("http://a.example/", body=b'<a href="shop">1</a><a href="blog">2</a>')
    assert [link.url for link in copy.extract_links(response)] == ["http://a.example/shop"]
