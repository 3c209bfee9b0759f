"""The prices that a list shows for the pages that it links to."""

from collections.abc import Sequence

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element
from sitecluster.pages.teasers import Teaser
from sitecluster.records.reading.text import line_of
from sitecluster.records.values.money import amounts_in

_LONGEST_ROW = 400


def prices_in(teasers: Sequence[tuple[Teaser, Element]]) -> list[tuple[int, str, int]]:
    """For each row with one amount: the key of its link, the amount, and a digest of the rest of its text."""
    found = {}
    for teaser, block in teasers:
        if (
            len(block)
            and teaser.key not in found
            and len(text := line_of(block)) < _LONGEST_ROW
            and len(amounts := amounts_in(text)) == 1
        ):
            found[teaser.key] = teaser.key, amounts[0][0], text_number(text.replace(amounts[0][0], ""))
    return list(found.values())
