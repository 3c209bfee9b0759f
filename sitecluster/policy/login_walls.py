"""Detecting a login wall: a login that a resumed crawl meets where the runs before it met none."""

from collections.abc import Callable

from sitecluster.pages.login import LoginPages
from sitecluster.policy.visits import Visit
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.forms import is_elsewhere
from sitecluster.urls.parsing import Url

_MAX_LOGIN_PATHS = 1000


class LoginWalls:
    """Tells a new login wall from pages that always asked for a login."""

    def __init__(self, pattern_of: Callable[[int], str]) -> None:
        self._pattern_of = pattern_of
        self.pages = LoginPages()
        self._earlier: set[tuple[int, bool]] = set()
        self._open: set[int] = set()
        self._login_paths: set[tuple[str, ...]] = set()

    def note_earlier(self, visit: Visit) -> None:
        """Take in a visit of a run before this one."""
        if visit.is_page or visit.login:
            self._earlier.add((visit.bucket, visit.login))

    def note_page(self, bucket: int) -> None:
        """This run got a page."""
        self._open.add(bucket)

    def lets_others_in(self, bucket: int) -> bool:
        """Whether this run got pages of a walled bucket's pattern, so that it is not the login that is lacking."""
        return self._pattern_of(bucket) in map(self._pattern_of, self._open)

    def note_form(self, url: Url) -> None:
        """A redirect ended in a password form here."""
        if url.segments and len(self._login_paths) < _MAX_LOGIN_PATHS:
            self._login_paths.add(url.segments)

    def leads_to_login(self, source: Url, target: Url) -> bool:
        is_login = looks_like_login(target) or target.segments in self._login_paths
        return is_login and not looks_like_login(source) and is_elsewhere(source, target)

    def is_new(self, bucket: int, certain: bool) -> bool:
        """Whether a login met in this bucket is a wall. A 403 or a password box alone is not `certain`."""
        pattern = self._pattern_of(bucket)
        logins = {login for earlier, login in self._earlier if self._pattern_of(earlier) == pattern}
        if logins:
            return True not in logins
        return certain and bool(self._earlier) and not any(login for _, login in self._earlier)
