"""Finding a field from its values on a few pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import sqrt
from statistics import fmean
from typing import NamedTuple
from urllib.parse import urljoin

from sitecluster.page.json import listed
from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number, decimal_mark_of
from sitecluster.page.text import between, folded
from sitecluster.records.fields.candidates import Candidate, Candidates
from sitecluster.records.fields.known import subject_field
from sitecluster.records.fields.surroundings import Surroundings
from sitecluster.records.locators import Locator
from sitecluster.records.subject.subject import READERS, Subject
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.dates import as_date, spellings_of
from sitecluster.records.values.shapes import similarity
from sitecluster.records.values.stock import in_stock
from sitecluster.records.wrapper import TO_PAY, Field, Value

# So many of the best locators are tried on the whole sample, and vote.
_FINALISTS = 60
# A second locator must agree with the first this often, where both find something.
_AGREEMENT = 0.95
_MAX_LOCATORS = 2
# A spare is used when the page has changed, so it must name what it finds. One that costs more goes by rank.
_DEAREST_SPARE = 1.15
# How much of the site's own words around a value is kept, and how long a text may be to hold a value.
_LONGEST_MARK, _LONGEST_HOLDER = 30, 400
# A long value is known by its start.
KNOWN_LENGTH = 200
# These known fields are long or nested, and an example of them is matched by its text.
_NO_EXAMPLES = {"specs", "data", "offers", "review", "markdown", "descriptionMarkdown", "articleBody"}
_PIECES = re.compile(r"\w+|\W")


class Option(NamedTuple):
    locator: Locator
    cost: float
    values: dict[int, list[str]]
    """By the page's number."""
    source: Candidate


def is_same(wanted: str, found: str, url: str, locale: str) -> bool:
    """Whether a page's value is the given one, which an old feed may hold typed."""
    ours, theirs = folded(wanted), folded(found[: 4 * len(wanted) + 50])
    if ours == theirs or (len(wanted) >= KNOWN_LENGTH and theirs.startswith(ours[:-10])):
        return True
    if len(found) > 4 * KNOWN_LENGTH or (not any(map(str.isdigit, wanted)) and "/" not in wanted):
        return False
    if wanted.startswith(("http://", "https://")):
        return "[" not in found and " " not in found and urljoin(url, found) == wanted
    if len(found) < 50 and len(wanted) < 50 and (days := spellings_of(wanted)):
        shown = {(as_date(found, order, locale) or "")[:10] for order in ("DMY", "MDY")}
        if not days.isdisjoint(shown):
            return True
    # A spreadsheet writes numbers in its own locale, and drops their zeros and their sign.
    numbers = {as_price(wanted, mark) if is_price(wanted) else as_number(wanted, mark) for mark in ".,"} - {
        None
    }
    shown_number = as_price(found) if is_price(found) else as_number(found, decimal_mark_of(locale))
    return shown_number in numbers


def marks_around(wanted: str, text: str) -> Iterator[tuple[str, str]]:
    """The words before and after a value in a longer text: the nearest sign, or all of them."""
    start = text.lower().find(wanted.lower())
    end = start + len(wanted)
    if start < 0 or text[max(0, start - 1) : start].isalnum() or text[end : end + 1].isalnum():
        return
    before, after = _PIECES.findall(text[:start]), _PIECES.findall(text[end:])
    befores = {"".join(before[-count:]) for count in (1, 2, 3, 4, len(before))}
    afters = {"".join(after[:count]) for count in (1, 2, 3, len(after))}
    for marks in sorted((b, a) for b in befores for a in afters if max(len(b), len(a)) <= _LONGEST_MARK):
        if between(text, *marks).lower() == wanted.lower():
            yield marks


