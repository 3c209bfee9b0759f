"""A crawled site as related tables, with the files that its records link to."""

import re
import sqlite3
from datetime import date
from time import sleep

import openpyxl
import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.output.records.attachments import name_for
from tests.conferences import LOST_SPEAKER, ROOMS, comments_on, conference, name, speakers_of, title
from tests.conftest import QUICK, wait_for
from tests.sites import count, page, prose, redirect

TALKS = range(24)
PAIRS = """SELECT talk.name, speaker.name FROM talk JOIN talk_speaker ON talk_url = talk.url
JOIN speaker ON speaker_url = speaker.url"""


def pairs_of(talks):
    return sorted((title(n), name(who)) for n in talks for who in speakers_of(n) if who != LOST_SPEAKER)


def crawl_conference(cli, server, *options, targets=("/talk/1", "/speaker/1")):
    wanted = [f"--target={server.url}{path}" for path in targets]
    return cli("crawl", server.url + "/", *wanted, "--records", "-o", "run", *QUICK, *options)


@pytest.fixture
def ask(cli, tmp_path):
    def ask(*queries):
        cli("extract", "run", "-o", "site.sqlite")
        db = sqlite3.connect(tmp_path / "site.sqlite")
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        answers = [sorted(db.execute(query)) for query in queries]
        db.close()
        return answers

    return ask


def files_in(folder, field="slides_link"):
    records = [record for record in sitecluster.Run.open(folder).records() if record.get(field)]
    return [path and (folder / path).read_text() for path in (r[f"{field}_path"] for r in records)]


def test_a_site_becomes_tables_that_keys_join(serve, cli, ask, tmp_path):
    server = serve(conference())
    crawl_conference(cli, server)
    pairs, lost, comments, rooms, columns = ask(
        PAIRS,
        "SELECT DISTINCT address FROM talk_speaker WHERE speaker_url IS NULL",
        "SELECT name, position, c.author, c.text FROM talk_comment c JOIN talk ON talk_url = url",
        "SELECT name, room, minutes FROM talk",
        "SELECT name, type, pk FROM pragma_table_info('talk')",
    )
    assert (pairs, lost) == (pairs_of(TALKS), [(f"{server.url}/s/{LOST_SPEAKER}",)])
    assert comments == sorted((title(n), k, *said) for n in TALKS for k, said in enumerate(comments_on(n), 1))
    assert rooms == sorted((title(n), ROOMS[n % 3], 20 + n) for n in TALKS)
    assert {("url", "TEXT", 1), ("minutes", "INTEGER", 0), ("day", "DATE", 0)} <= set(columns)

    tables = sitecluster.Run.open(tmp_path / "run").tables()
    assert tables["talk"]["day"][0].as_py() == date(2026, 4, 2)
    # A row of the timetable holds three talks, and says nothing of any one.
    assert "#" not in str(tables["talk"].to_pylist())
    cli("extract", "run", "-o", "site.xlsx")
    book = openpyxl.load_workbook(tmp_path / "site.xlsx")
    assert {sheet.title: sheet.max_row - 1 for sheet in book} == {n: len(t) for n, t in tables.items()}


def test_sub_pages_that_are_targets_join_their_entity(serve, cli, ask):
    crawl_conference(cli, serve(conference()), targets=("/talk/1", "/talk/1/video"))
    cameras, tables = ask(
        "SELECT name, camera FROM talk", "SELECT name FROM sqlite_master WHERE type = 'table'"
    )
    assert cameras == sorted((title(n), prose(("camera", n), 2)) for n in TALKS)
    assert tables == [("talk",), ("talk_comment",)]


def test_a_refresh_gives_todays_whole_database_and_fetches_only_new_files(serve, cli, ask, tmp_path):
    days = [conference()]
    server = serve(lambda asked: days[-1](asked))
    crawl_conference(cli, server, "--refresh", "--files", "slides_link")
    days.append(conference(today := range(2, 26)))
    server.log.clear()
    crawl_conference(cli, server, "--refresh", "--files", "slides_link")
    pairs, rooms = ask(PAIRS, "SELECT name, room FROM talk")
    assert (pairs, rooms) == (pairs_of(today), sorted((title(n), ROOMS[n % 3]) for n in today))
    assert sorted(files_in(tmp_path / "run")) == sorted(f"%PDF-{n}" for n in today)
    assert {path for path in server.log if "files" in path} == {"/files/24.pdf", "/files/25.pdf"}


