"""What relates the wanted kinds of entity: which wrappers read one kind, and the links from one kind to another."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from sitecluster.page.html import Element
from sitecluster.records.locators import Locator, Markup, nodes_of
from sitecluster.records.naming import unused
from sitecluster.records.rows.learning import sample_of_rows
from sitecluster.records.slots.columns import Column, Form
from sitecluster.records.slots.features import Judge
from sitecluster.records.slots.fields import field_of, name_of
from sitecluster.records.slots.sample import Sample
from sitecluster.records.subject.subject import Subject
from sitecluster.records.template_pages import TemplatePages
from sitecluster.records.wrapper import USUAL, Field, Wrapper
from sitecluster.urls.parsing import key_of, split_url
from sitecluster.urls.shape import Shape

# A column is a relation of its own if this share of its links is in no column before it.
_NEW_LINKS = 0.3
_MOST_RELATIONS = 4
_LINKS = "descendant-or-self::a/@href"


def _are_alike(one: Wrapper, other: Wrapper, urls: Mapping[int, str]) -> bool:
    if one.asked and one.asked == other.asked:
        return True
    ours, theirs = ({field.name for field in wrapper.shown} for wrapper in (one, other))
    forms = {(bool(wrapper.rows), Shape.rough(split_url(urls[id(wrapper)]))) for wrapper in (one, other)}
    return len(forms) == 1 and 2 * len(ours & theirs) > len(ours | theirs)


def name_kinds(wrapper_of: Mapping[str, Wrapper], pages: TemplatePages) -> None:
    """Give each wrapper that has no kind that of an earlier one which is like it, or one of its own."""
    urls = {id(wrapper): pages.urls[name][0] for name, wrapper in wrapper_of.items()}
    wrappers = list({id(wrapper): wrapper for wrapper in wrapper_of.values()}.values())
    for rank, wrapper in enumerate(wrappers):
        alike = (other.kind for other in wrappers[:rank] if _are_alike(wrapper, other, urls))
        wrapper.kind = wrapper.kind or next(alike, wrapper.template)


def _links_within(way: Locator) -> Locator:
    """Return the way to the addresses of all links in what an XPath or a section's locator finds."""
    if way.kind == "xpath":
        return Locator("xpath", f"({way.text})/{_LINKS}")
    return Locator(way.kind, way.text, tag=way.tag, up=way.up, within=f"{way.within}/{_LINKS}".lstrip("/"))


def add_addresses(wrappers: Iterable[Wrapper], names: Container[str]) -> None:
    """Give each of the named fields that holds a link's text a field `NAME_link` with its address."""
    for wrapper in wrappers:
        taken = {field.name for field in wrapper.fields}
        for field in wrapper.shown:
            if field.name in names and field.type in ("text", "prose") and f"{field.name}_link" not in taken:
                ways = [_links_within(way) for way in field.locators if way.kind in ("xpath", "section")]
                wrapper.fields += [Field(f"{field.name}_link", ways, "link", many=True, fill=0)] * bool(ways)


def _one_for_a_label(fields: Iterable[Field]) -> Iterator[Field]:
    """The links under one label are one relation, though their markup differs, as in a striped list."""
    groups = defaultdict[Locator, list[Field]](list)
    for field in fields:
        groups[field.locators[0]._replace(within="")].append(field)
    for section, (first, *others) in groups.items():
        yield replace(first, locators=[_links_within(section)], many=True) if others else first


def _is_a_relation(field: Field) -> bool:
    return field.is_hidden and field.type == "link" and not field.fill


