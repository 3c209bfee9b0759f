"""Reading how many results a site says that it has."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

from sitecluster.page.html import Element, lineage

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
# "264 annonces" may count a list's entries in any language, or something else.
_SO_MANY = re.compile(r"(\d{1,3}(?:[,. \u00a0\u202f]\d{3})*|\d+)(?: [^\W\d]{3,}){1,2}")
# "2025 results" is far more often a year than a count.
_YEAR = re.compile(r"(?<![\d.,])(?:199|20[0-4])\d(?= [^\W\d])")
_RANGE = re.compile(r"(?<![\d.,/-])1 ?[-–] ?\d+ \S+ \d")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)\s*\0[\s\0]*(?=\d)")
_DIGIT = re.compile(r"[0-9]")
_LONGEST_COUNT = 120


class ListCount(NamedTuple):
    """What a list says of its own length. The number of targets is checked against it."""

    entries: int = 0
    row: str = ""
    """The URL of one of them."""
    page_size: int = 0
    """How many the page shows, if its wording leaves open whether the number counts them."""

    @property
    def sure_entries(self) -> int:
        return 0 if self.page_size else self.entries


class Count(NamedTuple):
    number: int
    is_exact: bool
    """False for "more than 1,000", and for "the first 100 results", whose number is only a cap."""


def sentences_with_numbers(root: Element, rows: Container[Element] = ()) -> Iterator[str]:
    """Yield the sentences with a digit that stand outside a page's links, menus and rows."""
    return (sentence for _, sentence in _numbered_blocks(root, rows))


def _numbered_blocks(root: Element, rows: Container[Element]) -> Iterator[tuple[Element, str]]:
    texts = root.xpath("//body//text()[translate(., '0123456789', '') != .]")
    for block in dict.fromkeys(map(_block_of, texts)):
        if not any(holder.tag in _NOT_PROSE or holder in rows for holder in lineage(block)):
            yield block, _sentence_of(block)[:_LONGEST_SENTENCE]


def _sentence_of(block: Element) -> str:
    """Return a block's own line. Digits in two of its elements are two numbers, and no thousands of one."""
    parts = [block.text or ""]
    for child in block:
        parts += [*child.itertext(), child.tail or ""] if child.tag in _INLINE else ["|", child.tail or ""]
    return " ".join(_BETWEEN_DIGITS.sub(" | ", "\0".join(parts)).replace("\0", " ").split())


def _is_in_another_section(block: Element, rows: Collection[Element]) -> bool:
    """Whether a block stands under a heading, and the rows come only after the next heading of that series."""
    heading = next(
        iter(
            block.xpath(
                "(preceding-sibling::*|ancestor::*/preceding-sibling::*)[self::h2 or self::h3][last()]"
            )
        ),
        None,
    )
    if heading is None or (following := next(heading.itersiblings(heading.tag), None)) is None:
        return False
    later = set(following.itersiblings())
    return not later.isdisjoint(lineage(next(iter(rows)))) and later.isdisjoint(lineage(block))


def _block_of(text: Any) -> Any:
    block = text.getparent().getparent() if text.is_tail else text.getparent()
    while block.tag in _INLINE and block.getparent().tag != "body":
        block = block.getparent()
    return block


def _counts_by(pattern: re.Pattern[str], sentences: list[str]) -> set[Count]:
    found = chain.from_iterable(map(pattern.findall, sentences))
    return {Count(int(re.sub(r"\D", "", number)), not (more or plus)) for more, number, plus in found}


def count_in(sentences: list[str]) -> Count | None:
    """Return the number that follows "of", which is the surest, or else the largest number of results that is named."""
    sentences = [_PAGE_OF.sub("", sentence) for sentence in sentences]
    if totals := _counts_by(_OF, sentences):
        return max(totals)
    counts = _counts_by(_BEFORE_THINGS, sentences) | _counts_by(_AFTER_THINGS, sentences)
    if len(counts) != 1:
        return max(counts, default=None)
    number, is_exact = counts.pop()
    cap = re.compile(rf"(?:first|top|to|only|ersten) {number}\b")
    is_cap = any(_CUT.search(sentence) and cap.search(sentence.replace(",", "")) for sentence in sentences)
    return Count(number, is_exact and not is_cap)


def may_count_a_list(shown: Iterable[str]) -> bool:
    """A quick test of a page's texts, which spares most pages the search for a count."""
    texts = [text for text in shown if len(text) <= _LONGEST_COUNT]
    around = (
        " ".join(texts[max(at - 2, 0) : at + 3]) for at, text in enumerate(texts) if _DIGIT.search(text)
    )
    return any(map(_SO_MANY.fullmatch, texts)) or any(count_in([text]) for text in islice(around, 200))


def count_of_list(root: Element, rows: Mapping[str, Element]) -> ListCount:
    """Return the count that a page gives for a list. `rows` has an element of each entry, by a key such as its URL."""
    blocks = _numbered_blocks(root, entries_of(rows.values())) if rows else ()
    sentences = [
        _YEAR.sub("", text) for block, text in blocks if not _is_in_another_section(block, rows.values())
    ]
    if not (number := _count_among(sentences, len(rows))):
        guesses = {found[1] for found in map(_SO_MANY.fullmatch, sentences) if found}
        guess = int(re.sub(r"\D", "", guesses.pop())) if len(guesses) == 1 else 0
        return (
            ListCount(guess, list(rows)[len(rows) // 2], len(rows)) if 1 < len(rows) <= guess else ListCount()
        )
    return ListCount(number, list(rows)[len(rows) // 2])


def _count_among(sentences: list[str], on_page: int) -> int:
    # "Week 41 of 52" counts nothing. A count names the entries, or says how many of them the page shows.
    signs = _BEFORE_THINGS, _AFTER_THINGS, _RANGE, re.compile(rf"(?<!\d){on_page}(?!\d)")
    count = count_in([sentence for sentence in sentences if any(sign.search(sentence) for sign in signs)])
    return count.number if count and count.is_exact and 1 < on_page <= count.number else 0


def entries_of(rows: Iterable[Element]) -> set[Element]:
    """Return the elements that hold just one row each. What they say of reviews or stock is no count of the list."""
    holders = Counter(holder for row in rows for holder in lineage(row))
    return {element for element, held in holders.items() if held == 1}
