"""Applying what a user asked for to all templates: which of them have the fields, and where."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import log10, sqrt

from sitecluster.errors import InputError
from sitecluster.page.json import listed
from sitecluster.records.asking.answering import Answer, digest_of
from sitecluster.records.asking.candidates import Candidate, id_of
from sitecluster.records.asking.catalogue import catalogue_of
from sitecluster.records.asking.matching import CLEAR, Match, likeness
from sitecluster.records.asking.schema import Wish
from sitecluster.records.choosing import Teaching
from sitecluster.records.learning import Wishes, learn_wrapper, locale_of, remember
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.subject.subject import Subject
from sitecluster.records.template_pages import TemplatePages
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.urls.parsing import split_url

# Fewer pages than this are one-off pages, unless they are lists.
_FEW_PAGES = 3
# A list shows a part of what its entities' pages do, so it must have so many more fields to be chosen.
_FOR_OWN_PAGES = 1.5
# With so many of the fields, a second template is another layout of the wanted pages.
_TELLING_FIELDS = 3
_EXAMPLES_OF_A_FIELD = 8
# A name that the user gave says more surely what a column is than the page's own label, which has 1.
_BY_THE_USER = 1.1
# Ten times as many pages count for this much of a field.
_FOR_SIZE = 0.3


def _as_saved(field: Field, learned: Field | None) -> Field:
    """A name that learning would not give a field is the user's."""
    is_learned = learned and learned.name.rstrip("_0123456789") == field.name.rstrip("_0123456789")
    clues = (
        field.clues | (learned.clues if learned else {}) | ({} if is_learned else {field.name: _BY_THE_USER})
    )
    return replace(field, label=(learned or field).label, clues=clues)


def _spread_of(evidence: Iterable[Mapping[str, float]]) -> Counter[str]:
    """Count the templates that have each field. One that many have, such as a title, says little of any."""
    return Counter(name for found in evidence for name, score in found.items() if score >= CLEAR)


