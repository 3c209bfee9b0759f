"""What the URLs of the targets that were found say of other links."""

from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import without_tokens
from sitecluster.urls.tokens import HEX, kind

_REMEMBERED = 50_000


def _names_in(url: Url) -> tuple[set[str], set[str]]:
    """What may name an entity in a URL: the end of its path, and its parameters' values. A hash is enough by itself."""
    params = without_tokens(url).params
    if hashes := {value for _, value in params if kind(value) == HEX}:
        return set(), hashes
    end = url.segments[-2:] if url.segments and url.segments[-1].isdigit() else url.segments[-1:]
    return {"/".join(end)} - {""}, {f"{name}={value}" if value.isdigit() else value for name, value in params}


class Landmarks:
    """The names and the folders of one site's targets."""

    def __init__(self) -> None:
        # For each name, all the names of its target. One that several targets have names none of them.
        self._names: Recent[str, frozenset[str]] = Recent(_REMEMBERED)
        self._folders: Recent[tuple[str, ...], bool] = Recent(_REMEMBERED)

    def add(self, target: Url) -> None:
        self._folders.update({target.segments[:depth]: True for depth in range(1, len(target.segments))})
        in_path, in_query = _names_in(target)
        names = frozenset(in_query or in_path)
        self._names.update({name: frozenset() if name in self._names else names for name in names})

    def repeats_a_name(self, url: Url) -> bool:
        names = set().union(*_names_in(url))
        return any((theirs := self._names.get(name)) and theirs <= names for name in names)

    def is_a_folder(self, url: Url) -> bool:
        return not url.params and url.segments in self._folders
