"""What released versions stored still opens. The samples in stored/ are never rewritten: add new ones."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from sitecluster import Model
from sitecluster.steering.policy.rules_file import parse_rules

STORED = Path(__file__).parent / "stored" / "1"
SECOND, THIRD = STORED.with_name("2"), STORED.with_name("3")
SHOP = "http://shop.example/"
SETTINGS = {
    "DOWNLOAD_HANDLERS": {"http": "tests.spiders.ShopHandler"},
    "CONCURRENT_REQUESTS": 1,
    "targets": ["/product/*"],
    "skip": ["/events/**"],
    "keep_pages": 3,
}


def assert_resumed_whole(run, cli):
    """The stored crawls were paused with some of the shop's 30 products fetched."""
    assert "Resuming" in run.log
    products = [
        row for row in run.rows("assignments") if row["url"][-1].isdigit() and "/product/" in row["url"]
    ]
    assert len(run.items) < len(products) == 30
    assert {row["template"] for row in products} == {
        Model.load(STORED / "model.json").classify("/product/a-1").template
    }
    assert "rule: skip /events/**" in cli("explain", run.folder, SHOP + "events/2026/1").stdout
    assert "/product/" in cli("export", run.folder, "--out", "data").stdout


def test_a_model_opens_with_every_value(tmp_path):
    model = Model.load(STORED / "model.json")
    assert model.classify(SHOP + "product/any-thing-99").pattern == "/product/{slug}-{int}"
    model.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    for template in again["sites"][0]["templates"]:
        del template["name"], template["former_names"]
    assert again == json.loads((STORED / "model.json").read_text())


@pytest.mark.parametrize("folder", [STORED, SECOND, THIRD], ids=["1", "2", "3"])
def test_a_paused_sqlite_state_is_resumed(crawl, cli, tmp_path, folder):
    (tmp_path / "job").mkdir()
    shutil.copy(folder / "state.sqlite", tmp_path / "job")
    assert_resumed_whole(crawl(SHOP, dir=tmp_path / "job", **SETTINGS), cli)


def test_a_paused_redis_state_is_resumed(crawl, cli, shared, tmp_path):
    for command in map(json.loads, (STORED / "redis-commands.jsonl").read_text().splitlines()):
        shared.client.execute_command(*(part.encode("latin-1") for part in command))
    pointer = (STORED / "redis.json").read_text().replace("PORT", str(shared.port))
    (tmp_path / "redis.json").write_text(pointer)
    assert "verdict:  fetched" in cli("explain", tmp_path, SHOP).stdout
    assert_resumed_whole(crawl(SHOP, **SETTINGS, **shared.settings), cli)


@pytest.mark.parametrize(("folder", "code"), [(SECOND, "code"), (THIRD, "sku")], ids=["2", "3"])
def test_a_refresh_goes_on_from_a_stored_memory_and_wrapper(crawl, tmp_path, folder, code):
    (tmp_path / "job").mkdir()
    shutil.copy(folder / "wrapper.toml", tmp_path / "job")
    (tmp_path / "job" / "state.sqlite").write_bytes(
        gzip.decompress((folder / "refreshed.sqlite.gz").read_bytes())
    )
    run = crawl(SHOP, dir=tmp_path / "job", refresh=True, records=True, **SETTINGS)
    assert "No earlier run" not in run.log
    assert not run.items
    assert not (run.folder / "changes.jsonl").read_text()
    records = list(map(json.loads, (run.folder / "records.jsonl").read_text().splitlines()))
    assert len({record[code] for record in records}) == 30


def test_a_rules_file_is_read():
    rules = parse_rules((STORED / "rules.toml").read_text(), "rules.toml")
    assert [rule.text for rule in (*rules.skip, *rules.prioritize, *rules.keep)] == [
        "/events/**",
        "re:sort=",
        "t-3fa1",
        "/about",
    ]
    assert [(rule.text, cap) for rule, cap in rules.caps] == [("/product/{slug}/print", 2)]
    assert [(where.text, name) for where, name in rules.ignore_parameters] == [("/{**}", "sid")]


@pytest.mark.parametrize("name", ["index.json", "*/manifest.jsonl", "*/fields.json"])
def test_a_dataset_can_be_replaced_by_one_that_has_its_keys(cli, tmp_path, name):
    def keys(folder):
        (path,) = folder.glob(name)
        first = json.loads(path.read_text().splitlines()[0] if name.endswith("l") else path.read_text())
        return set(first[0] if isinstance(first, list) else first)

    shutil.copytree(STORED / "dataset", tmp_path / "data")
    (tmp_path / "job").mkdir()
    shutil.copy(STORED / "state.sqlite", tmp_path / "job")
    cli("export", "job", "--out", "data", "--overwrite", "--role", "target")
    assert keys(tmp_path / "data") >= keys(STORED / "dataset")
