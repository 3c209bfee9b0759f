"""Files as people have them give the same URLs, and bad ones get one clear line."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import resource
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecluster import cluster
from sitecluster.demo.server import Answer
from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.inputs.streams import zstd
from sitecluster.page.html import parse_html
from sitecluster.page.terms import paper_content_terms
from tests.conftest import ENVIRONMENT, read_tsv
from tests.saved_files import LINES, SAVED, URLS, read, save, sitemap, warc, workbook
from tests.sites import catalogue, product, routed


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_urls(tmp_path, form, compress):
    path = save(tmp_path, compress(save(tmp_path, SAVED[form]).read_bytes()))
    assert [page.url for page in read(path)[0]] == URLS


@given(
    st.lists(
        st.text("abé,;\"' =&", min_size=1).map(lambda text: f"https://x.com/{text}z"), min_size=1, max_size=8
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_tables_are_read_back_whole(tmp_path_factory, urls, delimiter, encoding, ending):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows([("n", "Url"), *enumerate(urls)])
    assert [
        page.url for page in read(save(tmp_path_factory.mktemp("t"), text.getvalue().encode(encoding)))[0]
    ] == urls


@pytest.mark.parametrize(
    "text",
    [
        "Address,Status Code,Status\nhttps://x.com/a,200,OK\nhttps://x.com/b,404,Not Found\n",
        json.dumps(
            {
                "data": [
                    {"url": None, "metadata": {"url": f"https://x.com/{p}", "statusCode": s}}
                    for p, s in (("a", 200), ("b", 404))
                ]
            }
        ),
    ],
)
def test_another_tools_export_gives_its_addresses_and_statuses(tmp_path, text):
    assert [page.url for page in read(save(tmp_path, text))[0] if page.is_good] == ["https://x.com/a"]


def test_rows_that_are_not_urls_are_counted_with_their_lines(tmp_path):
    pages, (note,) = read(save(tmp_path, "x.com/a\nnot one\n/b\nmailto:a@x.com\n"))
    assert [page.url for page in pages] == ["x.com/a", "/b"]
    assert "2 rows are not URLs (line 2: 'not one'; line 4:" in note


def test_two_likely_columns_need_the_flag(tmp_path):
    path = save(tmp_path, "From,To\nhttps://x.com/a,https://x.com/b\n")
    with pytest.raises(InputError, match=r"'From' and 'To'.*--url-column"):
        read(path)
    assert [read(path, url_column=name)[0][0].url for name in ("to", "1")] == [
        "https://x.com/b",
        "https://x.com/a",
    ]


@pytest.mark.parametrize("zipped", [True, False])
def test_warc_bodies_are_decoded_and_revisits_get_theirs(tmp_path, zipped):
    assert [page.text() for page in read(save(tmp_path, warc(zipped)))[0]] == [product(1)] * 2


@pytest.mark.parametrize("zipped", [True, False])
def test_scrapys_cache_folder(serve, crawl, tmp_path, zipped):
    crawl(
        serve(catalogue(10)),
        addon=False,
        HTTPCACHE_ENABLED=True,
        HTTPCACHE_GZIP=zipped,
        HTTPCACHE_DIR=tmp_path / "cache",
    )
    pages = read(tmp_path / "cache")[0]
    assert len(pages) == 13
    assert product(3, '<ul class="links"></ul>') in [page.text() for page in pages]


def test_a_mirror_folder_needs_its_base_url(tmp_path):
    (tmp_path / "p").mkdir()
    for name in ("index.html", "p/a b.html", "p/view?id=1.html"):
        save(tmp_path, product(1), name)
    save(tmp_path, b"\x89PNG\0\0\0", "logo.png")
    urls = [page.url for page in read(tmp_path, base_url="https://x.com/")[0]]
    assert urls == ["https://x.com/", "https://x.com/p/a%20b.html", "https://x.com/p/view?id=1"]
    with pytest.raises(InputError, match="--base-url"):
        read(tmp_path)


def test_a_sitemap_index_on_disk_and_by_url(tmp_path, serve):
    def index(base):
        return sitemap([f"{base}/a.xml", f"{base}/gone.xml", f"{base}/index.xml"], "sitemapindex", "sitemap")

    save(tmp_path, gzip.compress(sitemap(URLS).encode()), "a.xml.gz")
    server = serve(lambda asked: routed({"/a.xml": sitemap(URLS), "/index.xml": index(server.url)})(asked))
    for source in (save(tmp_path, index("https://x.com"), "index.xml"), server.url + "/index.xml"):
        pages, (note,) = read(source)
        assert [page.url for page in pages] == URLS
        assert "gone.xml" in note


def test_a_crawl_can_start_from_the_sitemaps(serve, cli):
    def site(asked):
        hidden = Answer(
            sitemap([f"{server.url}/p/{n}" for n in (700, 701)]), headers={"Content-Type": "text/xml"}
        )
        return catalogue(
            10,
            routes={
                "/robots.txt": f"Sitemap: {server.url}/map.xml\nUser-agent: *\nDisallow: /about",
                "/map.xml": hidden,
            },
        )(asked)

    server = serve(site)
    cli("crawl", server.url, "--out", "run", "--sitemaps")
    assert {"/p/700", "/p/701", "/p/1"} <= set(server.log)
    assert "/about" not in server.log


def test_xml_entities_are_not_expanded(tmp_path):
    secret = save(tmp_path, "https://x.com/secret", "secret")
    declared = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{secret.as_uri()}"><!ENTITY i "inner">]>'
    body = "<urlset><url><loc>&e;</loc></url><url><loc>https://x.com/&i;</loc></url><url><loc>https://x.com/a</loc></url></urlset>"
    pages, (note,) = read(save(tmp_path, declared + body))
    assert [page.url for page in pages] == ["https://x.com/a"]
    assert "2 rows" in note


@pytest.mark.parametrize(
    "body",
    [
        '<?xml version="1.0" encoding="iso-8859-5"?><html><p>Цена'.encode("iso-8859-5"),
        '<meta charset="windows-1251"><p>Цена</i></div>'.encode("cp1251"),
        "<p>Цена".encode("utf-16"),
        '<?xml version="1.0" encoding="koi8-r"?><p>Цена',
    ],
)
def test_pages_in_any_charset_give_their_terms(body):
    assert paper_content_terms(parse_html(body)) == {"/html/body/p Цена"}


def limited():
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


BAD = {
    "empty": lambda: b"",
    "binary": lambda: bytes(range(256)) * 9,
    "no URLs": lambda: "hello\nworld\n",
    "cut short": lambda: gzip.compress(LINES.encode())[:-9],
    "cut short or is not JSON": lambda: SAVED["json"][:-30],
    "cut short: line 3": lambda: SAVED["json lines"][:-5],
    "cut short or is not well-formed": lambda: sitemap(URLS)[:-30],
    "cut short or damaged": lambda: warc(False)[:600],
    "workbook is cut short": lambda: workbook()[:900],
    "never closed": lambda: 'url,title\nhttps://x.com/a,"open\nhttps://x.com/b,shut\n',
    "longer than": lambda: "https://x.com/" + "a" * 40_000,
    "segments": lambda: "https://x.com" + "/a" * 300,
    "parameters": lambda: "https://x.com/?" + "a=1&" * 2000,
    "nested deeper": lambda: json.dumps({"url": URLS[0], "html": "<div>" * 1500}),
    "page is larger": lambda: gzip.compress(
        json.dumps({"url": URLS[0], "html": "<p>" + "a" * (33 << 20)}).encode(), 1
    ),
    "unpacks to more": lambda: gzip.compress(b"<urlset>") + gzip.compress(b" " * (1 << 20)) * 2000,
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_gets_one_line_and_leaves_the_output_whole(cli, tmp_path, cause):
    save(tmp_path, BAD[cause]())
    save(tmp_path, "before", "model.json")
    (line,) = cli("cluster", "input", "-o", "model.json", status=2, preexec_fn=limited).stderr.splitlines()
    assert cause in line
    assert (tmp_path / "model.json").read_text() == "before"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cluster", "nowhere", "-o", "m.json"], "cannot read nowhere"),
        (["cluster", "input", "-o", "no/m.json"], "cannot write"),
        (["cluster", "input", "-o", "input"], "also an input"),
        (["cluster", "input", "-o", "m.json", "--features", "content"], "no HTML"),
        (["cluster", "input"], "Missing option"),
        (["classify", "input", "input"], "not a model"),
        (["crawl", "http://127.0.0.1:9/", "--out", "run", "--skip", "re:("], "bad regex"),
        (["crawl", "http://127.0.0.1:9/", "--out", "run"], "cannot fetch"),
        (["crawl", "ftp://x", "--out", "run"], "not an http"),
        (["export", "input", "--out", "data"], "no HTML"),
    ],
)
def test_bad_usage_gets_one_line(cli, tmp_path, arguments, cause):
    save(tmp_path, LINES)
    (line,) = cli(*arguments, status=2).stderr.splitlines()
    assert cause in line


def test_outputs_spell_urls_as_given_and_keep_odd_text_harmless(cli, tmp_path):
    odd = ["HTTPS://X.com/p/1#top", "x.com/p/2", "https://x.com/p/\t=cmd\n\x1b[31m"]
    lines = "".join(json.dumps({"url": url}) + "\n" for url in [*odd, odd[0]])
    done = cli("cluster", "-", save(tmp_path, LINES), "-o", "m.json", "--assignments", "a.tsv", input=lines)
    rows = read_tsv(tmp_path / "a.tsv")
    assert [row["url"] for row in rows] == [*odd[:2], "https://x.com/p/%09=cmd%0A%1B[31m", *URLS]
    assert "\x1b" not in done.stdout
    assert cli("classify", "m.json", "a.tsv").stdout == (tmp_path / "a.tsv").read_text()


def test_a_closed_pipe_is_quiet(tmp_path):
    cluster(URLS).save(tmp_path / "m.json")
    save(tmp_path, "".join(f"https://x.com/p/{n}\n" for n in range(50_000)))
    command = [sys.executable, "-m", "sitecluster", "classify", "m.json", "input"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"url\ttemplate\tpattern")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library_and_shows_examples(cli):
    script = "import sys, sitecluster.cli; print([m for m in ('scrapy', 'numpy', 'pyarrow', 'lxml') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True).strip() == "[]"
    overview = cli("--help").stdout
    for name in ("cluster", "classify", "crawl", "hubs", "export", "report", "explain", "diff", "demo"):
        assert f"sitecluster {name}" in overview
        assert f"Example: sitecluster {name}" in cli(name, "--help").stdout


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("word", ["café", "größe", "“naïve”", "é"])
def test_a_small_file_and_a_stream_are_decoded_alike(tmp_path, encoding, word):
    path = save(tmp_path, f"https://x.com/{word}\n".encode(encoding))
    assert read_small_text(path, "file").strip() == read(path)[0][0].url == f"https://x.com/{word}"


@pytest.mark.parametrize("text", ["Mozilla 社区", "Ünï 東", "aÃ©", "x" * 70_000 + "東京"])
def test_valid_utf_8_is_never_read_as_anything_else(tmp_path, text):
    line = json.dumps({"url": "https://x.com/東", "note": text}, ensure_ascii=False)
    path = save(tmp_path, line.encode())
    assert read_small_text(path, "file") == line
    assert read(path)[0][0].url == "https://x.com/東"


def test_mixed_bytes_are_decoded_alike_by_every_reader(tmp_path):
    path = save(tmp_path, "https://x.com/café/".encode() + "naïve\n".encode("cp1252"))
    assert read_small_text(path, "file").strip() == read(path)[0][0].url


def test_an_accent_after_megabytes_of_ascii_is_read_right(tmp_path):
    path = save(tmp_path, ("https://x.com/plain\n" * 150_000 + "https://x.com/café\n").encode("cp1252"))
    assert read(path)[0][-1].url == "https://x.com/café"


@pytest.mark.parametrize(
    "row",
    [
        "com,x)/ 20260101000000 {} {} {} AAAA 5",
        'com,x)/ 20260101000000 {{"url": "{}", "mime": "{}", "status": "{}"}}',
        '{{"url": "{}", "resp_headers_Content-Type": "{}", "status": {}}}',
    ],
)
def test_a_status_and_a_type_count_without_a_body(tmp_path, row):
    rows = zip(URLS, ["text/html", "image/png", "text/html"], [200, 200, 404], strict=True)
    pages = read(save(tmp_path, "".join(row.format(*values) + "\n" for values in rows)))[0]
    assert [page.is_good for page in pages] == [True, False, False]


def test_plain_text_in_a_field_called_html_is_no_page(tmp_path):
    assert read(save(tmp_path, json.dumps({"url": URLS[0], "html": "Plain words"})))[0][0].body is None


def test_a_mirror_in_a_folder_named_after_its_host(tmp_path):
    (tmp_path / "www.x.com").mkdir()
    save(tmp_path, product(0), "index.html")
    save(tmp_path, product(1), "www.x.com/index.html?page=2.html")
    save(
        tmp_path, "<!-- Mirrored from x.com/view?id=7 by HTTrack -->" + product(2), "www.x.com/view3b1a.html"
    )
    assert [page.url for page in read(tmp_path, base_url="https://x.com")[0]] == [
        "https://x.com/?page=2",
        "https://x.com/view?id=7",
    ]


@pytest.mark.parametrize("mark", ["/#/", "#!/", "/#!"])
def test_routes_in_the_fragment_tell_templates_apart(mark):
    urls = [f"https://x.com/app{mark}{name}/{number}" for name in ("user", "order") for number in range(10)]
    model = cluster(urls)
    assert len(model.templates) == 2
    match = model.classify(urls[0])
    assert match.pattern == "/app/#/user/{int}"
    assert [bool(re.search(match.regex, url)) for url in (urls[3], urls[13])] == [True, False]
