"""Learning where a template's rows are: those of a list, or the reviews and posts of an entity."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from statistics import fmean

from sitecluster.page.blocks import BlockKind, Blocks, Group
from sitecluster.page.embedded import types_of
from sitecluster.page.html import HEADINGS, Element, holds, lineage
from sitecluster.page.links import resolve
from sitecluster.page.text import raw_text_of, share_of, words_about
from sitecluster.records.covering import ways_to_all
from sitecluster.records.locators import Locator
from sitecluster.records.rows.fields import list_fields, post_fields
from sitecluster.records.rows.scopes import ListRow, rows_at, rows_of
from sitecluster.records.subject.article import DATE_IN_TEXT, date_in
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

# A text on this share of a template's pages is the template's own. Lists overlap, so the share is high.
_CONSTANT, _FEWEST_TO_COMPARE = 0.9, 3
_SAMPLED_ROWS = 150
# A page is a list if its rows have this share of its text, or less if they have prices or pictures and links.
_SHARE_OF_ROWS, _SHARE_OF_CARDS = 0.55, 0.15
# So many labelled values outside its rows make a page an entity's.
_PAIRS_OF_AN_ENTITY = 3
# A list may have so many characters of prose above its rows.
_INTRODUCTION = 600
# Longer blocks are the sections of one text, unless they have a pager.
_LONGEST_ROW = 450
# Any page may show so many other products beside its own text.
_CARDS_OF_A_BOX = 6
_MOST_LOCATORS = 4
# Views of one list differ in shorter texts than this, such as the name of a filter.
_SENTENCE = 40
_CALLED_REVIEW = re.compile(r"(?<!p)review|testimonial|bewertung|\bavis\b")
_CALLED_POST = re.compile(r"comment|post|message|repl(?:y|ies)|answer")
_RELATIVE_TIME = re.compile(r"(?i)\b(?:ago|yesterday|today|vor \d|il y a|hace)\b|\d:\d\d")


def _test_for_parts(found: Collection[list[Element]]) -> str:
    """Every page has paragraphs. Those of a list are known by the parts that they all have."""
    tags = ({str(part.tag) for part in row.iterchildren("*")} for rows in found for row in rows)
    return "".join(f"[{tag}]" for tag in sorted(set.intersection(*tags)))


def _test_for_cells(found: Collection[list[Element]]) -> str:
    """Where an entry takes several rows of a table, its first is known by its number of cells."""
    fewest = min(len(row.findall("*")) for rows in found for row in rows)
    return f"[*[{max(1, fewest)}]]"


def _ways_to_rows(found: Collection[list[Element]]) -> dict[str, float]:
    """Return the XPaths that may give each page's rows, with how brittle each is."""
    ways = ways_to_all((rows[len(rows) // 2], None) for rows in found)
    # A way that ends in a rank finds one row.
    ways = {re.sub(r"\[\d+\]$", "", way): cost for way, cost in ways.items()}
    if any(rows[0].tag == "tr" for rows in found):
        cells = ("[td]", _test_for_cells(found))
        ways |= {
            way + test: cost + 0.2 * rank for way, cost in ways.items() for rank, test in enumerate(cells, 1)
        }
    if all(rows[0].tag == "p" for rows in found):
        ways = {way + _test_for_parts(found): cost for way, cost in ways.items()}
    return ways


def locators_for(
    found: Mapping[Subject, list[Element]], pages: Sequence[Subject], siblings: int = 0
) -> list[Locator]:
    """Return XPaths that give the rows which were found on each page."""
    ways = _ways_to_rows(found.values())
    given = {way: {page: set(page.nodes(way)) for page in pages} for way in ways}
    unanswered, chosen = set(pages), list[str]()

    def gain(way: str) -> float:
        total = 0.0
        for page in unanswered:
            if (selected := given[way][page]) and page in found:
                right = len(selected.intersection(found[page]))
                total += 2 * (2 * right / (len(selected) + len(found[page]))) ** 3 - 1
        return total - ways[way] / 200

    while (
        ways
        and len(chosen) < _MOST_LOCATORS
        and gain(best := max(ways, key=gain)) > (0 if chosen else -len(pages))
    ):
        chosen.append(best)
        unanswered -= {page for page in pages if given[best][page]}
    return [Locator("xpath", way, siblings=siblings) for way in chosen]


def sample_of_rows(locators: Sequence[Locator], pages: Sequence[Subject]) -> list[ListRow]:
    each = max(_SAMPLED_ROWS // len(pages), 8)
    rows = []
    for page in pages:
        found = next(filter(None, (list(rows_at(page, locator)) for locator in locators)), [])
        rows += [row for row in found[:: 1 + len(found) // (each + 1)] if isinstance(row, ListRow)]
    return rows


def _shows_a_time(row: ListRow) -> bool:
    has_element = holds(row.element, "time")
    return bool(has_element or row.first(_RELATIVE_TIME.search) or row.first(DATE_IN_TEXT.search))


def _linked_titles(row: ListRow) -> int:
    headings = islice(row.element.iter(*HEADINGS), 2)
    links = (link for heading in headings for link in (*heading.iter("a"), *heading.iterancestors("a")))
    titles = (
        link for link in links if len(raw_text_of(link).split()) > 2 and "#" not in link.get("href", "")
    )
    return sum(map(row.page.layout.leads_away, titles))


def _is_a_teaser(post: Element, page: Subject) -> bool:
    """Whether a post's title leads to another thread, as in a member's list of recent posts."""
    titles = (e for e in post.iter("*") if e.tag in HEADINGS or "title" in e.get("class", ""))
    links = filter(page.layout.leads_away, (link for title in islice(titles, 1) for link in title.iter("a")))
    name = str(page.read("name"))
    return any(
        len(text.split()) > 2 and share_of(text, name) < 0.5 and not date_in(text)
        for text in map(raw_text_of, links)
    )


def _is_called_posts(rows: list[ListRow]) -> bool:
    """Whether rows have no titles, and their markup speaks of reviews, or of posts if they show a time."""
    if 2 * sum(map(_linked_titles, rows)) >= len(rows):
        return False
    words = " ".join(map(words_about, (*lineage(rows[0].element, 2), *islice(rows[0].element.iter("*"), 30))))
    # A quotation is a part of the text that it stands in, though it may quote a post.
    may_be_posts = rows[0].element.tag != "blockquote" and (
        _CALLED_POST.search(words) or rows[0].page.is_a_thread
    )
    return bool(_CALLED_REVIEW.search(words) or (may_be_posts and fmean(map(_shows_a_time, rows)) > 0.5))


def _is_of_posts(group: Group) -> bool:
    """Posts and reviews have a writer or a time, and no title that leads to a page of their own."""
    rows = rows_of(group.blocks.page, group.members[:6])
    is_a_comment = re.match(r"(?:.* )?comment\b", words_about(group.members[0]))
    if not is_a_comment and not _is_called_posts(rows):
        return False
    has_prose = group.size > 2 * group.linked_size and not (group.table and len(group.table.headings) > 2)
    is_for_sale = group.lead > 0.6 and group.size < 200 * len(group.members) and bool(rows[0].prices.price)
    return has_prose and group.cells > 1 and not is_for_sale


def _with_replies(group: Group) -> Group:
    """Replies stand deeper than the posts that they answer, and have their markup."""
    first, blocks = group.members[0], group.blocks
    names = set.intersection(*(set(member.get("class", "").split()) for member in group.members))
    if not _CALLED_POST.search(" ".join(names).lower()):
        return group
    like = (e for e in blocks.page.root.iter(str(first.tag)) if names <= set(e.get("class", "").split()))
    members = [e for e in filter(blocks.sizes.get, like) if e not in blocks.layout.above_heading]
    is_a_tree = any(member.getparent() is not first.getparent() for member in members)
    return Group(blocks, group.kind, members) if is_a_tree and len(members) > len(group.members) else group


def _is_plainly_an_entity(page: Subject) -> bool:
    """Whether a page declares one article, or one product whose price it shows."""
    is_an_article = any(kind.endswith("NewsArticle") or kind == "BlogPosting" for kind in page.types)
    has_one_price = page.offers and "AggregateOffer" not in types_of(page.offers[0]) and page.prices.shown
    return bool(is_an_article or page.is_a_thread or has_one_price) and len(page.things) < 4


def _may_have_posts(page: Subject) -> bool:
    """A quick test that spares most pages the search for them: their markup names a repeated block or a table so."""
    names = Counter[str]()
    for block in page.root.iter("div", "li", "article", "table", "tr", "section"):
        said = block.get("class", block.get("id", "")).split() if len(block) else ()
        names.update({name.rstrip("0123456789"): 1 + (block.tag == "table") for name in said})
    repeated = " ".join(name for name, count in names.items() if count > 1).lower()
    return page.is_a_thread or bool(_CALLED_POST.search(repeated) or _CALLED_REVIEW.search(repeated))


def _declares_an_entity(page: Subject, is_paged: bool) -> bool:
    is_an_article = "article:published_time" in page.declared.meta and not is_paged
    return is_an_article or any(not kind.endswith("Page") and kind != "Person" for kind in page.types)


def _are_cards(group: Group) -> bool:
    """Whether most members lead to a page and show a price or a picture."""
    marked = (bool(group.blocks.marks_of(member)) for member in group.members)
    return len(group.members) > 2 and group.lead > 0.6 and fmean(marked) > 0.7


def _fills_its_page(group: Group, share: float, is_paged: bool) -> bool:
    """Whether a group with this share of its page's text is enough to make the page a list."""
    first, are_main_cards = group.members[0], _are_cards(group) and group.standing == 1
    if are_main_cards and is_paged:
        return True
    if group.size > _LONGEST_ROW * len(group.members) and not is_paged and not group.table:
        return False
    if are_main_cards and group.blocks.size_before(first) < max(_INTRODUCTION, group.size / 2):
        has_prices = bool(group.blocks.marks_of(first) & 1)
        return share > 2 * _SHARE_OF_CARDS or (has_prices and len(group.members) > _CARDS_OF_A_BOX)
    return share > _SHARE_OF_ROWS and _are_rows(group)


def _are_rows(group: Group) -> bool:
    """Headings with paragraphs under them are the sections of one text, and no rows."""
    are_sections = group.cells <= 1 and group.members[0].tag in HEADINGS
    return group.lead > 0.6 or (len(group.members) >= 5 and not are_sections)


def _are_cards_above(group: Group, main: Group) -> bool:
    marks_of, place_of, first = main.blocks.marks_of, main.blocks.layout.place_of, main.members[0]
    is_above = place_of(group.members[-1]) < place_of(first) and not group.holds(first)
    is_like = group.lead == group.standing == 1 and marks_of(group.members[0]) == marks_of(first) > 4
    return is_above and is_like and group.cells > 2 and not group.siblings and not main.siblings


def _outside_the_frame(groups: list[Group]) -> list[Group]:
    """Leave out the groups that stand alike on several pages which are about different things, as a menu does."""
    texts = {group: tuple(map(raw_text_of, group.members)) for group in groups}
    others = defaultdict(set)
    for group in groups:
        rest = (
            text
            for text, element in group.blocks.layout.texts
            if len(text) > _SENTENCE and not group.holds(element)
        )
        others[texts[group]].add(frozenset(rest))
    return [group for group in groups if len(others[texts[group]]) < _FEWEST_TO_COMPARE]


class RowFinder:
    """Compares the repeated blocks of a template's pages."""

    def __init__(self, pages: Sequence[Subject], locale: str, like_pages: Container[str] = ()) -> None:
        """`like_pages` are the URLs of all the template's pages."""
        self.like_pages = like_pages
        self._pages = pages
        self._locale = locale

    @cached_property
    def _constant(self) -> set[str]:
        """The texts of the template. Pages that say the same, such as one list in several orders, count as one."""
        pages = {frozenset(text for text, _ in page.layout.texts) for page in self._pages}
        spread = Counter(text for texts in pages for text in texts)
        least = max(_FEWEST_TO_COMPARE, _CONSTANT * len(pages))
        return {text for text, count in spread.items() if count >= least}

    @cached_property
    def _blocks(self) -> list[Blocks[Subject]]:
        numbering: dict[object, BlockKind] = {}
        return [Blocks(page, self._constant, numbering) for page in self._pages]

    def _best(self, accepts: Callable[[Group], bool]) -> dict[Subject, Group]:
        """Each page's best group. What is best on most pages decides what one page leaves open."""
        groups = {block.page: list(islice(filter(accepts, block.groups[:8]), 4)) for block in self._blocks}
        votes = Counter(ranked[0].kind for ranked in groups.values() if ranked)
        return {
            page: max(ranked, key=lambda group: group.merit * (1 + 4 * votes[group.kind] / len(groups)))
            for page, ranked in groups.items()
            if ranked
        }

    @cached_property
    def _lists(self) -> dict[Subject, Group]:
        return self._best(lambda group: True)

    def _is_of_labels(self, group: Group) -> bool:
        """Rows that each have another label and one value are the fields of one entity."""
        texts = [
            row.texts for row in rows_of(group.blocks.page, group.starts[:_SAMPLED_ROWS], group.siblings)
        ]
        firsts = (text[0][0] for text in texts if len(text) == 2)
        labels = {
            first for first in firsts if first in self._constant or first.rstrip().endswith((":", "："))
        }
        return 2 * len(labels) > len(texts)

    def _holds_a_record(self, group: Group) -> bool:
        """Whether a group has several of the template's labels just once. A list's rows would repeat them."""
        labels = (found[0] for found in group.blocks.page.labels.by_key.values() if len(found) == 1)
        fixed = (label for label in labels if label.text.endswith(":") and label.text in self._constant)
        return sum(group.holds(label.holder) for label in fixed) >= _PAIRS_OF_AN_ENTITY

    def _is_a_list(self, group: Group) -> bool:
        """Whether a group is what its page is about, and not a part of one entity's page."""
        page = group.blocks.page
        share = group.size / max(1, group.blocks.own_size)
        if share < _SHARE_OF_CARDS or _is_of_posts(group) or self._is_of_labels(group):
            return False
        is_paged = bool(page.pager.pages)
        is_declared = _declares_an_entity(page, is_paged)
        if self._stands_beside_an_entity(group, is_declared, is_paged) or self._holds_a_record(group):
            return False
        # Prose between the heading and the group is an article's, unless it only introduces a longer list.
        if group.blocks.size_before(group.members[0]) > max(
            _INTRODUCTION, 2 * group.size * (not is_declared)
        ):
            return False
        if is_declared:
            return _are_cards(group) and share > _SHARE_OF_ROWS
        return _fills_its_page(group, share, is_paged)

    def _stands_beside_an_entity(self, group: Group, is_declared: bool, is_paged: bool) -> bool:
        """Whether the page has a price or labelled values outside the group."""
        subject = group.blocks.page
        shown = subject.prices.shown
        has_own_price = shown is not None and not group.holds(shown.element) and shown.evidence > 0
        if has_own_price and (is_declared or len(group.members) < 8):
            return True
        pairs = (pair for pair in subject.pairs.values() if pair.value not in self._constant)
        return not is_paged and sum(not group.holds(pair.element) for pair in pairs) >= _PAIRS_OF_AN_ENTITY

    @cached_property
    def are_lists(self) -> bool:
        if 2 * sum(map(_is_plainly_an_entity, self._pages)) >= len(self._pages):
            return False
        lists = [group for group in self._lists.values() if self._is_a_list(group)]
        own_lists = [group for group in _outside_the_frame(lists) if not self._leads_to_like_pages(group)]
        return 2 * len(own_lists) > len(self._pages)

    def _leads_to_like_pages(self, group: Group) -> bool:
        """Whether most members link to pages like their own, as a box of related entities does."""
        page, is_a_box = group.blocks.page, len(group.members) <= _CARDS_OF_A_BOX
        form = Shape.rough(page.address, with_forms=True)

        def is_like(link: str) -> bool:
            url = split_url(link)
            has_the_form = url.segments == page.address.segments or Shape.rough(url, with_forms=True) == form
            return link != page.url and (link in self.like_pages or (is_a_box and has_the_form))

        links = (
            (resolve(page.base, a.get("href", "")) for a in member.iter("a")) for member in group.members
        )
        return fmean(any(map(is_like, of_member)) for of_member in links) > 0.5 and not page.pager.pages

    def _leading(self, main: Group) -> Group | None:
        """A list's first entries may stand out in a design of their own."""
        known = {link.get("href") for member in main.members for link in member.iter("a")}
        for group in main.blocks.groups[:4]:
            is_new = all({link.get("href") for link in member.iter("a")} - known for member in group.members)
            if is_new and _are_cards_above(group, main):
                return group
        return None

    def _locators(self, groups: Mapping[Subject, Group]) -> list[Locator]:
        siblings = Counter(group.siblings > 0 for group in groups.values()).most_common(1)[0][0]
        longest = max(group.siblings for group in groups.values()) * siblings
        return locators_for(
            {page: group.starts for page, group in groups.items() if group.starts}, self._pages, longest
        )

    def groups_on(self, page: Subject) -> list[Group]:
        return next(block for block in self._blocks if block.page is page).groups

    def locators_like(self, group: Group) -> list[Locator]:
        """Those of a group, and of its like on the other pages."""
        like = {
            block.page: other for block in self._blocks for other in block.groups if other.kind == group.kind
        }
        return self._locators(like | {group.blocks.page: group})

    def posts_on(self, page: Subject) -> list[Element]:
        group = self._posts.get(page)
        return [part for member in group.members for part in group.parts_of(member)] if group else []

    def list_rows(self, wants_all: bool = False) -> tuple[list[Locator], list[Field]]:
        locators = self._locators(self._lists) if self._lists else []
        if leading := {
            page: leader for page, group in self._lists.items() if (leader := self._leading(group))
        }:
            first = self._locators(leading)[0].text
            locators = [locator._replace(text=f"{first} | {locator.text}") for locator in locators]
        rows = sample_of_rows(locators, self._pages)
        return (locators, list_fields(rows, self._locale, wants_all)) if rows else ([], [])

    @cached_property
    def _posts(self) -> dict[Subject, Group]:
        found = self._best(_is_of_posts) if any(map(_may_have_posts, self._pages)) else {}
        return {page: _with_replies(group) for page, group in found.items()}

    @property
    def are_threads(self) -> bool:
        """Whether the posts are the page, as opposed to comments under an article."""
        groups = self._posts.values()
        if not groups or any(page.is_a_thread for page in self._posts):
            return bool(groups)
        share = fmean(group.size / max(1, group.blocks.own_size) for group in groups)
        at_the_top = fmean(group.blocks.layout.nearness(group.members[0]) > 0.5 for group in groups)
        return share > 0.4 and at_the_top >= 0.5 and not self._are_about_something_else()

    def _are_about_something_else(self) -> bool:
        """Whether the pages are articles, or their posts are teasers of other threads."""
        is_an_article = any(
            page.types & {"NewsArticle", "BlogPosting"} or "article:published_time" in page.declared.meta
            for page in self._posts
        )
        teasers = (_is_a_teaser(group.members[0], page) for page, group in self._posts.items())
        return is_an_article or fmean(teasers) > 0.5

    def posts(self) -> Field | None:
        """Return `review` or `comment`, as nested records."""
        locators = self._locators(self._posts) if self._posts else []
        if not (rows := sample_of_rows(locators, self._pages)):
            return None
        words = " ".join(map(words_about, lineage(rows[0].element, 2)))
        is_review = _CALLED_REVIEW.search(words) or rows[0].page.offers
        name, text_name = ("review", "reviewBody") if is_review else ("comment", "text")
        # A review may be a rating alone, so no field is demanded of it.
        fields = [replace(f, fill=min(f.fill, 0.9)) for f in post_fields(rows, self._locale, text_name)]
        fill = round(fmean(any(page.nodes(way.text) for way in locators) for page in self._pages), 2)
        return Field(name, locators, "records", fill=fill, fields=fields) if len(fields) > 1 else None
