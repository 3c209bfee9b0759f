"""A list's pager: the link to its next page, and the links to its other pages."""

import re
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from sitecluster.pages.hidden import shown_words
from sitecluster.pages.html import Element, base_of, spaced_text_of
from sitecluster.pages.links import resolve
from sitecluster.urls.paging import PAGE_NAMES, step_between
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import fold_numbers

_ONWARD_WORDS = re.compile(
    r"(?i)^\W*(?:(?:go to |page |p[aá]gina )?(?:next|older|suivante?s?|siguientes?|pr[oó]xim[ao]|seguinte|successiv[ao])"
    r"|(?:load|show|see|view) more|more results|weiter|vor(?:wärts)?\b|nächste|ältere|avanti|volgende|następn|dalej|další|nästa|næste|neste"
    r"|seuraava|sonraki|ileri|след|далее|дальше|впер[её]д|наступн|далі|次|下一?[页頁]|后页|다음|التالي|ถัดไป)"
    r"(?:\w{0,6}(?:\W+\w+){0,2})\W*$|^\s*[›»>→▶►❯⟩〉]\s*$"
)
_CALLED_NEXT = re.compile(r"(?i)(?<![a-z])next|next(?:page|link|btn)|(?:page|btn|link)next")
_CALLED_PAGER = re.compile(r"(?i)pag(?:in|er|es|e-?n|e-?l)")
_BACK_WORDS = re.compile(
    r"(?i)^\W*(?:prev|newer|first|last|zurück|précéd|anterior|пред|назад|послед|上一|前)|^\s*[‹«<←»>]+\|?\s*$"
)
_PAGE_NUMBER = re.compile(r"(?i)^\W*(?:page |seite |p[aá]gina )?(\d{1,5})\W*$")
_NUMBERS = re.compile(r"\d+")
_MOST_LINKS = 5000


class Pager(NamedTuple):
    next: str | None
    pages: list[str]


def _form(url: str) -> tuple[str, frozenset[str]]:
    """Equal for the pages of one list but the first."""
    parts = split_url(url)
    return fold_numbers(parts.path), frozenset(parts.names)


def _text_of(link: Element) -> str:
    """What the link shows, or what it tells a screen reader if it shows no word."""
    shown = shown_words(link)
    return shown if not len(link) or any(map(str.isalnum, shown)) else spaced_text_of(link)


def _words_of(link: Element) -> list[str]:
    pictures = (element.get("alt", "") for element in link.iter("img"))
    return [
        words for words in (_text_of(link), link.get("title"), link.get("aria-label"), *pictures) if words
    ]


def _markup_of(link: Element, depth: int) -> str:
    around = (link, *islice(link.iterancestors(), depth))
    return " ".join(
        f"{element.get('class', '')} {element.get('id', '')} {element.get('aria-label', '')}"
        for element in around
    )


def _counts_pages(numbered: dict[int, str], in_a_pager: bool) -> bool:
    """Whether the links' numbers follow each other, and their URLs count up with them. A calendar's days do too."""
    numbers = sorted(numbered)
    urls = [[int(digits[:18]) for digits in _NUMBERS.findall(numbered[number])] for number in numbers]
    has_a_name = any(
        name.lower() in PAGE_NAMES
        for name in re.findall(r"[^\W\d_]+", numbered[numbers[-1]].split("/", 3)[-1])
    )
    is_a_run = any(number + 1 in numbered for number in numbers) or numbers[0] <= 2
    return is_a_run and urls == sorted(urls) and (in_a_pager or has_a_name or 1 < len(numbers) < 20)


