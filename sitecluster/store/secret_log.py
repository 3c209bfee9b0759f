"""What a crawl's state must remember so that later commands mask the same secrets as the crawl did."""

from collections.abc import Iterable

from sitecluster.store.base import Store
from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import Secrets, naming_parameters

_VALUES, _NAMING, _LOGGED_IN = "secrets in urls", "naming parameters", "logged in"


class SecretLog:
    """Stores only the secrets that the state holds anyway, inside URLs."""

    def __init__(self, store: Store, secrets: Secrets) -> None:
        self.secrets = secrets
        self._store = store
        self._stored: set[str] = set()
        self._has_login = False
        self.catch_up()

    def catch_up(self) -> None:
        """Take in what earlier runs and other workers stored."""
        self._stored.update(value.decode() for value in self._store.records(_VALUES))
        self.secrets.values |= self._stored
        self.secrets.naming.update(name.decode() for name in self._store.records(_NAMING))

    @property
    def had_login(self) -> bool:
        return bool(self._store.get(_LOGGED_IN))

    def note_login(self, is_logged_in: bool) -> None:
        if is_logged_in and not self._has_login:
            self._has_login = True
            self._store.put(_LOGGED_IN, b"1")

    def note_url(self, url: str) -> None:
        for value in self.secrets.values:
            if value in url and value not in self._stored:
                self._stored.add(value)
                self._store.append(_VALUES, value.encode())

    def note_links(self, links: Iterable[Url]) -> None:
        """`links` are those of one page."""
        for name in naming_parameters(links) - self.secrets.naming:
            self.secrets.naming.add(name)
            self._store.append(_NAMING, name.encode())
