"""Giving each template its wrapper: a saved one, one from examples, or one that is learned unaided."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from statistics import fmean
from typing import TypeVar

from sitecluster.errors import InputError
from sitecluster.page.saved import SavedPage
from sitecluster.records.accounting import Omission, Standing
from sitecluster.records.layouts import as_a_layout
from sitecluster.records.learning import SAMPLE, Wishes, learn_wrapper, locale_of, remember
from sitecluster.records.mending import mend
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.subject.subject import Subject
from sitecluster.records.template_pages import TemplatePages
from sitecluster.records.wrapper import Field, Values, Wrapper
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape

# An old feed may have thousands of rows; this many teach as much.
_MAX_EXAMPLES = 10
# Another template shares a wrapper if the wrapper fills this share as many fields there as at home.
_FITS = 0.5
# Where its URLs look otherwise too, a heading alone must not pass for a record.
_FITS_WHOLLY = 0.9
_FITS_AS_KIN = 0.6
# So many pages show what is not an entity's own.
_FEW_PAGES, _FEWEST_OTHERS = 12, 3
# Among so few templates, one may be the example's although its URLs look otherwise.
_FEW_TEMPLATES = 3
# These may truly change between two answers.
_NEVER_NOISE = frozenset(("specs", "price", "comment", "review"))
# One difference between two answers may be a real change, such as a product that has just sold out.
_PAGES_THAT_SHOW_NOISE = 2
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
    standing: Mapping[str, Standing] = field(default_factory=dict)
    """Of the templates that are not known to be wanted."""
    lists: list[str] = field(default_factory=list)
    """The URLs of the targets that looked like lists to the crawl."""
    targets: Collection[str] = ()
    """The URLs of the pages that stand for all that a crawl wants."""
    early_wrappers: Mapping[int, Wrapper] = field(default_factory=dict)
    """By their numbers, those that read pages while the crawl ran."""
    aliases: Mapping[int, str] = field(default_factory=dict)
    """By the key of a URL, the page that it redirects to."""
    merges_pages: bool = False
    """The rows of one entity's pages will be made one, as a crawl's are."""
    chooses_templates: bool = False
    """Nothing names the wanted templates, so they are those that have the fields."""


def _place(url: str) -> object:
    """Equal for one page under another host or port, as in a copy of a site."""
    return split_url(url).identity[1:]


class WrapperChoice:
    """The wrapper of each template of some pages, or the reason why it has none."""

    def __init__(self, pages: TemplatePages, teaching: Teaching) -> None:
        self._pages, self._urls, self._templates, self._teaching = (
            pages,
            pages.urls,
            pages.templates,
            teaching,
        )
        self.wrapper_of: dict[str, Wrapper] = {}
        self.refusals: dict[str, Omission] = {}
        self.notes: list[str] = []
        self._adopt_saved()
        self._learn_from_examples()
        if not teaching.is_closed:
            self._learn_unaided()
        if not self.wrapper_of and teaching.is_closed and self._urls:
            raise InputError(
                "the wrapper fits none of the pages: its patterns match none, and its fields find nothing"
            )

    @property
    def wrappers(self) -> list[Wrapper]:
        return list({id(wrapper): wrapper for wrapper in self.wrapper_of.values()}.values())

    def is_mostly_other_pages(self, name: str) -> bool:
        """Whether a template has a wanted list among pages that are none, as a small site's one frame does."""
        wrapper, teaching = self.wrapper_of[name], self._teaching
        if not wrapper.rows or wrapper.reads_an_api or wrapper.is_by_example or teaching.wishes.rows:
            return False
        has_a_list = any(url in self._urls[name] for url in teaching.lists)
        return has_a_list and not RowFinder(self._pages.sample([name]), wrapper.locale).are_lists

    def _learn_unaided(self) -> None:
        """Learn a wrapper for each wanted template that has none yet, and then for their other layouts."""
        standing = self._teaching.standing
        for name in self._urls:
            if name not in self.wrapper_of and name not in standing and (pages := self._pages.sample([name])):
                self._learn_with_kin(name, pages)
        wanted = [wrapper for name, wrapper in self.wrapper_of.items() if name not in standing]
        wanted += self._teaching.wrappers
        self._learn_layouts(wanted)

    def _learn_layouts(self, wanted: list[Wrapper]) -> None:
        standing = self._teaching.standing
        for name in self._urls:
            if name in standing and name not in self.wrapper_of and (pages := self._pages.sample([name])):
                found = as_a_layout(pages, standing[name], wanted, partial(self._learned, name, pages))
                if isinstance(found, Wrapper):
                    self.wrapper_of[name] = found
                else:
                    self.refusals[name] = found

    def _learn_with_kin(self, name: str, pages: list[Subject]) -> None:
        """Templates that differ only in a block or two are aligned together, so that their records have the same columns."""
        wrapper = self._learned(name, pages)
        kin = [] if wrapper.rows else [other for other in self._urls if self._is_kin(other, name, wrapper)]
        if kin:
            wrapper = self._learned(name, self._pages.sample([name, *kin]), kin)
            wrapper.patterns += [match.pattern for other in kin for match in self._templates[other].patterns]
        self.wrapper_of.update(dict.fromkeys((name, *kin), wrapper))

    def _is_kin(self, other: str, name: str, wrapper: Wrapper) -> bool:
        standing, one, two = (
            self._teaching.standing.get(other, Standing.TARGET),
            self._urls[name][0],
            self._urls[other][0],
        )
        is_free = (
            other != name
            and other not in self.wrapper_of
            and standing.is_sure
            and site_of(one) == site_of(two)
        )
        has_the_form = Shape.rough(split_url(one)) == Shape.rough(split_url(two))
        in_markup = replace(
            wrapper,
            fields=[
                replace(f, locators=f.locators[:1]) for f in wrapper.fields if f.locators[0].kind != "subject"
            ],
        )
        return (
            is_free
            and has_the_form
            and len(in_markup.fields) > 2
            and self._fits(in_markup, other, _FITS_AS_KIN)
        )

    def _learned(self, name: str, pages: list[Subject], kin: Sequence[str] = ()) -> Wrapper:
        wishes, in_lists = self._teaching.wishes, self._teaching.in_lists
        finder = RowFinder(
            pages, locale_of(pages), like_pages={url for other in (name, *kin) for url in self._urls[other]}
        )
        wrapper = learn_wrapper(self._templates[name], pages, None, wishes, in_lists, finder)
        lists = self._lists_among(name)
        if lists and not (wrapper.rows and wrapper.read_all(lists[0])):
            wrapper = self._of_lone_list(name, lists, pages) or wrapper
        return wrapper if wrapper.rows or wishes.all_columns else self._without_noise(wrapper, pages, kin)

    def _lists_among(self, name: str) -> list[Subject]:
        lists = self._pages.parsed(url for url in self._teaching.lists if url in self._urls[name])
        return [page.abridged for page in lists]

    def _of_lone_list(self, name: str, lists: list[Subject], pages: list[Subject]) -> Wrapper | None:
        """Return the wrapper of a target whose list no other page has, and outnumbers the pages in the same frame."""
        wrapper = learn_wrapper(self._templates[name], lists, None, self._teaching.wishes)
        rows = len(wrapper.read_all(lists[0])) if wrapper.rows else 0
        others = (page for page in pages if page.url not in self._teaching.lists)
        is_lone = rows > len(self._urls[name]) and 2 * sum(
            bool(wrapper.read_all(page)) for page in others
        ) < len(pages)
        return wrapper if is_lone else None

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
        pages = self._pages.sample([template], size=5)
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
            taken = self.wrapper_of.keys() | (owned - {saved.template})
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
            self.wrapper_of[name] = self._mended(saved, name, known)
        for name in matched if homes else ():
            if name not in self.wrapper_of and self._fits(self.wrapper_of[homes[0]], name):
                self.wrapper_of[name] = self.wrapper_of[homes[0]]

    def _homes_of(self, saved: Wrapper, free: list[str], matched: list[str]) -> list[str]:
        """Return the templates for a wrapper whose known pages are gone: by its id, its patterns or its fields."""
        if saved.template in free:
            return [saved.template]
        if matched:
            return [name for name in matched if self._fits(saved, name)] or matched[:1]
        return [name for name in free[:3] if len(self._teaching.wrappers) == 1 and self._fits(saved, name)]

    def _mended(self, saved: Wrapper, name: str, known: Mapping[str, Values]) -> Wrapper:
        pages = self._pages.sample([name], list(known)[: SAMPLE // 2])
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
            if name in self.wrapper_of:
                continue
            given, template = _fullest(located[name]), self._templates[name]
            if unread := given.keys() - {page.url for page in self._pages.parsed(given)}:
                raise InputError(f"the example's page {min(unread)} asks for a login or is too large to read")
            wrapper = learn_wrapper(template, self._pages.sample([name], given), given, wishes)
            if kin := list(self._templates_like(wrapper, given, taken={*located, *self.wrapper_of})):
                wrapper = learn_wrapper(template, self._pages.sample([name, *kin], given), given, wishes)
                wrapper.patterns += [
                    match.pattern for other in kin for match in self._templates[other].patterns
                ]
            self.wrapper_of.update(dict.fromkeys((name, *kin), wrapper))
            self.notes += wrapper.doubts

    def _templates_like(
        self, wrapper: Wrapper, example_urls: Iterable[str], taken: set[str]
    ) -> Iterator[str]:
        """Yield the other templates that a wrapper fits, since one script's pages may have been cut into several."""
        shapes = {Shape.rough(split_url(url)) for url in example_urls}
        for name, urls in self._urls.items():
            has_shape = Shape.rough(split_url(urls[0])) in shapes
            may_be_wanted = self._teaching.standing.get(name, Standing.TARGET).is_sure
            is_candidate = name not in taken and (
                has_shape or (may_be_wanted and len(self._urls) <= _FEW_TEMPLATES)
            )
            if is_candidate and self._fits(wrapper, name, _FITS if has_shape else _FITS_WHOLLY):
                yield name

    def _fields_of_the_site(self, wrapper: Wrapper, pages: list[Subject], kin: Sequence[str]) -> set[str]:
        """Return the fields whose values most pages of other kinds show too. One template cannot tell those from its own."""
        own = _values_on(pages[:_FEW_PAGES], wrapper, filter(_may_be_the_sites, wrapper.fields))
        variety = Counter(name for name, _ in own)
        if not (constant := [field for field in wrapper.fields if variety[field.name] == 1]):
            return set()
        others = self._pages.sample(self._other_kinds(wrapper, kin), size=_FEW_PAGES)
        elsewhere = _values_on(others, wrapper, constant)
        return {pair[0] for pair in own if 2 * elsewhere[pair] > len(others) >= _FEWEST_OTHERS}

    def _other_kinds(self, wrapper: Wrapper, kin: Sequence[str]) -> list[str]:
        templates = (name for name in self._urls if name not in (wrapper.template, *kin))
        return [name for name in templates if self._templates[name].site == wrapper.site]

    def _without_noise(self, wrapper: Wrapper, pages: list[Subject], kin: Sequence[str]) -> Wrapper:
        noisy = self._fields_of_the_site(wrapper, pages, kin).union(self._unsteady_fields(wrapper))
        known = {
            url: {k: v for k, v in values.items() if k not in noisy} for url, values in wrapper.known.items()
        }
        return replace(
            wrapper, fields=[field for field in wrapper.fields if field.name not in noisy], known=known
        )

    def _unsteady_fields(self, wrapper: Wrapper) -> list[str]:
        """Return the fields that differ between two answers from one URL, on several pages."""
        differing = Counter[str]()
        for page in {page.url: page for page in self._teaching.refetched}.values():
            if page.url in self._urls[wrapper.template]:
                differing.update(_differing_fields(wrapper, self._pages.spool.get(page.url), page))
        names = sorted(name for name, count in differing.items() if count >= _PAGES_THAT_SHOW_NOISE)
        if names:
            cause = "these fields are left out, since they change each time that a page is fetched"
            self.notes.append(f"{cause}: {', '.join(names)}")
        return names


def _values_on(
    pages: Iterable[Subject], wrapper: Wrapper, fields: Iterable[Field]
) -> Counter[tuple[str, str]]:
    """Return how many pages have each value of some fields."""
    reader = replace(wrapper, fields=list(fields))
    return Counter((name, str(value)) for page in pages for name, value in reader.read(page).items())


def _differing_fields(wrapper: Wrapper, *answers: SavedPage) -> list[str]:
    """Return the fields that differ between two answers, if both are of one entity."""
    first, second = (wrapper.read(Subject.of(answer)) for answer in answers)
    if first.get("name") != second.get("name") or 2 * len(second) <= len(first):
        return []
    return [name for name in first.keys() - _NEVER_NOISE if first[name] != second.get(name)]


def _may_be_the_sites(field: Field) -> bool:
    """The subject's named fields are its own."""
    return not field.fields and field.locators[-1].kind != "subject"


def _fullest(examples: Mapping[str, list[Values]]) -> dict[str, list[Values]]:
    """A few examples that between them have every field."""
    chosen = dict(sorted(examples.items(), key=lambda pair: -len(pair[1][0]))[:_MAX_EXAMPLES])
    for url, given in examples.items():
        if len(chosen) < SAMPLE and any(
            all(name not in rows[0] for rows in chosen.values()) for name in given[0]
        ):
            chosen[url] = given
    return chosen
