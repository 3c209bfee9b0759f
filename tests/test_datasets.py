"""Export, suggested fields, the report and diff."""

import json
import os
import signal
import subprocess
import sys

import parsel
import pytest
from warcio import ArchiveIterator

from sitecluster import cluster
from sitecluster.demo.server import Answer, Asked
from sitecluster.demo.shop import Shop
from sitecluster.output.diff import changes
from tests.conftest import ENVIRONMENT, QUICK, wait_for
from tests.sites import links, listing, note, page, product, prose, routed


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def largest(dataset):
    return dataset / json.loads((dataset / "index.json").read_text())["templates"][0]["folder"]


def feed(folder, pages):
    (folder / "pages.jsonl").write_text(
        "".join(json.dumps({"url": url, "html": html}) + "\n" for url, html in pages)
    )
    return "pages.jsonl"


def shop_pages(shop):
    return [("https://shop.example" + path, shop.answer(Asked(path))) for path in shop.product_paths]


def test_mlscraper_learns_from_the_train_split_and_extracts_the_test_split(serve, crawl, cli, tmp_path):
    from mlscraper.html import Page
    from mlscraper.samples import Sample, TrainingSet
    from mlscraper.training import train_scraper

    run = crawl(
        serve(Shop(30).answer),
        "Priced",
        keep_pages="all",
        skip=["/events/**", "/**?sort", "/**?size", "/**?colour", "/**/print"],
    )
    cli("export", run.folder, "--out", "data", "--per-template", 10)
    folder = largest(tmp_path / "data")
    rows, training = lines(folder / "manifest.jsonl"), TrainingSet()
    for row in (row for row in rows if row["split"] == "train"):
        training.add_sample(Sample(Page((folder / row["file"]).read_bytes()), row["items"][0]))
    scraper = train_scraper(training)
    held_back = [row for row in rows if row["split"] == "test"]
    assert len(held_back) == 2
    assert [scraper.get(Page((folder / r["file"]).read_bytes())) for r in held_back] == [
        r["items"][0] for r in held_back
    ]


def test_fields_are_found_without_labels_and_leave_out_furniture(cli, tmp_path):
    shop = Shop(60)
    furniture = "<p class='served'>Served by us</p><input type='hidden' name='csrf' value='{}'></main>"
    pages = [
        (url, html.replace("</main>", furniture.format(prose(n))))
        for n, (url, html) in enumerate(shop_pages(shop))
    ]
    cli("export", feed(tmp_path, pages), "--out", "data")
    folder = largest(tmp_path / "data")
    fields = {field["name"]: field for field in json.loads((folder / "fields.json").read_text())}
    assert set(fields) == {
        "name",
        "price",
        "availability",
        "description",
        "sku",
        "color",
        "size",
        "sale",
    }
    for record in lines(folder / "records.jsonl"):
        truth = shop.products[int(record["url"].rpartition("-")[2]) - 1]
        assert (record["name"], record["price"], record["color"]) == (truth.name, truth.price, truth.colour)
    assert (
        parsel.Selector(pages[0][1]).css(fields["price"]["selector"]).xpath("text()").get()
        == shop.products[0].price
    )


def test_a_sample_covers_rare_blocks_drops_junk_and_keeps_an_entity_in_one_split(cli, tmp_path):
    pages = [(f"https://x.com/p/{n}", product(n, "<mark>Sale</mark>" * (n == 33))) for n in range(60)]
    pages += [(f"https://x.com/p/{n}?ref=mail", product(n)) for n in range(10)]
    pages += [
        (f"https://x.com/p/{n}?tab=1", product(n, f"<p>{prose(('tab', n))}</p>")) for n in range(10, 30)
    ]
    pages += [(f"https://x.com/p/{n}", page(f"<h1>Page not found</h1><p>No {n}</p>")) for n in range(90, 99)]
    feed(tmp_path, pages)
    cli("export", "pages.jsonl", "--out", "few", "--per-template", 5)
    assert "https://x.com/p/33" in [row["url"] for row in lines(largest(tmp_path / "few") / "manifest.jsonl")]
    for name in ("all", "again"):
        assert "10 duplicate" in cli("export", "pages.jsonl", "--out", name, "--per-template", 500).stderr
    rows = [row for path in tmp_path.glob("all/*/manifest.jsonl") for row in lines(path)]
    assert len(rows) == 80
    assert len({(row["url"].partition("?")[0], row["split"]) for row in rows}) == 60
    assert lines(largest(tmp_path / "again") / "manifest.jsonl") == lines(
        largest(tmp_path / "all") / "manifest.jsonl"
    )


def test_original_bytes_come_out_without_cookies_as_html_or_warc(serve, cli, tmp_path):
    def body(n):
        return product(n, "<p>Größe</p>").encode("cp1252")

    headers = {"Content-Type": "text/html; charset=windows-1252", "Set-Cookie": "secret=hunter2"}
    site = {
        "/": page(links(f"/..%2F..%2Fcon:{n}" for n in range(6))),
        r"/.*:(\d+)": lambda n: Answer(body(n), 200, headers),
    }
    cli("crawl", serve(routed(site)).url, "--out", "run", *QUICK)
    cli("export", "run", "--out", "html")
    cli("export", "run", "--out", "warc", "--format", "warc")
    folder = largest(tmp_path / "html")
    for row in lines(folder / "manifest.jsonl"):
        assert ((folder / row["file"]).read_bytes(), row["encoding"]) == (body(int(row["url"][-1])), "cp1252")
        assert row["file"].replace("-", "").removesuffix(".html").isalnum()
    with (largest(tmp_path / "warc") / "pages.warc.gz").open("rb") as file:
        records = [
            (str(record.http_headers), record.content_stream().read()) for record in ArchiveIterator(file)
        ]
    assert [content for _, content in records] == [body(n) for n in range(6)]
    assert not any("hunter2" in sent for sent, _ in records)


