"""Stopping a form whose answers show that it is no search."""

import re
from collections.abc import Hashable

from sitecluster.pages.html import Element, parse_html
from sitecluster.search.forms.searches import Search
from sitecluster.search.results.hub import Hub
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


def _lines(root: Element) -> frozenset[str]:
    texts = root.xpath("//body//text()[not(parent::script|parent::style)]")
    return frozenset(re.sub(r"\d+", "0", " ".join(str(text).split())) for text in texts) - {""}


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
            self._frame, self._frame_links = _lines(page.root), frozenset(page.anchors)

    def check(self, page: Fetched, query: Hashable, word: str) -> None:
        """Raises NoSearchError if the form must not be sent again."""
        if self._is_proven or page.status != 200:
            return
        root = parse_html(page.text)
        said = "\n".join(sorted(_lines(root) - self._frame))
        links = frozenset(Hub.read(page.url, page.text, word).results(set()))
        finds_nothing = _NOTHING_FOUND.search(said) is not None
        if self._first is None and self._search.is_post and _RECEIPT.search(said) and not finds_nothing:
            raise NoSearchError(
                f"{self._search} answered with a receipt, so it is no search and was not sent again"
            )
        answer = said.replace(word, ""), links
        self._first = self._first or answer
        self._is_proven = answer != self._first
        # Many words may find nothing. The page then says so, or shows the word above an empty list, or adds nothing.
        is_empty_list = (not said or word in page.text) and self._frame_links.issuperset(links)
        if (finds_nothing or is_empty_list) and len(said) <= _SHORT_ANSWER:
            return
        self._queries.add(query)
        if not self._is_proven and len(self._queries) >= (
            _MOST_ALIKE_POSTS if self._search.is_post else _MOST_ALIKE_GETS
        ):
            raise NoSearchError(
                f"{self._search} gave the same answer to every query, so it was not sent again"
            )
