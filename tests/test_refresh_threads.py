"""Refreshing a forum whose threads run over several pages, in the simulator."""

import json
import re
from itertools import count

import pytest

from sitecluster.demo.server import Answer
from tests.simulator.run import daily_run
from tests.sites import page, prose

HOME, ON_A_PAGE = "http://forum.test/", 4


class Forum:
    """Its list shows each thread's number of posts, and links to its last post."""

    def __init__(self, shows_counts=True):
        self._numbers, self._shows_counts, self.trouble = count(100), shows_counts, {}
        self.threads = {n: [self.post() for _ in range((2, 4, 7, 12)[n % 4])] for n in range(1, 41)}

    def post(self):
        number = next(self._numbers)
        return number, prose(("post", number), 25)

    def __call__(self, asked):
        path = asked.target[1:]
        if path in self.trouble:
            return self.trouble[path]
        if not path:
            return page(f"<h1>Threads</h1><table>{''.join(map(self._row, self.threads))}</table>")
        found = re.fullmatch(r"t/(\d+)(?:\?(page|post)=(\d+))?", path)
        if not found or int(found[1]) not in self.threads:
            return Answer("", 404)
        numbers = [number for number, _ in self.threads[int(found[1])]]
        if found[2] == "post":
            return self._thread(int(found[1]), numbers.index(int(found[3])) // ON_A_PAGE + 1)
        return self._thread(int(found[1]), int(found[3] or 1))

    def _row(self, n):
        posts = self.threads[n]
        last = f"<td>{len(posts)} posts</td><td><a href='/t/{n}?post={posts[-1][0]}'>last</a></td>"
        return f"<tr><td><a href='/t/{n}'>{prose(n, 4)}</a></td>{last * self._shows_counts}</tr>"

    def _thread(self, n, at):
        posts, pages = self.threads[n], range(1, (len(self.threads[n]) - 1) // ON_A_PAGE + 2)
        shown = "".join(
            f"<div class='post'><span class='author'>{prose(number % 7, 1)}</span>"
            f"<time datetime='2026-03-{number % 28 + 1:02}T10:00'>{number % 28 + 1} March 2026</time>"
            f"<div class='body'><p>{text}</p></div></div>"
            for number, text in posts[(at - 1) * ON_A_PAGE : at * ON_A_PAGE]
        )
        pager = " ".join(f"<b>{p}</b>" if p == at else f"<a href='/t/{n}?page={p}'>{p}</a>" for p in pages)
        pager = f"<div class='pagination'>{pager}</div>" * (len(pages) > 1)
        return page(f"<main><h1>{prose(n, 4)}</h1>{shown}{pager}</main>", prose(n, 4))

    @property
    def table(self):
        return sorted((f"{HOME}t/{n}", [text for _, text in posts]) for n, posts in self.threads.items())


def thread_of(record):
    return record["url"].partition("?")[0]


class Day:
    def __init__(self, forum, folder):
        settings = {"targets": [HOME + "t/3"], "refresh": True, "records": True}
        simulation, results = daily_run(forum, HOME, folder, settings)
        self.requests, self.doubts = len(simulation.requests), results.summary.coverage.doubts
        changes, records = (
            map(json.loads, (folder / name).read_text().splitlines())
            for name in ("changes.jsonl", "records.jsonl")
        )
        self.said = sorted((change["change"], thread_of(change)) for change in changes)
        self.table = sorted((thread_of(r), [post["text"] for post in r["comment"]]) for r in records)


def changed(*numbers):
    return sorted(("changed", f"{HOME}t/{n}") for n in numbers)


def test_threads_keep_all_their_pages_and_only_true_changes_are_reported(tmp_path):
    forum = Forum()
    first = Day(forum, tmp_path)
    assert first.table == forum.table
    quiet = Day(forum, tmp_path)
    assert (quiet.said, quiet.table, quiet.doubts) == ([], forum.table, [])
    assert quiet.requests < first.requests / 2
    # One page that is full, a last page with room, and a last page that is full.
    for n in (5, 6, 7):
        forum.threads[n].append(forum.post())
    del forum.threads[10][-3:], forum.threads[11]
    forum.threads[50] = [forum.post() for _ in range(9)]
    day = Day(forum, tmp_path)
    assert day.said == [("added", f"{HOME}t/50"), *changed(5, 6, 7, 10), ("removed", f"{HOME}t/11")]
    assert (day.table, day.doubts) == (forum.table, [])
    assert Day(forum, tmp_path).said == []


def test_the_audit_sees_a_change_on_a_further_page(tmp_path):
    forum = Forum(shows_counts=False)
    Day(forum, tmp_path)
    edited = [n for n, posts in forum.threads.items() if len(posts) > ON_A_PAGE]
    for n in edited:
        forum.threads[n][-1] = forum.post()
    day = Day(forum, tmp_path)
    assert (day.said, day.table) == (changed(*edited), forum.table)


@pytest.mark.parametrize("failing", ["t/7", "t/7?page=2"])
@pytest.mark.parametrize(
    "trouble", [Answer("", 503), page("<h1>Are you a robot?</h1>")], ids=["down", "block"]
)
def test_a_thread_with_a_failing_page_stays_as_it_was_until_all_answer(tmp_path, failing, trouble):
    forum = Forum()
    first = Day(forum, tmp_path)
    forum.threads[7].append(forum.post())
    forum.trouble[failing] = trouble
    bad = Day(forum, tmp_path)
    assert (bad.said, bad.table) == ([], first.table) and bad.doubts
    forum.trouble.clear()
    good = Day(forum, tmp_path)
    assert (good.said, good.table) == (changed(7), forum.table)
