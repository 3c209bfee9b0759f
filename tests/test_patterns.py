"""URL terms, the pattern grammar, and that every way of matching agrees."""

import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecluster import cluster
from sitecluster.errors import InputError
from sitecluster.steering.policy.rules import parse_rule
from sitecluster.urls import bulk
from sitecluster.urls.columns import strings
from sitecluster.urls.matching import Matcher
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import parse_pattern

WORDS = [
    "a",
    "b",
    "12",
    "7",
    "x-3",
    "a.html",
    "deadbeef99",
    "é",
    "東京",
    "T:x",
    "a b",
    "50%",
    "{x}",
    "a+b",
    "*",
]
SEGMENTS = [
    "a",
    "b",
    "é",
    "{int}",
    "{hex}",
    "{slug}",
    "*",
    "{slug}-{int}",
    "{a|12}",
    "T:{slug}",
    "{slug}.html",
    "a%20b",
]
PARAMS = ["p", "q", "p={int}", "q=a", "p={slug}", "q=é", "p={a|b}", "q=a%20b"]


@st.composite
def urls(draw):
    def spelled(word):
        return quote(word, safe=draw(st.sampled_from(["", ":"])))

    path = "".join("/" + spelled(word) for word in draw(st.lists(st.sampled_from(WORDS), max_size=4)))
    pairs = draw(st.lists(st.tuples(st.sampled_from("pqr"), st.sampled_from(WORDS)), max_size=3))
    query = "&".join(f"{name}={spelled(value)}" for name, value in pairs)
    ending = (
        draw(st.sampled_from(["", "/"])) + "?" * bool(query) + query + draw(st.sampled_from(["", "#top"]))
    )
    return f"https://{draw(st.sampled_from(['', 'www.']))}x.com{path}{ending}"


@st.composite
def patterns(draw):
    segments = draw(st.lists(st.sampled_from(SEGMENTS), max_size=3))
    if draw(st.booleans()):
        segments.insert(draw(st.integers(0, len(segments))), "{**}")
    params = draw(st.lists(st.sampled_from(PARAMS), max_size=2))
    return parse_pattern("/" + "/".join(segments) + "?" * bool(params) + "&".join(params))


@given(st.lists(patterns(), min_size=1, max_size=8), st.lists(urls(), min_size=10, max_size=30))
def test_pattern_regex_matcher_and_arrays_agree(listed, spelled):
    expected = []
    for url in spelled:
        matching = [pattern.matches(split_url(url)) for pattern in listed]
        assert [re.search(pattern.regex("x.com"), url) is not None for pattern in listed] == matching
        expected.append(matching.index(True) if any(matching) else -1)
    assert [-1 if (i := Matcher(listed).first(split_url(url))) is None else i for url in spelled] == expected
    assert bulk._match_chunk(listed, strings(spelled)).tolist() == expected
    assert all(parse_pattern(pattern.text) == pattern for pattern in listed)


@given(st.lists(urls(), min_size=1, max_size=25))
def test_learned_patterns_cover_their_urls_and_survive_printing(spelled):
    model = cluster(spelled)
    for url in spelled:
        match = model.classify(url)
        assert re.search(match.regex, url)
        assert parse_rule(match.pattern).matches(url, split_url(url))
        assert parse_pattern(match.pattern).is_linear


@given(st.text())
def test_any_text_splits_and_its_spelling_is_stable(text):
    url = split_url("/" + text.lstrip("/"))
    assert split_url(url.path + "/" * bool(url.segments)).segments == url.segments


def test_spellings_of_one_url_are_equal():
    same = ["https://WWW.Bücher.example:443/caf%C3%A9/?q=a+b#x", "xn--bcher-kva.example/café/?q=a%20b"]
    assert split_url(same[0]) == split_url(same[1])
    assert split_url("/a.do;jsessionid=x?id=1;b=2").params == (("id", "1"), ("b", "2"), ("jsessionid", "x"))


@pytest.mark.parametrize(
    ("rule", "url", "matches"),
    [
        ("/docs/*", "https://x.com/docs/a?b=1", True),
        ("/docs/*", "https://x.com/docs/a/b", False),
        ("/docs/**", "https://x.com/docs/a/b", True),
        ("/**/print", "https://x.com/print/", True),
        ("/**.pdf", "https://x.com/a/b.pdf", True),
        ("/s?facet=*&a", "https://x.com/s?a=1&z=2&facet=", True),
        ("/s?facet=*", "https://x.com/s?subfacet=1", False),
        ("/**?filter_*", "https://x.com/a?filter_size=1", True),
        ("x.com/a", "http://www.x.com:81/a", True),
        ("y.com/a", "https://x.com/a", False),
        ("*.x.com/**", "https://blog.x.com/", True),
        (r"re:/\d{1,3}$", "https://x.com/a/12", True),
    ],
)
def test_rules_match_as_documented(rule, url, matches):
    assert parse_rule(rule).matches(url, split_url(url)) == matches


@pytest.mark.parametrize("rule", ["docs/*", "", "/a/{name}", "/a/{int", "re:(", "x.com", r"/\d{2}"])
def test_a_bad_rule_is_refused(rule):
    with pytest.raises(InputError):
        parse_rule(rule)