def test_an_export_overwrites_nothing_unasked(cli, tmp_path):
    source = feed(tmp_path, shop_pages(Shop(10)))
    cli("export", source, "--out", "data")
    assert "--overwrite" in cli("export", source, "--out", "data", status=2).stderr
    cli("export", source, "--out", "data", "--overwrite")
    (largest(tmp_path / "data") / "mine.txt").write_text("notes")
    assert "mine.txt" in cli("export", source, "--out", "data", "--overwrite", status=2).stderr
    assert (
        "no template has the id"
        in cli("export", source, "--out", "other", "--template", "t-0000", status=2).stderr
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "pages.jsonl"]


def test_a_killed_export_leaves_no_half_dataset_and_can_be_run_again(cli, tmp_path):
    source = feed(tmp_path, shop_pages(Shop(1500)))
    command = [
        sys.executable,
        "-m",
        "sitecluster",
        "export",
        source,
        "--out",
        "data",
        "--per-template",
        "1500",
    ]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT) as process:
        wait_for(lambda: any(tmp_path.glob(".data.*/*/*.html")))
        os.kill(process.pid, signal.SIGKILL)
    assert not (tmp_path / "data").exists()
    cli("export", source, "--out", "data")
    assert len(lines(largest(tmp_path / "data") / "manifest.jsonl")) == 30


def test_the_report_keeps_a_sites_markup_as_text_and_fits_a_phone(serve, cli, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    attack = "&lt;img src=x onerror=document.title='owned'&gt;&lt;/pre&gt;&lt;script&gt;document.title='owned'&lt;/script&gt;"
    site = {
        "/": page(links(f"/%3Cscript%3Ealert(1)%3C%2Fscript%3E%22%3E/{n}" for n in range(9))),
        r"/.*/(\d+)": lambda n: product(n, f'<p class="{attack}">Note: {prose(n, 1)} {attack}</p>'),
    }
    cli("crawl", serve(routed(site)).url, "--out", "run", *QUICK)
    cluster(f"https://s{n % 20}.example/{prose(n % 200, 1)}/{n}" for n in range(4000)).save(
        tmp_path / "many.json"
    )
    cli("report", "many.json", "-o", "many.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        tab = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        for path in (tmp_path / "many.html", tmp_path / "run" / "report.html"):
            tab.goto(path.as_uri())
            tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        assert len(requests) == 2
        # The one script is the column picker's.
        assert ["alert" in code for code in tab.locator("script, img").all_text_contents()] == [False]
        assert "<script>alert(1)" in tab.inner_text("body")
        assert "<img src=x onerror" in tab.inner_text("body")
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
        pasted = {}
        exec(
            "from scrapy.spiders import Rule\nfrom scrapy.linkextractors import LinkExtractor\n"
            + "\n".join(tab.locator("pre:not(.picker pre)").all_inner_texts()),
            pasted,
        )
        browser.close()
    assert pasted["rules"][0].link_extractor.matches(pasted["SITECLUSTER_TARGETS"][0])


def test_two_crawls_of_an_unchanged_site_show_no_change(serve, cli):
    shop = Shop(60)
    server = serve(shop.answer)
    cli("crawl", server.url, "--out", "a", *QUICK)
    cli("crawl", server.url, "--out", "b", "-s", "CONCURRENT_REQUESTS=2", *QUICK)
    assert cli("diff", "a/model.json", "b/model.json", "--fail-on-change").stdout == "no change\n"
    server.site = lambda asked: (
        answer.replace('"price"', '"amount"') if isinstance(answer := shop.answer(asked), str) else answer
    )
    cli("crawl", server.url, "--out", "b", *QUICK)
    found = cli("diff", "a/model.json", "b/model.json", "--fail-on-change", status=1).stdout
    assert "lost p.price" in found
    assert "gained p.amount" in found


@pytest.mark.parametrize(
    ("after", "kinds"),
    [
        ({"/p/": product, "/n/": note}, []),
        ({"/p/": product}, ["template vanished"]),
        ({"/p/": product, "/n/": note, "/l/": lambda n: listing(range(n + 1))}, ["template appeared"]),
        ({"/item/": product, "/n/": note}, ["pattern vanished", "pattern appeared"]),
        ({"/p/": lambda n: listing(range(n + 1)), "/n/": note}, ["structure changed"] * 2),
    ],
)
def test_diff_names_each_kind_of_change(after, kinds):
    def model(site, first):
        return cluster(
            (f"https://x.com{start}{n}", make(n)) for start, make in site.items() for n in range(first, 40)
        )

    assert [
        change.kind for change in changes(model({"/p/": product, "/n/": note}, 0), model(after, 9))
    ] == kinds
