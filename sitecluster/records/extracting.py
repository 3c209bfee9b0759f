"""Giving each template its wrapper, and each page its values."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sitecluster.errors import InputError, LimitError
from sitecluster.hashing import stable_number
from sitecluster.model.templates import Template
from sitecluster.pages.html import parse_html
from sitecluster.pages.login import is_login_page
from sitecluster.pages.page import Page
from sitecluster.pages.spool import Spool
from sitecluster.records.learning import SAMPLE, learn_wrapper, remember
from sitecluster.records.locators import View
from sitecluster.records.mending import fallen_fields, mend
from sitecluster.records.strangers import of_neighbours, of_the_site
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import parse_pattern
from sitecluster.urls.shape import Shape

# An old feed may have thousands of rows; this many teach as much.
_MAX_EXAMPLES = 10
# Another template shares a wrapper if the wrapper fills this share as many fields there as at home.
_FITS = 0.5
# So many pages show what is not an entity's own.
_FEW_PAGES = 12


class Row(NamedTuple):
    url: str
    template: str
    wrapper: Wrapper
    values: Values
    canonical: str


@dataclass
class Teaching:
    """What is known of the wanted fields beforehand."""

    examples: Mapping[str, Values] = field(default_factory=dict)
    wrappers: Sequence[Wrapper] = ()
    is_closed: bool = False
    """Templates that neither of the above speaks of get no records."""
    known: Mapping[str, Values] = field(default_factory=dict)
    """Further pages' earlier values, to mend the wrappers by."""
    refetched: Sequence[Page] = ()
    """Second answers from some URLs. A field that differs between two answers is noise."""


def view_of(page: Page) -> View:
    return View(page.url, parse_html(page.text()))


def canonical_of(page: View) -> str:
    return next(iter(page.nodes('//link[@rel="canonical"]/@href')), "")


def _place(url: str) -> object:
    """Equal for one page under another host or port, as in a copy of a site."""
    return split_url(url).identity[1:]


