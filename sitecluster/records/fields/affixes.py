"""The template's own words around a value, as in "Posted by Ann" or "Subject all of Ann's posts"."""

import re
from collections import Counter
from collections.abc import Sequence

Affixes = tuple[str, str]

_PIECES = re.compile(r"\w+|\W")
_USUAL = 0.6


def _usual_start(values: Sequence[list[str]]) -> list[str]:
    start: list[str] = []
    while True:
        sharing = (pieces for pieces in values if pieces[: len(start)] == start)
        following = Counter(pieces[len(start)] for pieces in sharing if len(pieces) > len(start) + 1)
        piece, count = following.most_common(1)[0] if following else ("", 0)
        if count < _USUAL * len(values):
            return start
        start.append(piece)


def strip_affixes(value: str, affixes: Affixes) -> str:
    before, after = affixes
    return value.removeprefix(before).removesuffix(after).strip() or value


def find_affixes(values: Sequence[str]) -> Affixes | None:
    """The words that most distinct values begin or end with. Around a number, they are its unit and stay."""
    distinct = [_PIECES.findall(value) for value in dict.fromkeys(values) if len(value) < 200]
    if len(distinct) < 3:
        return None
    before = "".join(_usual_start(distinct))
    after = "".join(reversed(_usual_start([pieces[::-1] for pieces in distinct])))
    inner = (strip_affixes(value, (before, after)) for value in values)
    has_words = any(map(str.isalpha, before + after))
    return (before, after) if has_words and not any(re.search(r"\d", value) for value in inner) else None
