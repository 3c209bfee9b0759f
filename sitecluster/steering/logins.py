"""Noticing that a login is missing or has expired: a page that was open no longer is."""

from __future__ import annotations

import logging
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sitecluster.page.login import LoginPages
from sitecluster.steering.policy.noise import section_of
from sitecluster.steering.policy.visits import LoginSign, Visit
from sitecluster.steering.queue.links import Lease, Link
from sitecluster.steering.rechecks import Rechecks, Sighting
from sitecluster.store.base import LASTING, Entry, Store
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.forms import is_elsewhere
from sitecluster.urls.parsing import Url, split_url

_CANARIES = f"{LASTING} login"
_MAX_CANARIES, _MAX_LOGIN_PATHS = 50, 1000
# So few pages, walled in two runs, are private pages.
_FEW_WALLED = 20
# However it looks, a wall that stands this many runs is there to stay, and a daily job must crawl again.
_MAX_RUNS = 3
logger = logging.getLogger("sitecluster")


class LoginWatch:
    """Keeps a canary for each part of a site, also for the next day: a page that the login opened.

    A request that meets a login is held while its canary is fetched again. If that meets one too, the login is
    lost. If not, the page is private to someone else, and goes its way.
    """

    def __init__(
        self, store: Store, rechecks: Rechecks, lose: Callable[[str], None], release: Callable[[], None]
    ) -> None:
        self.is_logged_in: Callable[[], bool] = lambda: False
        self.starts_need_no_login = False
        """A user's spider may start at a login page and log in there; ours cannot."""
        self._store = store
        self._rechecks = rechecks
        self._lose = lose
        self._release = release
        self._canaries: dict[str, list[str]] = store.get_json(_CANARIES) or {}
        self._renewed: set[str] = set()
        self._offering: set[str] = set()
        self._asked: set[str] = set()

    @property
    def is_watching(self) -> bool:
        return bool(self._canaries) or self.is_logged_in()

    def holds(self, lease: Lease, sign: LoginSign, may_be_a_canary: bool) -> bool:
        """See a finished request. Return whether it must wait for a login."""
        part, link, is_login_page = (
            f"{lease.site} {section_of(lease.url)}",
            lease.link,
            looks_like_login(lease.url),
        )
        if sign is LoginSign.NONE:
            if may_be_a_canary:
                self._note_open(part, lease)
            return False
        if is_login_page and not link.is_moved:
            return False
        if sign is LoginSign.WALL and self.starts_need_no_login and any((link.start, link.example)):
            self._lose(lease.site)
            return True
        return not (link.again or is_login_page) and self._asks_canary(part, lease, sign)

    def _asks_canary(self, part: str, lease: Lease, sign: LoginSign) -> bool:
        canary = self._canary_for(part, lease, sign)
        if canary and lease.site not in self._asked:
            self._asked.add(lease.site)
            url, request = canary
            known = replace(
                lease, entry=Entry(0, 0, url, "", b64decode(request)), url=split_url(url), link=Link()
            )
            self._rechecks.ask(known, partial(self._hear, lease.site, part, sign))
        return canary is not None

    def _note_open(self, part: str, lease: Lease) -> None:
        has_room = part not in self._renewed and len(self._renewed) < _MAX_CANARIES
        if has_room and self.is_logged_in():
            self._renewed.add(part)
            self._canaries[part] = [lease.entry.url, b64encode(lease.entry.request or b"").decode()]
            self._store.put_json(_CANARIES, self._canaries)

    def _canary_for(self, part: str, lease: Lease, sign: LoginSign) -> list[str] | None:
        if sign is LoginSign.OFFER:
            return None if part in self._offering else self._canaries.get(part)
        of_site = (canary for name, canary in self._canaries.items() if name.startswith(f"{lease.site} "))
        return self._canaries.get(part) or next(of_site, None)

    def _hear(self, site: str, part: str, sign: LoginSign, answer: Sighting) -> None:
        self._asked.discard(site)
        if answer.login_sign is not LoginSign.NONE:
            self._lose(site)
            return
        if sign is LoginSign.OFFER:
            self._offering.add(part)
        self._release()


class LoginWalls:
    """Tells a login that a resumed crawl meets from pages that always asked for one. It needs no known login."""

    def __init__(self, pattern_of: Callable[[int], str]) -> None:
        self._pattern_of = pattern_of
        self.pages = LoginPages()
        self._earlier: set[tuple[int, bool]] = set()
        self._open: set[int] = set()
        self._login_paths: set[tuple[str, ...]] = set()

    def note(self, visit: Visit, is_earlier: bool) -> None:
        """Take in a visit of this run, or of one before it."""
        if is_earlier and (visit.is_page or visit.meets_login):
            self._earlier.add((visit.bucket, visit.meets_login))
        elif visit.is_page:
            self._open.add(visit.bucket)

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


def waits_for_login(store: Store, walled: int, lets_others_in: bool, is_over: bool) -> bool:
    """Whether so many requests that a wall answered keep the crawl open. It notes what the next run needs to decide the same."""
    is_same = int(store.get("walled") or -1) == walled
    runs, is_partial = (store.get_json("wall") or (1, False)) if is_same else (0, False)
    is_partial |= bool(walled) and lets_others_in
    store.put("walled", str(walled).encode())
    store.put_json("wall", (runs + is_over, is_partial))
    is_given_up = is_same and (is_partial or walled < _FEW_WALLED or runs + 1 >= _MAX_RUNS)
    if walled and is_given_up:
        logger.warning("%d requests were refused again, and are given up; skipped.tsv lists them", walled)
    return bool(walled) and not is_given_up
