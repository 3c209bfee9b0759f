"""Finding a template's fields with no labels: what varies is data, unless it speaks of other entities."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise, takewhile
from statistics import fmean, median

from sitecluster.page.html import Element
from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number
from sitecluster.page.text import between, folded
from sitecluster.records.fields.affixes import find_affixes
from sitecluster.records.fields.by_example import Option, independent_locators
from sitecluster.records.fields.candidates import Candidate, Candidates, Hit
from sitecluster.records.fields.leading import body_candidate, name_candidate, price_candidate
from sitecluster.records.fields.naming import name_for_label, name_for_markup, name_for_path, name_for_values
from sitecluster.records.fields.surroundings import Surroundings
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.shapes import likeness_of
from sitecluster.records.wrapper import Field

# More fields than this are not read by anyone.
MAX_FIELDS = 34
THREADS_WITH_POSTS = 0.9
# On so few pages, a labelled value that never varies may still be data.
MOST_WITH_CONSTANTS = 20
_MIN_COVERAGE = 0.15
# A value holds at most this many pieces of text. More is a block of several values.
_MAX_PIECES = 5
_LONGEST_LIST = 40
# A text this long that another field holds too is a part of that field.
_SENTENCE = 50
# A field repeats another if they are equal on this share of its pages.
_REPEATS = 0.8
# What is worth less than this is furniture, even if there is room.
_LEAST_WORTH = 0.15
_FURTHER_LINE = re.compile(r"/text\(\)[^/]*\[(?!1\])\d+\]$")


class _Finder:
    """The fields that are chosen so far, and the pieces of the pages that they have taken."""

    def __init__(self, candidates: Candidates, locale: str, posts: Mapping[str, list[Element]]) -> None:
        self._candidates = candidates
        self._pages = len(candidates.pages)
        self._locale = locale
        least = max(min(2, self._pages), _MIN_COVERAGE * self._pages)
        in_posts = {part for own in posts.values() for post in own for part in post.iter()}
        # Posts that many pages lack are comments, and no part of the body.
        are_comments = sum(map(bool, posts.values())) < THREADS_WITH_POSTS * len(posts)
        self._around_comments = {
            above
            for own in posts.values()
            if are_comments
            for post in own[:1]
            for above in post.iterancestors()
        }
        self._common = [
            candidate
            for candidate in candidates
            if len(candidate.hits) >= least
            and self._is_anchored(candidate)
            and 3 * sum(hits[0].element in in_posts for hits in candidate.hits.values()) < len(candidate.hits)
        ]
        self._plain = [
            c
            for c in self._common
            if max(hits[0].end - hits[0].start for hits in c.hits.values()) <= _MAX_PIECES
        ]
        self._by_value: dict[tuple[int, str], list[Candidate]] = defaultdict(list)
        for candidate in self._plain:
            for pair in list(candidate.firsts.items())[:3]:
                self._by_value[pair].append(candidate)
        self._taken: set[object] = set()
        self._said: dict[str, set[tuple[int, str]]] = {}
        # The fields that only a class name or their type gave a name.
        self._guessed: set[str] = set()
        self._prose: dict[int, str] = defaultdict(str)
        self._around = Surroundings(candidates)
        self.fields: dict[str, Field] = {}

    def find(self, has_price: bool) -> list[Field]:
        if title := name_candidate(self._plain, self._candidates):
            self._take(title, "name")
        self._around.centre_on(self._by_value[next(iter(title.firsts.items()))] if title else [])
        if price := not has_price and price_candidate(self._plain, self._around):
            self._take(price, "price")
        # The block around a product's heading holds its price and its buttons too, and is no description.
        blocks = [own for own in self._common if not (title and (price or has_price) and _holds(own, title))]
        blocks = [
            own
            for own in blocks
            if self._around_comments.isdisjoint(hits[0].element for hits in own.hits.values())
        ]
        body = body_candidate(blocks, self._candidates, self._around)
        self._around.note_body(body)
        if body:
            own = self._take(body, "description" if price or has_price else "articleBody", is_whole=True)
            own.type, own.without = "prose", self._constant_lines(body)
        for worth, candidate, many in sorted(self._one_for_each_place(), key=lambda choice: -choice[0]):
            name = self._name_of(candidate, many)
            has_room = len(self.fields) < MAX_FIELDS and name not in (*self.fields, "", "name", "price")
            if has_room and worth >= _LEAST_WORTH and not self._repeats(candidate, many):
                own = self._take(candidate, name, many)
                if _ends_as_label(candidate):
                    self._drop_guesses_of(own)
                elif not self._label(candidate) and not self._is_schema(candidate):
                    self._guessed.add(own.name)
        return list(self.fields.values())

    def _constant_lines(self, body: Candidate) -> list[str]:
        """What nearly every body ends or starts with is the template's, such as "Share this"."""
        bodies = [text.split("\n") for text in body.firsts.values()]
        spread = Counter(line for lines in bodies for line in set(lines))
        edges = (
            takewhile(lambda line: spread[line] > 0.8 * len(bodies), own)
            for lines in bodies
            for own in (lines, lines[::-1])
        )
        return sorted({line for edge in edges for line in edge})

    def _name_of(self, candidate: Candidate, many: bool) -> str:
        """Nothing if only a class name could name it."""
        kind, text = candidate.locator[:2]
        if kind == "json":
            return name_for_path(text, self._is_schema(candidate))
        if "@itemprop" in text and self._is_schema(candidate) and candidate.hint.isidentifier():
            return candidate.hint
        if text.endswith("@src"):
            return ""
        # A class names what its element starts with, and not the further lines.
        hint = "" if _FURTHER_LINE.search(text) else candidate.hint
        if name := name_for_label(self._label(candidate)) or name_for_markup(hint):
            return name
        values = list(candidate.firsts.values())
        if _is_prose(candidate) and not many and candidate.is_shown:
            return "description"
        is_titled = candidate.is_shown and (self._around.is_in_title(candidate) or "//h1" in text)
        return (
            name_for_values(values, self._locale) or ("heading" if "//h1" in text else "subtitle") * is_titled
        )

    def _drop_guesses_of(self, labelled: Field) -> None:
        """Of two fields with the same values, the one that the page names stays."""
        for name in [
            name for name in self._guessed if is_within(self._said[name], self._said[labelled.name])
        ]:
            self._guessed.remove(name)
            del self.fields[name], self._said[name]

    def _is_anchored(self, candidate: Candidate) -> bool:
        """A text that only happens to stand before a value on a few pages is no label."""
        label = candidate.label
        is_in_row = (
            candidate.locator.text.startswith(("//th[", "//td[", "//dt[")) or "/td[" in candidate.locator.text
        )
        if any(map(str.isdigit, label)) and not label.endswith(":") and not is_in_row:
            return False
        return not label or label.endswith(":") or is_in_row or self._candidates.is_script(label.strip())

    def _label(self, candidate: Candidate) -> str:
        """Its label, if that is plainly one and not just the text that happens to stand before it."""
        label, hit = candidate.label, next(iter(candidate.hits.values()))[0]
        in_table = hit.element is not None and any(
            e.tag in ("td", "dd") for e in (hit.element, *list(hit.element.iterancestors())[:2])
        )
        is_marked = _ends_as_label(candidate) or (in_table and candidate.locator.kind == "xpath")
        # Before a paragraph there may stand any text of the site's.
        is_bare = not candidate.hint and candidate.locator.kind == "xpath" and not _is_prose(candidate)
        # Before links there stand the titles of boxes, and calls to act.
        is_bare = (
            is_bare and len(label.split()) <= 2 and "/a" not in candidate.locator.text.rpartition("]/f")[2]
        )
        return label if is_marked or is_bare else ""

    def _is_schema(self, candidate: Candidate) -> bool:
        kind, text = candidate.locator[:2]
        if kind == "json":
            return any(
                text.partition(".")[0] in self._candidates.pages[page].linked_data for page in candidate.hits
            )
        return "@itemprop=" in text and text.count("/") - text.count("/@") == 2

    def _is_list(self, candidate: Candidate) -> bool:
        """Whether its further values are more of the same: siblings in one list, none of them the script's."""
        longer = [hits for hits in candidate.hits.values() if len(hits) > 1]
        if not longer or max(map(len, longer)) > _LONGEST_LIST or candidate.locator.kind == "label":
            return False
        if all(len(values) == 1 for values in candidate.lists.values()):
            return False
        if candidate.locator.kind == "json":
            return True
        values = [value for own in candidate.lists.values() for value in own]
        sizes = {len(hits) for hits in candidate.hits.values()}
        gaps = [b.start - a.end for hits in longer for a, b in pairwise(hits)]
        is_run = bool(candidate.label) or median(gaps) <= 1 or len(sizes) > 2
        is_data = (
            fmean(self._candidates.is_script(value, 0.7) or value.endswith(":") for value in values) < 0.2
        )
        is_even = likeness_of(values[:100]) > 0.6 and not any("\n" in value for value in values)
        return is_run and is_data and is_even and (len(sizes) > 1 or bool(candidate.label))

    def _places(self, candidate: Candidate, many: bool) -> Iterator[object]:
        for page, hits in candidate.hits.items():
            for hit in hits if many else hits[:1]:
                yield from _places_of(page, hit, candidate)

    def _one_for_each_place(self) -> Iterator[tuple[float, Candidate, bool]]:
        """Many locators find one value. The soundest takes it, and is given with what it is worth."""

        def soundness(candidate: Candidate) -> float:
            pieces = fmean(hits[0].end - hits[0].start for hits in candidate.hits.values())
            script = fmean(self._around.script_share(page, hits[0]) for page, hits in candidate.hits.items())
            is_mixed = pieces > 1 and script > 0
            coverage = len(candidate.hits) / self._pages
            is_labelled = bool(self._label(candidate))
            return (
                (coverage**0.3 if is_labelled else coverage) + candidate.likeness + 0.5 * is_labelled
                - 0.06 * candidate.cost - 0.15 * max(0, pieces - 1) - 0.5 * is_mixed
            )  # fmt: skip

        for candidate in sorted(self._plain, key=soundness, reverse=True):
            firsts = list(self._places(candidate, False))
            if sum(place in self._taken for place in firsts) > 0.3 * len(firsts):
                continue
            many = self._is_list(candidate)
            if worth := self._worth(candidate, many):
                self._taken.update(self._places(candidate, many))
                yield worth, candidate, many

    def _worth(self, candidate: Candidate, many: bool) -> float:
        values = (
            [" ".join(own) for own in candidate.lists.values()] if many else list(candidate.firsts.values())
        )
        label, is_schema = self._label(candidate), self._is_schema(candidate)
        if (
            fmean(
                value.endswith(":") or self._starts_with_label(value) or not any(map(str.isalnum, value))
                for value in values
            )
            > 0.3
        ):
            return 0.0
        usual = Counter(map(_gist, values)).most_common(1)[0][1] / len(values)
        # The script's texts come in a few variants, where pages lack a block or were saved in different years.
        scripted = fmean(self._is_scripted(hits[0], page) for page, hits in candidate.hits.items())
        is_scripted = scripted > 0.6 and (len(set(values)) <= 4 or usual > 0.5)
        is_constant = len(values) > 1 and (
            usual > 0.9 or (is_scripted and not is_schema and not (label and scripted < 1))
        )
        if self._pages == 1 or is_constant:
            # One brand's products share their brand. Only a label, the title or schema.org says that such a value is data.
            is_data = is_schema or label.rstrip().endswith(":") or self._around.is_in_title(candidate)
            is_prose = len(values[0].split()) > 4 or values[0].endswith(("?", "!"))
            variety = (0.3 if self._pages <= MOST_WITH_CONSTANTS else 0.15 * is_schema) * (
                is_data and not is_prose
            )
        else:
            variety = 0.6 + 0.4 * len(set(values)) / len(values)
        coverage: float = (len(values) / self._pages) ** 0.7
        is_titled = candidate.is_shown and (
            self._around.is_in_title(candidate) or "//h1" in candidate.locator.text
        )
        return (
            variety * (1 + 2 * is_titled) * coverage * self._around.weight(candidate, bool(label), is_schema)
        )

    def _starts_with_label(self, value: str) -> bool:
        """A whole row, whose cell is a field already."""
        return "\n" in value and self._candidates.is_script(value.partition("\n")[0], 0.3)

    def _is_scripted(self, hit: Hit, page: int) -> bool:
        return self._around.script_share(page, hit) > 0.6

    def _repeats(self, candidate: Candidate, many: bool) -> bool:
        said = self._said_by(candidate, many, *self._affixes(candidate, many))
        is_part = [len(text) > _SENTENCE and text[:_SENTENCE] in self._prose[page] for page, text in said]
        rivals = self._said.keys() - (self._guessed if _ends_as_label(candidate) else set())
        return fmean(is_part) >= 0.5 or any(is_within(said, self._said[name]) for name in rivals)

    def _said_by(self, candidate: Candidate, many: bool, before: str, after: str) -> set[tuple[int, str]]:
        lists = candidate.lists if many else {page: [value] for page, value in candidate.firsts.items()}
        return {(page, _gist(between(value, before, after))) for page, own in lists.items() for value in own}

    def _affixes(self, candidate: Candidate, many: bool) -> tuple[str, str]:
        values = list(candidate.firsts.values())
        before, after = (
            not many and candidate.is_shown and not candidate.label.endswith(":") and find_affixes(values)
        ) or ("", "")
        # Only whole words go, and only where each stands once.
        is_clean = all(value.count(mark) <= 1 for value in values for mark in (before, after) if mark)
        return (
            (before, after) if is_clean and before[-1:] in ("", " ") and after[:1] in ("", " ") else ("", "")
        )

    def _take(self, candidate: Candidate, name: str, many: bool = False, is_whole: bool = False) -> Field:
        before, after = (
            ("", "")
            if is_whole or (name in ("name", "price") and not candidate.locator.text.startswith("//title"))
            else self._affixes(candidate, many)
        )

        def option(other: Candidate) -> Option:
            values = other.lists if many else {page: [value] for page, value in other.firsts.items()}
            return Option(other.locator._replace(before=before, after=after), other.cost, values, other)

        peers = self._by_value.get(next(iter(candidate.firsts.items())), [])
        peers = (
            [
                other
                for other in self._common
                if other.hits.keys() == candidate.hits.keys()
                and all(other.hits[page][0].node is hits[0].node for page, hits in candidate.hits.items())
            ]
            if is_whole
            else peers
        )
        own = Field("", independent_locators(option(candidate), list(map(option, peers))), many=many)
        found = [own.find(page) for page in self._candidates.pages]
        values = [value for each in found for value in each]
        own.name, own.type = name, type_of(name, candidate.locator.text, values, self._locale)
        own.fill = round(fmean(map(bool, found)), 2)
        if not is_whole:
            self._taken.update(self._places(candidate, many))
        self._said[own.name] = self._said_by(candidate, many, before, after)
        for page, each in enumerate(found):
            self._prose[page] += folded(" ".join(each))
        self.fields[own.name] = own
        return own


