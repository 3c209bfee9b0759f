"""The same three URLs, in each form that people save them."""

import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
from pyarrow import parquet
from warcio import StatusAndHeaders, WARCWriter

from sitecluster.inputs.context import Context
from sitecluster.inputs.reading import read_inputs
from sitecluster.page.saved import SavedPage
from tests.sites import product

URLS = ["https://x.com/café/1", "https://x.com/a,b;c=2", "https://x.com/p?id=3&x=y"]
LINES = "\n".join(URLS)


def table(delimiter=",", header=("Title", "Address", "Clicks"), above=""):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *(("A, b", url, 3) for url in URLS)])
    return above + text.getvalue()


def sitemap(urls, root="urlset", entry="url"):
    image = "<image:image><image:loc>https://x.com/a.jpg</image:loc></image:image>"
    entries = "".join(f"<{entry}>{image}<loc>\n{url.replace('&', '&amp;')} </loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:i">{entries}</{root}>'


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Top queries", "Clicks"])
    book.active.append(["lamps", 3])
    sheet = book.create_sheet("Pages")
    for row in (["An export"], [], ["Clicks", "TOP PAGES"], *([3, url] for url in URLS)):
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet_file():
    file = io.BytesIO()
    parquet.write_table(pa.table({"n": [1, 2, 3], "link": URLS}), file)
    return file.getvalue()


def warc(zipped=True):
    file, body = io.BytesIO(), gzip.compress(product(1).encode())
    writer = WARCWriter(file, gzip=zipped)
    fields = [("Content-Type", "text/html"), ("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")]
    headers = StatusAndHeaders("200 OK", fields, "HTTP/1.1")
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    first = writer.create_warc_record(
        "https://x.com/1", "response", io.BytesIO(chunked), len(chunked), http_headers=headers
    )
    writer.write_record(first)
    digest = first.rec_headers.get_header("WARC-Payload-Digest")
    writer.write_record(
        writer.create_revisit_record("https://x.com/2", digest, "https://x.com/1", "2026-01-01T00:00:00Z")
    )
    return file.getvalue()


SAVED = {
    "list": LINES,
    "list with mess": "\ufeffURL\r# a comment\r\r" + "\r".join(f'  "{url}"\u00a0' for url in URLS),
    "utf-16": LINES.encode("utf-16"),
    "utf-16 without a mark": LINES.encode("utf-16-be"),
    "windows-1252": table().encode("cp1252"),
    "semicolons": table(";", above="sep=;\n"),
    "tabs and a title": table("\t", ("title", " URL ", "n"), "Export of https://x.com/\n\n"),
    "unnamed column": table(header=("a", "b", "c")),
    "no header": table().partition("\n")[2],
    "json": json.dumps(
        [{"name": "x", "url": [url], "image": "https://x.com/a.png"} for url in URLS], indent=1
    ),
    "json lines": "\n".join(json.dumps({"url": url, "status": "sold"}) for url in URLS),
    "json appended twice": json.dumps(URLS[:1]) + json.dumps(URLS[1:]),
    "sitemap": "\n " + sitemap(URLS),
    "sitemap with a bare ampersand": sitemap(URLS).replace("&amp;", "&"),
    "cdx": " CDX N b a m s\n" + "".join(f"com,x)/ 20260101000000 {url} text/html 200\n" for url in URLS),
    "cdxj": "".join(f"com,x)/ 20260101000000 {json.dumps({'url': url})}\n" for url in URLS),
    "rss": "<rss><channel><link>https://x.com/</link>"
    + "".join(f"<item><link>{url}</link></item>" for url in URLS)
    + "</channel></rss>",
    "atom": '<feed xmlns="http://www.w3.org/2005/Atom">'
    + "".join(f'<entry><link rel="edit" href="/e"/><link href="{url}"/></entry>' for url in URLS)
    + "</feed>",
    "sitemap with an entity of HTML": sitemap(URLS).replace("é", "&eacute;"),
    "gzip with a comment after it": gzip.compress(sitemap(URLS).encode()) + b"<!-- cached -->",
    "har": json.dumps(
        {
            "log": {
                "pages": [],
                "entries": [
                    {"request": {"method": "GET", "url": url}, "response": {"status": 200}} for url in URLS
                ],
            }
        }
    ),
    "json with nested urls": json.dumps(
        {"next": "https://api.x.com/2", "data": [{"metadata": {"sourceURL": url}} for url in URLS]}
    ),
    "json rows": json.dumps([["urlkey", "original"], *(["com,x)/", url] for url in URLS)]),
    "json lines under a comment": "// exported today\n" + "\n".join(json.dumps({"url": url}) for url in URLS),
    "access log": "".join(
        f'192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET {url} HTTP/1.1" 200 5\n' for url in URLS
    ),
    "scrapy log": "".join(
        f"2026-03-01 10:00:00 [scrapy.core.engine] DEBUG: Crawled (200) <GET {url}> (referer: None)\n"
        for url in URLS
    ),
    "table with xpaths": "Destination,Link Path\n" + "".join(f'"{url}",//body/div[2]/a\n' for url in URLS),
    "xlsx": workbook(),
    "parquet": parquet_file(),
}


def read(*sources, **options):
    notes = []
    records = read_inputs([str(source) for source in sources], Context(note=notes.append, **options))
    pages = [
        page for r in records for page in ([r] if isinstance(r, SavedPage) else map(SavedPage, r.to_pylist()))
    ]
    return pages, notes


def save(folder, content, name="input"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
