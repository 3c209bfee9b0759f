"""Noticing that a login is missing or has expired: a page that was open to it no longer is."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sitecluster.frontier.links import Lease, Link
from sitecluster.policy.noise import section_of
from sitecluster.policy.visits import LoginSign
from sitecluster.steering.flight import Flight
from sitecluster.steering.sightings import Sighting
from sitecluster.store.base import LASTING, Entry, Store
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import split_url
from sitecluster.verify.rechecks import Rechecks

_CANARIES = f"{LASTING} login"
_MAX_CANARIES = 50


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

    def holds(self, lease: Lease, flight: Flight, may_repeat: bool) -> bool:
        """See a finished request. Returns whether it must wait for a login."""
        if not (self._canaries or self.is_logged_in() or flight.meets_login):
            return False
        part, sign = f"{lease.site} {section_of(lease.url)}", flight.login_sign
        if sign is LoginSign.NONE:
            if may_repeat and not lease.link.follow_up:
                self._note_open(part, lease, flight)
            return False
        if looks_like_login(lease.url) and not lease.link.is_moved:
            return False
        if sign is LoginSign.WALL and self.starts_need_no_login and (lease.link.start or lease.link.example):
            self._lose(lease.site)
            return True
        canary = self._canary_for(part, lease, sign)
        if canary is None or lease.link.again or looks_like_login(lease.url):
            return False
        if lease.site not in self._asked:
            self._asked.add(lease.site)
            url, request = canary
            entry = Entry(0, 0, url, "", b64decode(request))
            known = replace(lease, entry=entry, url=split_url(url), link=Link())
            self._rechecks.ask(known, partial(self._hear, lease.site, part, sign))
        return True

    def _note_open(self, part: str, lease: Lease, flight: Flight) -> None:
        has_room = part not in self._renewed and len(self._renewed) < _MAX_CANARIES
        if flight.outline and has_room and self.is_logged_in():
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
