"""Values that a format cannot hold as they are."""

import json

import openpyxl
import pytest
from pyarrow import parquet

from sitecluster.records.writing import write_records


def written(path, values, name="value"):
    write_records(path, ({"url": f"http://x.example/{n}", name: value} for n, value in enumerate(values)))
    return path


def test_json_lines_hold_no_nan_and_no_infinity(tmp_path):
    text = written(tmp_path / "a.jsonl", [float("nan"), [float("-inf"), 1.5], "NaN"]).read_text()
    assert [json.loads(line)["value"] for line in text.splitlines()] == [None, [None, 1.5], "NaN"]


@pytest.mark.parametrize(
    ("name", "values", "stored"),
    [
        (
            "specs",
            [{"cores": 4, "fan": True, "colour": "red"}],
            [[("cores", "4"), ("fan", "true"), ("colour", "red")]],
        ),
        ("value", [2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ("value", [0.5, 2**53 + 1], ["0.5", str(2**53 + 1)]),
        ("value", [2**53 + 1, 7], [2**53 + 1, 7]),
        ("value", [2**63, 7], [str(2**63), "7"]),
        ("value", [7, 0.5, float("nan")], [7.0, 0.5, None]),
    ],
)
def test_parquet_loses_no_digit(tmp_path, name, values, stored):
    assert parquet.read_table(written(tmp_path / "a.parquet", values, name))[name].to_pylist() == stored


def test_a_workbook_gets_a_space_for_each_character_that_xml_forbids(tmp_path):
    sheet = openpyxl.load_workbook(written(tmp_path / "a.xlsx", ["a\uffffb\ufffec\x01d"])).active
    assert sheet["B2"].value == "a b c d"