def _holds(outer: Candidate, inner: Candidate) -> bool:
    pairs = [(outer.hits[page][0], inner.hits[page][0]) for page in outer.hits.keys() & inner.hits.keys()]
    return 2 * sum(big.start <= small.start < small.end <= big.end for big, small in pairs) > len(pairs)


def _ends_as_label(candidate: Candidate) -> bool:
    return candidate.label.rstrip().endswith((":", "："))


def is_within(said: set[tuple[int, str]], other: set[tuple[int, str]]) -> bool:
    return len(said & other) >= _REPEATS * len(said)


def _is_prose(candidate: Candidate) -> bool:
    return median(map(len, candidate.firsts.values())) > _SENTENCE and all(
        " " in v for v in candidate.firsts.values()
    )


def _gist(value: str) -> str:
    """Equal for two wordings of one price, and two spellings of one file's address."""
    if is_price(value) or as_number(value) is not None:
        return str(as_price(value))
    return (
        value.rpartition("/")[2]
        if "/" in value and " " not in value and "." in value[-5:]
        else folded(value)[:200]
    )


def _places_of(page: int, hit: Hit, candidate: Candidate) -> Iterator[object]:
    if hit.end > hit.start:
        yield from ((page, piece) for piece in range(hit.start, hit.end))
    else:
        yield (page, candidate.locator.text if hit.element is None else hit.element)


def find_fields(
    candidates: Candidates, locale: str, posts: Mapping[str, list[Element]], has_price: bool
) -> list[Field]:
    """`posts` are each page's reviews or comments, which are records of their own."""
    return _Finder(candidates, locale, posts).find(has_price)
