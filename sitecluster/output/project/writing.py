"""Writing the project. A site's text enters the code only as a string literal or a checked identifier."""

from __future__ import annotations

import inspect
import json
import keyword
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitecluster.errors import InputError
from sitecluster.files import replacing_folder
from sitecluster.model.model import site_models
from sitecluster.output.beyond_links import search_tallies
from sitecluster.output.project.link_rules import link_rules
from sitecluster.output.project.saved_pages import only_what_is_read
from sitecluster.output.results import Results
from sitecluster.pages.links import ADDRESS_ATTRIBUTES, PAGING_RELS
from sitecluster.pages.page import Page
from sitecluster.pages.spool import Spool
from sitecluster.records import reading, values
from sitecluster.records.extracting import Extraction, Row, view_of
from sitecluster.records.locators import Locator
from sitecluster.records.naming import unused
from sitecluster.records.wrapper import CONVERTERS, Field, Wrapper
from sitecluster.urls.parsing import split_url

_SAVED_PAGES = 3
_ANNOTATIONS = {"number": "float | str", "price": "float | str"}
# Names that the generated code, or a page object, uses for itself.
_TAKEN = (
    "url",
    "self",
    "response",
    "css",
    "xpath",
    "selector",
    "html",
    "urljoin",
    "base_url",
    "field",
    "to_item",
    "jmespath",
    "str",
    "list",
    "float",
    "item_cls",
)
_MARKER = re.compile(r"[a-z][a-z1-9]*[.#][A-Za-z_][A-Za-z_-]*")
# Other pages only rank the markers. Every entity's page is read, since one without the marker would be lost.
_OTHER_PAGES_TO_TELL = 150


def literal(text: str) -> str:
    """A Python string, raw if that reads better."""
    if "\\" in text and text.isprintable() and '"' not in text and not text.endswith("\\"):
        return f'r"{text}"'
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'


def identifier(name: str, fallback: str) -> str:
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")
    name = f"{name}_" if keyword.iskeyword(name) else name
    return (
        name
        if name.isidentifier()
        else f"{fallback}_{name}"
        if f"_{name}".isidentifier() and name
        else fallback
    )


@dataclass
class _Column:
    name: str
    annotation: str
    source: Field
    locale: str

    def lines(self, page: str, indent: int) -> str:
        """Code that reads it off a response or a page object, with a line for each spare locator."""
        own, inner = self.source, "\n" + " " * (indent + 4)
        calls = [_call(locator, page, own.many) for locator in own.locators]
        arguments, call = [f"{inner}or ".join(calls)], ""
        if own.type == "link":
            arguments, call = [page, *arguments], "absolute"
        elif own.type in CONVERTERS:
            arguments, call = (
                [*arguments, f"as_{own.type}", literal(own.locale_of_values(self.locale))],
                "typed",
            )
        if len(calls) == 1:
            return f"{call}({', '.join(arguments)})" if call else calls[0]
        return f"{call}({inner}{f',{inner}'.join(arguments)}{',' * bool(call)}\n{' ' * indent})"


def _call(locator: Locator, page: str, many: bool) -> str:
    kind, text, before, after = locator
    found = {"xpath": f"{page}.xpath({literal(text)})", "label": f"labelled({page}, {literal(text)})"}.get(
        kind, f"embedded({page}, {literal(text)})"
    )
    marks = "".join(
        f", {name}={literal(mark)}" for name, mark in (("before", before), ("after", after)) if mark
    )
    return f"{'every' if many else 'first'}({found}{marks})"


@dataclass
class _Entity:
    name: str
    class_name: str
    columns: list[_Column]
    regexes: list[str]
    marker: str
    """A CSS selector that tells its pages from others at the same URLs, if there are any."""
    saved: list[Row]
    sharers: list[str] = field(default_factory=list)
    """Later kinds with pages at its URLs. Scrapy gives a link to the first rule that matches."""


def _columns(wrapper: Wrapper) -> list[_Column]:
    columns: list[_Column] = []
    for own in wrapper.fields:
        name = unused(identifier(own.name, "field"), {*_TAKEN, *(column.name for column in columns)})
        kind = _ANNOTATIONS.get(own.type, "str")
        columns.append(
            _Column(name, f"list[{kind}] | None" if own.many else f"{kind} | None", own, wrapper.locale)
        )
    return columns


def _marks_in(page: Page) -> set[str]:
    return {
        f"{element.tag!s}{sign}{name}"
        for element in view_of(page).root.iter("*")
        for sign, names in ((".", element.get("class", "")), ("#", element.get("id", "")))
        for name in names.split()
    }


def _marker(results: Results, templates: set[str], regexes: list[str], urls: set[str]) -> str:
    """The class or id that the entities' pages have and the other pages at their URLs most often lack."""
    pattern = re.compile("|".join(regexes))
    known = [
        t for site in site_models(results.summary.model).values() for t in site.templates if t.id in templates
    ]
    terms = (
        {term for term, share in known[0].structure.items() if share > 0.98 and _MARKER.fullmatch(term)}
        if known
        else set()
    )

    def marks(of_entities: bool) -> Iterator[set[str]]:
        for page, template in results.kept_pages():
            if (page.url in urls or template in templates) == of_entities and pattern.search(page.url):
                yield _marks_in(page) & terms

    others = list(islice(marks(of_entities=False), _OTHER_PAGES_TO_TELL))
    having = Counter(chain.from_iterable(others))
    safe = {term for term in terms if having[term] < len(others)}
    for own in marks(of_entities=True) if safe else ():
        safe &= own
    return min(safe, key=lambda term: (having[term], len(term), term), default="")


