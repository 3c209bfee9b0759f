"""Where a value stands: near the entity's name, in its body, or in a teaser of another entity."""

from __future__ import annotations

import re
from collections.abc import Sequence
from statistics import fmean, median

from sitecluster.page.html import Element
from sitecluster.page.links import resolve
from sitecluster.page.money import is_price
from sitecluster.page.text import text_of
from sitecluster.records.fields.candidates import Candidate, Candidates, Hit
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import is_opaque

# A teaser is a link with at most this many pieces of text around it.
_TEASER_PIECES = 12
# A value this many pieces of data away from the name is worth half as much.
_NEAR = 40
_NOT_CONTENT = frozenset(("nav", "button", "label", "option"))
# What schema.org and OpenGraph say of the site and the page, not of the entity.
_OF_THE_PAGE = re.compile(
    r"(?i)^(?:BreadcrumbList|WebSite|WebPage|SiteNavigationElement|ImageObject|ItemList)\.|\.(?:publisher\.logo|isPartOf|potentialAction|mainEntityOfPage|review|comment|itemListElement)\b"
    r"|[.:](?:url|width|height|type|locale|site_name)\b(?<!image.url)|twitter:|fb:"
)


class Surroundings:
    """Tells a page's own text from the site's frame and from what it says of other pages."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        headings = (
            (number, next(page.root.iter("h1"), None)) for number, page in enumerate(candidates.pages)
        )
        self._centres = {number: candidates.spans[number][h1][0] for number, h1 in headings if h1 is not None}
        self._bodies: dict[int, range] = {}
        self._data_before: list[list[int]] = []
        for page in candidates.pages:
            counts = [0]
            for text in page.texts:
                counts.append(counts[-1] + (not candidates.is_script(text)))
            self._data_before.append(counts)
        self._teasers = [self._teasers_of(number) for number in range(len(candidates.pages))]

    def _teasers_of(self, number: int) -> set[Element]:
        """The blocks around links to other pages of this template, if they stand in a row or point to a neighbour."""
        page, spans = self._candidates.pages[number], self._candidates.spans[number]
        own = split_url(page.url)
        shapes = {Shape.rough(split_url(other.url), with_forms=True) for other in self._candidates.pages}
        urls = {split_url(other.url).identity for other in self._candidates.pages}
        is_telling = len(own.segments) > 1 or bool(own.params)
        links: dict[Element, object] = {}
        for anchor in page.root.iter("a"):
            url = split_url(resolve(page.url, anchor.get("href", "").strip()))
            is_alike = (
                url.identity in urls
                or anchor.get("rel") in ("prev", "next")
                or (Shape.rough(url, with_forms=True) in shapes and is_telling)
            )
            is_alike = is_alike or self._is_card(number, anchor)
            if url.site == own.site and url.identity != own.identity and is_alike:
                links[anchor] = url.identity
        blocks = set()
        for anchor in links:
            block = anchor
            for above in anchor.iterancestors():
                start, end = spans[above]
                if end - start > _TEASER_PIECES or above.find(".//h1") is not None:
                    break
                block = above
            has_twin = any(
                other is not block and other.tag == block.tag and any(a in links for a in other.iter("a"))
                for other in (block.getprevious(), block.getnext())
                if other is not None
            )
            is_pair = sum(a in links for a in block.iter("a")) > 1
            blocks.add(block if has_twin or is_pair else anchor)
        return {element for block in blocks for element in block.iter()}

    def _is_card(self, number: int, anchor: Element) -> bool:
        """A linked picture with a price beside it offers something else, whatever its URL looks like."""
        if anchor.find(".//img") is None:
            return False
        spans = (self._candidates.spans[number][above] for above in anchor.iterancestors())
        start, end = max(
            (span for span in spans if span[1] - span[0] <= _TEASER_PIECES),
            key=lambda s: s[1] - s[0],
            default=(0, 0),
        )
        return any(map(is_price, self._candidates.pages[number].texts[start:end]))

    def is_in_title(self, candidate: Candidate) -> bool:
        """Whether a value stands in the middle of the page's title. At its ends stands the site's name."""
        page, value = next(iter(candidate.firsts.items()))
        title = " ".join(map(text_of, self._candidates.pages[page].nodes("//title")[:1]))
        return (
            len(value) > 5 and value in title and not title.endswith(value) and self.nearness(candidate) > 0.6
        )

    def centre_on(self, names: Sequence[Candidate]) -> None:
        """Take the place where the pages show their names."""
        shown = [
            c
            for c in names
            if c.is_shown and not c.locator.text.startswith("//title") and "head/" not in c.locator.text
        ]

        def prominence(candidate: Candidate) -> tuple[bool, int, float]:
            element = next(iter(candidate.hits.values()))[0].element
            is_heading = element is not None and any(
                e.tag in ("h1", "h2") for e in (element, *element.iterancestors())
            )
            return is_heading, len(candidate.hits), -candidate.cost

        if shown:
            self._centres = {page: hits[0].start for page, hits in max(shown, key=prominence).hits.items()}

    def note_body(self, body: Candidate | None) -> None:
        self._bodies = (
            {page: range(hits[0].start, hits[0].end) for page, hits in body.hits.items()} if body else {}
        )

    def script_share(self, page: int, hit: Hit) -> float:
        return (
            1 - self.data_in(page, hit.start, hit.end) / (hit.end - hit.start) if hit.end > hit.start else 0.0
        )

    def data_in(self, page: int, start: int, end: int) -> int:
        """How many pieces of text in a stretch are not the script's."""
        counts = self._data_before[page]
        return counts[min(end, len(counts) - 1)] - counts[min(start, len(counts) - 1)]

    def label_of(self, candidate: Candidate) -> str:
        page, hits = next(iter(candidate.hits.items()))
        return candidate.label or self._candidates.label_before(page, hits[0])

    def nearness(self, candidate: Candidate) -> float:
        def distance(page: int, at: int) -> float:
            centre, body = self._centres.get(page, 0), self._bodies.get(page, range(0))
            passed = (
                self.data_in(page, body.start, body.stop) if centre <= body.start and at >= body.stop else 0
            )
            return (
                self.data_in(page, centre, at) - passed + (at - centre) / 20
                if at >= centre
                else 2 * self.data_in(page, at, centre) + (centre - at) / 5
            )

        return _NEAR / (
            _NEAR + max(0, median(distance(page, hits[0].start) for page, hits in candidate.hits.items()))
        )

    def is_of_others(self, candidate: Candidate) -> bool:
        return fmean(hits[0].element in self._teasers[page] for page, hits in candidate.hits.items()) > 0.5

    def weight(self, candidate: Candidate, is_labelled: bool, is_schema: bool) -> float:
        """How likely a value that varies is the entity's own, by where it stands. 1 is beside the name."""
        kind, text = candidate.locator[:2]
        hit = next(iter(candidate.hits.values()))[0]
        if self.is_of_others(candidate) and not candidate.label.endswith(":"):
            return 0.0
        if kind == "json" or text.startswith("//meta"):
            is_token = all(map(is_opaque, candidate.firsts.values())) and not is_schema
            is_token |= text.startswith("Organization.") and len(set(candidate.firsts.values())) == 1
            is_meant = is_schema or (
                kind != "json" and (":" in candidate.hint or candidate.hint in ("description", "author"))
            )
            return (
                0.0
                if is_token or _OF_THE_PAGE.search(text)
                else 1.5
                if is_schema
                else 0.5
                if is_meant
                else self._json_weight(candidate)
            )
        above = [] if hit.element is None else [hit.element, *hit.element.iterancestors()]
        if (
            any(element.tag in _NOT_CONTENT or element.tag == "head" for element in above[:6])
            and not is_schema
        ):
            return 0.0
        in_body = (
            fmean(hits[0].start in self._bodies.get(page, ()) for page, hits in candidate.hits.items()) > 0.5
        )
        weight = self.nearness(candidate) * (2 if is_labelled or is_schema else 1) * candidate.likeness
        if text.endswith(("@href", "@src")):
            is_file = all("." in value.partition("?")[0][-5:] for value in candidate.firsts.values())
            return weight * (0.3 if text.endswith("@src") or (is_file and is_labelled) else 0) * (not in_body)
        # In the body only a fixture counts, such as a byline: it is on nearly every page, once.
        is_fixture = sum(len(hits) == 1 for hits in candidate.hits.values()) > 0.8 * len(
            self._candidates.pages
        )
        is_marked = is_labelled or (candidate.cost < 2 and candidate.likeness > 0.8)
        return weight * (1 if not in_body else 0.7 * (is_marked and (is_fixture or is_labelled)))

    def _json_weight(self, candidate: Candidate) -> float:
        """A script's data counts on pages that show little, since there it is all that there is."""
        shown = median(counts[-1] for counts in self._data_before)
        return 0.6 / candidate.cost if candidate.locator.kind == "json" and shown <= 5 else 0.0
