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


class Purpose(StrEnum):
    """Why a request was sent. As in the next three, each value names the flags that the log stores for it."""

    LINK = ""
    AUDIT = "audit"
    EXAMPLE = "example"
    RECHECK = "recheck"
    REDESIGN = "recheck example"
    """A recheck that found a target in a new template."""
    CHOICE = "recheck example chosen"
    """No request: a page that was fetched before has become an example."""


class Obstacle(StrEnum):
    """What kept a request from its page."""

    NONE = ""
    LOGIN = "login"
    LIMIT = "over_limit"
    REFUSAL = "refused"
    """robots.txt or a middleware would not let it out."""


class Novelty(StrEnum):
    """How new a page's values were."""

    NONE = ""
    IN_PLACE = "placed"
    """A value is new in its place, even if it only repeats the URL."""
    ANYWHERE = "placed has_values"
    """A value stood on no earlier page, in any place."""


class Onward(StrEnum):
    """Whether a page had a new link to a page like itself."""

    NO = ""
    YES = "goes_on"
    IN_A_CHAIN = "goes_on chained"
    """Hardly any other request of its kind was waiting, so such pages cannot be sampled."""


@dataclass(slots=True, eq=False)
class Visit:
    """One finished request, classified once. The log of visits is all that is needed to rebuild the verdicts."""

    url: str
    site: str
    bucket: int
    finding: Finding
    trail: tuple[int, ...] = ()
    """The buckets of the pages that led here, the nearest first."""
    parent: str | None = None
    """The template of the page that linked here."""
    purpose: Purpose = Purpose.LINK
    obstacle: Obstacle = Obstacle.NONE
    novelty: Novelty = Novelty.NONE
    onward: Onward = Onward.NO
    status: int = 0
    """That of an answer that is no success. A login page in place of another counts as 401."""
    is_page: bool = False
    """A good HTML page, as opposed to an error or a file."""
    template: str | None = None
    fits_no_template: bool = False
    heading: int = 0
    """A number for its headline."""
    words: int = 0
    """How many words it had that the crawl had read nowhere."""
    is_near_duplicate: bool = False
    """It repeats most of an earlier page, whatever it adds; or it is a file that came before."""
    is_stock_page: bool = False
    """It repeats a page that many URLs give."""
    is_bare: bool = False
    """An earlier page had just its facts, apart from noise and from what repeats the URL."""
    is_view: bool = False
    """It has the path of the page that linked here, or shows that page again."""
    shows_known_entity: bool = False
    has_own_url: bool = False
    """Its URL is no variant of another: it has no parameters but an id."""
    new_links: int = 0
    lists_only_new_links: bool = False
    """It listed several pages like itself, and the crawl had met hardly any of them."""
    rows: int = 0
    """How many pages that the crawl had found it links to."""
    lists_other_rows: bool = False
    """It is a page of a list, with entries that lists of its kind had not shown."""
    count: int = 0
    first_row: str = ""
    page_size: int = 0
    """These three are its `ListCount`."""
    items: int = 0
    new_items: int = 0
    fields: dict[str, int] | None = None
    listed_with: int = 0
    nth: int = 0
    stale_depth: int = 0
    """These three are as in its `Link`."""
    learned: Sequence[int] = ()
    """Its new facts, for other workers and later runs."""
    noise: Sequence[int] = ()
    """The places that a recheck found to be noise."""
    experiments: Sequence[Any] = ()
    """What it showed about page keys."""

    @property
    def is_example(self) -> bool:
        return self.purpose in (Purpose.EXAMPLE, Purpose.REDESIGN, Purpose.CHOICE)

    @property
    def is_recheck(self) -> bool:
        return self.purpose in (Purpose.RECHECK, Purpose.REDESIGN, Purpose.CHOICE)

    @property
    def meets_login(self) -> bool:
        return self.obstacle is Obstacle.LOGIN

    @property
    def has_own_content(self) -> bool:
        return self.novelty is Novelty.ANYWHERE or self.new_items > 0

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
        is_repeated_file = self.finding is Finding.FILE and self.is_near_duplicate
        return (self.finding in USEFUL and not is_repeated_file) or self.new_items > 0

    @property
    def is_empty(self) -> bool:
        """Whether it is an entry of an index, or a step of a chain, with nothing in it."""
        if self.rows > FEW_ROWS or self.meets_login:
            return False
        if self.onward and self.words < _SIGNPOST_WORDS:
            return (
                self.onward is Onward.IN_A_CHAIN or is_dated(split_url(self.url)) or self._is_an_empty_entry
            )
        return self._is_an_empty_entry

    @property
    def _is_an_empty_entry(self) -> bool:
        is_a_permalink = self.shows_known_entity and not self.is_page
        return self.is_listed and not (self.words or self.new_links or is_a_permalink)

    @property
    def is_listed(self) -> bool:
        """A link to the previous page and one to the next are no list yet."""
        return self.listed_with >= 2