class Relations:
    """Adds a hidden field for each column of links to another kind. The default table leaves such links out."""

    def __init__(
        self, wrapper_of: Mapping[str, Wrapper], pages: TemplatePages, aliases: Mapping[int, str]
    ) -> None:
        """`aliases` has, by the key of a URL, the page that it leads to."""
        self._wrapper_of, self._pages, self._aliases = wrapper_of, pages, aliases
        self._entities = {name: wrapper for name, wrapper in wrapper_of.items() if not wrapper.rows}
        self._kinds: dict[int, str] = {}

    def _kind_at(self, url: str) -> str:
        url = self._aliases.get(key_of(url), url)
        by_pattern = (wrapper.kind for wrapper in self._entities.values() if wrapper.matches(split_url(url)))
        return self._kinds.get(key_of(url)) or next(by_pattern, "")

    def _links_of(self, column: Column, scopes: Sequence[Markup], own: str) -> set[tuple[int, str]]:
        """Return a column's links, each with its scope, if most lead to other kinds and they differ from page to page."""
        links = {(n, scopes[n].absolute(link)) for n, found in enumerate(column.values) for link in found}
        related = {link for link in links if self._kind_at(link[1]) not in ("", own)}
        usual = Counter(filter(None, column.values)).most_common(1)[0][1]
        return related if 2 * len(related) > len(links) and usual < USUAL * len(scopes) else set()

    def _fields(
        self, scopes: Sequence[Markup], wrapper: Wrapper, is_free: Callable[[Column], bool]
    ) -> Iterator[Field]:
        sample = Sample(scopes, wrapper.locale)
        judge, addresses = Judge(sample), (c for c in sample.columns if c.form is Form.ADDRESS and is_free(c))
        links = {column: self._links_of(column, scopes, wrapper.kind) for column in addresses}
        taken = set[tuple[int, str]]()
        for column in sorted(filter(links.get, links), key=lambda column: -len(links[column])):
            is_new = len(links[column] - taken) >= _NEW_LINKS * len(links[column])
            if is_new and judge.features(column).get("in frame", 0) <= 0.5:
                taken |= links[column]
                field = field_of(column, name_of(column, wrapper.locale), wrapper.locale)
                yield replace(field, is_hidden=True, fill=0, many=field.many or scopes[0].is_a_page)

    def _add(
        self,
        fields: list[Field],
        scopes: Sequence[Markup],
        wrapper: Wrapper,
        inner: Set[Element] = frozenset(),
    ) -> None:
        """`inner` are the elements of nested records, which have relations of their own."""

        def is_free(column: Column) -> bool:
            return not column.slot or column.slot.place_in(next(iter(column.slot.elements))) not in inner

        shown = {field.locators[0] for field in fields}
        found = (
            list(_one_for_a_label(self._fields(scopes, wrapper, is_free)))
            if scopes and not any(map(_is_a_relation, fields))
            else []
        )
        for field in (field for field in found[:_MOST_RELATIONS] if field.locators[0] not in shown):
            fields.append(
                replace(field, name=unused(field.name, {*wrapper.columns, *(f.name for f in fields)}))
            )

    def _relate(self, wrapper: Wrapper) -> None:
        pages = self._pages.sample([name for name, other in self._wrapper_of.items() if other is wrapper])
        if pages and wrapper.rows:
            self._add(wrapper.fields, sample_of_rows(wrapper.rows, pages), wrapper)
        elif pages:
            self._relate_entities(wrapper, pages)

    def _relate_entities(self, wrapper: Wrapper, pages: Sequence[Subject]) -> None:
        nested = [field for field in wrapper.shown if field.type == "records" and not field.pick]
        entries = (entry for field in nested for page in pages for entry in nodes_of(page, field.locators[0]))
        self._add(wrapper.fields, pages, wrapper, {part for entry in entries for part in entry.iter()})
        for field in nested:
            self._add(field.fields, sample_of_rows(field.locators, pages), wrapper)

    def add(self) -> None:
        wrappers = {id(wrapper): wrapper for wrapper in self._wrapper_of.values()}.values()
        if len({wrapper.kind for wrapper in wrappers}) > 1:
            self._kinds = {
                key_of(url): w.kind for name, w in self._entities.items() for url in self._pages.urls[name]
            }
            for wrapper in wrappers:
                self._relate(wrapper)
