"""The policy's decisions, one site and no frontier."""

from math import comb

import pytest

from sitecluster.model.model import site_model
from sitecluster.model.templates import SiteModel, Template
from sitecluster.page.html import parse_html
from sitecluster.page.outline import walk
from sitecluster.page.page import Page
from sitecluster.steering.checks.audits import most_missed
from sitecluster.steering.flight import Flight
from sitecluster.steering.logins import LoginWalls
from sitecluster.steering.policy.buckets import Bucket, Origin
from sitecluster.steering.policy.judge import Outcome
from sitecluster.steering.policy.memory import Memory
from sitecluster.steering.policy.modes import make_mode
from sitecluster.steering.policy.noise import differences
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.targets import Targets, Wanted
from sitecluster.steering.policy.visits import Finding, Visit
from sitecluster.steering.policy.yields import BucketState, Reward, Tally
from sitecluster.steering.queue.links import Lease, Link, Reply
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import split_url
from tests.simulator.run import Simulation
from tests.sites import catalogue, note, page, product

HOME = "http://a.example"


class Site:
    def __init__(self, mode="guard", *targets):
        self.policy = SitePolicy("a.example", make_mode(mode, True, 30), Targets.parse(targets), Memory())

    def bucket(self, path, queued=0):
        bucket = self.policy.bucket_for(HOME + path, split_url(HOME + path), 0, Origin.PLAIN)
        self.policy.yields.shift(bucket, queued=queued)
        return bucket

    def fetch(self, path, html, item=None, **known):
        url, judge = split_url(HOME + path), self.policy.judge
        visit = Visit(HOME + path, "a.example", self.bucket(path), Finding.DISTINCT, is_page=True, **known)
        reading = judge.read(visit, url, parsed := Page.parse(HOME + path, html))
        if item:
            visit.items, visit.new_items = 1, judge.judge_item(item, visit, url, reading)
        self.policy.record(Outcome(visit, url, reading, parsed))
        return visit.finding

    def is_parked(self, path):
        return self.policy.verdict(self.bucket(path)).parked

    def send(self, path, count):
        self.policy.yields.shift(self.bucket(path), flying=count)

    def dry_run(self, length, path="/empty/a{}"):
        for number in range(length):
            self.fetch(path.format(10_000 + number), page("<p>Nothing here</p>"))


@pytest.mark.parametrize(
    "markup",
    [
        "<p>{0}.{0}1</p>",
        "<img src='/pictures/a{0}b.jpg'>",
        """<script type="application/ld+json">{{"price": "{0}.50"}}</script>""",
    ],
)
def test_numbers_pictures_and_embedded_json_are_facts(markup):
    site = Site()
    assert {site.fetch(f"/p/{n}", page(markup.format(7 * n + 300))) for n in range(40)} == {Finding.FRESH}


def test_a_page_that_only_repeats_its_url_pays_only_if_a_list_named_it():
    site = Site()
    findings = [site.fetch(f"/day/{n}", page(f"<h1>Day {n}</h1>")) for n in range(100, 105)]
    assert Finding.FRESH not in findings[1:]
    assert site.fetch("/day/777", page("<h1>Day 777</h1>"), listed_with=5) is Finding.DISTINCT


def test_a_new_item_overrules_a_likeness_of_text():
    site = Site()
    site.fetch("/p/1", product(1), {"colour": "red"})
    assert site.fetch("/p/1?v=2", product(1), {"colour": "blue"}) is Finding.FRESH
    assert site.fetch("/p/1?v=3", product(1), {"colour": "blue"}) is not Finding.FRESH


def test_what_differs_between_two_fetches_is_no_longer_news():
    def counted(hits):
        return page(f"<p>Nothing here</p><small>{hits} visits</small>")

    site = Site()
    assert site.fetch("/t/a/1", counted(500)) is site.fetch("/t/a/2", counted(734)) is Finding.FRESH
    first, second = (walk(parse_html(counted(n))).facts for n in (734, 801))
    site.policy.judge.noise.learn(split_url(HOME + "/t/a/2"), differences(first, second))
    assert site.fetch("/t/a/3", counted(977)) is not Finding.FRESH


