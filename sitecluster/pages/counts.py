"""Reading how many results a site says that it has."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from sitecluster.pages.html import Element, spaced_text_of

_NUMBER = r"(?<![\d.,])(\d{1,3}(?:[,.' \u00a0\u202f]\d{3})+(?!\d)|\d+)(?![.,]?\d)"
_THINGS = (
    r"(?:results?|records?|match(?:es|ing)?|rows?|items?|hits?|products?|entr(?:y|ies)|listings?|found|total|treffer|"
    r"ergebnis\w*|einträge|résultats?|resultados?|risultat\w|resultat\w*|wynik\w*|результат\w*|найдено|件|条|건)"
)
_MORE = r"(more than |over |about |approx\S* |at least |mehr als |plus de |más de )?"
_OF = re.compile(
    rf"\d\W{{0,2}}(?:[^\W\d]+ ){{0,2}}(?:of|out of|von|sur|de|di|van|av|af|z|из) (?:a total of )?{_MORE}{_NUMBER}(\+?)",
    re.I,
)
_BEFORE_THINGS = re.compile(
    rf"{_MORE}{_NUMBER}(\+?) ?(?:[^\W\d]+ )?{_THINGS}(?![a-z])(?! ?(?:per|a|pro|par|/) )", re.I
)
_AFTER_THINGS = re.compile(rf"\b{_THINGS} ?[:(]? ?{_MORE}{_NUMBER}(\+?)(?! ?[-–] ?\d)", re.I)
_PAGE_OF = re.compile(
    r"\b(?:page|seite|página|pagina|step|страница) ?\d+ \S+ \d+|\d \S+ \d+ (?:pages|stars)", re.I
)
_CUT = re.compile(r"\b(?:first|top|only|limited|refine|narrow|too many|ersten|premiers|primeros)\b", re.I)
_INLINE = frozenset(("b", "strong", "em", "i", "span", "mark", "small", "bdi"))
_NOT_PROSE = ("a", "select", "script", "style", "label", "button", "title")
_LONGEST_SENTENCE = 300


class Count(NamedTuple):
    number: int
    is_exact: bool
    """False for "more than 1,000", and for "the first 100 results", whose number is only a cap."""


def sentences_with_numbers(root: Element, rows: Container[Element] = ()) -> Iterator[str]:
    """Those of a page's own words, which stand outside its links, menus and rows."""
    seen: set[Element] = set()
    for text in root.xpath("//body//text()[translate(., '0123456789', '') != .]"):
        block = text.getparent().getparent() if text.is_tail else text.getparent()
        while block.tag in _INLINE and block.getparent().tag != "body":
            block = block.getparent()
        if block not in seen and not any(
            e.tag in _NOT_PROSE or e in rows for e in (block, *block.iterancestors())
        ):
            seen.add(block)
            parts = (f"{spaced_text_of(e) if e.tag in _INLINE else '|'} {e.tail or ''}" for e in block)
            yield " ".join(" ".join((block.text or "", *parts)).split())[:_LONGEST_SENTENCE]


def names_entries(sentence: str) -> bool:
    return bool(_BEFORE_THINGS.search(sentence) or _AFTER_THINGS.search(sentence))


def count_in(sentences: list[str]) -> Count | None:
    """What follows "of" is the surest, and else the largest number of results that is named."""
    sentences = [_PAGE_OF.sub("", sentence) for sentence in sentences]
    for patterns in ((_OF,), (_BEFORE_THINGS, _AFTER_THINGS)):
        counts = [
            Count(int(re.sub(r"\D", "", number)), not (more or plus))
            for sentence in sentences
            for pattern in patterns
            for more, number, plus in pattern.findall(sentence)
        ]
        if counts and patterns != (_OF,) and len(set(counts)) == 1:
            number = counts[0].number
            is_cap = any(
                _CUT.search(s) and re.search(rf"(?:first|top|to|only|ersten) {number}\b", s.replace(",", ""))
                for s in sentences
            )
            return Count(number, counts[0].is_exact and not is_cap)
        if counts:
            return max(counts)
    return None
