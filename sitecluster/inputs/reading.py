"""Reading any input, told apart by its content."""

import io
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import unquote, urlsplit

from sitecluster.errors import InputError
from sitecluster.inputs.archives import is_cache_entry, read_arc, read_cache_entry, read_warc
from sitecluster.inputs.context import Context, NoUrlsError, RowError
from sitecluster.inputs.fetching import FetchError, is_web_address, open_web_address
from sitecluster.inputs.logs import is_log, read_log
from sitecluster.inputs.mirrors import page_url, site_folder
from sitecluster.inputs.sitemaps import MAX_NESTING, sitemap_entries
from sitecluster.inputs.streams import DAMAGE, as_text, unpacked
from sitecluster.inputs.structured import CDX_START, read_cdx, read_json, read_parquet, read_workbook
from sitecluster.inputs.text import read_text
from sitecluster.page.html import MAX_PAGE_BYTES
from sitecluster.page.saved import SavedPage
from sitecluster.urls.columns import Strings

Found = Iterator[SavedPage | Strings]

_HTML = re.compile(
    r"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|meta|title|div|p|h1)\b", re.I | re.S
)
# Control characters, and the private ones that a tenth of random bytes give if they are read as UTF-16.
_BINARY = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f\ue000-\uf8ff]")
# A comment or title may stand above JSON Lines.
_JSON_BELOW = re.compile(r'(?:[^\n{\[<]*\n){1,5}\s*(?=\{"|\[\s*[{"\[])')
_NEEDS_BASE = "it is an HTML page; give its folder and --base-url, or use `sitecluster crawl`"


class _Named(InputError):
    """An error whose message names its file already."""


def read_inputs(sources: Sequence[str], context: Context) -> Found:
    """Pages, and arrays of URLs where the input is a plain list. `-` is standard input."""
    for source in sources:
        if source != "-" and not is_web_address(source) and Path(source).is_dir():
            yield from _read_folder(Path(source), context)
        else:
            yield from _read_source(source, context)


def _open(source: str) -> IO[bytes]:
    try:
        if is_web_address(source):
            return open_web_address(source)
        return open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-")
    except OSError as error:
        raise _Named(f"cannot read {source}: {error.strerror}") from None


def _read_source(source: str, context: Context, depth: int = 1) -> Found:
    identity = source if source == "-" or is_web_address(source) else os.path.realpath(source)
    if identity in context.visited:
        return
    context.visited.add(identity)
    name = context.name = "standard input" if source == "-" else source
    children: list[str] = []
    count = 0
    try:
        with _open(source) as stream:
            for found in _read_stream(stream, context, children):
                count += 1 if isinstance(found, SavedPage) else len(found)
                yield found
    except (_Named, FetchError):
        raise
    except InputError as error:
        context.take_rejected()
        joint = ", " if isinstance(error, RowError) else ": "
        raise (NoUrlsError if isinstance(error, NoUrlsError) else _Named)(f"{name}{joint}{error}") from None
    except (UnicodeError, HTTPException, *DAMAGE) as error:
        raise _Named(f"{name}: it is cut short or damaged ({error})") from None
    rejected = context.take_rejected()
    if not count and not children:
        raise NoUrlsError(f"{name}: it holds no URLs" + (f": {rejected}" if rejected else ""))
    if rejected:
        context.note(f"{name}: {rejected}")
    if children:
        yield from _read_children(source, children, context, depth)


def _read_stream(stream: IO[bytes], context: Context, children: list[str]) -> Found:
    head, stream = unpacked(stream)
    if not head.strip():
        raise NoUrlsError("it is empty")
    if head.lstrip().startswith(b"WARC/"):
        yield from read_warc(stream, context)
        return
    if head.startswith(b"filedesc://"):
        yield from read_arc(stream, context)
        return
    if head.startswith((b"PAR1", b"PK\x03\x04")):
        # Both keep their index at the end, so they need a file that can seek.
        with TemporaryFile() as file:
            shutil.copyfileobj(stream, file)
            file.seek(0)
            yield from (read_parquet if head.startswith(b"PAR1") else _read_zip)(file, context)
        return
    start, text = as_text(stream)
    opening = start.lstrip("\ufeff \t\r\n")
    if _HTML.match(opening):
        raise NoUrlsError(_NEEDS_BASE)
    if len(_BINARY.findall(start)) > len(start) / 100:
        hint = "; save the workbook as .xlsx or CSV" * head.startswith(b"\xd0\xcf\x11\xe0")
        raise NoUrlsError(f"it is a binary file of no format that sitecluster reads{hint}")
    if opening.startswith("<") and not opening.startswith("<http"):
        for is_sitemap, location, line, _ in sitemap_entries(text):
            if (url := context.url(location, line)) and is_sitemap:
                children.append(url)
            elif url:
                yield SavedPage(url)
    elif opening.startswith(("{", "[")):
        yield from read_json(opening, text, context)
    elif above := _JSON_BELOW.match(opening):
        for number in range(1, start[: start.index(opening[above.end() :][:50])].count("\n") + 1):
            if title := text.readline().strip():
                context.reject(title, number)
        yield from read_json(opening[above.end() :], text, context)
    elif is_log(opening):
        yield from read_log(text, context)
    elif CDX_START.match(opening):
        yield from read_cdx(text, context)
    else:
        yield from read_text(start, text, context)


