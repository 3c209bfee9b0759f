"""Web archives, whole and broken."""

import io
import zipfile

import brotli
import pytest
from warcio import StatusAndHeaders, WARCWriter

from tests.saved_files import read, save
from tests.sites import product


def warc_records(zipped, encoding="br"):
    records = []
    for number in range(5):
        file, body = io.BytesIO(), brotli.compress(product(number).encode())
        headers = StatusAndHeaders(
            "200 OK", [("Content-Type", "text/html"), ("Content-Encoding", encoding)], "HTTP/1.1"
        )
        writer = WARCWriter(file, gzip=zipped)
        writer.write_record(
            writer.create_warc_record(
                f"https://x.com/{number}", "response", io.BytesIO(body), len(body), http_headers=headers
            )
        )
        records.append(file.getvalue())
    return records


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("broken", [0, 2, 4])
@pytest.mark.parametrize("kept", [0.4, 0.9])
def test_a_truncated_warc_record_costs_only_itself(tmp_path, zipped, broken, kept):
    records = warc_records(zipped)
    records[broken] = records[broken][: int(kept * len(records[broken]))]
    pages, (note,) = read(save(tmp_path, b"".join(records)))
    assert [page.text() for page in pages] == [product(number) for number in range(5) if number != broken]
    assert f"at record {broken + 1}" in note


def test_a_wacz_collection_and_an_arc_file_give_their_pages(tmp_path):
    with zipfile.ZipFile(tmp_path / "site.wacz", "w") as archive:
        archive.writestr("archive/data.warc.gz", b"".join(warc_records(True)))
    assert len(read(tmp_path / "site.wacz")[0]) == 5
    legend, response = (
        "1 0 X\nURL IP-address Archive-date Content-type Archive-length\n",
        "HTTP/1.1 200 OK\r\n\r\n<p>A</p>",
    )
    arc = f"filedesc://x.arc 0.0.0.0 20260101000000 text/plain {len(legend)}\n{legend}\n"
    arc += f"https://x.com/1 192.0.2.1 20260101000000 text/html {len(response)}\n{response}\n"
    assert [page.text() for page in read(save(tmp_path, arc))[0]] == ["<p>A</p>"]
