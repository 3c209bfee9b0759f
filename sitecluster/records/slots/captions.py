"""The template's words that name a value without standing before it: a link's own text, and a column's heading."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from sitecluster.page.html import Element
from sitecluster.page.xpaths import label_text, nodes_at
from sitecluster.records.locators import Markup
from sitecluster.records.slots.steps import NEARLY_ALL, PLAIN_VALUE

_FEWEST_SCOPES = 3
_IN_TWO_ROWS = "table[count(.//tr)=2][.//{0}]//td[count(ancestor::table[1]//{0}/preceding-sibling::th)+1]"
_UNDER_A_ROW = (
    "tr[{0}]/following-sibling::tr[1]/td[count(../preceding-sibling::tr[1]/{0}/preceding-sibling::th)+1]"
)


def _caption_of(link: Element) -> tuple[str, str]:
    """Return what a link says, or else its picture, with the XPath step that finds it by that."""
    if text := label_text(link):
        return text, f'a[normalize-space()="{text}"]'
    text = "".join(picture.get("alt", "") for picture in link.findall("img")[:1])
    return text, f'a[img/@alt="{text}"]'


def captioned_links(scopes: Sequence[Markup]) -> dict[str, str]:
    """Return, by their captions, the steps to links that say the same in several scopes and lead elsewhere in each."""
    found: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for number, scope in enumerate(scopes):
        for link in scope.nodes(".//a[@href]"):
            found[_caption_of(link)][number].add(link.get("href"))
    return {
        caption: f"{step}[@href]"
        for (caption, step), addresses in found.items()
        if PLAIN_VALUE.fullmatch(caption) and _is_one_for_each(list(addresses.values()))
    }


def _is_one_for_each(addresses: list[set[str]]) -> bool:
    distinct = len(set().union(*addresses))
    return sum(map(len, addresses)) == len(addresses) >= _FEWEST_SCOPES and distinct >= NEARLY_ALL * len(
        addresses
    )


def column_headings(table: Element) -> list[str]:
    """Return the headings of a table that is one row of values under a row of them."""
    rows = nodes_at(table, ".//tr") if table.tag == "table" else []
    heads = nodes_at(rows[0], "th") if len(rows) == 2 else []
    texts = [label_text(head) for head in heads]
    is_whole = len(heads) > 1 and len(heads) == len(rows[0].findall("*")) == len(rows[1].findall("td"))
    return texts if is_whole and all(map(PLAIN_VALUE.fullmatch, texts)) else []


def _is_all(row: Element | None, tag: str, count: int) -> bool:
    return row is not None and len(row.findall(tag)) == len(row.findall("*")) == count


def _headings_within(table: Element) -> Iterator[str]:
    """Yield the headings that each stand over one value, in a table that has further parts."""
    for row in () if column_headings(table) else nodes_at(table, "tr[th[2]] | tbody/tr[th[2]]"):
        below, further, *_ = *islice(row.itersiblings("tr"), 2), None, None
        width = len(row.findall("*"))
        if _is_all(row, "th", width) and _is_all(below, "td", width) and not _is_all(further, "td", width):
            yield from filter(PLAIN_VALUE.fullmatch, map(label_text, row.findall("th")))


def _steps_by_heading(headings: Iterable[str], step: str) -> dict[str, str]:
    return {
        text: step.format(f'th[normalize-space()="{text}"]')
        for text, count in Counter(headings).items()
        if count > 1
    }


def headed_cells(scopes: Sequence[Markup]) -> dict[str, str]:
    """Return, by their headings, the steps to such tables' cells. They hold whichever columns a table lacks."""
    tables = [table for scope in scopes for table in scope.top.iter("table")]
    within = _steps_by_heading(chain.from_iterable(map(_headings_within, tables)), _UNDER_A_ROW)
    return within | _steps_by_heading(chain.from_iterable(map(column_headings, tables)), _IN_TWO_ROWS)
