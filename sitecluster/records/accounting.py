"""Which pages should give a record, and why some did not."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, StrEnum

from sitecluster.urls.parsing import site_of
from sitecluster.words import counted


class Standing(Enum):
    """What a crawl's URLs and links say of a page. The value is the share of the targets' fields that it must show."""

    TARGET = -1.0
    ENTRY = 0.0
    """It has another template, but stands at a URL like the targets', and in their lists or in markup like theirs."""
    LIKELY = 0.5
    """Only its URL, or only its place in the targets' lists, is like theirs."""
    POSSIBLE = 0.9
    """Its URL has their form, but so have other kinds of page."""

    @property
    def is_sure(self) -> bool:
        """Whether such a page is taken to be wanted unless its content speaks against that."""
        return self.value <= 0


class Omission(StrEnum):
    """Why a wanted page, or a row of it, has no record of its own. unrecorded.tsv shows the values."""

    REPEATED_ROW = "merged: a row of it repeats an earlier row"
    OTHER_KIND = "another kind: it does not show the fields of the wanted pages"
    EMPTY_LIST = "another kind: it lists nothing"
    NO_ROW = "another kind: a block among its rows lacks what nearly all rows have"
    NOTICE = "it shows a notice or a block page in place of its entity"
    NO_FIELD = "none of the fields was found on it"
    UNREAD_LIST = "it is a list in another layout, whose rows were not read"
    NO_WRAPPER = "the wrapper or the examples do not fit its template"
    LOGIN = "it asks for a login"
    LIMIT = "it is too large or too deep to read"
    UNKEPT = "its page was not kept"


_NEXT_STEPS = {
    Omission.NOTICE: "If the site blocked the crawl, raise DOWNLOAD_DELAY and crawl again",
    Omission.NO_FIELD: "Name its values in --examples, or add --browser if scripts build it",
    Omission.UNREAD_LIST: "Give it as a further target",
    Omission.NO_WRAPPER: "Add an example of such a page",
    Omission.LOGIN: "Give a login with --cookie, --cookies or --header",
    Omission.LIMIT: "docs/inputs.md has the limits",
    Omission.UNKEPT: "Crawl again in a new folder, with --records from the start",
}
"""These omissions are losses. The others are not."""


class Unrecorded:
    """The wanted pages and rows that have no record of their own."""

    def __init__(self) -> None:
        self._reasons: dict[tuple[str, str], str] = {}
        """By the page's URL, and the URL of the record that it was merged into."""
        self._merged_into: dict[str, str] = {}

    def leave_out(self, url: str, reason: Omission, same_as: str = "") -> None:
        self._reasons.setdefault((url, same_as), reason)

    def merge(self, url: str, same_as: str, evidence: str) -> None:
        """Note that a whole page shows the entity of another."""
        self._reasons[url, same_as], self._merged_into[url] = f"merged: {evidence}", same_as

    @property
    def urls(self) -> set[str]:
        return {url for url, _ in self._reasons}

    @property
    def lost_urls(self) -> list[str]:
        return [url for url, reason, _ in self if reason in _NEXT_STEPS]

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        """Yield each URL with its reason and, if it was merged, the URL of its record."""
        for (url, same_as), reason in self._reasons.items():
            while same_as in self._merged_into:
                same_as = self._merged_into[same_as]
            yield url, reason, same_as

    def notes(self) -> Iterator[str]:
        """Yield a sentence for each reason why pages have no record, for a user who gets no unrecorded.tsv."""
        pages = defaultdict(list)
        for url, reason, same_as in self:
            if not same_as and reason not in (Omission.NO_ROW, Omission.UNKEPT):
                pages[reason].append(url)
        for reason, urls in pages.items():
            if reason in (Omission.OTHER_KIND, Omission.NO_WRAPPER):
                yield f"there is no record of {counted(len(urls), 'page')} of other templates"
            else:
                yield f"there is no record of {counted(len(urls), 'page')}, such as {urls[0]}: {reason}"

    def doubts(self) -> Iterator[tuple[str, str]]:
        """Yield a site and a sentence for each kind of loss."""
        counts, examples = Counter[tuple[str, Omission]](), dict[tuple[str, Omission], str]()
        for url, reason, _ in self:
            if reason in _NEXT_STEPS:
                counts[kind := (site_of(url), Omission(reason))] += 1
                examples.setdefault(kind, url)
        for (site, reason), count in counts.items():
            pages = f"{count:,} wanted pages have" if count > 1 else "1 wanted page has"
            yield (
                site,
                f"{pages} no record, such as {examples[site, reason]}: {reason}. {_NEXT_STEPS[reason]}.",
            )
