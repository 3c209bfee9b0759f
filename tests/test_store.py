"""One contract for both stores."""

import pytest

from sitecluster.store.base import VISITS, Entry
from sitecluster.store.redis import RedisStore
from sitecluster.store.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "redis"])
def reopen(request, tmp_path):
    """Gives the store as the next run finds it."""
    opened, client = [], request.getfixturevalue("shared").client if request.param == "redis" else None

    def reopen():
        if opened:
            opened.pop().close(finished=False)
        if request.param == "sqlite":
            opened.append(SqliteStore(tmp_path / "state.sqlite"))
        else:
            opened.append(RedisStore(client, "contract"))
            opened[0].join(timeout=30, flush=False)
        return opened[0]

    yield reopen
    opened.pop().close(finished=False)


def filled(store, *pairs, lane=1):
    store.define_lane(lane, f"lane {lane}")
    for priority, rank in pairs:
        assert store.push(lane, Entry(rank, priority, f"/{rank}", "[]", b"request"), None)
    return store


def test_a_lane_serves_by_priority_and_then_by_rank(reopen):
    store = filled(reopen(), (0, 5), (1, -9), (0, -3), (-2, 1 << 48), (0, 7))
    served = [store.lease(1) for _ in range(6)]
    assert [entry and entry.rank for entry, _ in served] == [-9, 7, 5, -3, 1 << 48, None]
    assert [head for _, head in served] == [(0, 7), (0, 5), (0, -3), (-2, 1 << 48), None, None]
    assert served[0][0] == Entry(-9, 1, "/-9", "[]", b"request")


def test_a_fingerprint_is_queued_once_across_runs(reopen):
    store = filled(reopen())
    assert store.push(1, Entry(1, 0, "/a", "[]", b"a"), b"print")
    store.acknowledge(store.lease(1)[0].rank, None)
    store = reopen()
    assert not store.push(1, Entry(2, 0, "/a", "[]", b"a"), b"print")
    assert [store.note_seen(b"other"), store.note_seen(b"other")] == [True, False]


def test_only_what_was_not_acknowledged_comes_back(reopen):
    store = filled(reopen(), (0, 1), (0, 2), (0, 3))
    store.acknowledge(store.lease(1)[0].rank, b"visit")
    store.lease(1)
    number = store.new_number()
    store = reopen()
    assert store.resumed
    assert [tuple(news) for news in store.lane_news()] == [(1, "lane 1", 2, (0, 2))]
    assert store.visits_of_others(0, 10) == list(store.records(VISITS)) == [b"visit"]
    assert store.new_number() > number


def test_requests_move_between_lanes_whole(reopen):
    store = filled(filled(reopen(), (0, 1), (0, 2)), lane=2)
    assert store.move(Entry(1, 0, "/1", "[7]"), 1, 2)
    assert not store.move(Entry(1, 0, "/1", "[7]"), 1, 2)
    store.give_back(store.lease(1)[0], 2)
    assert (store.head(1), store.head(2)) == (None, (0, 2))
    assert [store.lease(2)[0][3:] for _ in range(2)] == [("[]", b"request"), ("[7]", b"request")]


def test_a_scan_gives_every_request_once_from_the_far_end(reopen):
    pairs = [(rank % 3, rank) for rank in range(-600, 600)]
    store = filled(reopen(), *pairs)
    assert [(entry.priority, entry.rank) for entry in store.entries(1)] == sorted(pairs)


def test_logs_and_values_last(reopen):
    store = filled(reopen())
    for record in (b"a", b"b", b"c"):
        store.append("log", record)
    store.put_json("name", {"é": [1]})
    store = reopen()
    assert (store.length("log"), store.read("log", 1, 5), store.length("none")) == (3, [b"b", b"c"], 0)
    assert (store.get_json("name"), store.get("none")) == ({"é": [1]}, None)


def test_turns_and_locks_that_only_a_snapshot_holds_are_given_back(shared):
    client = shared.client
    one, other = RedisStore(client, "snapshot"), RedisStore(client, "snapshot")
    for store in (one, other):
        store.join(timeout=30, flush=False)
    assert one.take_turn("host", 1, 0, concurrency=1) is None
    assert one.try_lock("learning")
    one.commit()
    snapshot = {key: client.dump(key) for key in client.scan_iter("snapshot:*")}
    one.end_turn("host", 1, 0)
    one.unlock("learning")
    one.commit()
    for key, value in snapshot.items():
        client.restore(key, 0, value, replace=True)
    assert other.take_turn("host", 2, 0, concurrency=1) == 0
    one.commit()
    assert other.take_turn("host", 2, 0, concurrency=1) is None
    assert other.try_lock("learning")
