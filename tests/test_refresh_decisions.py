"""The refresh's decisions, as tables: what is a change, what is removed, and what is fetched next."""

from collections import Counter

import pytest

from sitecluster.page.teasers import SITEMAP, Teaser
from sitecluster.records.accounting import Unrecorded
from sitecluster.records.entities import Row
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.refresh.comparison import Comparison, entity_of
from sitecluster.refresh.differences import differences, digest_of, nested_changes
from sitecluster.refresh.history import history_in, save_changes
from sitecluster.refresh.plan import SitePlan
from sitecluster.refresh.rewording import Rewording
from sitecluster.refresh.today import Check, Errand, State, Today, log_check
from sitecluster.refresh.yesterday import Known, Yesterday, pack_teasers
from sitecluster.store.sqlite import IN_MEMORY, SqliteStore
from sitecluster.urls.parsing import key_of

HOME = "http://shop.example"
LIST, MAP = HOME + "/list", HOME + "/sitemap.xml"
COUNT = 30
WRAPPER = Wrapper("t", [Field(name, [], fill=1) for name in ("name", "sku", "note")])


def url_of(number):
    return f"{HOME}/p/{number}"


def row_of(number, url=None, **values):
    values = {"name": f"Thing {number}", "sku": f"K{number}", "note": "Plain"} | values
    return Row(url or url_of(number), "t", WRAPPER, values, content=hash(str(values)))


def teasers(numbers=range(COUNT), reworded=(), place=1):
    return pack_teasers(Teaser(key_of(url_of(n)), place, 1 + (n in reworded), 1) for n in numbers)


def two_days(checks, *more_pages):
    pages = [
        *(entity_of(row_of(n), key_of) for n in range(COUNT)),
        Known(LIST, "", teasers=teasers()),
        *more_pages,
    ]
    yesterday = Yesterday(1, {key_of(page.url): page for page in pages}, wrappers=[WRAPPER])
    store = SqliteStore(IN_MEMORY)
    for check in checks:
        log_check(store, check)
    today = Today(store, yesterday)
    today.catch_up()
    return yesterday, today


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("Blue", "Red", True),
        ("Blue", None, True),
        ("Posted 3 days ago", "Posted 4 days ago", False),
        ("3 seats", "4 seats", True),
        (["a", "b"], ["b", "a"], False),
        (["a", "b"], ["a"], True),
        (f"{HOME}/a.jpg?v=1", f"{HOME}/a.jpg?v=2", False),
        (f"{HOME}/a.jpg?v=1", f"{HOME}/b.jpg?v=1", True),
        (f"{HOME}/watch?v=1", f"{HOME}/watch?v=2", True),
        (f"{HOME}/a.pdf?Signature=x", f"{HOME}/a.pdf?Signature=y", False),
    ],
)
def test_what_counts_as_a_changed_value(old, new, is_change):
    found = differences(WRAPPER, {"note": old}, WRAPPER, {"note": new})
    assert list(found) == ["note"] * is_change


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([{"sku": "b", "size": "M"}, {"sku": "a", "size": "S"}], []),
        ([{"sku": "a", "size": "S"}], [("removed", "b")]),
        (
            [{"sku": "a", "size": "L"}, {"sku": "b", "size": "M"}, {"sku": "c"}],
            [("changed", "a"), ("added", "c")],
        ),
        (["no", "records"], []),
    ],
)
def test_nested_records_are_matched_by_their_keys(new, expected):
    old = [{"sku": "a", "size": "S"}, {"sku": "b", "size": "M"}]
    assert [(change["change"], change["key"]) for change in nested_changes("offers", old, new)] == expected