def tally(*outcomes):
    """A bucket's counts after pages that paid (P), missed (m), were empty (e) or were copies (c)."""
    counts = Tally()
    for outcome in "".join(outcomes):
        visit = Visit(HOME, "a.example", 1, Finding.STALE, is_page=True, listed_with=5 * (outcome == "e"))
        counts.count(visit, Reward(outcome == "P", 1, outcome == "P", is_copy=outcome == "c"), False)
    return counts


@pytest.mark.parametrize(
    ("outcomes", "queued", "rests"),
    [
        pytest.param("mm", 5, False, id="two misses say nothing"),
        pytest.param("mmm", 5, True, id="three misses rest a small bucket"),
        pytest.param("m" * 10, 400, False, id="a large bucket gets more tries"),
        pytest.param("m" * 15, 400, True, id="but only the root of its size"),
        pytest.param("P" + "m" * 25, 400, False, id="a find buys more misses"),
        pytest.param("P" * 50 + "m" * 79, 400, False, id="many finds buy the longest run"),
        pytest.param("P" * 50 + "m" * 80, 400, True, id="and no more"),
        pytest.param("m" * 30 + "P", 400, False, id="one find wakes a bucket"),
        pytest.param("e" * 39, 400, False, id="an index may be sparse"),
        pytest.param("e" * 40, 400, True, id="an index that stays empty"),
        pytest.param("e" * 20, 1, True, id="a chain of empty pages"),
        pytest.param("PP" + "e" * 45, 1, False, id="a chain that has paid crosses a gap"),
        pytest.param("P" + "c" * 15, 400, True, id="a find among copies was only the first way to a page"),
    ],
)
def test_when_a_bucket_rests(outcomes, queued, rests):
    bucket = Bucket.of("a.example", split_url(HOME + "/p/1"), 0, Origin.PLAIN, 0)
    state = BucketState(1, bucket, "", tally(outcomes), tally(outcomes), Tally(found=100), queued=queued)
    assert (state.tally.run >= state.patience) is rests


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        ("/p/red-chair", "/q/oak-table", True),
        ("/p/1", "/p/chair", False),
        ("/list?page=1", "/list?page=2", True),
        ("/list?page=1", "/list?sort=1", False),
        ("/a/b/c/d/e/f/g", "/a/b/c/d/e/f/g/h/i", True),
        ("/l?a=1&b=1&c=1&d=1", "/l?a=1&b=1&c=1&e=1&f=1", True),
    ],
)
def test_links_of_one_place_share_a_bucket_by_the_capped_form_of_their_urls(first, second, is_shared):
    site = Site()
    assert (site.bucket(first) == site.bucket(second)) is is_shared


@pytest.mark.parametrize("mode", [("guard",), ("focus", "/p/*")])
def test_a_bucket_waits_for_the_answers_that_may_rest_it_unless_it_paid_lately(mode):
    site = Site(*mode)
    for path in ("/empty/a", "/p/900"):
        site.bucket(path, queued=500)
    site.dry_run(14)
    for number in range(5):
        site.fetch(f"/p/{number}", product(number))
    assert site.policy.found >= 5
    site.send("/empty/a", 30)
    site.send("/p/900", 100)
    dry, paying = (site.policy.verdict(site.bucket(path)) for path in ("/empty/a", "/p/900"))
    assert (dry.wait, dry.parked, paying.wait) == (True, False, False)


def test_focus_parks_new_pages_that_guard_keeps():
    guard, focus = Site(), Site("focus", "/p/*")
    for site in (guard, focus):
        site.bucket("/note/1", queued=500)
        for number in range(40):
            site.fetch(f"/note/{number}", note(number))
    assert (guard.is_parked("/note/1"), focus.is_parked("/note/1")) == (False, True)


