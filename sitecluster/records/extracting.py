"""Making the rows of some pages: each template's wrapper is applied, and each page without a row gets its reason."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import repeat
from time import monotonic

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.records.accounting import Omission, Standing
from sitecluster.records.asking.candidates import id_of
from sitecluster.records.asking.templates import Asking
from sitecluster.records.choosing import Teaching, WrapperChoice
from sitecluster.records.entities import Row, Waiting
from sitecluster.records.formats import Formats
from sitecluster.records.identity import with_pages_joined
from sitecluster.records.layouts import is_a_block_page
from sitecluster.records.mending import fallen_fields
from sitecluster.records.reading import PageValues, Rereading, read_page, read_pages
from sitecluster.records.related import Relations, add_addresses, name_kinds
from sitecluster.records.rows.checking import RowCheck
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.subject.subject import Subject
from sitecluster.records.template_pages import TemplatePages
from sitecluster.records.wrapper import Wrapper
from sitecluster.work import has_other_cores, in_order, report

# Processes take a second to start, so they are worth it only for so many seconds of reading.
_WORTH_PROCESSES, _BATCH = 10, 25


def _give_keys(wrappers: list[Wrapper], key: Sequence[str]) -> None:
    names = {name for wrapper in wrappers for name in wrapper.record({})}
    if wrappers and (unknown := [name for name in key if name not in names]):
        raise InputError(
            f"--key {unknown[0]}: no record has such a field; they have {', '.join(sorted(names)):.300}"
        )
    for wrapper in wrappers if key else ():
        wrapper.key_fields = list(key)


class Extraction:
    """The wrapper of each template of some pages, their rows, and the notes on how they fared."""

    def __init__(
        self,
        templates: Iterable[Template],
        spool: Spool,
        template_of: Callable[[str], str | None],
        teaching: Teaching,
    ) -> None:
        self.spool, self._teaching = spool, teaching
        self._pages = TemplatePages(templates, spool, template_of, [*teaching.targets, *teaching.examples])
        chooses = teaching.chooses_templates and bool(teaching.wishes.fields)
        if chooses and not (teaching.examples or teaching.wrappers):
            self._pages.keep_the_largest()
        self._choice = WrapperChoice(self._pages, teaching)
        self.asking = Asking(self._pages, teaching, self._choice.wrapper_of)
        for name in self._pages.urls.keys() - self.asking.keep_the_best() if chooses else ():
            self._pages.leave_out(name)
        if teaching.wishes.fields:
            self._choice.wrapper_of = self.asking.wrapper_of()
        self.wrappers, self.notes = self._choice.wrappers, self.asking.notes + self._choice.notes
        _give_keys(self.wrappers, teaching.wishes.key)
        add_addresses(self.wrappers, teaching.wishes.files)
        self._relate_kinds()
        self.unrecorded = self._pages.unrecorded
        """It is whole once the rows have been read."""
        self.layouts: list[str] = []
        """A page of each second layout that gave records."""
        self._rereadings: dict[tuple[int, int], Rereading] = {}

    def _relate_kinds(self) -> None:
        """Saved wrappers have their kinds, and their links to each other too."""
        teaching = self._teaching
        are_saved = all(wrapper.kind for wrapper in self.wrappers) and not teaching.wishes.fields
        name_kinds(self._choice.wrapper_of, self._pages)
        if not are_saved and (teaching.targets or not teaching.wishes.rows):
            Relations(self._choice.wrapper_of, self._pages, teaching.aliases).add()

    def column_ids(self) -> dict[str, dict[str, str]]:
        """Return, by template, the id of each of the table's columns."""
        return {name: {f.name: id_of(f) for f in w.shown} for name, w in self._choice.wrapper_of.items()}

    def _early_reading(self, url: str, wrapper: Wrapper) -> PageValues | None:
        """Return what a page gave while the crawl ran, as far as that still holds."""
        if url not in self.spool.with_readings or self._pages.data_file_of(url):
            return None
        number, digest, *stored = (page := self.spool.get(url)).reading or [0, 0]
        if (earlier := self._teaching.early_wrappers.get(number)) is None or digest != page.digest:
            return None
        if (number, id(wrapper)) not in self._rereadings:
            self._rereadings[number, id(wrapper)] = Rereading(earlier, wrapper)
        return self._rereadings[number, id(wrapper)].read(
            PageValues.from_json(stored), lambda: self._pages.parse(url)
        )

    def _read_elsewhere(self, urls: list[str], wrapper: Wrapper) -> Iterator[PageValues | None]:
        """Yield for each URL what another core has read of its page, if the first pages show that to be worth it."""

        def saved(url: str) -> SavedPage | None:
            return (
                None
                if url in self.spool.with_readings or self._pages.data_file_of(url)
                else self.spool.get(url)
            )

        began, others = monotonic(), urls[_BATCH:]
        yield from repeat(None, len(urls) - len(others))
        if (monotonic() - began) * len(others) / _BATCH <= _WORTH_PROCESSES or not has_other_cores():
            yield from repeat(None, len(others))
            return
        jobs = (list(map(saved, others[at : at + _BATCH])) for at in range(0, len(others), _BATCH))
        for batch in in_order(partial(read_pages, wrapper, self._teaching.merges_pages), jobs):
            yield from batch

    def _rows_of(self, urls: list[str], template: str, wrapper: Wrapper) -> Iterator[Row]:
        for number, (url, reading) in enumerate(zip(urls, self._read_elsewhere(urls, wrapper), strict=True)):
            report(f"read {number:,} of {len(urls):,} pages of {wrapper.name or template}")
            yield from self._rows_at(url, template, wrapper, reading or self._early_reading(url, wrapper))

    def _rows_at(self, url: str, template: str, wrapper: Wrapper, reading: PageValues | None) -> list[Row]:
        for page in self._pages.parsed([url]) if reading is None or not reading.values else ():
            if not (reading := read_page(page, wrapper, self._teaching.merges_pages)).values:
                self.unrecorded.leave_out(url, self._why_empty(page, wrapper, self._pages.urls[template]))
        if reading and reading.other_blocks:
            self.unrecorded.leave_out(url, Omission.NO_ROW)
        return reading.rows(url, template, wrapper) if reading else []

    def _why_empty(self, page: Subject, wrapper: Wrapper, like_pages: list[str]) -> Omission:
        is_a_list = not wrapper.reads_an_api and RowFinder([page.abridged], wrapper.locale).are_lists
        if not wrapper.rows and (values := wrapper.read(page)) and is_a_block_page(page, wrapper, values):
            return Omission.NOTICE
        is_an_index = 2 * sum(url in page.links for url in like_pages) > len(like_pages) > 1
        if not wrapper.rows and not self._teaching.wishes.rows:
            return Omission.OTHER_KIND if is_a_list or is_an_index else Omission.NO_FIELD
        return Omission.UNREAD_LIST if is_a_list or page.url in self._teaching.lists else Omission.EMPTY_LIST

    def _untyped_rows(self) -> Iterator[Row]:
        for template, urls in self._pages.urls.items():
            if (wrapper := self._choice.wrapper_of.get(template)) is None:
                self._leave_out(template, urls)
                continue
            if self._choice.is_mostly_other_pages(template):
                urls = self._lists_among(urls)
            filled, records = Counter[str](), 0
            for row in self._rows_of(urls, template, wrapper):
                filled.update(row.values.keys())
                records += 1
                yield row
            if template not in self._teaching.standing:
                self.notes += fallen_fields(wrapper, filled, records)
            elif records:
                self.layouts.append(urls[0])

    def _lists_among(self, urls: list[str]) -> list[str]:
        lists = []
        for page in self._pages.parsed(urls):
            if page.url in self._teaching.lists or RowFinder([page.abridged], page.locale).are_lists:
                lists.append(page.url)
            else:
                self.unrecorded.leave_out(page.url, Omission.EMPTY_LIST)
        return lists

    def _leave_out(self, template: str, urls: list[str]) -> None:
        standing = self._teaching.standing.get(template, Standing.TARGET)
        by_standing = Omission.NO_WRAPPER if standing is Standing.TARGET else Omission.OTHER_KIND
        for url in urls:
            self.unrecorded.leave_out(url, self._choice.refusals.get(template, by_standing))

    def rows(self) -> Iterator[Row]:
        """Every record, template by template. They wait on disk until each column's format is known from all its values."""
        formats = {id(wrapper): Formats(wrapper) for wrapper in self.wrappers}
        check = RowCheck(self._teaching.in_lists)
        with closing(Waiting()) as waiting:
            for row in self._untyped_rows():
                formats[id(row.wrapper)].add_record(row.url, row.values)
                check.add(row.url, row.wrapper, row.values)
                waiting.add(row)
            self.notes += [note for of_wrapper in formats.values() for note in of_wrapper.settle()]
            self.notes += check.disagreements()
            yield from with_pages_joined(waiting, self.unrecorded)
