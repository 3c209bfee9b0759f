"""The three fields that most entities have and that users ask for by name: name, price and body."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import fmean, median

from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number
from sitecluster.page.text import folded, text_of
from sitecluster.records.fields.candidates import Candidate, Candidates
from sitecluster.records.fields.surroundings import Surroundings

_DECLARED_NAME = re.compile(
    r'^(?!Breadcrumb|Web(?:Site|Page)|Organization|Person|ImageObject)\w+\.(?:name|headline|title)$|@itemprop="(?:name|headline)"\]$'
)
_DECLARED_PRICE = re.compile(
    r'\.offers\.(?:price|lowPrice|priceSpecification\.price)$|@itemprop="price"\]|:price:amount'
)
_NOT_TO_PAY = re.compile(
    r"(?i)list.?price|old|was\b|sav(?:e|ing)|regular|compare|retail|rrp|uvp|strike|original|shipping|tax|invoice|month|discount|used"
)
CALLED_PRICE = re.compile(r"(?i)pri[cxj]|pre[iczç]|cena|msrp|cost|now|цена|价|価")
_PRICE_LABEL = re.compile(r"(?i)price|prix|prijs|preis|pris|precio|prezzo|preço|cena|цена|价格|価格")
_STRUCK = ("del", "s", "strike")
# A body has at least this many characters of its own on the usual page.
_SHORTEST_BODY = 200
# The body is the innermost element that holds this share of the prose around it.
_MOST_PROSE = 0.75
_PROSE_PIECE = 60


def name_candidate(candidates: Sequence[Candidate], sample: Candidates) -> Candidate | None:
    """What differs on each page, and what its title, heading and metadata agree on."""
    pages = sample.pages
    titles = [
        folded(
            " ".join(
                map(text_of, page.nodes("//title")[:1] + page.nodes('//meta[@property="og:title"]/@content'))
            )
        )
        for page in pages
    ]
    constant = {
        word
        for word, n in Counter(w for title in titles for w in set(title.split())).items()
        if n > max(1, 0.8 * len(pages))
    }

    def merit(candidate: Candidate) -> float:
        text, values = candidate.locator.text, candidate.firsts
        element = next(iter(candidate.hits.values()))[0].element
        tags = [] if element is None else [element.tag, *(above.tag for above in element.iterancestors())][:3]
        if text.endswith(("@href", "@src")) or median(map(len, values.values())) > 250:
            return 0.0

        def in_title(page: int) -> float:
            said = [word for word in titles[page].split() if word not in constant]
            own = folded(values[page])
            return (0.6 + 0.4 * len(set(own.split()) & set(said)) / max(1, len(set(said)))) * (
                own in titles[page]
            )

        variety: float = len(set(values.values())) / len(values)
        boilerplate = fmean(
            len(constant.intersection(folded(value).split())) / max(1, len(value.split()))
            for value in values.values()
        )
        evidence = (
            fmean(map(in_title, values)) * (0.3 if "head" in tags else 1)
            + 0.7 * bool(_DECLARED_NAME.search(text))
            + (0.6 if "h1" in tags else 0.25 if "h2" in tags else 0)
            + 0.15 * bool(re.search("(?i)title|name|heading", candidate.hint))
            # What a heading holds besides its own text, such as a year or a number, is another field.
            - 0.25 * fmean(hits[0].end - hits[0].start > 1 for hits in candidate.hits.values())
            - boilerplate * ("head" not in tags)
        )
        return (
            len(values)
            / len(pages)
            * sqrt(variety)
            * evidence
            * (variety * len(values) > 1 or len(pages) == 1)
            - 0.02 * candidate.cost
        )

    best = max(candidates, key=merit, default=None)
    return best if best and merit(best) > 0.1 else None


def price_candidate(candidates: Sequence[Candidate], around: Surroundings) -> Candidate | None:
    """The price to pay: as the page declares it, or else the nearest to the name that is not struck out."""
    most = max((len(candidate.hits) for candidate in candidates), default=1)

    def merit(candidate: Candidate) -> float:
        text, values = candidate.locator.text, list(candidate.firsts.values())
        is_declared = bool(_DECLARED_PRICE.search(text))
        # A bare number is a price only where the page calls it one.
        is_called_so = is_declared or bool(_PRICE_LABEL.fullmatch(around.label_of(candidate).rstrip(" :")))
        priced = sum(is_price(value) or (is_called_so and as_number(value) is not None) for value in values)
        if (
            priced < 0.8 * len(values)
            or (len(set(values)) == 1 < len(values) and not is_declared)
            or around.is_of_others(candidate)
        ):
            return 0.0
        element = next(iter(candidate.hits.values()))[0].element
        above = [] if element is None else [element, *element.iterancestors()][:3]
        label = around.label_of(candidate)
        said = " ".join((label, *(f"{e.get('class', '')} {e.get('id', '')}" for e in above[:2])))
        is_other = (
            _NOT_TO_PAY.search(said)
            or any(e.tag in _STRUCK for e in above)
            or (label and not CALLED_PRICE.search(label))
        )
        declared = (
            3.0
            + (candidate.locator.kind == "json")
            - 0.5 * fmean(len(set(own)) > 1 for own in candidate.lists.values())
        )
        evidence = (
            declared
            if is_declared
            else around.nearness(candidate) * (1 + bool(CALLED_PRICE.search(said))) * (0.3 if is_other else 1)
        )
        return priced / most * evidence * (candidate.is_shown or is_declared) - 0.01 * candidate.cost

    merits = {candidate: worth for candidate in candidates if (worth := merit(candidate)) > 0}
    amounts = {c: median(as_price(value) or 0 for value in c.firsts.values()) for c in merits}
    usual = median(set(amounts.values())) if amounts else 0
    # An amount far below the page's other prices is a fee or an instalment.
    fitting = [c for c in merits if merits[c] > 0.3 and (amounts[c] >= usual / 5 or merits[c] > 2)]
    return max(fitting, key=merits.__getitem__, default=None)


def body_candidate(
    candidates: Sequence[Candidate], sample: Candidates, around: Surroundings
) -> Candidate | None:
    """The innermost element that holds a page's own prose. What follows it, such as comments, counts for less."""
    before: list[list[float]] = []
    for page in sample.pages:
        totals = [0.0]
        for text in page.texts:
            totals.append(
                totals[-1]
                + (0 if sample.is_script(text) else len(text) * (1 if len(text) >= _PROSE_PIECE else 0.3))
            )
        before.append(totals)

    def prose(page: int, start: int, end: int) -> float:
        totals = before[page]
        return totals[min(end, len(totals) - 1)] - totals[min(start, len(totals) - 1)]

    def merit(candidate: Candidate) -> float:
        total = 0.0
        for page, (hit, *_) in candidate.hits.items():
            own = prose(page, hit.start, hit.end)
            if (
                own
                and hit.node is hit.element
                and hit.element is not None
                and hit.element.tag not in ("body", "html", "head")
            ):
                spans = sample.spans[page]
                # Prose is in an element's own paragraphs, not in the blocks that it wraps.
                blocks = (
                    child
                    for child in hit.element
                    if child.tag
                    in (
                        "div",
                        "section",
                        "article",
                        "table",
                        "main",
                        "header",
                        "footer",
                        "aside",
                        "form",
                        "ol",
                        "td",
                        "tr",
                        "tbody",
                    )
                )
                direct = own - sum(prose(page, *spans[child]) for child in blocks) * _MOST_PROSE
                total += (direct * own) ** 0.25 * (1 - around.script_share(page, hit)) ** 0.5
        return total / len(before) * (1 - 0.01 * candidate.cost)

    wide = [
        c for c in candidates if c.is_shown and c.locator.kind == "xpath" and 2 * len(c.hits) > len(before)
    ]
    best = max(wide, key=merit, default=None)
    if best is None or around.is_of_others(best):
        return None
    longest = [
        max(map(len, sample.pages[page].texts[hits[0].start : hits[0].end]), default=0)
        for page, hits in best.hits.items()
    ]
    sizes = [prose(page, hits[0].start, hits[0].end) for page, hits in best.hits.items()]
    return best if median(sizes) >= _SHORTEST_BODY and median(longest) >= _PROSE_PIECE else None
