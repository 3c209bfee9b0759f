"""Writing files whole or not at all, and keeping a site's text harmless in them."""

import codecs
import io
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO
from urllib.parse import quote

from sitecluster.errors import InputError

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_AS_WINDOWS_1252 = "sitecluster.windows-1252"
_MAX_SMALL_FILE = 16 << 20
_FORMULA_STARTS = ("=", "+", "-", "@", '"')


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS_1252, _as_windows_1252)


def printable(text: str) -> str:
    """Percent-encode whatever would break a line or steer a terminal."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: quote(found[0], errors="surrogatepass"), text)


def cell(text: str) -> str:
    """Make text safe as a TSV cell, which a spreadsheet must not take for a formula."""
    text = printable(text)
    if text.lstrip().startswith(_FORMULA_STARTS):
        return f"%{ord(text[0]):02X}{text[1:]}" if text[0].isascii() else quote(text[0]) + text[1:]
    return text


def tsv_line(cells: Iterable[str]) -> bytes:
    return ("\t".join(map(cell, cells)) + "\n").encode()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    draft = None
    try:
        if target.exists() and not target.is_file():
            # A device or a pipe, such as /dev/stdout, must be written to, not replaced.
            with target.open("wb") as device:
                yield device
            return
        target = target.resolve()
        draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft and draft.exists():
            draft.unlink()


def check_writable(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> None:
    """Fail now, rather than after long work, if `path` plainly cannot be written."""
    target = Path(path)
    if target.is_file() and any(Path(source).is_file() and target.samefile(source) for source in inputs):
        raise InputError(f"cannot write {path}: it is also an input")
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def write_tsv(path: Path, header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    with replacing(path) as file:
        file.write(tsv_line(header))
        file.writelines(map(tsv_line, rows))


def text_stream(head: bytes, stream: IO[bytes]) -> IO[str]:
    """Open as text a stream that begins with `head`: UTF-8, UTF-16, UTF-32 or Windows-1252."""
    return io.TextIOWrapper(stream, json.detect_encoding(head), _AS_WINDOWS_1252)


def read_small_text(path: Path, what: str) -> str:
    """A file that a person wrote, with its line ends made plain."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_SMALL_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from error
    if len(data) > _MAX_SMALL_FILE:
        raise InputError(f"the {what} {path} is larger than {_MAX_SMALL_FILE >> 20} MB")
    text = text_stream(data, io.BytesIO(data)).read().removeprefix("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise InputError(f"the {what} {path} is not text")
    return text


@contextmanager
def replacing_folder(folder: Path, what: str) -> Iterator[Path]:
    """Give a folder that takes the place of `folder` only if the block ends without an error."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.part")
    old = draft.with_suffix(".old")
    try:
        draft.mkdir(parents=True)
        yield draft
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    except OSError as error:
        raise InputError(f"cannot write the {what} to {folder}: {error.strerror or error}") from error
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def version_of(document: Any, format_name: str, newest: int) -> int:
    """Return the version of one of our documents. Raises InputError for any other, and for a newer one."""
    kind = format_name.removeprefix("sitecluster-")
    if not isinstance(document, dict) or document.get("format") != format_name:
        raise InputError(f"it is not a sitecluster {kind}")
    if not isinstance(version := document.get("version"), int):
        raise InputError("'version' is missing or has the wrong type")
    if version > newest:
        raise InputError(f"it is from a newer sitecluster ({kind} version {version}): upgrade sitecluster")
    return version
