"""sitecluster demo"""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from sitecluster.output.console import say

_SHOWN_RECORDS = 3


@click.command("demo", epilog="Example: sitecluster demo --out demo-run")
@click.option(
    "-o", "--out", "output", metavar="DIR", type=Path, default="sitecluster-demo", show_default=True
)
@click.option(
    "--serve",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Only serve the shop, to try your own commands on.",
)
def command(output: Path, serve: int | None) -> None:
    """Crawl a small local shop, print its templates, show what focus saves, and write its records."""
    from sitecluster.demo.server import Server
    from sitecluster.demo.shop import Shop
    from sitecluster.model.model import Model
    from sitecluster.output.console import show_templates

    shop = Shop()
    with Server(shop.answer, serve or 0) as server, TemporaryDirectory() as scratch:
        if serve is not None:
            click.echo(f"{server.url}/")
            threading.Event().wait()

        def crawl(title: str, folder: Path, *options: str) -> str:
            say(f"crawling the shop at {server.url}/: {title}")
            server.log.clear()
            arguments = [
                "crawl",
                f"{server.url}/",
                "--out",
                str(folder),
                "-s",
                "AUTOTHROTTLE_ENABLED=0",
                *options,
            ]
            done = subprocess.run(
                [sys.executable, "-m", "sitecluster", *arguments], capture_output=True, text=True
            )
            if done.returncode:
                say(done.stderr.strip().splitlines()[-1] if done.stderr.strip() else "the crawl failed")
                raise click.exceptions.Exit(done.returncode)
            products = len(set(server.log) & set(shop.product_paths))
            return f"  {title:<28}{len(server.log):>6,} requests for {products} of {len(shop.product_paths)} products"

        _forget_last_demo(output)
        plain = crawl(
            "every link, as Scrapy does",
            Path(scratch, "plain"),
            "--mode",
            "observe",
            "-s",
            "SITECLUSTER_REPORT=0",
        )
        made = len(server.log)
        guard = crawl("guard, which escapes traps", output)
        focus = crawl(
            "focus, given one product",
            Path(scratch, "focus"),
            "--target",
            server.url + shop.product_paths[7],
            "--records",
        )
        records = Path(shutil.copy(Path(scratch, "focus", "records.jsonl"), output))
        show_templates(Model.load(output / "model.json"))
        click.echo("\n".join(["", plain, guard, focus]))
        click.echo(
            f"\nFocus saved {made - len(server.log):,} requests. The report is {output / 'report.html'}"
        )
        rows = records.read_text(encoding="utf-8").splitlines()
        click.echo(f"\nNo selector was written, and {len(rows):,} records are in {records}:")
        for row in map(json.loads, rows[:_SHOWN_RECORDS]):
            click.echo(
                "  " + json.dumps({name: row[name] for name in list(row)[2:6]}, ensure_ascii=False)[:150]
            )


def _forget_last_demo(output: Path) -> None:
    """The shop has another port each time, so an earlier demo's state and model are of no use."""
    marker = output / ".demo"
    if marker.exists():
        for name in ("model.json", "state.sqlite", "state.sqlite-wal", "state.sqlite-shm"):
            (output / name).unlink(missing_ok=True)
    elif not output.exists():
        output.mkdir(parents=True)
        marker.touch()
