"""A request on its way through the crawl: offered, stored with its link, leased, and answered."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import Url

NOT_MODIFIED = 304


class Link(NamedTuple):
    """What is known of a request from where it was made. The order of the fields is stored."""

    trail: Sequence[int] = ()
    """The buckets of the pages that led here, the nearest first."""
    parent: str | None = None
    """The template of the page that linked here."""
    listed_with: int = 0
    """How many new links stood before this one in the same list."""
    exempt: bool = False
    """Learning may not skip it."""
    start: bool = False
    follow_up: bool = False
    """A redirect or retry, which stays in the bucket of the request that it continues."""
    example: bool = False
    trial: bool = False
    """A parked request that is sent all the same: by an audit, or at the end of a dry run."""
    stale_depth: int = 0
    """How many pages in a row with nothing new led here."""
    same_path: bool = False
    """It has the path of the page that linked here."""
    repeatable: bool = False
    """It is a GET, so we may send it again."""
    again: int = 0
    """How often it was queued again, after an outage had answered it."""
    rewritten: bool = False
    """It follows up a request that a middleware sent another way, such as through a gateway."""
    errand: int = 0
    """Why a refresh asked for it, if it did."""
    acts: bool = False
    """It changes something, or a redirect has led it to another site, so only the user's spider may send it."""
    nth: int = 0
    """As `listed_with`, on any page."""
    parent_key: int = 0
    narrowed_at: int = 0
    """Where the link stood, if it added to the path of its page."""
    is_diverted: bool = False
    """A redirect has led it away from the page that was asked for."""

    @property
    def is_ours(self) -> bool:
        """It goes out on our account, though the spider gets the answer."""
        return bool(self.trial or self.again or self.errand)

    @property
    def is_required(self) -> bool:
        """It was asked for by name, or cannot be sent later, so only a `skip` rule may hold it."""
        is_asked_for = self.start or self.example or self.errand
        return bool(is_asked_for or self.follow_up or self.again or not self.repeatable)

    @property
    def is_moved(self) -> bool:
        """It is a redirect or a retry."""
        return self.follow_up and not self.rewritten

    def encode(self) -> str:
        return json.dumps([*self[:3], *map(int, self[3:])], separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Link":
        return cls(*json.loads(text))


@dataclass(frozen=True, eq=False)
class Lease:
    """A request that has left the queue, and comes back to it if this process dies before it is finished."""

    entry: Entry
    url: Url
    link: Link
    site: str
    bucket: int
    slot: str
    stored: bool = True
    """False for a request that went out at once, and never was in the store."""
    recheck: bool = False
    """Our own second fetch of its URL, which the spider never sees."""


@dataclass(slots=True)
class Offer:
    """A request that asks to be queued."""

    url: str
    slot: str = ""
    priority: int = 0
    fingerprint: bytes | None = None
    parent: Lease | None = None
    """The request whose response made it."""
    continues: Lease | None = None
    """The request that it redirects or retries."""
    exempt: bool = False
    start: bool = False
    is_get: bool = True
    rewritten: bool = False
    errand: int = 0


@dataclass(frozen=True)
class Reply:
    """A final response."""

    url: str
    status: int
    body: bytes = b""
    content_type: str = ""
    page: Page | None = None
    """None for an answer that is no good page."""
    validators: tuple[str, str] = ("", "")
    """`ETag` and `Last-Modified`."""

    @property
    def saved(self) -> SavedPage:
        return SavedPage(self.url, self.body, self.status, self.content_type)


class Label(NamedTuple):
    """What the model made of a reply."""

    template: str | None = None
    pattern: str | None = None
    is_page: bool = False
    has_password: bool = False
    is_needless: bool = False
    """A refresh found this entity as it was, and it links to nothing new."""
