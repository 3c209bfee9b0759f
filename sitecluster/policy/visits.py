"""What one finished request showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import split_url


class Finding(StrEnum):
    """What a response added to the crawl. The names are stored."""

    FRESH = "new content"
    DISTINCT = "a page of its own"
    """It only repeats its URL, but a list named it among its like."""
    NEXT = "a further page of a list"
    """Only in the visits of state version 1."""
    STALE = "nothing new"
    COPY = "a copy"
    WALL = "the same bare page"
    DEAD = "not found"
    FILE = "not HTML"
    FAILED = "failed"


class LoginSign(Enum):
    """What an answer shows of a visitor who is not logged in."""

    NONE = auto()
    OFFER = auto()
    """The page links to the login."""
    WALL = auto()
    """It is the login page, a redirect to it, or status 401."""


# A page with fewer words of its own, that leads to more of its like, is only a step on the way.
_SIGNPOST_WORDS = 30
FEW_ROWS = 5
"""Any page may link to so many wanted ones, in a box of popular pages. A list has more."""

USEFUL = frozenset((Finding.FRESH, Finding.DISTINCT, Finding.NEXT, Finding.FILE))
COPIES = frozenset((Finding.COPY, Finding.WALL))


@dataclass(slots=True, eq=False)
class Visit:
    """One finished request. The log of visits is all that is needed to rebuild the verdicts."""

    url: str
    site: str
    bucket: int
    finding: Finding
    trail: tuple[int, ...] = ()
    """The buckets of the pages that led here, the nearest first."""
    parent: str | None = None
    """The template of the page that linked here."""
    template: str | None = None
    is_page: bool = False
    """A good HTML page, as opposed to an error or a file."""
    stranger: bool = False
    """It fitted no template."""
    words: int = 0
    """How many words it had that the crawl had read nowhere."""
    placed: bool = False
    """It had a value that is new in its place, be it only an echo of its URL."""
    twinned: bool = False
    """It repeats most of an earlier page, whatever it adds; or it is a file that came before."""
    lone: bool = False
    """Its URL is no variant of another: it has no parameters but an id."""
    new_links: int = 0
    goes_on: bool = False
    """It had a new link to a page like itself."""
    breeds: bool = False
    """It listed several pages like itself, and the crawl had met hardly any of them."""
    chained: bool = False
    """Hardly any other request of its kind was waiting, so it could not have been sampled."""
    items: int = 0
    new_items: int = 0
    fields: dict[str, int] | None = None
    example: bool = False
    login: bool = False
    """It was answered with a login form, or sent to one."""
    listed_with: int = 0
    """How many new links stood before its own in the same list, on a page with something new."""
    nth: int = 0
    """How many new links stood before its own in the same list, on any page."""
    dry: int = 0
    """How many pages in a row with nothing new led here."""
    is_view: bool = False
    """It has the path of the page that linked here, or shows that page again."""
    is_stock: bool = False
    """It repeats a page that many URLs give."""
    is_bare: bool = False
    """But for echoes and noise, an earlier page had just its facts."""
    rows: int = 0
    """How many pages that the crawl had found it links to."""
    reads_on: bool = False
    """It is a page of a list, whose entries its like had not listed before."""
    count: int = 0
    """How many entries it says that its list has."""
    first_row: str = ""
    """The URL of one of those entries."""
    page_size: int = 0
    """How many of them it shows, if its wording leaves open whether the number counts them."""
    heading: int = 0
    """A number for its headline."""
    has_values: bool = False
    """It has a value that no earlier page had, in any place."""
    repeats: bool = False
    """It shows an entity that an earlier URL has shown."""
    status: int = 0
    """That of an answer that is no success. A login page in place of another counts as 401."""
    over_limit: bool = False
    refused: bool = False
    """It failed because robots.txt or a middleware would not let it out."""
    audit: bool = False
    recheck: bool = False
    learned: Sequence[int] = ()
    """Its new facts, for other workers and later runs."""
    noise: Sequence[int] = ()
    """The places that a recheck found to be noise."""
    experiments: Sequence[Any] = ()
    """What it showed about page keys."""

    @property
    def is_answered(self) -> bool:
        return self.is_page or self.finding is Finding.FILE

    @property
    def is_settled(self) -> bool:
        """The site gave an answer that says what is there."""
        return self.finding is not Finding.FAILED

    @property
    def is_copy(self) -> bool:
        return self.finding in COPIES

    @property
    def is_useful(self) -> bool:
        is_repeated_file = self.finding is Finding.FILE and self.twinned
        return (self.finding in USEFUL and not is_repeated_file) or self.new_items > 0

    @property
    def is_empty(self) -> bool:
        """An entry of an index, or a step of a chain, with nothing in it."""
        is_entry = self.is_listed and not (
            self.words or self.new_links or (self.repeats and not self.is_page)
        )
        is_a_signpost = self.goes_on and self.words < _SIGNPOST_WORDS
        is_a_step = is_a_signpost and (self.chained or is_dated(split_url(self.url)))
        return self.rows <= FEW_ROWS and not self.login and (is_entry or is_a_step)

    @property
    def is_listed(self) -> bool:
        """A link to the previous page and one to the next are no list yet."""
        return self.listed_with >= 2