SOUND = [Check(url_of(n), State.READ, Errand.AUDIT) for n in range(10, 16)]
UNLISTED = Check(LIST, State.OTHER, teasers=teasers(range(1, COUNT)))
LISTED = Check(LIST, State.OTHER, teasers=teasers())
GONE, ELSEWHERE = Check(url_of(0), State.GONE), HOME + "/new/0"
MOVED = [Check(url_of(0), State.MOVED, moved_to=ELSEWHERE), Check(ELSEWHERE, State.NEW)]
FATES = {
    "gone and unlisted": ([UNLISTED, GONE, *SOUND], [], ["removed"]),
    "gone for a first day, but listed": ([LISTED, GONE, *SOUND], [], []),
    "failed": ([UNLISTED, Check(url_of(0), State.FAILED), *SOUND], [], []),
    "gone like every other page": ([Check(url_of(n), State.GONE, Errand.AUDIT) for n in range(6)], [], []),
    "another page stands at its URL": ([UNLISTED, Check(url_of(0), State.STRANGE), *SOUND], [], ["removed"]),
    "as it was": ([Check(url_of(0), State.READ), *SOUND], [row_of(0)], []),
    "edited": (
        [Check(url_of(0), State.READ, differing=["note"]), *SOUND],
        [row_of(0, note="New")],
        ["changed"],
    ),
    "redirected to its new URL": ([*MOVED, *SOUND], [row_of(0, ELSEWHERE)], []),
    "redirected to another product": ([*MOVED, *SOUND], [row_of(99, ELSEWHERE)], ["removed", "added"]),
    "found again by its code": ([UNLISTED, GONE, *SOUND], [row_of(0, ELSEWHERE)], []),
    "a new product": (SOUND, [row_of(99)], ["added"]),
    "a known product under a further URL": (SOUND, [row_of(0, ELSEWHERE)], []),
}


@pytest.mark.parametrize("case", FATES)
def test_what_is_reported_of_an_entity(case):
    checks, rows, expected = FATES[case]
    changes = []
    old = list(map(row_of, range(COUNT)))
    table = list(
        Comparison(*two_days(checks), "now", changes.append, Unrecorded()).table(
            lambda: old, rows, set(), True
        )
    )
    assert [change["change"] for change in changes] == expected
    assert len(table) == COUNT + expected.count("added") - expected.count("removed")


@pytest.mark.parametrize("link", ["?id={}", "?t={}", "?s={}", "?t={}&sid={day}", "?id={}&signature={day}"])
@pytest.mark.parametrize(
    ("today", "is_whole", "expected"),
    [
        ([9, 1, 2, 3], True, {"added": 1}),
        ([3, 2, 1], True, {}),
        ([1, 2, 9], True, {"added": 1, "removed": 1}),
        ([1, 2], False, {}),
        ([], True, {}),
    ],
)
def test_what_is_reported_of_the_rows_of_a_list(link, today, is_whole, expected):
    wrapper = Wrapper("t", [Field("url", []), Field("name", [])], rows=["any"], key="url")

    def values(number, day):
        return {"url": f"{HOME}/topic" + link.format(number, day=day * 20), "name": f"Topic {number}"}

    yesterday, changes = Yesterday(1, wrappers=[wrapper]), []
    comparison = Comparison(
        yesterday, Today(SqliteStore(IN_MEMORY), yesterday), "now", changes.append, Unrecorded()
    )
    old = [Row(LIST, "t", wrapper, values(number, "a")) for number in (1, 2, 3)]
    rows = [Row(LIST, "t", wrapper, values(number, "b")) for number in today]
    table = list(comparison.table(lambda: old, rows, set(), is_whole))
    assert Counter(change["change"] for change in changes) == expected
    assert len(table) == 3 + expected.get("added", 0) - expected.get("removed", 0)


def audited(finds):
    return [Check(url_of(n), State.READ, Errand.AUDIT, differing=["name"] * (n < finds)) for n in range(16)]


SITEMAP_PAGE = Known(MAP, "", teasers=teasers(place=SITEMAP), is_index=True)
PLANS = {
    "a sitemap comes first": ([], [SITEMAP_PAGE], {Errand.COVER: 1}),
    "a new date": (
        [Check(MAP, State.OTHER, teasers=teasers(reworded=[4], place=SITEMAP))],
        [SITEMAP_PAGE],
        {Errand.DATE: 1},
    ),
    "dates that are as they were": (
        [Check(MAP, State.OTHER, teasers=teasers(place=SITEMAP))],
        [SITEMAP_PAGE],
        {Errand.AUDIT: 8},
    ),
    "else the lists come first": ([], [], {Errand.COVER: 1}),
    "reworded links": ([Check(LIST, State.OTHER, teasers=teasers(reworded=[4, 5]))], [], {Errand.TEXT: 2}),
    "an entity has left the list": ([UNLISTED], [], {Errand.UNSEEN: 1}),
    "a list that is as it was": ([LISTED], [], {Errand.AUDIT: 16}),
    "an audit with no find": ([LISTED, *audited(0)], [], {}),
    "an audit with one find": ([LISTED, *audited(1)], [], {Errand.AUDIT: COUNT - 16}),
    "an audit with two finds": ([LISTED, *audited(2)], [], {Errand.UNSEEN: COUNT - 16}),
    "a list that fails": ([Check(LIST, State.FAILED)], [], {Errand.UNSEEN: 20}),
}