def write_project(folder: Path, results: Results, extraction: Extraction, page_objects: bool) -> list[str]:
    """Returns notes for the user."""
    rows: dict[int, list[Row]] = defaultdict(list)
    urls: dict[int, dict[str, str]] = defaultdict(dict)
    for row in extraction.rows():
        urls[id(row.wrapper)][row.url] = row.template
        rows[id(row.wrapper)] = sorted([*rows[id(row.wrapper)], row], key=lambda r: -len(r.values))[
            :_SAVED_PAGES
        ]
    rules = link_rules(results, {url for own in urls.values() for url in own})
    entities: list[_Entity] = []
    for key, own in urls.items():
        wrapper, templates = rows[key][0].wrapper, set(own.values())
        regexes = sorted({regex for template in templates for regex in rules.entities.get(template, ())})
        name = unused(
            identifier(wrapper.name.encode("ascii", "ignore").decode(), "entity").lower(),
            {"start_url", "with_rules", *(e.name for e in entities)},
        )
        class_name = name.title().replace("_", "") + "Item"
        if regexes:
            for earlier in entities:
                if any(map(re.compile("|".join(earlier.regexes)).search, own)):
                    earlier.sharers.append(name)
            entities.append(
                _Entity(
                    name,
                    class_name,
                    _columns(wrapper),
                    regexes,
                    _marker(results, templates, regexes, set(own)),
                    rows[key],
                )
            )
    if not entities or not rules.start_urls:
        raise InputError(
            "the crawl kept no entity's page to write a spider from; crawl with --records and a --target"
        )
    package = identifier(folder.resolve().name.encode("ascii", "ignore").decode(), "project").lower()
    package += "_spider" * (
        package in sys.stdlib_module_names or package in ("scrapy", "tests", "parsel", "lxml", "babel")
    )
    hosts = sorted(
        {
            (split_url(url).site.rpartition(":")[0] or split_url(url).site)
            for own in (*urls.values(), rules.start_urls)
            for url in own
        }
    )
    context = {
        "package": package,
        "spider": entities[0].name,
        "entities": entities,
        "rules": rules,
        "hosts": hosts,
        "addresses": ADDRESS_ATTRIBUTES,
        "paging": PAGING_RELS,
        "page_objects": page_objects,
    }
    with replacing_folder(folder, "project") as draft:
        for path, text in _files(
            context, entities, extraction.spool, results.snapshot.secret_log.had_login
        ).items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(results.snapshot.mask(text), "utf-8", "replace")
    notes = []
    if rules.out_of_reach:
        notes.append(
            f"{rules.out_of_reach:,} entities were listed only in sitemaps or other files, which the spider does not read"
        )
    if results.snapshot.secret_log.had_login:
        notes.append("the crawl had a login, and the project holds none: add it to the project's settings")
    if search_tallies(results.snapshot.store):
        notes.append("the spider sends no search, so it misses entities that the crawl found only that way")
    return notes


def _copy_of(module: Any) -> str:
    """A module's source, with the first line of its docstring alone."""
    return f'"""{module.__doc__.splitlines()[0]}"""' + inspect.getsource(module).split('"""', 2)[2]


def _files(
    context: dict[str, Any], entities: list[_Entity], spool: Spool, is_private: bool
) -> dict[str, str]:
    environment = Environment(
        loader=PackageLoader("sitecluster.output.project", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = literal
    code = "\n".join(column.lines("page", 0) for entity in entities for column in entity.columns)
    called = set(
        re.findall(r"\b(\w+)[(,]", re.sub(r"""r"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", code))
    )
    context["helpers"] = sorted(called & {"absolute", "embedded", "every", "first", "labelled", "typed"})
    context["converters"] = sorted(called & {f"as_{kind}" for kind in CONVERTERS})
    package = context["package"]
    names = {
        "README.md": "README.md",
        "scrapy.cfg": "scrapy.cfg",
        "requirements.txt": "requirements.txt",
        f"{package}/settings.py": "settings.py",
        f"{package}/items.py": "items.py",
        f"{package}/fields.py": "fields.py",
        f"{package}/spiders/{context['spider']}.py": "spider.py",
        "tests/test_spider.py": "test_spider.py",
    } | ({f"{package}/pages.py": "pages.py"} if context["page_objects"] else {})
    files = {path: environment.get_template(f"{name}.jinja").render(context) for path, name in names.items()}
    files |= dict.fromkeys(
        (f"{package}/__init__.py", f"{package}/spiders/__init__.py", "tests/__init__.py"), ""
    )
    files |= {f"{package}/reading.py": _copy_of(reading), f"{package}/values.py": _copy_of(values)}
    for entity in entities:
        for number, row in enumerate(entity.saved, 1):
            record = row.wrapper.record(row.values)
            item = {"url": row.url} | {column.name: record[column.source.name] for column in entity.columns}
            page = spool.get(row.url)
            html = only_what_is_read(page, row.wrapper, entity.marker) if is_private else page.text()
            files[f"tests/pages/{entity.name}-{number}.html"] = html
            files[f"tests/pages/{entity.name}-{number}.json"] = (
                json.dumps(item, indent=2, ensure_ascii=False) + "\n"
            )
    return files
