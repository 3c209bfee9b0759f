"""Giving each template its wrapper, and each page its values."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice
from statistics import fmean
from typing import TypeVar

from sitecluster.errors import InputError, LimitError
from sitecluster.hashing import stable_number
from sitecluster.model.templates import Template
from sitecluster.page.frameworks import FILE, page_of_data_file
from sitecluster.page.login import LoginPages
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.page.scripted import is_shell
from sitecluster.recent import Recent
from sitecluster.records.entities import Row, Waiting
from sitecluster.records.fields.strangers import of_neighbours, of_the_site
from sitecluster.records.fields.unlabelled import MOST_WITH_CONSTANTS
from sitecluster.records.formats import Formats
from sitecluster.records.identity import content_of, paging_of, with_pages_joined
from sitecluster.records.learning import SAMPLE, Wishes, learn_wrapper, remember
from sitecluster.records.mending import fallen_fields, mend
from sitecluster.records.rows.checking import RowCheck
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.wrapper import Field, Values, Wrapper
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape

# An old feed may have thousands of rows; this many teach as much.
_MAX_EXAMPLES = 10
# Another template shares a wrapper if the wrapper fills this share as many fields there as at home.
_FITS = 0.5
# Where its URLs look otherwise too, a heading alone must not pass for a record.
_FITS_WHOLLY = 0.9
# So many pages show what is not an entity's own.
_FEW_PAGES = 12
# Among so few templates, one may be the example's although its URLs look otherwise.
_FEW_TEMPLATES = 3
# These may truly change between two answers.
_NEVER_NOISE = frozenset(("specs", "price", "comment", "review"))
_PARSED_PAGES = 2 * SAMPLE
Known = TypeVar("Known")


@dataclass
class Teaching:
    """What is known of the wanted fields beforehand."""

    examples: Mapping[str, list[Values]] = field(default_factory=dict)
    """By the URL of their page. A list may have several."""
    wrappers: Sequence[Wrapper] = ()
    is_closed: bool = False
    """Templates that neither of the above speaks of get no records."""
    known: Mapping[str, Values] = field(default_factory=dict)
    """Further pages' earlier values, to mend the wrappers by."""
    refetched: Sequence[SavedPage] = ()
    """Second answers from some URLs. A field that differs between two answers is noise."""
    in_lists: Mapping[str, Values] = field(default_factory=dict)
    """By URL, the prices that lists show. They choose and test those of the pages."""
    wishes: Wishes = field(default_factory=Wishes)


def _place(url: str) -> object:
    """Equal for one page under another host or port, as in a copy of a site."""
    return split_url(url).identity[1:]


def _urls_by_template(
    urls: Iterable[str], template_of: Callable[[str], str | None], known: Container[str]
) -> dict[str, list[str]]:
    """The largest template comes first."""
    found = defaultdict(list)
    for url in urls:
        if (template := template_of(url)) and template in known:
            found[template].append(url)
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