@pytest.mark.parametrize("case", PLANS)
def test_what_is_fetched_next(case):
    checks, more_pages, expected = PLANS[case]
    yesterday, today = two_days(checks, *more_pages)
    assert Counter(SitePlan(yesterday.pages, yesterday, today, ()).next_errands().values()) == expected


@pytest.mark.parametrize(
    ("url", "field", "expected"),
    [
        (
            None,
            None,
            [
                ("name", None, "Thing"),
                ("url", url_of(0), ELSEWHERE),
                ("note", "A", "B"),
                ("name", "Other", None),
            ],
        ),
        (url_of(0), "note", [("note", None, "A"), ("note", "A", "B")]),
        (ELSEWHERE, "name", [("name", None, "Thing")]),
        (url_of(1), "note", []),
    ],
)
def test_the_history_follows_an_entity_through_its_move(url, field, expected):
    store = SqliteStore(IN_MEMORY)
    changes = [
        {"change": "added", "url": url_of(0), "record": {"name": "Thing", "note": "A"}},
        {
            "change": "changed",
            "url": ELSEWHERE,
            "fields": {"url": [url_of(0), ELSEWHERE], "note": ["A", "B"]},
        },
        {"change": "removed", "url": url_of(1), "record": {"name": "Other"}},
    ]
    for run, change in enumerate(changes, 2):
        save_changes(store, run, "now", iter([change | {"time": "now"}]))
        Yesterday(run).save(store)
    assert [(row["field"], row["old"], row["new"]) for row in history_in(store, url, field)] == expected


@pytest.mark.parametrize(("moved", "counters"), [(40, {"Posts: #"}), (20, set())])
def test_a_number_that_also_falls_is_a_counter_only_if_it_moves_on_most_pages(moved, counters):
    rewording = Rewording(())
    for n in range(50):
        rewording.learn(thread(f"Posts: {n + 5}"), thread(f"Posts: {n + 5 + (-1) ** n * (n < moved)}"))
    assert rewording.counters == counters
    assert rewording.is_a_counter(Field("posts", [], type="number")) == bool(counters)


def thread(*lines):
    return "\n".join(("Ana wrote", "The printer is on fire.", *lines))


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        (thread("Posts: 12"), thread("Posts: 14"), False),
        (thread("Posts: 12"), thread("Posts: 14", "Bo wrote"), True),
        (thread("Seats: 12"), thread("Seats: 14"), True),
        (thread("Thing 1", "Thing 2"), thread("Thing 2", "Thing 3"), False),
        (thread("Thing 1", "Thing 2"), thread("Thing 2", "Thing 3").replace("fire", "ice"), True),
        ("Tags: red, green, blue", "Tags: blue, red, green", False),
        ("Home 2, away 1", "Home 1, away 2", True),
        (
            f"See {HOME}/a.jpg?Expires=1&Signature=x here",
            f"See {HOME}/a.jpg?Expires=2&Signature=y here",
            False,
        ),
    ],
)
def test_what_counts_as_a_change_inside_a_text(old, new, is_change):
    rewording = Rewording({digest_of(f"Thing {number}") for number in range(COUNT)})
    for posts in range(5):
        rewording.learn(thread(f"Posts: {posts}"), thread(f"Posts: {posts + 2}"))
    wrapper = Wrapper("t", [Field("text", [], type="prose")])
    differs = differences(wrapper, {"text": old}, wrapper, {"text": new})
    assert bool(differs and rewording.is_a_change(wrapper.fields[0], old, new)) == is_change