def _options(candidate: Candidate, page: int, wanted: Value, url: str, locale: str) -> Iterator[Option]:
    hit = candidate.hits[page][0]
    if isinstance(wanted, list):
        found = candidate.lists[page] if hit.end - hit.start <= 8 else []
        if found and all(any(is_same(entry, value, url, locale) for value in found) for entry in wanted):
            yield Option(
                candidate.locator,
                candidate.cost + 3 * (len(found) / len(wanted) - 1),
                candidate.lists,
                candidate,
            )
        return
    if hit.end - hit.start > 8 + len(wanted) / 4 and len(wanted) < KNOWN_LENGTH:
        return
    text = candidate.first_on(page)
    if is_same(wanted, text, url, locale):
        cost = candidate.cost + (0.0 if folded(wanted) == folded(text) else 0.5)
        yield Option(
            candidate.locator, cost, {n: [value] for n, value in candidate.firsts.items()}, candidate
        )
    elif len(text) <= _LONGEST_HOLDER and "\n" not in text:
        for before, after in marks_around(wanted, text):
            # A mark that other pages lack was part of this page's data.
            marked = {n: value for n, value in candidate.firsts.items() if before in value and after in value}
            values = {n: [cut] for n, value in marked.items() if (cut := between(value, before, after))}
            cost = candidate.cost + 2 + 2 * (before == " ") + 2 * (after == " ")
            yield Option(candidate.locator._replace(before=before, after=after), cost, values, candidate)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", text.lower())}


def agreement(one: Mapping[int, list[str]], other: Mapping[int, list[str]]) -> float:
    both = one.keys() & other.keys()
    return (
        fmean(list(map(folded, one[page])) == list(map(folded, other[page])) for page in both)
        if both
        else 0.0
    )


def independent_locators(first: Option, others: list[Option]) -> list[Locator]:
    """The first locator, and those that find the same by another way: they stand in where it finds nothing."""

    def way(locator: Locator) -> str:
        return locator.kind if locator.kind != "xpath" else locator.text.split("/")[2]

    chosen, example = [first.locator], next(iter(first.values.values()))[0]
    for other in sorted(others, key=lambda other: (other.locator.kind == first.locator.kind, other.cost)):
        extra = [other.values[page][0] for page in other.values.keys() - first.values.keys()]
        is_safe = not extra or (
            other.cost < 2.5
            and min(similarity(example, value) for value in extra) > 0.6
            and len(set(extra)) > len(extra) / 2
        )
        is_new = len(chosen) < _MAX_LOCATORS and way(other.locator) not in map(way, chosen)
        is_telling = other.source.cost <= _DEAREST_SPARE or (
            bool(other.source.label) and other.source.label == first.source.label and other.source.cost < 1.5
        )
        if is_new and is_safe and is_telling and agreement(first.values, other.values) >= _AGREEMENT:
            chosen.append(other.locator)
    return chosen