def test_a_file_that_was_not_saved_is_said(serve, cli, tmp_path):
    routes = {"/files/1.pdf": redirect("/files/99.pdf"), "/files/2.pdf": Answer("", 500)}
    routes["/robots.txt"] = Answer("User-agent: *\nDisallow: /files/3.pdf")
    server = serve(conference(routes=routes))
    said = crawl_conference(cli, server, "--files", "slides_link", "-s", "RETRY_TIMES=0").stderr
    files = files_in(tmp_path / "run")
    assert (files[0], files.count(None), count(server, "/files/3.pdf")) == ("%PDF-99", 2, 0)
    assert "2 of the files that records link to were not saved" in said
    assert sitecluster.Run.open(tmp_path / "run").coverage.status == "incomplete"


def test_files_on_another_host_need_a_keep_rule(serve, cli, tmp_path):
    other = serve(conference())
    server = serve(conference(slides=other.url.replace("127.0.0.1", "localhost") + "/files/{}.pdf"))
    rule = re.search("--keep '(.*)'", crawl_conference(cli, server, "--files", "slides_link").stderr)[1]
    assert not other.log
    crawl_conference(cli, server, "--files", "slides_link", "--keep", rule)
    assert None not in files_in(tmp_path / "run")


def test_a_column_of_link_texts_gives_its_files_and_one_without_links_is_said(serve, cli, tmp_path):
    server = serve(conference(slides="/talk/{}/video", has_handout=True))
    assert "--files minutes: it holds no links" in crawl_conference(cli, server, "--files", "minutes").stderr
    crawl_conference(cli, server, "--files", "handout")
    assert sorted(files_in(tmp_path / "run", "handout")) == sorted(f"%PDF-{n}" for n in TALKS)


def test_a_target_that_lists_another_targets_kind_holds_none_of_them_back(serve, cli, ask):
    def listing_speaker(n):
        rows = "".join(
            f'<li><h3><a href="/talk/{at}">{title(at)}</a></h3><p>{prose(at, 25)}</p></li>'
            for at in TALKS[n:][:9]
        )
        return page(f"<h1>{name(n)}</h1><ol>{rows}</ol>")

    crawl_conference(cli, serve(conference(routes={r"/speaker/([0-9]+)": listing_speaker})))
    assert ask("SELECT name FROM talk") == [sorted((title(n),) for n in TALKS)]


def test_a_document_may_be_the_example(serve, cli, tmp_path):
    crawl_conference(cli, serve(conference()), targets=["/files/1.pdf"])
    assert sorted(files_in(tmp_path / "run", "url")) == sorted(f"%PDF-{n}" for n in TALKS)


def test_a_users_spider_saves_files_through_a_kill(serve, start, crawl, tmp_path):
    site = conference()
    server = serve(lambda asked: sleep(0.1 * ("files" in asked.path)) or site(asked))
    settings = {"files": "slides_link", "targets": server.url + "/talk/1", "dir": tmp_path / "job"}
    killed = start(server, **settings, CONCURRENT_REQUESTS=1)
    wait_for(lambda: len(list(tmp_path.glob("job/files/*/*.pdf"))) > 3)
    killed.kill()
    assert sorted(files_in(crawl(server, **settings).folder)) == sorted(f"%PDF-{n}" for n in TALKS)


def test_two_workers_give_one_database(serve, start, shared, ask, tmp_path):
    server = serve(conference())
    targets = [server.url + path for path in ("/talk/1", "/speaker/1")]
    settings = {"files": "slides_link", "targets": targets, "dir": tmp_path / "run", **shared.settings}
    for worker in [start(server, **settings) for _ in range(2)]:
        worker.wait()
    assert ask(PAIRS) == [pairs_of(TALKS)]
    assert sorted(files_in(tmp_path / "run")) == sorted(f"%PDF-{n}" for n in TALKS)


@pytest.mark.parametrize(
    ("path", "kind", "saved"),
    [
        ("/a/..%2F..%2Fetc%2Fpasswd", "text/plain", "passwd.txt"),
        ("/Plan%20(2).PDF?sig=1", "application/pdf", "Plan_2.pdf"),
        ("/get.php?id=4", "image/png", "get.png"),
        ("/con.pdf", "application/octet-stream", "_con.pdf"),
        ("/", "application/pdf", "file.pdf"),
    ],
)
def test_a_file_has_a_safe_name(path, kind, saved):
    assert name_for("https://example.org" + path, kind) == saved
