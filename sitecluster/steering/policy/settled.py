"""URL patterns whose template is no longer in question, so that only a sample of their pages need be read."""

from collections import Counter
from dataclasses import dataclass, field
from math import log

from sitecluster.model.templates import Match

# So many pages of a pattern in a row must have had its template, and so many of them about a page's size.
_IN_A_ROW, _OF_A_SIZE = 30, 8
_ONE_READ_IN = 8
# Sizes count as alike within this factor.
_SIZE_STEP = 1.3


@dataclass
class _Run:
    template: str
    pages: int = 0
    sizes: Counter[int] = field(default_factory=Counter)


def _step_of(size: int) -> int:
    return int(log(size + 1, _SIZE_STEP))


class SettledPatterns:
    """An error page or a redesign seldom has a usual size, and is read."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def note(self, match: Match, template: str | None, size: int) -> None:
        """Take in a page that was read. `template` is None if it fitted none."""
        run = self._runs.get(match.pattern)
        if template != match.template:
            if run and run.sizes[_step_of(size)]:
                del self._runs[match.pattern]
            return
        if run is None or run.template != template:
            run = self._runs[match.pattern] = _Run(template)
        run.pages += 1
        run.sizes[_step_of(size)] += 1

    def may_skip(self, match: Match, size: int) -> bool:
        run = self._runs.get(match.pattern)
        if run is None or run.template != match.template or run.pages < _IN_A_ROW:
            return False
        is_skipped = run.sizes[_step_of(size)] >= _OF_A_SIZE and run.pages % _ONE_READ_IN > 0
        run.pages += is_skipped
        return is_skipped