def _numbered_pages(links: dict[Element, str], url: str) -> tuple[dict[int, str], int]:
    """The pages that a pager offers by number, and the number of the page itself."""
    groups: dict[Element | None, dict[int, tuple[str, Element]]] = defaultdict(dict)
    for link, address in links.items():
        if link.tag == "a" and len(link) < 4 and (found := _PAGE_NUMBER.match(_text_of(link))):
            holder = next(
                (ancestor for ancestor in islice(link.iterancestors(), 3) if len(ancestor) > 1), None
            )
            groups[holder][int(found[1])] = address, link
    here, best, current = split_url(url), dict[int, str](), 0
    for holder, group in groups.items():
        numbered = {number: address for number, (address, _) in group.items()}
        last, link = group[max(group)]
        # A list of threads has a small pager for each of them, which leads elsewhere.
        stem = fold_numbers(here.path).rstrip("/").removesuffix(".html").partition("{")[0]
        is_of_this_list = split_url(last).path.startswith(stem) and len(_steps(url) - _steps(last)) <= 1
        in_a_pager = _CALLED_PAGER.search(_markup_of(link, 3)) is not None
        is_a_calendar = "calendar" in _markup_of(link, 5).lower()
        is_alone = sum(_form(other[max(other)][0]) == _form(last) for other in groups.values()) <= 3
        if (
            (is_of_this_list or (in_a_pager and is_alone))
            and not is_a_calendar
            and len(numbered) > len(best)
            and _counts_pages(numbered, in_a_pager)
        ):
            best, current = numbered, _current(holder, numbered, url)
    return best, current


def _steps(url: str) -> set[object]:
    parts = split_url(url)
    return {*parts.segments, *parts.params}


def _current(holder: Element | None, numbered: dict[int, str], url: str) -> int:
    """It links to itself, or shows its number without a link."""
    linking_here = [
        number
        for number, address in numbered.items()
        if split_url(address).identity == split_url(url).identity
    ]
    shown = (int(number[:9]) for number in _NUMBERS.findall("" if holder is None else shown_words(holder)))
    unlinked = (
        number for number in shown if number not in numbered and {number - 1, number + 1} & numbered.keys()
    )
    return next(iter(linking_here), 0) or next(unlinked, 1 if min(numbered) <= 2 else 0)


def pager_of(root: Element, url: str) -> Pager:
    base = base_of(root, url)
    hrefs = (
        (link, link.get("href", "").strip().partition("#")[0])
        for link in islice(root.iter("a", "link"), _MOST_LINKS)
    )
    likely = ((link, href) for link, href in hrefs if href and (link.tag == "a" or link.get("rel") == "next"))
    links = {
        link: address
        for link, href in likely
        if _may_be_paging(link) and (address := resolve(base, href)).startswith("http")
    }
    numbered, current = _numbered_pages(links, url)
    forms, other = set(map(_form, numbered.values())), split_url(url)

    def merit(link: Element) -> int:
        address, words = links[link], _words_of(link)
        is_named = any(map(_ONWARD_WORDS.match, words)) or "next" in link.get("rel", "").split()
        is_marked = _CALLED_NEXT.search(_markup_of(link, 1)) and not any(map(_BACK_WORDS.match, words))
        if not (is_named or is_marked) or _steps(address) <= _steps(url):
            return 0
        # The next article has such a link too, but its URL does not count on, and it stands in no pager.
        is_paging = _form(address) in forms or step_between(other, split_url(address)) > 0
        has_a_name = any(
            name.lower() in PAGE_NAMES
            for name in re.findall(r"[^\W\d_]+(?=[=/_-]?\d)", address.split("/", 3)[-1])
        )
        stays = address.startswith(url.partition("?")[0]) and any(
            map(str.isdigit, address[len(url.partition("?")[0]) :])
        )
        stays |= split_url(address).segments == other.segments
        signs = is_paging + has_a_name + stays + bool(_CALLED_PAGER.search(_markup_of(link, 3)))
        return signs and signs + 3 * (address == numbered.get(current + 1)) + any(
            word.strip().isalpha() for word in words
        )

    best = max(links, key=merit, default=None)
    following = links[best] if best is not None and merit(best) else None
    following = numbered.get(current + 1, following) if current else following
    forms |= {_form(following)} if following else set()
    steps = [
        a for link, a in links.items() if _form(a) in forms and any(map(_BACK_WORDS.match, _words_of(link)))
    ]
    return Pager(following, list(dict.fromkeys(filter(None, (*numbered.values(), *steps, following)))))


def _may_be_paging(link: Element) -> bool:
    """A quick test that spares most links the rest."""
    if link.tag == "link" or len(link) > 3 or len(text := _text_of(link)) > 30:
        return link.tag == "link"
    return len(text) < 8 or bool(
        _ONWARD_WORDS.match(text) or _BACK_WORDS.match(text) or _PAGE_NUMBER.match(text)
    )
