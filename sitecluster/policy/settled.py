"""URL patterns whose template is no longer in question, so that only a sample of their pages need be read."""

from dataclasses import dataclass

from sitecluster.model.templates import Match

# So many pages of a pattern in a row must have had its template.
_IN_A_ROW = 30
_ONE_READ_IN = 8


@dataclass
class _Run:
    template: str
    smallest: int
    largest: int
    pages: int = 0


class SettledPatterns:
    """An error page or a redesign seldom has the usual size, and is always read."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def note(self, match: Match, template: str | None, size: int) -> None:
        """Take in a page that was read. `template` is None if it fitted none."""
        run = self._runs.get(match.pattern)
        if template != match.template:
            if run and run.smallest <= size <= run.largest:
                del self._runs[match.pattern]
        elif run is None or run.template != template:
            self._runs[match.pattern] = _Run(template, size, size)
        else:
            run.smallest, run.largest, run.pages = (
                min(run.smallest, size),
                max(run.largest, size),
                run.pages + 1,
            )

    def may_skip(self, match: Match, size: int) -> bool:
        run = self._runs.get(match.pattern)
        if (
            run is None
            or run.template != match.template
            or run.pages < _IN_A_ROW
            or not run.smallest <= size <= run.largest
        ):
            return False
        is_sampled = run.pages % _ONE_READ_IN == 0
        run.pages += not is_sampled
        return not is_sampled
