"""Writing a dataset: a folder per template, put in place only when it is whole."""

import io
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from sitecluster.errors import InputError
from sitecluster.files import replacing_folder
from sitecluster.model.model import Model
from sitecluster.model.templates import Template
from sitecluster.output.datasets.fields import labels_of
from sitecluster.output.datasets.selecting import Candidate, select
from sitecluster.page.html import decode_html
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.records.subject.subject import Subject

FORMAT = "sitecluster-dataset"
VERSION = 1
_CANDIDATES = 600


@dataclass(frozen=True)
class Wishes:
    """What the user asked to export."""

    per_template: int = 30
    file_format: str = "html"
    test_share: float = 0.2
    seed: int = 0
    templates: Collection[str] = ()
    roles: Collection[str] = ()
    overwrite: bool = False
    is_private: bool = False
    """Only its owner may open the folder."""


def _own_files(folder: Path) -> set[Path]:
    """The files of the dataset in a folder, by its own index; none if it is not a dataset."""
    try:
        index = json.loads((folder / "index.json").read_bytes())
        written = {folder / "index.json"} if index["format"] == FORMAT else set()
        for home in (folder / entry["folder"] for entry in index["templates"] if written):
            rows = map(json.loads, (home / "manifest.jsonl").read_bytes().splitlines())
            written |= {
                home / name
                for name in ("manifest.jsonl", "fields.json", "records.jsonl", *(r["file"] for r in rows))
            }
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return written


def check_destination(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write the dataset to {folder}: it is a file")
    files = {path for path in folder.rglob("*") if not path.is_dir()}
    if foreign := sorted(files - _own_files(folder)):
        raise InputError(
            f"{folder} holds files that are not a dataset's, such as {foreign[0].name}; name another folder"
        )
    if files and not overwrite:
        raise InputError(f"{folder} holds a dataset already; add --overwrite to replace it")


def _chosen_templates(model: Model, wishes: Wishes) -> list[Template]:
    known = {name for template in model.templates for name in template.known_as}
    if unknown := sorted(set(wishes.templates) - known):
        raise InputError(f"no template has the id or name {unknown[0]}")
    named = [t for t in model.templates if not wishes.templates or set(t.known_as) & set(wishes.templates)]
    return [template for template in named if not wishes.roles or template.role in wishes.roles]


def write_dataset(
    folder: Path, model: Model, spool: Spool, template_of: Callable[[str], str | None], wishes: Wishes
) -> dict[str, Any]:
    """Write the dataset and return its index."""
    urls = defaultdict(list)
    for url in sorted(spool):
        urls[template_of(url)].append(url)
    left_out: Counter[str] = Counter()
    entries = []
    with replacing_folder(folder, "dataset") as draft:
        if wishes.is_private:
            draft.chmod(0o700)
        for template in _chosen_templates(model, wishes):
            chosen_urls = urls[template.id]
            chosen_urls = random.Random(wishes.seed).sample(
                chosen_urls, min(len(chosen_urls), max(_CANDIDATES, 3 * wishes.per_template))
            )
            pages = [spool.get(url) for url in chosen_urls]
            if chosen := select(pages, wishes.per_template, wishes.test_share, str(wishes.seed), left_out):
                entries.append(_write_template(draft / template.id, template, chosen, wishes.file_format))
        if not entries:
            raise InputError(
                "no page is left to export" + " with that filter" * bool(wishes.templates or wishes.roles)
            )
        index = {
            "format": FORMAT,
            "version": VERSION,
            "seed": wishes.seed,
            "templates": entries,
            "left_out": +left_out,
        }
        _write_json(draft / "index.json", index)
        check_destination(folder, wishes.overwrite)
    return index


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


def _write_lines(path: Path, rows: Iterable[Any]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _file_name(candidate: Candidate) -> str:
    words = re.findall(r"[a-z0-9]+", "-".join(candidate.url.segments[-2:]).lower().removesuffix(".html"))
    return f"{sha256(candidate.page.url.encode(errors='replace')).hexdigest()[:10]}-{'-'.join(words)[:60] or 'page'}.html"


def _write_warc(path: Path, pages: list[SavedPage]) -> list[int]:
    from w3lib.url import safe_url_string
    from warcio import StatusAndHeaders, WARCWriter

    offsets = []
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        for page in pages:
            assert isinstance(page.body, bytes)
            media_type = f"text/html; charset={decode_html(page.body, page.content_type)[0]}"
            headers = StatusAndHeaders(
                "200 OK", [("Content-Type", media_type), ("Content-Length", str(len(page.body)))], "HTTP/1.1"
            )
            offsets.append(file.tell())
            record = writer.create_warc_record(
                safe_url_string(page.url),
                "response",
                io.BytesIO(page.body),
                len(page.body),
                http_headers=headers,
            )
            writer.write_record(record)
    return offsets


def _write_template(
    folder: Path, template: Template, chosen: list[Candidate], file_format: str
) -> dict[str, Any]:
    folder.mkdir()
    rows: list[dict[str, Any]] = []
    for candidate in chosen:
        page = candidate.page
        assert isinstance(page.body, bytes)
        name = "pages.warc.gz" if file_format == "warc" else _file_name(candidate)
        encoding = decode_html(page.body, page.content_type)[0]
        rows.append(
            {
                "url": page.url,
                "file": name,
                "split": candidate.split,
                "encoding": encoding,
                "items": page.items,
            }
        )
        if file_format == "html":
            (folder / name).write_bytes(page.body)
    if file_format == "warc":
        for row, offset in zip(
            rows, _write_warc(folder / "pages.warc.gz", [c.page for c in chosen]), strict=True
        ):
            row["offset"] = offset
    pages = [Subject.of(candidate.page) for candidate in chosen]
    training = [page for page, candidate in zip(pages, chosen, strict=True) if candidate.split == "train"]
    labels = labels_of(template, random.Random(0).sample(training, len(training)))
    for row, parsed in zip(rows, pages, strict=True):
        row["places"] = {label.field.name: places for label in labels if (places := label.places(parsed))}
    _write_lines(folder / "manifest.jsonl", rows)
    _write_json(folder / "fields.json", [label.as_json(training) for label in labels])
    records = (
        {"url": c.page.url, "split": c.split} | {label.field.name: label.field.read(page) for label in labels}
        for c, page in zip(chosen, pages, strict=True)
    )
    _write_lines(folder / "records.jsonl", records)
    return {
        "id": template.id,
        "folder": folder.name,
        "site": template.site,
        "role": template.role,
        "patterns": [match.pattern for match in template.patterns],
        "pages": len(chosen),
        "train": len(training),
        "test": len(chosen) - len(training),
        "fields": [label.field.name for label in labels],
        "name": template.name,
    }