class Extraction:
    """The wrapper of each template of some pages, and the notes on how they fared."""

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
        self._data_files = {page: url for url in spool if (page := page_of_data_file(url))}
        self._urls = _urls_by_template(filterfalse(page_of_data_file, spool), template_of, self._templates)
        self._wrapper_of: dict[str, Wrapper] = {}
        self.notes: list[str] = []
        self._parsed: Recent[str, Subject] = Recent(_PARSED_PAGES)
        self._walls = LoginPages()
        self._login_pages: set[str] = set()
        self._early: dict[str, tuple[Wrapper, list[Row]]] = {}
        self._adopt_saved()
        self._learn_from_examples()
        if not teaching.is_closed:
            self._learn_unaided()
        if not self._wrapper_of and teaching.is_closed and self._urls:
            raise InputError(
                "the wrapper fits none of the pages: its patterns match none, and its fields find nothing"
            )
        if left := sum(len(self._urls[name]) for name in self._urls.keys() - self._wrapper_of.keys()):
            self.notes.append(f"{left:,} pages of other templates get no record")

    @property
    def wrappers(self) -> list[Wrapper]:
        return list({id(wrapper): wrapper for wrapper in self._wrapper_of.values()}.values())

    def _view(self, url: str) -> Subject:
        view = Subject.of(self.spool.get(url))
        if beside := self._data_files.get(url.rstrip("/")):
            view.data[FILE] = Subject.of(self.spool.get(beside)).data.get("json")
        return view

    def _views(self, urls: Iterable[str]) -> Iterator[Subject]:
        for url in urls:
            try:
                view = self._parsed[url] = self._parsed.get(url) or self._view(url)
                if self._walls.is_wall(view):
                    self._login_pages.add(url)
                else:
                    yield view
            except LimitError as error:
                self.notes.append(f"{url} gets no record: {error}")

    def _sample(
        self, templates: Collection[str], first: Collection[str] = (), size: int = SAMPLE
    ) -> list[Subject]:
        """Return the same pages on every run, as far as they are there."""
        others = (url for name in templates for url in self._urls[name] if url not in first)
        chosen = heapq.nsmallest(
            size - len(first), others, key=lambda url: stable_number(split_url(url)[1:3])
        )
        return list(self._views([*first, *chosen]))

    def _locate(self, known: Mapping[str, Known], templates: Iterable[str]) -> dict[str, dict[str, Known]]:
        """Return, by template, the known values under the URLs that their pages have here."""
        by_place, found = (
            {_place(url): values for url, values in known.items()},
            defaultdict[str, dict[str, Known]](dict),
        )
        for name in self._on_sites_of(known, templates) if known else ():
            for url in self._urls[name]:
                if (place := _place(url)) in by_place:
                    found[name][url] = by_place[place]
        return dict(found)

    def _on_sites_of(self, urls: Iterable[str], templates: Iterable[str]) -> list[str]:
        """Return the templates of some URLs' sites, or all if the pages are a copy under another host."""
        sites = set(map(site_of, urls))
        site = {name: self._templates[name].site for name in self._urls}
        is_a_copy = sites.isdisjoint(site.values())
        return [name for name in templates if is_a_copy or site[name] in sites or site[name].startswith("*")]

    def _fits(self, wrapper: Wrapper, template: str, share: float = _FITS) -> bool:
        pages = self._sample([template], size=5)
        expected = sum(field.fill or 1 for field in wrapper.fields) * len(pages)
        if not sum(len(wrapper.read(page)) for page in pages) >= share * expected > 0:
            return False
        # A list has its first entity's name and price.
        return (
            template == wrapper.template
            or bool(wrapper.rows)
            or not RowFinder(pages, wrapper.locale).are_lists
        )

    def _is_matched(self, wrapper: Wrapper, template: str) -> bool:
        sites = {other.site for other in self._templates.values()} - {self._templates[template].site}
        return (
            wrapper.site not in sites
            and fmean(map(wrapper.matches, map(split_url, self._urls[template][:50]))) > 0.5
        )

    def _adopt_saved(self) -> None:
        owned = {saved.template for saved in self._teaching.wrappers}
        for saved in self._teaching.wrappers:
            taken = self._wrapper_of.keys() | (owned - {saved.template})
            self._adopt(saved, [name for name in self._urls if name not in taken])

    def _adopt(self, saved: Wrapper, free: list[str]) -> None:
        located, matched = (
            self._locate(saved.known, free),
            [name for name in free if self._is_matched(saved, name)],
        )
        homes = list(located) or self._homes_of(saved, free, matched)
        further = self._locate(self._teaching.known, homes)
        # A template that a redesign made needs locators of its own, while the old one may live on.
        for name in homes:
            known = dict(islice(further.get(name, {}).items(), _MAX_EXAMPLES)) | located.get(name, {})
            self._wrapper_of[name] = self._mended(saved, name, known)
        for name in matched if homes else ():
            if name not in self._wrapper_of and self._fits(self._wrapper_of[homes[0]], name):
                self._wrapper_of[name] = self._wrapper_of[homes[0]]

    def _homes_of(self, saved: Wrapper, free: list[str], matched: list[str]) -> list[str]:
        """Return the templates for a wrapper whose known pages are gone: by its id, its patterns or its fields."""
        if saved.template in free:
            return [saved.template]
        if matched:
            return [name for name in matched if self._fits(saved, name)] or matched[:1]
        return [name for name in free[:3] if len(self._teaching.wrappers) == 1 and self._fits(saved, name)]

    def _mended(self, saved: Wrapper, name: str, known: Mapping[str, Values]) -> Wrapper:
        pages = self._sample([name], list(known)[: SAMPLE // 2])
        wrapper, mended = mend(saved, pages, known) if pages else (saved, [])
        if not mended:
            return saved
        self.notes.append(
            f"the pages of {saved.name or name} have changed, so these fields were found anew: {', '.join(mended)}"
        )
        remember(wrapper, pages)
        return wrapper

    def _learn_from_examples(self) -> None:
        examples, wishes = self._teaching.examples, self._teaching.wishes
        located = self._locate(examples, self._urls)
        if examples and not located:
            raise InputError(
                f"no page of the input has the URL of an example, such as {next(iter(examples))}"
            )
        for name in sorted(located, key=lambda name: -len(located[name])):
            if name in self._wrapper_of:
                continue
            given, template = _fullest(located[name]), self._templates[name]
            if unread := given.keys() - {page.url for page in self._views(given)}:
                raise InputError(f"the example's page {min(unread)} asks for a login or is too large to read")
            wrapper = learn_wrapper(template, self._sample([name], given), given, wishes)
            if kin := list(self._templates_like(wrapper, given, taken={*located, *self._wrapper_of})):
                wrapper = learn_wrapper(template, self._sample([name, *kin], given), given, wishes)
                wrapper.patterns += [
                    match.pattern for other in kin for match in self._templates[other].patterns
                ]
            self._wrapper_of.update(dict.fromkeys((name, *kin), wrapper))

    def _templates_like(
        self, wrapper: Wrapper, example_urls: Iterable[str], taken: set[str]
    ) -> Iterator[str]:
        """Yield the other templates that a wrapper fits, since one script's pages may have been cut into several."""
        shapes = {Shape.rough(split_url(url)) for url in example_urls}
        for name, urls in self._urls.items():
            has_shape = Shape.rough(split_url(urls[0])) in shapes
            is_candidate = name not in taken and (has_shape or len(self._urls) <= _FEW_TEMPLATES)
            if is_candidate and self._fits(wrapper, name, _FITS if has_shape else _FITS_WHOLLY):
                yield name

    def _learn_unaided(self) -> None:
        """Learn a wrapper for each template that has none yet."""
        teaching = self._teaching
        for name in self._urls:
            if name not in self._wrapper_of and (pages := self._sample([name])):
                wrapper = learn_wrapper(
                    self._templates[name], pages, None, teaching.wishes, teaching.in_lists
                )
                self._wrapper_of[name] = wrapper = (
                    wrapper if wrapper.rows else self._without_noise(wrapper, pages)
                )
                # What was worked out of these pages is at hand now, and would have to be worked out again.
                self._early |= {page.url: (wrapper, self._rows_of(page, name, wrapper)) for page in pages}

    def _fields_of_others(self, wrapper: Wrapper, pages: list[Subject]) -> set[str]:
        """Return the fields that show neighbouring entities, or what the whole site shows."""
        compared = replace(wrapper, fields=list(filter(_may_be_of_others, wrapper.fields)))
        if not compared.fields:
            return set()
        found = of_neighbours(compared, pages[:_FEW_PAGES], self._urls[wrapper.template])
        if len(pages) <= MOST_WITH_CONSTANTS:
            others = [
                n for n in self._urls if n != wrapper.template and self._templates[n].site == wrapper.site
            ]
            found |= of_the_site(compared, pages[:_FEW_PAGES], self._sample(others, size=_FEW_PAGES))
        return found

    def _without_noise(self, wrapper: Wrapper, pages: list[Subject]) -> Wrapper:
        noisy = self._fields_of_others(wrapper, pages).union(self._unsteady_fields(wrapper))
        known = {
            url: {k: v for k, v in values.items() if k not in noisy} for url, values in wrapper.known.items()
        }
        return replace(
            wrapper, fields=[field for field in wrapper.fields if field.name not in noisy], known=known
        )

    def _unsteady_fields(self, wrapper: Wrapper) -> Iterator[str]:
        """Yield the fields that differ between two answers from one URL."""
        for page in self._teaching.refetched:
            if page.url in self._urls[wrapper.template]:
                first, second = (
                    wrapper.read(Subject.of(answer)) for answer in (self.spool.get(page.url), page)
                )
                if first.get("name") == second.get("name") and 2 * len(second) > len(first):
                    yield from (
                        name for name in first.keys() - _NEVER_NOISE if first[name] != second.get(name)
                    )

    def _rows_of(self, page: Subject, template: str, wrapper: Wrapper) -> list[Row]:
        canonical = page.canonical
        content = 0 if wrapper.rows else content_of(page, has_canonical=bool(canonical))
        # A shell that scripts fill has only the site's name.
        found = [
            values
            for values in wrapper.read_all(page)
            if values.keys() - {"name"} or (values and not is_shell(page.root))
        ]
        paging = paging_of(page, wrapper)
        return [
            Row(page.url, template, wrapper, values, canonical, content, paging=paging) for values in found
        ]

    def _rows_at(self, url: str, template: str, wrapper: Wrapper) -> list[Row] | None:
        """Return None for a page that cannot be read."""
        if (early := self._early.get(url)) and early[0] is wrapper:
            return early[1]
        return next((self._rows_of(page, template, wrapper) for page in self._views([url])), None)

    def _untyped_rows(self, template: str, wrapper: Wrapper) -> Iterator[Row]:
        filled, records, empty = Counter[str](), 0, []
        for url in self._urls[template]:
            if (rows := self._rows_at(url, template, wrapper)) == []:
                empty.append(url)
            for row in rows or ():
                filled.update(row.values.keys())
                records += 1
                yield row
        self.notes += fallen_fields(wrapper, filled, records)
        if empty and not wrapper.reads_an_api:
            lacking = "row" if wrapper.rows or self._teaching.wishes.rows else "field"
            self.notes.append(f"pages with no {lacking} get no record: {len(empty):,}, such as {empty[0]}")

    def rows(self) -> Iterator[Row]:
        """Every record, template by template. They wait on disk until each column's format is known from all its values."""
        formats = {id(wrapper): Formats(wrapper) for wrapper in self.wrappers}
        check = RowCheck(self._teaching.in_lists)
        with closing(Waiting()) as waiting:
            for name in self._urls:
                for row in (
                    self._untyped_rows(name, wrapper) if (wrapper := self._wrapper_of.get(name)) else ()
                ):
                    formats[id(row.wrapper)].add_record(row.url, row.values)
                    check.add(row.url, row.wrapper, row.values)
                    waiting.add(row)
            self.notes += [note for of_wrapper in formats.values() for note in of_wrapper.settle()]
            self.notes += check.disagreements()
            if walls := self._login_pages:
                self.notes.append(
                    f"pages that ask for a login get no record: {len(walls):,}, such as {min(walls)}"
                )
            yield from with_pages_joined(waiting)


def _may_be_of_others(field: Field) -> bool:
    """The subject's known fields are its own. A label may also say "Next"."""
    last = field.locators[-1]
    return not field.fields and (last.kind != "subject" or last.text.startswith(f"{SPECS}."))


def _fullest(examples: Mapping[str, list[Values]]) -> dict[str, list[Values]]:
    """A few examples that between them have every field."""
    chosen = dict(sorted(examples.items(), key=lambda pair: -len(pair[1][0]))[:_MAX_EXAMPLES])
    for url, given in examples.items():
        if len(chosen) < SAMPLE and any(
            all(name not in rows[0] for rows in chosen.values()) for name in given[0]
        ):
            chosen[url] = given
    return chosen