class Extraction:
    """Owns the wrapper of each template of some pages, and the notes on how they fared."""

    def __init__(
        self,
        templates: Iterable[Template],
        spool: Spool,
        template_of: Callable[[str], str | None],
        teaching: Teaching,
    ) -> None:
        self.spool = spool
        self._teaching = teaching
        self._templates = {template.id: template for template in templates}
        self._urls: dict[str, list[str]] = defaultdict(list)
        for url in spool:
            if (template := template_of(url)) in self._templates:
                self._urls[template or ""].append(url)
        self._urls = dict(sorted(self._urls.items(), key=lambda pair: -len(pair[1])))
        self._wrapper_of: dict[str, Wrapper] = {}
        self.notes: list[str] = []
        self._adopt_saved()
        self._learn_from_examples()
        for name in () if teaching.is_closed else self._urls:
            if name not in self._wrapper_of and (pages := self._sample([name])):
                self._wrapper_of[name] = self._without_noise(
                    learn_wrapper(self._templates[name], pages), pages
                )
        if not self._wrapper_of and teaching.is_closed and self._urls:
            raise InputError(
                "the wrapper fits none of the pages: its patterns match none, and its fields find nothing"
            )
        if left := sum(len(urls) for name, urls in self._urls.items() if name not in self._wrapper_of):
            self.notes.append(f"{left:,} pages of other templates get no record")

    @property
    def wrappers(self) -> list[Wrapper]:
        return list({id(wrapper): wrapper for wrapper in self._wrapper_of.values()}.values())

    def wrapper_of(self, template: str) -> Wrapper | None:
        return self._wrapper_of.get(template)

    def _views(self, urls: Iterable[str]) -> Iterator[View]:
        for url in urls:
            try:
                view = view_of(self.spool.get(url))
                if not is_login_page(view.root, split_url(url)):
                    yield view
            except LimitError as error:
                self.notes.append(f"{url} gets no record: {error}")

    def _sample(
        self, templates: Collection[str], first: Collection[str] = (), size: int = SAMPLE
    ) -> list[View]:
        """The same pages on every run, as far as they are there."""
        others = (url for name in templates for url in self._urls[name] if url not in first)
        return list(
            self._views(
                [
                    *first,
                    *heapq.nsmallest(
                        size - len(first), others, key=lambda url: stable_number(split_url(url)[1:3])
                    ),
                ]
            )
        )

    def _locate(self, known: Mapping[str, Values], templates: Iterable[str]) -> dict[str, dict[str, Values]]:
        """By template, the known values under the URLs that their pages have here."""
        by_place = {_place(url): values for url, values in known.items()}
        sites = {split_url(url).site for url in known}
        is_elsewhere = not any(self._templates[name].site in sites for name in self._urls)
        found = {
            name: {url: by_place[place] for url in self._urls[name] if (place := _place(url)) in by_place}
            for name in templates
            if by_place
            and (is_elsewhere or self._templates[name].site in sites or self._templates[name].site[:1] == "*")
        }
        return {name: own for name, own in found.items() if own}

    def _fits(self, wrapper: Wrapper, template: str) -> bool:
        pages = self._sample([template], size=5)
        expected = sum(own.fill or 1 for own in wrapper.fields) * len(pages)
        return sum(len(wrapper.read(page)) for page in pages) >= _FITS * expected > 0

    def _is_matched(self, wrapper: Wrapper, template: str) -> bool:
        patterns, urls = list(map(parse_pattern, wrapper.patterns)), self._urls[template][:50]
        is_other_site = wrapper.site != self._templates[template].site and any(
            t.site == wrapper.site for t in self._templates.values()
        )
        return not is_other_site and 2 * sum(
            any(p.matches(split_url(url)) for p in patterns) for url in urls
        ) > len(urls)

    def _adopt_saved(self) -> None:
        owned = {saved.template for saved in self._teaching.wrappers}
        for saved in self._teaching.wrappers:
            taken = self._wrapper_of.keys() | (owned - {saved.template})
            free = [name for name in self._urls if name not in taken]
            located = self._locate(saved.known, free)
            matched = [name for name in free if self._is_matched(saved, name)]
            homes = [saved.template] if saved.template in free and not located else list(located)
            homes = homes or [name for name in matched if self._fits(saved, name)] or matched[:1]
            if not homes and len(self._teaching.wrappers) == 1:
                homes = [name for name in free[:3] if self._fits(saved, name)]
            if not homes:
                continue
            for name, more in self._locate(self._teaching.known, homes).items():
                located[name] = dict(list(more.items())[:_MAX_EXAMPLES]) | located.get(name, {})
            # A template that a redesign made needs locators of its own, while the old one may live on.
            for name in homes:
                self._wrapper_of[name] = self._mended(saved, name, located.get(name, {}))
            for name in matched:
                if name not in self._wrapper_of and self._fits(self._wrapper_of[homes[0]], name):
                    self._wrapper_of[name] = self._wrapper_of[homes[0]]

    def _mended(self, saved: Wrapper, name: str, known: Mapping[str, Values]) -> Wrapper:
        pages = self._sample([name], list(known)[: SAMPLE // 2])
        wrapper, mended = mend(saved, pages, known) if pages else (saved, [])
        if not mended:
            return saved
        self.notes.append(
            f"the pages of {saved.name or name} have changed, so the wrapper mended itself: {', '.join(mended)}"
        )
        remember(wrapper, pages)
        return wrapper

    def _learn_from_examples(self) -> None:
        examples = self._teaching.examples
        located = self._locate(examples, self._urls)
        if examples and not located:
            raise InputError(
                f"no page of the input has the URL of an example, such as {next(iter(examples))}"
            )
        for name, own in sorted(located.items(), key=lambda pair: -len(pair[1])):
            if name in self._wrapper_of:
                continue
            own = _fullest(own)
            shapes = {Shape.rough(split_url(url)) for url in own}
            kin = [
                other
                for other, urls in self._urls.items()
                if other != name
                and other not in located
                and (
                    Shape.rough(split_url(urls[0])) in shapes
                    or (not self._teaching.wrappers and len(self._urls) <= 3)
                )
            ]
            wrapper = learn_wrapper(self._templates[name], self._sample([name], own), own)
            # One script's pages may have been cut into several templates.
            if kin := [
                other for other in kin if other not in self._wrapper_of and self._fits(wrapper, other)
            ]:
                wrapper = learn_wrapper(self._templates[name], self._sample([name, *kin], own), own)
                wrapper.patterns += [
                    match.pattern for other in kin for match in self._templates[other].patterns
                ]
            self._wrapper_of.update(dict.fromkeys((name, *kin), wrapper))

    def _without_noise(self, wrapper: Wrapper, pages: list[View]) -> Wrapper:
        others = [n for n in self._urls if n != wrapper.template and self._templates[n].site == wrapper.site]
        few = pages[:_FEW_PAGES]
        noisy = of_neighbours(wrapper, few, self._urls[wrapper.template])
        if len(pages) < _FEW_PAGES:
            noisy |= of_the_site(wrapper, few, self._sample(others, size=_FEW_PAGES))
        for page in self._teaching.refetched:
            if page.url in self._urls[wrapper.template]:
                first, second = (wrapper.read(view_of(answer)) for answer in (self.spool.get(page.url), page))
                if first.get("name") == second.get("name") and 2 * len(second) > len(first):
                    noisy |= {name for name in first if first[name] != second.get(name)}
        known = {
            url: {k: v for k, v in values.items() if k not in noisy} for url, values in wrapper.known.items()
        }
        return replace(wrapper, fields=[own for own in wrapper.fields if own.name not in noisy], known=known)

    def rows(self) -> Iterator[Row]:
        """Every page's values, template by template. The notes are whole once this has run."""
        for name, urls in self._urls.items():
            if wrapper := self._wrapper_of.get(name):
                filled: Counter[str] = Counter()
                for page in self._views(urls):
                    values = wrapper.read(page)
                    filled.update(values.keys())
                    yield Row(page.url, name, wrapper, values, canonical_of(page))
                self.notes += fallen_fields(wrapper, filled, len(urls))


def _fullest(examples: Mapping[str, Values]) -> dict[str, Values]:
    """A few examples that between them have every field."""
    chosen = dict(sorted(examples.items(), key=lambda pair: -len(pair[1]))[:_MAX_EXAMPLES])
    for url, values in examples.items():
        if len(chosen) < SAMPLE and any(all(name not in own for own in chosen.values()) for name in values):
            chosen[url] = values
    return chosen
