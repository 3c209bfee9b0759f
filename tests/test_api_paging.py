"""Invented APIs, with random names for their paging and random caps, against the rule for a list's end."""

import json
import random
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.page.paging.answers import Ask, ListPage
from sitecluster.page.paging.progress import Progress
from tests.conftest import QUICK
from tests.sites import page, prose

API = "https://api.example/things"
STYLES = (
    "page",
    "page from 0",
    "offset",
    "offset from 1",
    "echoed page",
    "cursor",
    "empty cursor",
    "link",
    "header",
)


class Invented:
    """It has a key and a filter beside its paging. A cap ends some before their last row."""

    def __init__(self, seed):
        chance = self._chance = random.Random(seed)
        self.style, self.size = chance.choice(STYLES), chance.choice((7, 10, 12, 20, 25, 33, 100))
        self.rows = [{"id": n, "name": f"thing {n}"} for n in range(chance.randint(1, 9 * self.size))]
        self._name, self._key, self._filter, self._rows = (prose((seed, n), 1) for n in range(4))
        self._has_a_total = chance.random() < 0.4
        self._total = random.Random(-seed).choice(("total", prose((seed, 4), 1)))
        # A cap of one page of an odd size cannot be told from a whole list.
        self.cap = self.size * chance.randint(2, 5) if chance.random() < 0.15 else len(self.rows)
        # An empty page with no total is an end, for all that anyone can tell.
        self._past_the_cap = chance.choice(("refuse", "repeat", "empty")[: 2 + self._has_a_total])
        first = {"page": "1", "page from 0": "0", "offset": "0", "offset from 1": "1", "empty cursor": ""}
        pairs = [f"{self._name}={first[self.style]}"] if self.style in first else []
        pairs += ["api_token=secret", f"{self._filter}={chance.choice('17')}"]
        self.start = f"{API}?{'&'.join(chance.sample(pairs, len(pairs)))}"

    def _place(self, text):
        if not text:
            return 0
        if text.startswith("c"):
            return int(text[1:], 16)
        if not text.isdecimal():
            return 0
        at = max(int(text) - (self.style in ("page", "offset from 1", "echoed page")), 0)
        return at * self.size if "page" in self.style else at

    def answer(self, ask):
        asked, start = (dict(parse_qsl(urlsplit(url).query)) for url in (ask.url, self.start))
        assert asked["api_token"] == "secret"
        if asked.get(self._filter) != start[self._filter]:
            return {
                self._rows: [{"id": -n, "name": str(asked.get(self._filter))} for n in range(self.size)]
            }, {}
        at = self._place(ask.header[1] if self.style == "header" and ask.header else asked.get(self._name))
        is_past = at >= self.cap < len(self.rows)
        if is_past and self._past_the_cap == "refuse":
            return None, {}
        at = self.cap - self.size if is_past and self._past_the_cap == "repeat" else at
        rows = [] if is_past and self._past_the_cap == "empty" else self.rows[at : at + self.size]
        token = f"c{at + self.size:04x}" if at + self.size < len(self.rows) else None
        said = {
            "echoed page": {self._name: at // self.size + 1},
            "cursor": {self._name: token},
            "empty cursor": {self._key: token},
            "link": {self._key: token and f"{self.start}&{self._name}={token}"},
        }.get(self.style, {})
        said |= {self._total: len(self.rows)} if self._has_a_total else {}
        headers = {f"X-{self._name}-After": token} if token and self.style == "header" else {}
        return {"status": "ok", "took": self._chance.randint(2, 900), "meta": said, self._rows: rows}, headers


def read(api):
    progress, ask, rows = Progress(), Ask(api.start), []
    while ask:
        answer = ListPage(ask.url, *api.answer(ask))
        rows += answer.rows if progress.take(answer) else []
        ask = progress.next
    return rows, bool(progress.lack)


def test_no_invented_api_ends_complete_with_a_row_missing():
    apis = list(map(Invented, range(3000)))
    outcomes = [(api, *read(api)) for api in apis]
    assert [(api.start, api.style) for api, rows, _ in outcomes if rows != api.rows[: len(rows)]] == []
    assert [
        (api.start, api.style, api.size) for api, rows, lacks in outcomes if rows != api.rows and not lacks
    ] == []
    assert sum(rows == api.rows for api, rows, _ in outcomes) >= 0.9 * len(apis)
    assert sum(rows == api.rows and lacks for api, rows, lacks in outcomes) <= 0.02 * len(apis)


class Plain:
    """It gives 12 of 53 rows at a time, by the parameter `place`. `said` makes the rest of an answer and its headers."""

    def __init__(self, query, place, said):
        self.start, self._place, self._said = f"{API}?{query}", place, said
        self.rows = [{"id": n, "shop": 777} for n in range(53, 0, -1)]

    def answer(self, ask):
        at = int(dict(parse_qsl(urlsplit(ask.url).query)).get(self._place, 0))
        body, headers = self._said(rows := self.rows[at : at + 12])
        return body | {"rows": rows}, headers


@pytest.mark.parametrize(
    ("query", "place", "said", "whole", "lacks"),
    [
        ("", "skip", lambda rows: ({}, {}), True, False),
        ("_limit=12", "_start", lambda rows: ({}, {}), True, False),
        ("limit=12", "offset", lambda rows: ({"total": len(rows)}, {}), True, False),
        ("limit=12", "offset", lambda rows: ({"last_sync_ok": True, "after": None}, {}), True, False),
        ("", "offset", lambda rows: ({"build": 2026}, {}), True, False),
        ("", "unknown", lambda rows: ({"matches": 53}, {}), False, True),
        ("", "unknown", lambda rows: ({}, {"X-Pagination": '{"total": 53}'}), False, True),
        ("", "unknown", lambda rows: ({}, {"Content-Range": "0-11/53"}), False, True),
        ("", "unknown", lambda rows: ({"shop": 777, "code": 200, "limit": 40}, {}), False, False),
    ],
)
def test_names_neither_stop_the_tries_nor_hide_a_total(query, place, said, whole, lacks):
    rows, is_lacking = read(api := Plain(query, place, said))
    assert (rows == api.rows, is_lacking) == (whole, lacks)


@pytest.mark.parametrize(("count", "lacks"), [(15, True), (75, True), (400, True), (17, False), (115, False)])
def test_a_round_number_of_rows_with_no_way_on_is_a_doubt(count, lacks):
    rows = [{"id": n} for n in range(count)]
    unpaged = SimpleNamespace(start=API, answer=lambda ask: ({"rows": rows}, {}))
    assert read(unpaged) == (rows, lacks)


def numbered(start, name, link=None):
    """Return an API that gives 7 of 23 rows at a time, by the page number `name`, and only at its own path."""

    def answer(ask):
        at = int(dict(parse_qsl(urlsplit(ask.url).query)).get(name, 1))
        said = {"next": link.format(at + 1) if at < 4 else None} if link else {}
        return (said | {"rows": ROWS[7 * at - 7 : 7 * at]} if ask.url.startswith(API) else None), {}

    return SimpleNamespace(start=API + start, answer=answer)


@pytest.mark.parametrize(
    "api", [numbered("?__sort=id", "__page"), numbered("?shelf=a", "leaf", "/inner/things?leaf={}")]
)
def test_a_page_is_named_in_the_apis_style_or_taken_from_a_link_with_a_wrong_path(api):
    assert read(api) == (ROWS, False)


def test_the_last_edges_cursor_leads_on():
    body = json.dumps({"query": "query($a: String) { things(after: $a) { edges { cursor node { id } } } }"})
    edges = [{"cursor": f"at{n}", "node": {"id": n}} for n in range(3)]
    (progress := Progress()).take(ListPage(API, {"things": {"edges": edges}}, {}, body))
    assert json.loads(progress.next.body)["variables"] == {"a": "at2"}


def test_a_key_that_is_mostly_null_gets_no_warning(serve, cli):
    rows = [{"id": n, "note": None if n % 5 else "new"} for n in range(43)]
    said = cli(
        "crawl", serve(lambda asked: as_answer(rows)).url + "/a", "--records", "-o", "run", *QUICK
    ).stderr
    assert "43 rows found" in said and "is filled on" not in said


def test_a_full_page_of_a_query_with_no_variables_is_a_doubt():
    body = json.dumps({"query": "{ things(first: 12) { id } }"})
    for count, lack in ((12, "ends on a full page"), (11, "")):
        (progress := Progress()).take(ListPage(API, {"things": [{"id": n} for n in range(count)]}, {}, body))
        assert (progress.next, progress.lack) == (None, lack)


class Shelves:
    """Its filter is 1, and its list begins with the same row as the unfiltered one."""

    def __init__(self, query, needs_filter):
        self.start, self._needs_filter = f"{API}?shelf=1&{query}", needs_filter
        self.rows = [{"id": n} for n in range(0, 180, 3)]

    def answer(self, ask):
        asked = {name: int(value) for name, value in parse_qsl(urlsplit(ask.url).query)}
        if self._needs_filter and "shelf" not in asked:
            return None, {}
        rows = [{"id": n} for n in range(180) if asked.get("shelf", n % 3 + 1) == n % 3 + 1]
        start = asked.get("_start", asked.get("$skip", 0))
        return rows[start : asked.get("_end", start + 12)], {}


@pytest.mark.parametrize("needs_filter", [False, True])
@pytest.mark.parametrize("query", ["", "_start=0&_end=15"])
def test_a_filter_of_1_is_no_page_number_and_a_window_moves_at_both_ends(query, needs_filter):
    api = Shelves(query, needs_filter)
    assert read(api) == (api.rows, False)


ROWS = [{"id": n, "name": prose(n, 2) + " é"} for n in range(23)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", "\ufeff" + json.dumps(ROWS)),
        ("text/plain", json.dumps(ROWS, ensure_ascii=False)),
        ("text/javascript", f"/**/ show({json.dumps(ROWS)});"),
        ("application/x-ndjson", LINES),
        (
            "application/json",
            json.dumps({"rows": [list(row.values()) for row in ROWS], "columns": list(ROWS[0])}),
        ),
        ("application/json", json.dumps({"data": {str(row["id"]): row for row in ROWS}, "ok": True})),
        ("application/json", json.dumps({f"-N{row['name']}": {"name": row["name"]} for row in ROWS})),
    ],
    ids=["mark", "text", "call", "lines", "cells", "keyed", "named"],
)
def test_json_is_read_as_servers_send_it(serve, cli, tmp_path, kind, body):
    server = serve(
        lambda asked: Answer(body.encode(), headers={"Content-Type": kind}) if asked.path == "/a" else None
    )
    cli("crawl", server.url + "/a", "--records", "-o", "run", *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    assert ([record["name"] for record in run.records()], run.coverage.status) == (
        [r["name"] for r in ROWS],
        "complete",
    )


def as_answer(value):
    return Answer(json.dumps(value), headers={"Content-Type": "application/json"})


def test_the_alike_parts_of_one_record_are_no_rows(serve, cli, tmp_path):
    pictures = {size: {"file": f"{size}.jpg", "alt": prose(size, 9)} for size in ("small", "medium", "large")}
    server = serve(lambda asked: as_answer({"id": 7, "name": "Lamp", "pictures": pictures}))
    cli("crawl", server.url + "/a", "--records", "-o", "run", *QUICK)
    assert [record["pictures"] for record in sitecluster.Run.open(tmp_path / "run").records()] == [pictures]


def test_a_start_url_may_be_a_graphql_query(serve, cli, tmp_path):
    def site(asked):
        if asked.method != "POST":
            return None
        at = int(json.loads(asked.body).get("variables", {}).get("from", "c0")[1:])
        info = {"endCursor": f"c{at + 10}", "hasNextPage": at < 20}
        return as_answer(
            {"data": {"all": {"edges": [{"node": row} for row in ROWS[at : at + 10]], "pageInfo": info}}}
        )

    body = json.dumps({"query": "query($from: String) { all(after: $from) { edges { node { id name } } } }"})
    cli("crawl", serve(site).url + "/graphql", "--data", body, "--records", "-o", "run", *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    assert (sorted(record["id"] for record in run.records()), run.coverage.status) == (
        list(range(23)),
        "complete",
    )


def test_the_rows_of_a_wrong_try_are_no_records_and_a_full_page_is_a_doubt(serve, cli, tmp_path):
    def site(asked):
        return (
            as_answer(ROWS[:10] if asked.params.get("shelf") == "1" else ROWS[10:])
            if asked.path == "/a"
            else None
        )

    said = cli("crawl", serve(site).url + "/a?shelf=1", "--records", "-o", "run", *QUICK).stderr
    assert [record["id"] for record in sitecluster.Run.open(tmp_path / "run").records()] == list(range(10))
    assert "Incomplete" in said and "ends on a full page" in said


def paged(host=""):
    def site(asked):
        at = int(asked.params.get("page", 1))
        following = f"{host}{asked.path}?flag=1&page={at + 1}" if at < 3 else None
        return (
            as_answer({"next": following, "rows": ROWS[10 * at - 10 : 10 * at]})
            if "/a" in asked.path
            else None
        )

    return site


@pytest.mark.parametrize("host", ["", "http://behind-a-proxy.invalid"])
def test_a_list_goes_on_past_a_filter_that_sounds_like_a_command_and_a_link_to_another_host(
    serve, cli, tmp_path, host
):
    cli(
        "crawl",
        serve(paged(host)).url + "/a?flag=1",
        "--header",
        "Authorization: Bearer key",
        "--records",
        "-o",
        "run",
        *QUICK,
    )
    run = sitecluster.Run.open(tmp_path / "run")
    assert (len(run.records()), run.coverage.status) == (23, "complete")


def test_a_start_in_the_middle_of_a_list_is_a_doubt(serve, cli):
    said = cli("crawl", serve(paged()).url + "/a?page=2", "--records", "-o", "run", *QUICK).stderr
    assert "Incomplete" in said and "not the first page of its list (page=2)" in " ".join(said.split())


def test_a_next_page_that_the_gate_refuses_is_a_doubt(serve, cli):
    server = serve(lambda asked: as_answer({"next": "/a?action=delete&id=7", "rows": ROWS[:7]}))
    said = cli("crawl", server.url + "/a", "--records", "-o", "run", *QUICK).stderr
    assert "Incomplete" in said and "status 503" not in said


@pytest.mark.parametrize(("target", "last", "rows"), [("grid", 4, 40), ("grid", 2, 20), ("wizard", 4, 10)])
def test_a_postback_pager_is_followed_or_said_to_be_stuck(serve, cli, tmp_path, target, last, rows):
    def site(asked):
        sent = dict(parse_qsl(asked.body.decode()))
        at = min(int(sent.get("__VIEWSTATE", 0)) + 1, last)
        cells = "".join(
            f"<tr><td>L-{n}</td><td>{prose(n, 2)}</td><td>{prose(-n, 2)}</td></tr>"
            for n in range(10 * at - 10, 10 * at)
        )
        call = f"__doPostBack('{target}','{'Page$Next' * (target == 'grid')}')"
        state = f'<input type="hidden" name="__VIEWSTATE" value="{at}">'
        table = f"<table><tr><th>Licence</th><th>Firm</th><th>Holder</th></tr>{cells}</table>"
        onward = f'<a href="javascript:{call}">Next</a>' * (at < 4)
        return (
            page(f'<form method="post" action="list.aspx">{state}{table}{onward}</form>')
            if "list" in asked.path
            else None
        )

    url = serve(site).url + "/list.aspx"
    said = cli("crawl", url, "--target", url, "--rows", "--records", "-o", "run", *QUICK).stderr
    assert len(sitecluster.Run.open(tmp_path / "run").records()) == rows
    assert ("gave page 2 again" in said) == (last == 2)