def test_evidence_outlives_thousands_of_visits_and_a_new_model():
    site = Site()
    site.bucket("/empty/a", queued=500)
    site.dry_run(40)
    bucket = site.bucket("/p/1")
    for number in range(3000):
        site.policy.replay(Visit(f"{HOME}/p/{number}", "a.example", bucket, Finding.FRESH, is_page=True))
    site.policy.adopt(SiteModel("a.example", [], []), {}, 3040)
    assert site.is_parked("/empty/a")
    assert site.policy.found >= 3000


def test_a_page_key_takes_three_experiments_and_one_counter_example_ends_it():
    site = Site()
    for number in range(3):
        assert not site.policy.keys.ignored
        site.fetch(f"/p/{number}", product(number))
        site.fetch(f"/p/{number}?ref=mail", product(number))
    assert {what for _, what in site.policy.keys.ignored} == {"?ref"}
    site.fetch("/p/2?ref=other", product(77))
    assert not site.policy.keys.ignored


def test_urls_that_differ_only_in_a_session_id_say_nothing_of_their_other_parts():
    site = Site()
    for number in range(10):
        for session in "ab":
            site.fetch(f"/p/{number}?do=show&sid={session}", product(number))
    assert {what for _, what in site.policy.keys.ignored} == {"?sid"}


@pytest.mark.parametrize(("skipped", "audited"), [(3310, 300), (50, 20), (7, 0), (0, 30)])
def test_the_bound_is_the_largest_number_that_an_empty_audit_leaves_plausible(skipped, audited):
    def chance_of_no_find(wanted):
        return comb(skipped + audited - wanted, audited) / comb(skipped + audited, audited)

    assert most_missed(skipped, audited, 0) == max(
        n for n in range(skipped + 1) if chance_of_no_find(n) > 0.05
    )


def test_a_calendars_months_count_on_whatever_days_come_between():
    site, findings = Site(), []
    for month in range(10, 22):
        findings.append(site.fetch(f"/cal/{month + 500}", page(f"<h1>Month {month}</h1>")))
        for day in range(100, 106):
            site.fetch(f"/cal/{month + 500}/{day}", page(f"<h1>Day {day}</h1>"))
    assert Finding.FRESH not in findings[2:]


def test_a_split_template_passes_its_items_on_to_the_part_that_has_them():
    wanted = Wanted(Targets.parse(["items"]))
    visits = [
        Visit(HOME + path, "a.example", 1, Finding.FRESH, template="t-0001", is_page=True, items=items)
        for path, items in (("/p/1", 1), ("/note/1", 0))
    ]
    for visit in visits:
        wanted.note(visit)
    model = SiteModel("a.example", [Template(id, "a.example") for id in ("t-0001", "t-0002")], [])
    wanted.adopt(model, {HOME + "/p/1": "t-0002", HOME + "/note/1": "t-0001"}, visits)
    assert [wanted.is_kin(visit) for visit in visits] == [True, False]


def test_a_page_counts_under_the_model_that_came_while_its_callback_ran():
    learned = site_model(Simulation(catalogue(10, notes=1), HOME + "/", {}).run().summary.model, "a.example")
    site, url, html = Site(), split_url(HOME + "/note/77-0"), note("new")
    lease = Lease(
        Entry(1, 0, HOME + "/note/77-0", "[]"), url, Link(), "a.example", site.bucket("/note/77-0"), ""
    )
    flight = Flight(lease, site.policy, LoginWalls(site.policy.pattern_of))
    flight.read(Reply(lease.entry.url, 200, html.encode(), "text/html", Page.parse(lease.entry.url, html)))
    site.policy.adopt(learned, {}, 0)
    visit = flight.outcome().visit
    assert (visit.template, visit.fits_no_template) == (learned.match(url).template, False)
