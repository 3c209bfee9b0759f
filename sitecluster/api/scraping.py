"""Crawling a site from Python."""

from __future__ import annotations

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from sitecluster.api.child import EVENT
from sitecluster.api.extracting import Examples, Fields, Wrapper, as_files
from sitecluster.api.progress import crawl_progress
from sitecluster.api.run import Run
from sitecluster.errors import InputError, StateError

_Path = str | PathLike[str]


class Options(TypedDict, total=False):
    """The options of `sitecluster crawl`. docs/commands.md says what each does."""

    mode: Literal["observe", "guard", "focus", "sample"]
    skip: str | Sequence[str]
    keep: str | Sequence[str]
    prioritize: str | Sequence[str]
    rules: _Path
    model: _Path
    max_pages: int
    per_template: int
    sitemaps: bool
    search: bool
    recall: float
    records: bool
    sites: _Path
    fields: Fields
    key: str | Sequence[str]
    files: str | Sequence[str]
    data: str
    llm: str
    llm_model: str
    examples: Examples
    wrapper: _Path | Wrapper
    rows: bool
    markdown: bool
    all_columns: bool
    refresh: bool
    dry_run: bool
    cookie: str | Sequence[str] | Mapping[str, str]
    cookies: _Path
    header: str | Sequence[str] | Mapping[str, str]
    browser: bool
    browser_always: bool


def scrape(
    url: str | Sequence[str] = (),
    target: str | Sequence[str] | None = None,
    out: _Path | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    progress: bool = True,
    **options: Unpack[Options],
) -> Run:
    """Crawl a site, and write a record for each page that is like `target`, or for each row of a list.

    `out` is the crawl's folder, in which an unfinished crawl is resumed; by default it is a new one under
    `sitecluster-runs`. `settings` are Scrapy's. Look at the result's `coverage.status` before you trust it.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"scrape() has no option {min(unknown)!r}; it has {', '.join(Options.__annotations__)}"
        )
    given: dict[str, Any] = {"records": True, **options, "dir": out}
    given["targets"] = [target] if isinstance(target, str) else list(target or ())
    with as_files(options.get("examples"), options.get("wrapper")) as files, crawl_progress(progress) as show:
        given["examples"], given["wrapper"] = files
        plain = {
            name: os.fspath(option) if isinstance(option, PathLike) else option
            for name, option in given.items()
        }
        ending = _crawl_in_a_child(
            ([url] if isinstance(url, str) else list(url), plain, dict(settings or {})), show
        )
    if "error" in ending:
        raise (StateError if ending.get("is_of_state") else InputError)(ending["error"])
    if ending.get("exit_status") != 0:
        raise (InputError if ending.get("exit_status") == 2 else StateError)(
            f"the crawl failed: {ending['last_words']}"
        )
    return Run(Path(ending["folder"]))


def _crawl_in_a_child(job: object, show: Callable[[int, int], None]) -> dict[str, Any]:
    """The job goes through a pipe, since any user of the machine can read a command line, and it may hold a login."""
    try:
        message = pickle.dumps(sys.path) + pickle.dumps(job)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"the crawl runs in a process of its own, which cannot be given this setting: {error}"
        ) from None
    command = [sys.executable, "-P", "-c", "from sitecluster.api.child import main; main()"]
    paths = (str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONIOENCODING": "utf-8:replace"}
    # In a session of its own, the child gets Ctrl-C once, from us. A second one would stop it uncleanly.
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    ) as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(message)
            child.stdin.flush()
        try:
            return _listen(child.stdout, show)
        except KeyboardInterrupt:
            child.stdin.close()
            _listen(child.stdout, show)
            raise


def _listen(output: Iterable[bytes], show: Callable[[int, int], None]) -> dict[str, Any]:
    """Pass the child's log on, and give its last event."""
    ending: dict[str, Any] = {"last_words": "its process was killed"}
    for line in (raw.decode(errors="replace").rstrip() for raw in output):
        if line.startswith(EVENT):
            ending |= (event := json.loads(line[1:]))
            if "pages" in event:
                show(event["pages"], event["urls"])
        elif line:
            print(line, file=sys.stderr)
            if not ending["last_words"].startswith("ERROR"):
                ending["last_words"] = line
    return ending
