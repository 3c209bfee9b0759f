"""Making records while a crawl runs, so that its columns can be seen early and its end has little left to do."""

import gc
import json
from collections import Counter, defaultdict, deque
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
from sitecluster.store.kept_pages import with_text
from sitecluster.urls.parsing import split_url
from sitecluster.urls.secrets import Secrets
from sitecluster.urls.shape import Shape

_WRAPPERS = "early wrappers"
# A larger page would stall the crawl while it is read, and so is left to the end.
_LARGEST_PAGE = 1 << 20
PREVIEWED = 10
"""So many pages show most of a template's columns."""
# To learn a wrapper twice costs as much as to read 300 pages, so a smaller crawl reads them all at its end.
_READ_EARLY_FROM = 1000
_SAMPLED = {*range(PREVIEWED + 1), *range(0, _READ_EARLY_FROM, _READ_EARLY_FROM // SAMPLE)}


def early_wrappers(store: Store) -> dict[int, Wrapper]:
    """Return the wrappers that any worker has read pages with, by their numbers."""
    texts = (record.decode() for record in store.records(_WRAPPERS))
    return {text_number(text): decode_wrappers(json.loads(text))[0] for text in texts}


def _form_of(url: str) -> Shape:
    return Shape.rough(split_url(url))


class Recorder(Hooks):
    """Shows the columns of a wanted template's first pages. In a long crawl, it reads the later pages as they are stored.

    The wrapper is learned again at the end, from a sample of all pages, and the fields that differ are then read again.
    """

    def __init__(
        self,
        store: Store,
        teaching: Teaching,
        examples: Iterable[str],
        show: Callable[[Overview], None],
        secrets: Secrets,
    ) -> None:
        self._store, self._teaching, self._show, self._secrets = store, teaching, show, secrets
        self._forms = set(map(_form_of, examples))
        self._counts = Counter[str]()
        self._samples: dict[str, list[SavedPage]] = defaultdict(list)
        self._wrappers: dict[str, tuple[int, Wrapper]] = {}
        self._shown: set[object] = set()

    def keep(self, page: SavedPage, flight: Flight) -> None:
        name = flight.visit.template
        if not name or not flight.is_wanted or len(page.body or "") > _LARGEST_PAGE:
            return
        self._counts[name] += 1
        count, template = self._counts[name], Template(name, flight.visit.site)
        if count in _SAMPLED:
            self._samples[name].append(self._masked(page))
        if count == PREVIEWED:
            self._preview(template, self._samples.pop(name))
        elif count == _READ_EARLY_FROM:
            self._learn(template, self._samples.pop(name))
        elif name in self._wrappers:
            (number, wrapper), masked = self._wrappers[name], self._masked(page)
            page.reading = [number, masked.digest, *read_page(Subject.of(masked), wrapper)]

    def _masked(self, page: SavedPage) -> SavedPage:
        return with_text(page, self._secrets.mask_page)

    def _with_extraction(
        self, template: Template, pages: list[SavedPage], use: Callable[[Extraction], None]
    ) -> None:
        # The examples' pages may still be to come. If they never fit, the end of the crawl says so.
        with closing(Spool()) as spool, suppress(InputError):
            for page in pages:
                spool.add(page)
            use(Extraction([template], spool, lambda url: template.id, self._teaching))
        # An alignment has cycles, and Python cannot see the tens of MB that its trees take.
        gc.collect()

    def _preview(self, template: Template, pages: list[SavedPage]) -> None:
        """An early model may take other pages for targets, whose columns would mislead, or rename a template."""
        form, count = Counter(_form_of(page.url) for page in pages).most_common(1)[0]
        # Pages with no form in common, as those of a shop's sections, cannot be told by it.
        is_wanted = not self._forms or form in self._forms or 2 * count <= len(pages)
        if is_wanted and not self._teaching.wrappers and (template.site, form) not in self._shown:
            self._shown.add((template.site, form))
            self._with_extraction(template, pages, self._show_columns)

    def _show_columns(self, extraction: Extraction) -> None:
        overview = Overview()
        rows = sorted(extraction.rows(), key=lambda row: _form_of(row.url) not in self._forms)
        deque(overview.watch(row.record() for row in rows), 0)
        if overview.total:
            self._show(overview)

    def _learn(self, template: Template, pages: list[SavedPage]) -> None:
        def keep_wrapper(extraction: Extraction) -> None:
            for wrapper in extraction.wrappers:
                self._store.append(_WRAPPERS, (text := json.dumps(encode_wrappers([wrapper]))).encode())
                self._wrappers[template.id] = text_number(text), wrapper

        self._with_extraction(template, pages, keep_wrapper)
