"""Pages in the wanted template that show something else than the examples do: another kind of thing, or a translation."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sitecluster.hashing import text_number
from sitecluster.page.embedded import types_of
from sitecluster.page.text import line_of
from sitecluster.records.accounting import Omission, Unrecorded
from sitecluster.records.entities import Profile, Row
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import USUAL
from sitecluster.steering.identity import Sameness
from sitecluster.urls.parsing import Url, key_of, split_url

# With more links than this that differ in one part, a page is linked to its neighbours and not to its translations.
_MOST_LANGUAGES = 40
# Fewer pages than this do not show what is usual for a type.
_FEWEST_OF_A_TYPE = 5
_MOST_SECTIONS = 30


def _is_a_sibling(one: Url, other: Url) -> bool:
    """Whether two URLs differ only in one folder or one parameter, which one of them may lack."""
    ours, theirs = ([*url.segments[:-1], *url.params] for url in (one, other))
    differing = (Counter(ours) - Counter(theirs)).total(), (Counter(theirs) - Counter(ours)).total()
    return one.site == other.site and one.segments[-1:] == other.segments[-1:] and max(differing) == 1


def profile_of(page: Subject) -> Profile:
    declared = [page.absolute(link) for link in page.nodes("//link[@hreflang]/@href")]
    language = (page.root.get("lang") or "").partition("-")[0].lower()
    last = "".join(page.address.segments[-1:])
    # Resolving every link would cost more than the rest of the record.
    named = (link for anchor in page.root.iter("a") if last in (link := anchor.get("href", "")))
    linked = (link for link in map(page.absolute, named) if _is_a_sibling(page.address, split_url(link)))
    others = list(dict.fromkeys(declared or (linked if language and last else ())))
    types = sorted({kind for thing in page.declared.entities for kind in types_of(thing)})
    headings = (heading for heading in page.root.iter("h2", "h3", "h4") if page.layout.is_own(heading))
    sections = [text_number(line_of(heading)) for heading in islice(headings, _MOST_SECTIONS)]
    return Profile(types, sections, language, others if len(others) <= _MOST_LANGUAGES else [])


class _Version(NamedTuple):
    url: str
    others: set[int]


class LikeExamples:
    """Keeps the rows that are of the examples' kind and language. Without an example it keeps them all."""

    def __init__(self, rows: Iterable[Row], examples: Collection[str], unrecorded: Unrecorded) -> None:
        """`rows` are read several times."""
        self._rows, self._unrecorded = rows, unrecorded
        profiles = [row.profile for row in rows if row.url in examples]
        self._types = [set(profile.types) for profile in profiles]
        self._languages = {profile.language for profile in profiles}
        self._sections = self._sections_of_the_types()
        self._originals = {
            key_of(row.url): _Version(row.url, set(map(key_of, row.profile.translations)))
            for row in rows
            if row.profile.translations and row.profile.language in self._languages
        }

    def _has_the_types(self, row: Row) -> bool:
        return any(types.issubset(row.profile.types) for types in self._types)

    def _sections_of_the_types(self) -> set[int]:
        """Return the sections that nearly all pages with the examples' types have, such as a recipe's ingredients."""
        seen, pages = Counter[int](), 0
        for row in filter(self._has_the_types, self._rows if self._types and all(self._types) else ()):
            seen.update(set(row.profile.sections))
            pages += 1
        return {section for section in seen if seen[section] > USUAL * pages and pages >= _FEWEST_OF_A_TYPE}

    def _is_of_another_kind(self, row: Row) -> bool:
        """Metadata alone does not decide, since a site may leave it out for a product that is sold out or a job that is closed."""
        lacks_the_sections = len(self._sections) > 1 and self._sections.isdisjoint(row.profile.sections)
        return lacks_the_sections and not self._has_the_types(row)

    def _original_of(self, row: Row) -> str | None:
        """Return the page in an example's language that a page names as its translation, and that names it in turn."""
        if not row.profile.language or row.profile.language in self._languages:
            return None
        originals = filter(None, (self._originals.get(key_of(url)) for url in row.profile.translations))
        return next((page.url for page in originals if key_of(row.url) in page.others), None)

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows:
            if self._is_of_another_kind(row):
                self._unrecorded.leave_out(row.url, Omission.OTHER_KIND)
            elif original := self._original_of(row):
                self._unrecorded.merge(row.url, original, Sameness.TRANSLATION)
            else:
                yield row
