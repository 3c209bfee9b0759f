"""What is read from a URL alone: its shape, whether it acts or logs in, and whether it is a next page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecluster.page.html import parse_html
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.columns import distinct, strings
from sitecluster.urls.first_matches import first_matches, matched_again
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import parse_pattern


@pytest.mark.parametrize(
    "path", ["/login", "/user/sign-in", "/wp_login.php", "/Special:UserLogin", "/?do=logon"]
)
def test_a_login_is_known_by_its_word(path):
    assert looks_like_login(split_url(path))


@pytest.mark.parametrize("path", ["/design-in-practice", "/blog-on-cooking", "/catalog-on-sale", "/Blog-On"])
def test_the_end_of_another_word_is_no_login(path):
    assert not looks_like_login(split_url(path))


def test_distinct_values_keep_their_first_order_in_a_long_list():
    urls = [
        f"https://x.com/{n if n % 40 else n // 80}/{'a' * (n % 3 * 60)}"[: 5 if n % 5000 == 1 else None]
        for n in range(90_000)
    ]
    assert distinct([strings(urls[:7]), strings(urls[7:])]).to_pylist() == list(dict.fromkeys(urls))


def test_matching_again_gives_what_matching_anew_gives():
    urls = strings(
        [f"https://x.com/{'ab'[n % 2]}/{n if n % 3 else 'new'}{'/edit' * (n % 7 == 0)}" for n in range(3000)]
    )
    before, after = (
        list(map(parse_pattern, texts))
        for texts in (
            ["/a/{int}", "/b/{slug}", "/a/{slug}/edit"],
            ["/b/new", "/a/{slug}/edit", "/b/{slug}", "/a/{int}", "/{**}"],
        )
    )
    again = matched_again(matched_again(None, before, urls), after, urls)
    assert again.matches.tolist() == first_matches(after, urls).tolist()


_PIECES = st.lists(
    st.sampled_from(["a", "b.html", "/", ".", "..", "?", "=", ";", ":", "%2F", "é", " "]), max_size=6
).map("".join)
_RELATIVE = _PIECES.filter(lambda address: not address.strip().startswith("/"))


@given(page=_PIECES, addresses=st.lists(_RELATIVE, min_size=1, max_size=30))
def test_relative_links_resolve_against_their_page_whatever_is_cached(page, addresses):
    url = "http://a.example/" + page
    root = parse_html("".join(f'<a href="{address}">x</a>' for address in addresses))
    resolved = (resolve(url, address.strip()) for address in addresses if address.strip())
    assert [link for _, link in Page(url, root).anchors] == [
        link for link in resolved if link.startswith("http://")
    ]
