"""The template's words that name a value without standing before it: a link's own text, and a column's heading."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sitecluster.page.html import Element
from sitecluster.page.xpaths import label_text, nodes_at
from sitecluster.records.locators import Markup
from sitecluster.records.slots.steps import NEARLY_ALL, PLAIN_VALUE

_FEWEST_SCOPES = 3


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


def _text_above(cell: Element) -> str:
    """Return the text above a cell, if its table is one row of values under a row of headings."""
    table = next(cell.iterancestors("table"), None)
    rows = [] if table is None else nodes_at(table, "tr | */tr")
    if len(rows) != 2 or cell.getparent() is not rows[1]:
        return ""
    heads, cells = (nodes_at(row, "th | td") for row in rows)
    return label_text(heads[cells.index(cell)]) if len(heads) == len(cells) and heads[0].tag == "th" else ""


def column_heading(elements: Mapping[int, list[Element]]) -> str:
    """Return the heading that stands above a slot's one cell in every scope, if there is one."""
    if any(len(found) > 1 or found[0].tag != "td" for found in elements.values()):
        return ""
    texts = {_text_above(found[0]) for found in elements.values()} - {""}
    return texts.pop() if len(texts) == 1 else ""
