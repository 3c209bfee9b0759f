"""Stopping a form whose answers show that it is no search."""

import re
from collections.abc import Hashable

from sitecluster.page.page import Page
from sitecluster.search.forms.searches import Search
from sitecluster.search.hubs.hub import Hub
from sitecluster.search.web import Fetched, NoSearchError

_RECEIPT = re.compile(
    r"thank|has been (?:sent|received|submitted)|we will (?:get back|be in touch|contact)|danke|vielen dank|merci|gracias|"
    r"obrigad|grazie|bedankt|dzięk|děkuj|tack för|teşekkür|terima kasih|спасибо|дякуємо|ありがとう|谢谢|感谢|감사|شكر",
    re.IGNORECASE,
)
_NOTHING_FOUND = re.compile(
    r"\b(?:no|not|nothing|none|0|zero|sorry|keine?|nichts|aucune?|rien|ning[uú]n\w*|sin|nada|nenhuma?|não|nessuna?|geen|"
    r"niets|brak|nie|žádn\w+|inga|ingen|bulunamad\w+|tidak|нет|ничего|не)\b|ありません|見つかりません|没有|沒有|无|없|لا ",
    re.IGNORECASE,
)
# A notice that nothing was found, with some advice, is no longer than this.
_SHORT_ANSWER = 600
# So many different queries with one answer, which does not say that nothing was found, show that the query is not read.
_MOST_ALIKE_POSTS, _MOST_ALIKE_GETS = 2, 5


def _lines(page: Page) -> frozenset[str]:
    return frozenset(re.sub(r"\d+", "0", text) for text, _ in page.layout.texts)


class Answers:
    """Watches a form's first answers, until two of them differ."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._frame = self._frame_links = frozenset[str]()
        self._first: object = None
        self._queries: set[Hashable] = set()
        self._is_proven = False

    def note_form_page(self, page: Hub | None) -> None:
        if page:
            self._frame, self._frame_links = _lines(page.page), frozenset(page.anchors)

    def check(self, page: Fetched, query: Hashable, word: str) -> None:
        """Raises NoSearchError if the form must not be sent again."""
        if self._is_proven or page.status != 200:
            return
        said = "\n".join(sorted(_lines(page.page) - self._frame))
        links = frozenset(Hub(page.page, word).results(set()))
        if self._first is None and self._search.is_post and _is_a_receipt(said):
            raise NoSearchError(
                f"{self._search} answered with a receipt, so it is no search and was not sent again"
            )
        answer = said.replace(word, ""), links
        self._first = self._first or answer
        self._is_proven = answer != self._first
        if not self._is_proven and not self._finds_nothing(said, links, word in page.text):
            self._count_alike(query)

    def _finds_nothing(self, said: str, links: frozenset[str], shows_the_word: bool) -> bool:
        """Many words may find nothing. The page then says so, or shows the word above an empty list, or adds nothing."""
        is_an_empty_list = (not said or shows_the_word) and self._frame_links >= links
        return bool(_NOTHING_FOUND.search(said) or is_an_empty_list) and len(said) <= _SHORT_ANSWER

    def _count_alike(self, query: Hashable) -> None:
        self._queries.add(query)
        if len(self._queries) >= (_MOST_ALIKE_POSTS if self._search.is_post else _MOST_ALIKE_GETS):
            raise NoSearchError(
                f"{self._search} gave the same answer to every query, so it was not sent again"
            )


def _is_a_receipt(said: str) -> bool:
    return bool(_RECEIPT.search(said)) and not _NOTHING_FOUND.search(said)