def learn_field(
    name: str, examples: Mapping[int, Value], candidates: Candidates, around: Surroundings, locale: str
) -> Field | None:
    """The field that has these values on the pages with these numbers, or None if none of them shows its value."""
    pages, many = (
        candidates.pages,
        any(isinstance(value, list) and len(value) > 1 for value in examples.values()),
    )
    wanted = {page: value if isinstance(value, list) else [value] for page, value in examples.items()}
    options: dict[Locator, Option] = {}
    # The most varied first: they are the least likely to be found by chance.
    for page in sorted(wanted, key=lambda page: -len(wanted[page]))[:3]:
        for candidate in candidates:
            if page in candidate.hits:
                given = wanted[page] if many else wanted[page][0]
                options.update(
                    (o.locator, o) for o in _options(candidate, page, given, pages[page].url, locale)
                )
    of_subject = _of_subject(name, wanted, pages, locale)
    if not options:
        return of_subject
    words = _words(name)
    models = [values[0] for values in wanted.values()][:4]

    def merit(option: Option) -> float:
        right = fmean(
            all(
                any(is_same(entry, value, pages[page].url, locale) for value in option.values.get(page, ()))
                for entry in values
            )
            for page, values in wanted.items()
        )
        firsts = {page: values[0] for page, values in option.values.items()}
        alike = {
            page: max(similarity(model, value[:KNOWN_LENGTH]) for model in models)
            for page, value in firsts.items()
        }
        source = option.source
        # Where a row is missing, a rank finds the next one. The label before the value gives that away.
        labels = {page: candidates.label_before(page, source.hits[page][0]) for page in firsts}
        if own := {labels[page] for page in wanted.keys() & labels.keys()} - {""}:
            alike = {page: -0.5 if labels[page] not in (*own, "") else alike[page] for page in alike}
        variety = len(set(firsts.values())) / len(firsts) if firsts else 0
        doubts = 0.4 * around.is_of_others(source) + 0.1 * fmean(
            len(hits) > 1 and not many for hits in source.hits.values()
        )
        doubts += 0.6 * (len(firsts) > 2 and variety * len(firsts) < 1.5)
        is_named = not words.isdisjoint(
            _words(
                f"{source.label} {source.hint} {source.locator.text if source.locator.kind == 'json' else ''}"
            )
        )
        is_named = is_named and not option.locator.before and not option.locator.after
        nearness = around.nearness(source) if source.is_shown else 0.8
        fit = sum(alike.values()) / len(pages) + 0.25 * sqrt(variety) + 0.35 * is_named + 0.25 * nearness
        return 3 * right + fit - doubts - 0.05 * option.cost

    merits = {locator: merit(option) for locator, option in options.items()}
    finalists = sorted(options.values(), key=lambda option: -merits[option.locator])[:_FINALISTS]
    # Locators that find the same everywhere are one voice.
    voices = {
        tuple((page, folded(values[0])) for page, values in option.values.items()): option
        for option in finalists[::-1]
    }
    top = merits[finalists[0].locator]
    votes: Counter[tuple[int, str]] = Counter()
    for said, option in voices.items():
        votes.update(dict.fromkeys(said, 20 ** (merits[option.locator] - top)))
    totals = Counter[int]()
    for (page, _), weight in votes.items():
        totals[page] += weight

    def support(option: Option) -> float:
        return sum(
            votes[page, folded(values[0])] / totals[page] for page, values in option.values.items()
        ) / len(pages)

    best = max(finalists, key=lambda option: merits[option.locator] + 0.3 * support(option))
    own = Field(name, independent_locators(best, finalists), many=many)
    found = [own.find(page) for page in pages]
    own.type = type_of(name, best.locator.text, [value for values in found for value in values], locale)
    own.fill = round(fmean(map(bool, found)), 2)
    return _checked(own, of_subject, pages, locale) if of_subject else own


def _of_subject(
    name: str, wanted: Mapping[int, list[str]], pages: Sequence[Subject], locale: str
) -> Field | None:
    """The known field that has the example's values, if there is one."""
    for key in sorted(READERS.keys() - _NO_EXAMPLES, key=lambda key: (key.lower() != name.lower(), key)):
        given = [(values, listed(pages[page].read(key)), pages[page]) for page, values in wanted.items()]
        if key == "availability" and all(
            own and values[0] == str(in_stock(own[0])) for values, own, _ in given
        ):
            return Field(name, [Locator("subject", key)], "stock")
        if all(
            any(is_same(v, text, page.url, locale) for text in own)
            for values, own, page in given
            for v in values
        ):
            found = subject_field(key, pages)
            return found and replace(
                found, name=name, many=any(len(values) > 1 for values in wanted.values())
            )
    return None


def _checked(own: Field, of_subject: Field, pages: Sequence[Subject], locale: str) -> Field:
    """One example shows one form of a field. Where the page's subject mostly gives the same, it stands in for the others."""
    pairs = [(own.find(page)[:1], of_subject.find(page)[:1], page.url) for page in pages]
    agreeing = [is_same(ours[0], theirs[0], url, locale) for ours, theirs, url in pairs if ours and theirs]
    if of_subject.locators == [TO_PAY] and agreeing and fmean(agreeing) >= 0.5:
        shown = [way for way in own.locators if way.kind == "xpath" and not way.before and not way.after]
        ways = [
            way._replace(text=way.text.partition("/text()")[0])
            for way in shown
            if not way.text.endswith("@content")
        ]
        return replace(own, locators=[*dict.fromkeys(ways), TO_PAY], type="price", fill=of_subject.fill)
    is_mixed = of_subject.locators[0].text in ("availability", "regularPrice", "image")
    return of_subject if is_mixed and of_subject.fill >= own.fill - 0.1 else own