def _read_zip(file: IO[bytes], context: Context) -> Found:
    """A WACZ collection, or else a workbook."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.endswith((".warc", ".warc.gz"))]
            try:
                for name in names:
                    yield from read_warc(unpacked(archive.open(name))[1], context)
            except (zipfile.BadZipFile, RuntimeError) as error:
                raise InputError(f"the archive cannot be unpacked: {error}") from None
        if names:
            return
    yield from read_workbook(file, context)


def _read_children(source: str, children: list[str], context: Context, depth: int) -> Found:
    if depth >= MAX_NESTING:
        raise _Named(f"{source}: sitemap indexes are nested more than {MAX_NESTING} deep")
    missing = []
    for url in children:
        child = (url if is_web_address(url) else None) if is_web_address(source) else _beside(source, url)
        if child is None:
            missing.append(url.rpartition("/")[2] or url)
            continue
        try:
            yield from _read_source(child, context, depth + 1)
        except (NoUrlsError, FetchError) as error:
            context.note(str(error))
    if missing:
        names = ", ".join(missing[:20]) + (", ..." * (len(missing) > 20))
        message = f"{source}: {len(missing)} of the {len(children)} sitemaps that it lists are not beside it: {names}"
        if len(missing) == len(children):
            raise NoUrlsError(f"{message}; download them, or give the index by its URL")
        context.note(message)


def _beside(source: str, url: str) -> str | None:
    parts = urlsplit(url)
    name = Path(unquote(parts.path)).name
    names = [f"{name}?{parts.query}".replace("/", "%2F"), name, name + ".gz", name.removesuffix(".gz")]
    paths = (Path(source).parent / name for name in names if name and "\0" not in name and len(name) < 250)
    return next((str(path) for path in paths if path.is_file()), None)


def _read_folder(root: Path, context: Context) -> Found:
    if (root / "model.json").is_file() and (root / "assignments.tsv").is_file():
        yield from _read_source(str(root / "assignments.tsv"), context)
        return
    root, base_url = site_folder(root, context.base_url) if context.base_url else (root, None)
    passed_over = []
    count = 0
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") or name == ".scrapy")
        if is_cache_entry(names):
            count += 1
            try:
                yield from read_cache_entry(Path(folder), context)
            except DAMAGE as error:
                raise InputError(f"the cache entry {folder} is damaged: {error}") from None
            continue
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            try:
                if base_url:
                    yield from _read_mirrored(path, root, base_url)
                else:
                    yield from _read_source(str(path), context)
                count += 1
            except NoUrlsError as error:
                passed_over.append(str(error))
    passed_over.sort(key=lambda cause: not cause.endswith(_NEEDS_BASE))
    if not count:
        raise InputError(
            f"the folder {root} has nothing to read" + "".join(f" ({p})" for p in passed_over[:1])
        )
    if passed_over:
        context.note(f"passed over {len(passed_over):,} file(s) in {root}: " + "; ".join(passed_over[:3]))


def _read_mirrored(path: Path, root: Path, base_url: str) -> Found:
    try:
        with _open(str(path)) as file:
            head, stream = unpacked(file)
            named_html = {".html", ".htm", ".xhtml"} & {suffix.lower() for suffix in path.suffixes[-2:]}
            if not named_html and not _HTML.match(as_text(io.BytesIO(head))[0]):
                raise NoUrlsError(f"{path}: it is not HTML")
            yield SavedPage(page_url(path, root, base_url, head), stream.read(MAX_PAGE_BYTES + 1))
    except DAMAGE as error:
        raise InputError(f"{path}: it is cut short or damaged ({error})") from None
