"""Telling an outage from a page that is really bare: by what a page that paid before answers now."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from sitecluster.hashing import text_number
from sitecluster.pages.terms import Terms
from sitecluster.policy.echoes import gist, url_tokens
from sitecluster.policy.noise import RECHECK_STEP, section_of
from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import without_numbers


def look_of_page(url: Url, terms: Terms, heading: str) -> int:
    """A number that every copy of one block page has, whatever incident id or URL it shows."""
    said = gist(without_numbers(heading), url_tokens(url)).replace("#", "").split()
    return text_number(" ".join(said), int(terms.sum()) & 0xFFFFFFFF)


@dataclass
class Streak:
    """Owns the latest run of one look among a site's answers, and which looks are those of real pages."""

    _look: int | None = None
    _length: int = 0
    _latest: deque[int] = field(default_factory=lambda: deque(maxlen=RECHECK_STEP))
    _ask_at: Recent[int, int] = field(default_factory=lambda: Recent(1000))
    _speakers: Recent[tuple[int, Hashable], bool] = field(default_factory=lambda: Recent(1000))
    _real: Recent[int, bool] = field(default_factory=lambda: Recent(1000))
    _witnesses: Recent[int, int] = field(default_factory=lambda: Recent(1000))

    def note_witness(self, look: int) -> None:
        self._witnesses[look] = (self._witnesses.get(look) or 0) + 1

    def keeps_paying(self, look: int) -> bool:
        """The first page of any look pays, be it a block page."""
        return (self._witnesses.get(look) or 0) > 1

    def ended_with(self, look: int) -> bool:
        return look in self._latest

    def is_real(self, look: int) -> bool:
        """Pages that look alike and each say something of their own are no block page."""
        return look in self._real

    def note_answer(self, url: Url, look: int, has_words: bool) -> None:
        self._latest.append(look)
        if has_words:
            # Noise differs by section, so one block page may seem to say something new in each.
            speaker = look, section_of(url)
            if speaker in self._speakers:
                self._real[look] = True
            self._speakers[speaker] = True

    def add(self, look: int | None) -> bool:
        """Count an answer; None ends the run. Returns whether to ask a page that paid how it is now."""
        self._length = self._length + 1 if look == self._look else 1
        self._look = look
        if look is None or self._length < (self._ask_at.get(look) or RECHECK_STEP):
            return False
        self._ask_at[look] = RECHECK_STEP * self._length
        return True

    def note_outage(self, look: int) -> None:
        """This look has been an outage once, so it gets no more benefit of the doubt."""
        self._ask_at.pop(look)
