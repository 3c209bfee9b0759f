"""Making records while a crawl runs, so that its columns can be seen early and its end has little left to do."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from sitecluster.errors import InputError
from sitecluster.hashing import text_number
from sitecluster.model.templates import Template
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.records.choosing import Teaching
from sitecluster.records.extracting import Extraction
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.learning import SAMPLE
from sitecluster.records.overview import Overview
from sitecluster.records.reading import read_page
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Wrapper
from sitecluster.steering.flight import Flight
from sitecluster.steering.hooks import Hooks
from sitecluster.store.base import Store
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

_WRAPPERS = "early wrappers"
# A larger page would stall the crawl while it is read, and so is left to the end.
_LARGEST_PAGE = 1 << 20


def early_wrappers(store: Store) -> dict[int, Wrapper]:
    """Return the wrappers that any worker has read pages with, by their numbers."""
    texts = (record.decode() for record in store.records(_WRAPPERS))
    return {text_number(text): decode_wrappers(json.loads(text))[0] for text in texts}


def _form_of(url: str) -> Shape:
    return Shape.rough(split_url(url))


class Recorder(Hooks):
    """Learns a wrapper from a wanted template's first pages, and reads each later page as it is stored.

    The first pages may be unlike the rest. So the wrapper is learned again at the end, from a sample of all pages, and
    the fields that differ are then read again.
    """

    def __init__(
        self, store: Store, teaching: Teaching, examples: Iterable[str], show: Callable[[Overview], None]
    ) -> None:
        """`show` gets the columns as soon as they are learned."""
        self._store, self._teaching, self._show = store, teaching, show
        self._forms = set(map(_form_of, examples))
        self._first_pages: dict[str, list[SavedPage]] = defaultdict(list)
        self._wrappers: dict[str, tuple[int, Wrapper] | None] = {}

    def keep(self, page: SavedPage, flight: Flight) -> None:
        template = flight.visit.template
        if not template or not flight.is_wanted or len(page.body or "") > _LARGEST_PAGE:
            return
        if template not in self._wrappers:
            self._first_pages[template].append(page)
            if len(self._first_pages[template]) == SAMPLE:
                # A fault while learning must not be met again on every page.
                self._wrappers[template] = None
                self._learn(Template(template, flight.visit.site), self._first_pages.pop(template))
        elif numbered := self._wrappers[template]:
            page.reading = [numbered[0], *read_page(Subject.of(page), numbered[1])]

    def _learn(self, template: Template, pages: list[SavedPage]) -> None:
        # The examples' pages may still be to come. If they never fit, the end of the crawl says so.
        with closing(Spool()) as spool, suppress(InputError):
            for page in pages:
                spool.add(page)
            extraction = Extraction([template], spool, lambda url: template.id, self._teaching)
            overview = Overview()
            rows = sorted(extraction.rows(), key=lambda row: _form_of(row.url) not in self._forms)
            deque(overview.watch(row.record() for row in rows), 0)
            for wrapper in extraction.wrappers:
                self._store.append(_WRAPPERS, (text := json.dumps(encode_wrappers([wrapper]))).encode())
                self._wrappers[template.id] = text_number(text), wrapper
                # An early model may take other pages for targets. Their columns would mislead.
                if not self._forms or 2 * sum(_form_of(page.url) in self._forms for page in pages) > len(
                    pages
                ):
                    self._show(overview)
