"""The docs' examples run against the demo shop, and the references name all that there is."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sitecluster.cli import commands
from sitecluster.demo.shop import Shop
from sitecluster.steering.config import SETTINGS
from sitecluster.steering.policy.rules import parse_rule
from sitecluster.urls.parsing import split_url
from tests.conftest import ENVIRONMENT, ROOT, run_module

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A block fenced as `console` installs something or never ends, and is not run.
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"(sitecluster|scrapy)( +([\w./:=-]+|'[^']*'))+")
SHOP = "http://127.0.0.1:8000"


def text_of(name):
    return (ROOT / "docs" / name).read_text()


def run_block(language, code, folder, environment):
    """A command that needs no shell is forked, which saves its imports."""
    if language == "python":
        (folder / "example.py").write_text(code)
        yield run_module("example", [], folder, environment)
        return
    for step in [code] if "<<" in code else code.replace("\\\n", "").splitlines():
        if PLAIN_COMMAND.fullmatch(step):
            module, *arguments = shlex.split(step)
            yield run_module(module, arguments, folder, environment)
        else:
            command = ["bash", "-eo", "pipefail", "-c", step]
            yield subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, timeout=240
            )


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name)
def test_a_pages_examples_run_in_order(page, serve, tmp_path):
    url = serve(Shop(60).answer).url
    shutil.copy(ROOT / "scrapy.cfg", tmp_path)
    shutil.copytree(ROOT / "spiders", tmp_path / "spiders")
    spider = tmp_path / "spiders" / "products.py"
    spider.write_text(spider.read_text().replace(SHOP, url))
    environment = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["PYTHONPATH"] = f"{tmp_path}{os.pathsep}{ROOT}"
    for language, code in BLOCK.findall(page.read_text().replace(SHOP, url)):
        if named := re.match(r"# (\S+\.\w+)\n", code):
            with (tmp_path / named[1]).open("a" if language == "python" else "w") as file:
                file.write(code)
            continue
        for done in run_block(language, code, tmp_path, environment):
            assert done.returncode == 0, code + done.stdout[-2000:] + done.stderr[-3000:]
            assert "Traceback" not in done.stderr, done.stderr
    if "products.jsonl" in page.read_text():
        assert len((tmp_path / "products.jsonl").read_text().splitlines()) == 60


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_setting_option_and_stat_is_in_its_reference():
    assert set(re.findall(r"^\| `SITECLUSTER_(\w+)`", text_of("settings.md"), re.MULTILINE)) == set(SETTINGS)
    options = {
        name
        for c in commands.commands.values()
        for p in c.params
        for name in (*p.opts, *p.secondary_opts)
        if name[:2] == "--"
    }
    assert set(re.findall(r"--[a-z][a-z-]+", text_of("commands.md"))) == options | {"--help"}
    source = "".join(path.read_text() for path in ROOT.glob("sitecluster/**/*.py"))
    stats = set(re.findall(r"`sitecluster/([a-z_/]+)`", text_of("stats.md")))
    counted = set(re.findall(r'(?:_counts\[|stats\[|\.count\(|"sitecluster/)"?([a-z][a-z_/]{3,})"', source))
    assert counted <= stats
    assert all(re.search(rf'["/(]{name.rpartition("/")[2]}["=]| {name}=', source) for name in stats)


def test_the_table_of_patterns_is_true():
    rows = re.findall(r"^\| `(.+)` \| `(/.+)` \| `(/.+)` \|$", text_of("patterns.md"), re.MULTILINE)
    assert len(rows) == 4
    for pattern, *paths in rows:
        urls = ["https://example.com" + path for path in paths]
        assert [parse_rule(pattern).matches(url, split_url(url)) for url in urls] == [True, False]
