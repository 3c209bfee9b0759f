"""The names that a column has by its place among the others: the title, a start and an end."""

from collections.abc import Sequence

from sitecluster.records.asking.candidates import Candidate
from sitecluster.records.slots.clues import BY_MARKUP, BY_METADATA
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.dates import DAY_FIRST, as_date
from sitecluster.records.wrapper import USUAL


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
