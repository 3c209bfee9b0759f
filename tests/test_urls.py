"""What is read from a URL alone: its shape, whether it acts or logs in, and whether it is a next page."""

import pytest

from sitecluster.policy.vocabulary import Vocabulary
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape


@pytest.mark.parametrize(
    "path", ["/login", "/user/sign-in", "/wp_login.php", "/Special:UserLogin", "/?do=logon"]
)
def test_a_login_is_known_by_its_word(path):
    assert looks_like_login(split_url(path))


@pytest.mark.parametrize("path", ["/design-in-practice", "/blog-on-cooking", "/catalog-on-sale", "/Blog-On"])
def test_the_end_of_another_word_is_no_login(path):
    assert not looks_like_login(split_url(path))


def test_a_later_run_gives_urls_the_shapes_that_the_stored_ones_have():
    first = Vocabulary()
    paths = [
        f"/{word}/1?do=edit"
        for word in ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "omega"]
    ]
    stored = [str(first.learn(split_url(path))) for path in paths]
    second = Vocabulary()
    for text in stored:
        second.adopt(Shape.parse(text))
    for path in ("/omega/2", "/alpha/2?do=edit"):
        assert second.learn(split_url(path)) == first.shape_of(split_url(path))
    assert str(second.shape_of(split_url("/omega/2?do=edit"))) == "/{slug}/{int}"