class Asking:
    """Turns the wrappers of some templates into ones with the fields that were asked for."""

    def __init__(self, pages: TemplatePages, teaching: Teaching, wrapper_of: Mapping[str, Wrapper]) -> None:
        self._pages, self._teaching, self._wishes = pages, teaching, teaching.wishes
        self._saved = {wrapper.template for wrapper in teaching.wrappers}
        self._templates: dict[int, list[str]] = defaultdict(list)
        self._wrappers = {id(wrapper): wrapper for wrapper in wrapper_of.values()}
        for name, wrapper in wrapper_of.items():
            self._templates[id(wrapper)].append(name)
        self._placed: set[str] = set()
        self.notes: list[str] = []
        self.catalogues: dict[str, list[Candidate]] = {}
        """By template, those that were made."""

    def _sample(self, wrapper: Wrapper) -> list[Subject]:
        return self._pages.sample(self._templates[id(wrapper)])

    def _is_the_users(self, wrapper: Wrapper) -> bool:
        return wrapper.is_by_example or wrapper.template in self._saved

    def _learned(self, wrapper: Wrapper, pages: list[Subject], wants_all: bool) -> Wrapper:
        wishes = Wishes(bool(wrapper.rows), self._wishes.markdown, wants_all)
        template = self._pages.templates[self._templates[id(wrapper)][0]]
        urls = {url for name in self._templates[id(wrapper)] for url in self._pages.urls[name]}
        finder = RowFinder(pages, locale_of(pages), urls)
        return learn_wrapper(template, pages, None, wishes, self._teaching.in_lists, finder)

    def catalogue(self, wrapper: Wrapper) -> list[Candidate]:
        """Return every column of a wrapper's pages, its own first."""
        pages, own = self._sample(wrapper), wrapper.shown
        if pages and self._is_the_users(wrapper):
            # A saved field has lost what the page calls it.
            fresh = {id_of(f): f for f in self._learned(wrapper, pages, wants_all=False).fields}
            own = [_as_saved(field, fresh.pop(id_of(field), None)) for field in own]
            own += fresh.values()
        others = self._learned(wrapper, pages, wants_all=True).fields if pages else []
        found = catalogue_of(replace(wrapper, fields=own), others, pages)
        self.catalogues[self._templates[id(wrapper)][0]] = found
        return found

    def _evidence_in(self, wrapper: Wrapper) -> dict[str, float]:
        """Return how surely a wrapper's default table has each field."""
        columns = catalogue_of(wrapper, [], self._sample(wrapper))
        ids = {name for column in columns for name in column.names}
        return {
            w.name: min(Match(w, columns).score, 1) if ids.isdisjoint(w.column.split("|")) else 1
            for w in self._with_examples()
        }

    def _size_of(self, wrapper: Wrapper) -> int:
        names = self._templates[id(wrapper)]
        return sum(max(self._pages.templates[name].urls, len(self._pages.urls[name])) for name in names)

    def _is_a_fields_page(self, wrapper: Wrapper, evidence: Mapping[int, Mapping[str, float]]) -> bool:
        """Whether its folder has the name of another template's field. Talks with `speakers` link to /speakers/ada."""
        folder = "".join(split_url(self._pages.urls[self._templates[id(wrapper)][0]][0]).segments[-2:-1])
        others = (found for n, found in evidence.items() if n != id(wrapper) and not self._wrappers[n].rows)
        return any(
            score >= CLEAR and likeness(name, folder) == 1
            for found in others
            for name, score in found.items()
        )

    def _best_of(self, wrappers: list[Wrapper]) -> list[Wrapper]:
        """Return the wrappers of one site that have most of the fields."""
        evidence = {id(wrapper): self._evidence_in(wrapper) for wrapper in wrappers}
        spread = _spread_of(evidence.values())

        def merit(wrapper: Wrapper) -> tuple[bool, float]:
            found = sum(score / sqrt(spread[name] or 1) for name, score in evidence[id(wrapper)].items())
            size = self._size_of(wrapper)
            is_a_kind = (bool(wrapper.rows) or size >= _FEW_PAGES) and not self._is_a_fields_page(
                wrapper, evidence
            )
            return is_a_kind, found + _FOR_OWN_PAGES * (not wrapper.rows) + _FOR_SIZE * log10(size)

        best = max(wrappers, key=merit)
        clear = [name for name, score in evidence[id(best)].items() if score >= CLEAR]
        like = (w for w in wrappers if bool(w.rows) == bool(best.rows) and len(clear) >= _TELLING_FIELDS)
        return [best, *(w for w in like if all(evidence[id(w)][name] >= CLEAR for name in clear))]

    def keep_the_best(self) -> set[str]:
        """Go on with the templates of each site that have most of the fields, and return them."""
        by_site = defaultdict(list)
        for number, wrapper in self._wrappers.items():
            by_site[self._pages.templates[self._templates[number][0]].site].append(wrapper)
        chosen = (
            list(filter(self._is_the_users, found)) or self._best_of(found) for found in by_site.values()
        )
        self._wrappers = {id(wrapper): wrapper for wrapper in chain(*chosen)}
        return {name for number in self._wrappers for name in self._templates[number]}

    def _with_examples(self) -> Iterator[Wish]:
        """Yield the fields, each with the values and the labels that it has on the sites with an example."""
        taught = (wrapper.known.values() for wrapper in self._wrappers.values() if wrapper.is_by_example)
        known = list(chain(*self._teaching.examples.values(), *taught))
        aliases = self._aliases()
        for wish in self._wishes.fields:
            texts = (
                text
                for values in known
                for text in listed(values.get(wish.name))[:1]
                if isinstance(text, str)
            )
            yield wish._replace(
                examples=(*wish.examples, *texts)[: len(wish.examples) + _EXAMPLES_OF_A_FIELD],
                aliases=tuple(aliases[wish.name]),
            )

    def _aliases(self) -> dict[str, list[str]]:
        """Return, for each field, the labels that it has on the sites with an example."""
        aliases = defaultdict[str, list[str]](list)
        for field in chain(*(wrapper.fields for wrapper in self._wrappers.values() if wrapper.is_by_example)):
            aliases[field.name] += [clue for clue, trust in field.clues.items() if trust >= CLEAR]
        return aliases

    def _settled(self, wrapper: Wrapper) -> set[str]:
        """Return the names of the fields that a user or a model has placed already."""
        # A person may have mended a saved field, so only a model is asked about it again.
        is_saved = wrapper.asked and not self._wishes.model
        is_given = wrapper.is_by_example or wrapper.chosen_by or self._teaching.is_closed or is_saved
        return {field.name for field in wrapper.shown if is_given}

    def _answered(self, wrapper: Wrapper, taught: Mapping[str, Wish]) -> Wrapper:
        digest, model = digest_of(self._wishes.fields), self._wishes.model
        if wrapper.asked == digest and (wrapper.chosen_by or not model):
            self._placed.update(wrapper.columns)
            return wrapper
        answer = Answer(self._wishes.fields, self.catalogue(wrapper), taught, self._settled(wrapper))
        self._placed |= answer.placed
        if model:
            answer.ask(model, wrapper.title)
        remember(answered := answer.wrapper(wrapper, digest), self._sample(wrapper))
        self.notes += answer.notes
        return answered

    def _check_chosen_columns(self) -> None:
        for wish in self._wishes.fields if self._wrappers else ():
            if wish.column and wish.name not in self._placed and wish.name != "url":
                raise InputError(
                    f"{wish.name}={wish.column}: no template has such a column; see sitecluster columns"
                )

    def wrapper_of(self) -> dict[str, Wrapper]:
        """Raises InputError if the user chose a column that no template has."""
        taught = {wish.name: wish for wish in self._with_examples()}
        answered = {number: self._answered(wrapper, taught) for number, wrapper in self._wrappers.items()}
        self._check_chosen_columns()
        return {name: wrapper for number, wrapper in answered.items() for name in self._templates[number]}
