"""The documents and pictures that records link to, as files in a crawl's folder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from mimetypes import guess_extension, guess_type
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from sitecluster.page.json import listed
from sitecluster.records.documents import DOCUMENTS
from sitecluster.records.wrapper import Record
from sitecluster.refresh.differences import timeless
from sitecluster.urls.parsing import is_an_address, split_url

FILES_FOLDER = "files"
_LONGEST_NAME, _DIGITS = 60, 16
_UNSAFE = re.compile(r"[^\w-]+")
# Windows keeps these names for devices.
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)$")


def folder_for(url: str) -> str:
    """Each file has a folder of its own, which stays the same when the site signs its address anew."""
    return sha256(timeless(url).encode(errors="replace")).hexdigest()[:_DIGITS]


def name_for(url: str, content_type: str) -> str:
    """Return a file's own name in harmless characters, with the ending of the type that the site gave."""
    path, kind = PurePosixPath(unquote(split_url(url).path)), content_type.partition(";")[0].strip().lower()
    own = guess_type(path.name)[0]
    is_true = own is not None and (own == kind or not guess_extension(kind) or kind.endswith("octet-stream"))
    ending = path.suffix.lower() if is_true else guess_extension(kind) or ""
    stem = _UNSAFE.sub("_", path.stem).strip("_-")[:_LONGEST_NAME]
    return (f"_{stem}" if _DEVICE.match(stem) else stem or "file") + ending


def _links(record: Record, name: str) -> object:
    return record.get(f"{name}_link", record[name])


class Attachments:
    """Says which addresses in some fields have a file."""

    def __init__(self, folder: Path, fields: Sequence[str]) -> None:
        self._folder, self._fields = folder, fields

    def path_of(self, url: str) -> str | None:
        """Return a file's path within the crawl's folder. One that is still being written is hidden."""
        files = (self._folder / FILES_FOLDER / folder_for(url)).glob("[!.]*")
        return next((file.relative_to(self._folder).as_posix() for file in files), None)

    def _names_in(self, record: Record) -> list[str]:
        return ["url"] if record["template"] == DOCUMENTS else list(filter(record.__contains__, self._fields))

    def addresses_in(self, records: Iterable[Record]) -> Iterator[str]:
        values = (
            value
            for record in records
            for name in self._names_in(record)
            for value in listed(_links(record, name))
        )
        return filter(is_an_address, values)

    def with_paths(self, record: Record) -> Record:
        """Return a record with `FIELD_path` for each of the fields: a path, a list of them, or null."""
        for name in self._names_in(record):
            links = _links(record, name)
            paths = [self.path_of(str(value)) for value in listed(links)]
            record = record | {f"{name}_path": paths if isinstance(links, list) else next(iter(paths), None)}
        return record
