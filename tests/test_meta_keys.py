"""Whose a key in a request's meta is."""

from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.settings import Settings

from sitecluster.crawl.meta_keys import MetaKeys
from tests.spiders import Follow


class Shared(dict):
    get_json, put_json = dict.get, dict.__setitem__


def request(**meta):
    return Request("http://shop.example/", meta=meta)


def meta_keys(store=None, middlewares=()):
    settings = Settings({"SPIDER_MIDDLEWARES": dict.fromkeys(middlewares, 500)})
    keys = MetaKeys(
        SimpleNamespace(spidercls=Follow, settings=settings), Shared() if store is None else store
    )
    keys.watch_callbacks()
    return keys


def test_a_key_belongs_to_whoever_set_it_first():
    keys = meta_keys()
    keys.note_users(["item", "dont_redirect", "rule"])
    queued = request(item={}, dont_redirect=True, rule=0, trace="a")
    keys.note_added(queued)
    # The spider copies all of it into its next request.
    keys.note_users(queued.meta)
    assert keys.users_keys(queued) == ["item"]


def test_another_worker_knows_the_frameworks_keys_and_takes_the_rest_for_the_users():
    store = Shared()
    first, second = meta_keys(store), meta_keys(store)
    first.note_added(request(trace="a"))
    queued = request(item={}, trace="a")
    second.note_queued(queued)
    second.note_added(queued)
    assert second.users_keys(queued) == ["item"]


@pytest.mark.parametrize(("middlewares", "users"), [(["tests.spiders.Counting"], ["item"]), ([], [])])
def test_a_middleware_of_the_project_may_hand_on_an_item(middlewares, users):
    keys, queued = meta_keys(middlewares=middlewares), request(item={"name": "a"}, trace="a")
    keys.note_added(queued)
    assert keys.users_keys(queued) == users


def test_without_sight_of_the_callbacks_every_key_is_the_users():
    keys = MetaKeys(SimpleNamespace(spidercls=Follow, settings=Settings()), Shared())
    keys.note_added(request(item={}))
    assert keys.users_keys(request(item={})) == ["item"]
