"""The names that a column has by its values and its place among the others, such as the title, a start and an end."""

from collections.abc import Sequence
from mimetypes import guess_type

from sitecluster.records.asking.candidates import Candidate
from sitecluster.records.slots.clues import BY_MARKUP, BY_METADATA
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.dates import DAY_FIRST, as_date
from sitecluster.records.wrapper import USUAL
from sitecluster.urls.parsing import split_url

# Only the long texts of such a column are cut.
_SHARE_OF_CUT = 0.25


def note_title(columns: Sequence[Candidate], pages: Sequence[Subject]) -> None:
    """Where a page's heading and its title in the browser name two things, such as a firm and a job, the longer is the title."""
    headings = [letters_of(" ".join((page.layout.title, *page.nodes("//h1//text()")))) for page in pages]

    def size(column: Candidate) -> float:
        pairs = zip(column.letters, () if column.is_a_list else headings, strict=False)
        shown = [len(text) for text, heading in pairs if text and text in heading]
        return sum(shown) * (len(shown) > USUAL * len(pages) and len(set(column.texts)) > len(shown) / 2)

    if name := next((column for column in columns if column.field.name == "name"), None):
        others = (column for column in columns if column.is_default and not column.overlaps(name))
        max((name, *others), key=size).add_clues({"title": BY_METADATA})


def note_excerpts(columns: Sequence[Candidate]) -> None:
    """A column of texts that are cut short, as those for search engines are, leaves its names to the column of the whole texts."""
    for excerpt in columns:
        cut = [n for n, value in enumerate(excerpt.values) if str(value).endswith(("…", "..."))]
        if len(cut) > _SHARE_OF_CUT * len(excerpt.values):
            wholes = (c for c in columns if c is not excerpt and _goes_on(excerpt, c, cut))
            if whole := min(wholes, key=lambda c: sum(map(len, c.letters)), default=None):
                whole.add_clues(excerpt.field.clues)
                whole.is_default, excerpt.is_default = whole.is_default or excerpt.is_default, False


def _goes_on(excerpt: Candidate, other: Candidate, numbers: list[int]) -> bool:
    pairs = ((excerpt.letters[n], other.letters[n]) for n in numbers)
    return sum(whole != start and whole.startswith(start) for start, whole in pairs) > USUAL * len(numbers)


def note_media(columns: Sequence[Candidate]) -> None:
    """A column of links to files is known by their type, such as `audio` and `mp3`."""
    for column in (column for column in columns if column.type == "link"):
        paths = [split_url(text).path for text in column.texts]
        kinds = {(kind, path.rpartition(".")[2]) for path in paths if (kind := guess_type(path)[0])}
        if len(kinds) == 1 and not (found := kinds.pop())[0].startswith("text/"):
            column.add_clues(dict.fromkeys((found[0].partition("/")[0], found[1]), BY_MARKUP))


def _moments_of(column: Candidate) -> list[str]:
    """Return a column's days or times of day in a form that sorts."""
    day, order = "2000-01-01 " * (column.shape == "time"), column.field.order or DAY_FIRST
    return [(isinstance(value, str) and as_date(day + value, order)) or "" for value in column.values]


def _is_never_later(one: Candidate, other: Candidate) -> bool:
    both = list(filter(all, zip(_moments_of(one), _moments_of(other), strict=True)))
    return any(start < end for start, end in both) and all(start <= end for start, end in both)


def note_spans(columns: Sequence[Candidate]) -> None:
    """Where a table has just two days or two times of day, and one is never later, they are a start and an end."""
    for shape in ("date", "time"):
        pair = [column for column in columns if column.is_default and column.shape == shape]
        for start, end in (pair, pair[::-1]) if len(pair) == 2 else ():
            if _is_never_later(start, end):
                start.add_clues({f"start_{shape}": BY_MARKUP})
                end.add_clues({f"end_{shape}": BY_MARKUP})
