"""Reading a stream of URLs and pages into the little that clustering needs of each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from sitecluster.errors import LimitError
from sitecluster.learn.options import Options
from sitecluster.page.html import parse_html
from sitecluster.page.outline import walk
from sitecluster.page.saved import SavedPage
from sitecluster.page.terms import StructureReader, Terms, paper_content_terms, term_ids
from sitecluster.urls.columns import Strings, distinct, strings
from sitecluster.work import in_order, report

_BATCH_BYTES = 2 << 20
# Processes take a second to start, and the pages must be copied to them.
_SECONDS_BEFORE_PROCESSES = 3
_MAX_NAMES = 2_000_000

Batch = list[tuple[str, str | bytes, str]]
Reading = tuple[list[tuple[str, Terms]], dict[int, str]]


@dataclass
class Corpus:
    pages: dict[str, Terms] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    urls: Strings = None
    """The distinct URLs of good pages and of those that came without a response, in input order."""
    rejected: dict[str, None] = field(default_factory=dict)
    """URLs of error pages, redirects and files."""


def read_terms(batch: Batch, method: str) -> Reading:
    reader = StructureReader.shared()
    rows = []
    for url, body, content_type in batch:
        try:
            root = parse_html(SavedPage(url, body, content_type=content_type).text())
            terms = (
                term_ids(paper_content_terms(root))
                if method == "paper"
                else walk(root, with_facts=False).terms
            )
        except LimitError as error:
            raise LimitError(f"{url[:200]}: {error}") from None
        rows.append((url, terms))
    return rows, reader.names_of([terms for _, terms in rows])


def read_corpus(records: Iterable[SavedPage | Strings], options: Options) -> Corpus:
    """Only terms are kept, so the input may be far larger than memory."""
    corpus = Corpus()
    url_arrays: list[Strings] = []
    batches = _batches(records, options.features != "url", corpus, url_arrays)
    for pages, names in in_order(
        partial(read_terms, method=options.method), batches, _SECONDS_BEFORE_PROCESSES
    ):
        for url, terms in pages:
            corpus.pages.setdefault(url, terms)
        if len(corpus.names) < _MAX_NAMES:
            corpus.names.update(names)
    corpus.urls = distinct(url_arrays)
    return corpus


def _batches(
    records: Iterable[SavedPage | Strings],
    with_content: bool,
    corpus: Corpus,
    url_arrays: list[Strings],
) -> Iterator[Batch]:
    batch: Batch = []
    size = count = 0
    urls: list[str] = []
    for record in records:
        count += 1 if isinstance(record, SavedPage) else len(record)
        report(f"read {count:,} URLs")
        if not isinstance(record, SavedPage):
            url_arrays += [strings(urls), record]
            urls = []
            continue
        if not record.is_good:
            corpus.rejected[record.url] = None
            continue
        urls.append(record.url)
        if len(urls) >= 1 << 16:
            url_arrays.append(strings(urls))
            urls = []
        if with_content and record.body:
            batch.append((record.url, record.body, record.content_type))
            size += len(record.body)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    url_arrays.append(strings(urls))
    if batch:
        yield batch
