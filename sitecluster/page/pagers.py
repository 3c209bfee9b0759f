"""A list's pager: the link to its next page, and the links to its other pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

from sitecluster.page.html import Element, lineage
from sitecluster.page.links import deciding_part, resolve
from sitecluster.page.text import shown_words, spaced_text_of
from sitecluster.urls.paging import PAGE_NAMES, step_between
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import fold_numbers

_NEXT = (
    r"next|older|(?:load|show) more|more results|weiter|vor(?:wärts)?\b|nächste[nr]?|ältere|suivante?s?|siguientes?"
    r"|pr[oó]xim[ao]s?|seguinte|successiv[aoi]|avanti|volgende|następn[aey]?|dalej|další|nästa|næste|neste|seuraava|sonraki|ileri"
    r"|след(?:ующ[а-я]+|\.)?|далее|дальше|впер[её]д|наступн[а-я]*|далі|次|下一|[下后][页頁]|다음|التالي|ถัดไป"
)
_OF_A_LIST = (
    r"pages?|results?|posts|entries|items|records|rows|seite|treffer|ergebnisse|p[aá]gina|résultats|resultados|strona|"
    r"страница|へ|の|ページ|件|页|頁|페이지|go to|[\s\d›»>→….:-]"
)
NEXT_WORDS = re.compile(rf"^(?:(?:{_OF_A_LIST})*(?:{_NEXT})(?:{_OF_A_LIST})*|[›»>→])$", re.IGNORECASE)
"""The whole label of a control that may be pressed to turn a list's page. Python and JavaScript read it alike."""
_DESCRIBING = frozenset(("class", "id", "title", "rel", "style"))
MORE_WORDS = (
    r"^(?:(?:load|show|view|see)(?: \w+)? (?:more|older)|more(?: (?!info|detail)\w+)?$|mehr (?:laden|anzeigen)|weitere|"
    r"(?:voir|charger|afficher) plus|(?:ver|cargar|mostrar) m[aá]i?s|(?:carica|mostra) altr|meer laden|показать ещ|"
    r"もっと見る|加载更多|더보기)"
)
"""On a button that makes a list longer. Python and JavaScript read it alike."""
# A link has its URL to speak for it too, so its label may have further words.
_ONWARD_WORDS = re.compile(
    rf"(?i)^\W*(?:go to |page |p[aá]gina )?(?:{_NEXT}|(?:see|view) more)(?:\w{{0,6}}(?:\W+\w+){{0,2}})\W*$|^\s*[›»>→▶►❯⟩〉]\s*$"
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
    return " ".join(e.get(name, "") for e in lineage(link, depth) for name in ("class", "id", "aria-label"))


def _names_a_page(address: str, word: str) -> bool:
    """Whether one of the words in a URL's path and query that match `word` is a usual name for a page."""
    return not PAGE_NAMES.isdisjoint(re.findall(word, address.split("/", 3)[-1].lower()))


def _counts_pages(numbered: dict[int, str], in_a_pager: bool) -> bool:
    """Whether the links' numbers follow each other, and their URLs count up with them. A calendar's days do too."""
    numbers = sorted(numbered)
    urls = [[int(digits[:18]) for digits in _NUMBERS.findall(numbered[number])] for number in numbers]
    has_a_name = _names_a_page(numbered[numbers[-1]], r"[^\W\d_]+")
    is_a_run = any(number + 1 in numbered for number in numbers) or numbers[0] <= 2
    return is_a_run and urls == sorted(urls) and (in_a_pager or has_a_name or 1 < len(numbers) < 20)


def _numbered_groups(links: dict[Element, str]) -> dict[Element | None, dict[int, Element]]:
    """Return the links whose text is a number, by the element that holds them together."""
    groups: dict[Element | None, dict[int, Element]] = defaultdict(dict)
    for link in links:
        if link.tag == "a" and (found := _PAGE_NUMBER.match(_text_of(link))):
            holder = next((above for above in islice(link.iterancestors(), 3) if len(above) > 1), None)
            groups[holder][int(found[1])] = link
    return groups


def _numbered_pages(links: dict[Element, str], url: str) -> tuple[dict[int, str], int]:
    """Return the pages that a pager offers by number, and the number of the page itself."""
    groups, best, current = _numbered_groups(links), dict[int, str](), 0
    # A list of threads has a small pager for each of them, which leads elsewhere.
    forms = Counter(_form(links[group[max(group)]]) for group in groups.values())
    stem = fold_numbers(split_url(url).path).rstrip("/").removesuffix(".html").partition("{")[0]
    for holder, group in groups.items():
        numbered, last = {number: links[link] for number, link in group.items()}, group[max(group)]
        is_of_this_list = (
            split_url(links[last]).path.startswith(stem) and len(_steps(url) - _steps(links[last])) <= 1
        )
        in_a_pager = bool(_CALLED_PAGER.search(_markup_of(last, 3)))
        if "calendar" in _markup_of(last, 5).lower() or len(numbered) <= len(best):
            continue
        if (is_of_this_list or (in_a_pager and forms[_form(links[last])] <= 3)) and _counts_pages(
            numbered, in_a_pager
        ):
            best, current = numbered, _current(holder, numbered, url)
    return best, current


def _steps(url: str) -> set[object]:
    parts = split_url(url)
    return {*parts.segments, *parts.params}


def _current(holder: Element | None, numbered: dict[int, str], url: str) -> int:
    """Return the number of the page itself, which links to itself or stands in the pager without a link."""
    here = split_url(url).identity
    linked = (number for number, address in numbered.items() if split_url(address).identity == here)
    shown = {
        int(number[:9]): None for number in _NUMBERS.findall("" if holder is None else shown_words(holder))
    }
    unlinked = (n for n in shown if n not in numbered and {n - 1, n + 1} & numbered.keys())
    return next(linked, 0) or next(unlinked, int(min(numbered) <= 2))


def _says_next(link: Element) -> bool:
    """The links to both sides may share a class, so that counts only where nothing says that one leads back."""
    words, relations = _words_of(link), link.get("rel", "").split()
    leads_back = "prev" in relations or any(map(_BACK_WORDS.match, words))
    is_marked = _CALLED_NEXT.search(_markup_of(link, 1)) and not leads_back
    return bool(is_marked) or any(map(_ONWARD_WORDS.match, words)) or "next" in relations


def _is_a_placeholder(control: Element) -> bool:
    """An anchor with no address does nothing (HTML, 4.5.1), unless it or its holder has an attribute for a script."""
    names = (name for element in lineage(control, 1) for name in element.attrib)
    return control.tag == "a" and all(name in _DESCRIBING or name.startswith("aria-") for name in names)


def turns_the_page(control: Element) -> bool:
    """Whether a button is a pager's for the next page. A carousel's has the same words, but stands in no pager."""
    if not _CALLED_PAGER.search(_markup_of(control, 3)) or _is_a_placeholder(control):
        return False
    is_off = any("disabled" in part for e in lineage(control, 1) for part in (*e.attrib, e.get("class", "")))
    return not is_off and any(NEXT_WORDS.match(words) or words == "2" for words in _words_of(control))


def _signs_of_paging(link: Element, address: str, url: str, forms: Container[object]) -> int:
    """Count the signs that a link leads on in its list. The next article has such a link too, but shows none."""
    here, there, stem = split_url(url), split_url(address), url.partition("?")[0]
    added = address[len(stem) :] * address.startswith(stem)
    # A title may begin with "Next" and have a number too.
    adds_a_number = (
        any(map(str.isdigit, added)) and len(re.findall(r"[^\W\d_]+", added.partition("?")[0])) <= 2
    )
    signs = (
        _form(address) in forms or step_between(here, there) > 0,
        _names_a_page(address, r"[^\W\d_]+(?=[=/_-]?\d)"),
        adds_a_number or there.segments == here.segments,
        bool(_CALLED_PAGER.search(_markup_of(link, 3))),
    )
    return sum(signs)


def _next_link(links: dict[Element, str], url: str, forms: Container[object]) -> str | None:
    """Return the likeliest of the links that are called "next"."""
    ranked = {
        link: signs + any(word.strip().isalpha() for word in _words_of(link))
        for link, address in links.items()
        if _says_next(link) and not _steps(address) <= _steps(url)
        if (signs := _signs_of_paging(link, address, url, forms))
    }
    return links[max(ranked, key=ranked.__getitem__)] if ranked else None


def _likely_links(root: Element, base: str) -> Iterator[tuple[Element, str]]:
    for link in filter(_may_be_paging, islice(root.iter("a", "link"), _MOST_LINKS)):
        href = link.get("href", "").strip().partition("#")[0]
        if href and (address := resolve(deciding_part(base, href), href)).startswith("http"):
            yield link, address


def pager_of(root: Element, url: str, base: str) -> Pager:
    links = dict(_likely_links(root, base))
    numbered, current = _numbered_pages(links, url)
    forms = set(map(_form, numbered.values()))
    following = numbered.get(current + 1) if current else None
    if (
        following := _next_link(links, url, forms)
        if not following or _steps(following) <= _steps(url)
        else following
    ):
        forms.add(_form(following))
    back = (
        to
        for link, to in links.items()
        if _form(to) in forms and any(map(_BACK_WORDS.match, _words_of(link)))
    )
    return Pager(following, list(dict.fromkeys(filter(None, (*numbered.values(), *back, following)))))


def _may_be_paging(link: Element) -> bool:
    """A quick test that spares most links the rest."""
    if link.tag == "link" or len(link) > 3 or len(text := _text_of(link)) > 30:
        return link.tag == "link" and link.get("rel") == "next"
    return len(text) < 8 or any(words.match(text) for words in (_ONWARD_WORDS, _BACK_WORDS, _PAGE_NUMBER))
