"""Clustering a whole input: each site on its own, side by side where that pays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sitecluster.errors import InputError
from sitecluster.learn.corpus import Corpus
from sitecluster.learn.matrix import Ints
from sitecluster.learn.one_site import SiteJob, SiteResult, learn_site
from sitecluster.learn.options import Options
from sitecluster.model.assignments import Assignments
from sitecluster.model.model import Model
from sitecluster.urls.columns import rows_by_site, strings
from sitecluster.urls.parsing import split_url
from sitecluster.work import in_order

_SORTED_UP_TO = 100_000
_URLS_WORTH_EXECUTOR = 20_000


@dataclass
class Clustering:
    model: Model
    assignments: Assignments


def cluster_corpus(corpus: Corpus, options: Options, joins: Sequence[str] = ()) -> Clustering:
    if options.features in ("content", "both") and not corpus.pages:
        raise InputError(f"features is {options.features!r}, but the input has no HTML; use 'url'")
    if not len(corpus.urls):
        only_rejected = " other than error pages, redirects and files" if corpus.rejected else ""
        raise InputError(f"the input has no URLs{only_rejected}")
    jobs, job_rows = zip(*_jobs(corpus, options, joins), strict=True)
    large = len(corpus.urls) + 10 * len(corpus.pages) >= _URLS_WORTH_EXECUTOR
    results = in_order(learn_site, jobs, 0 if large else inf) if len(jobs) > 1 else map(learn_site, jobs)
    rejected = strings(list(corpus.rejected))
    rejected = rejected.filter(pc.invert(pc.is_in(rejected, corpus.urls))) if len(rejected) else rejected
    assignments = Assignments(pa.concat_arrays([corpus.urls, rejected]) if len(rejected) else corpus.urls)
    models = []
    taken: set[str] = set()
    for rows, result in zip(job_rows, results, strict=True):
        result.model = result.model.avoiding(taken)
        taken.update(result.model.by_id)
        models.append(result.model)
        _assign(assignments, rows, result)
    return Clustering(Model(models, joins), assignments)


def _jobs(corpus: Corpus, options: Options, joins: Sequence[str]) -> Iterator[tuple[SiteJob, Ints]]:
    """Each site's job, with the rows of the input that its pages and then its other URLs are."""
    has_content = np.zeros(len(corpus.urls), bool)
    if corpus.pages:
        has_content = pc.is_in(corpus.urls, strings(list(corpus.pages))).to_numpy(zero_copy_only=False)
    for site, rows in sorted(rows_by_site(corpus.urls, joins).items()):
        if len(rows) <= _SORTED_UP_TO:
            # So that the order of the input cannot change the model.
            rows = rows[pc.sort_indices(corpus.urls.take(rows)).to_numpy()]
        page_rows, seen_rows = rows[has_content[rows]], rows[~has_content[rows]]
        pages = corpus.urls.take(page_rows).to_pylist()
        terms = [corpus.pages[url] for url in pages]
        names = corpus.names
        if len(pages) < len(corpus.pages):
            site_terms = set().union(*(page.tolist() for page in terms))
            names = {term: names[term] for term in site_terms if term in names}
        seen = (
            corpus.urls if len(seen_rows) == len(corpus.urls) > _SORTED_UP_TO else corpus.urls.take(seen_rows)
        )
        yield SiteJob(site, pages, terms, names, seen, options), np.concatenate((page_rows, seen_rows))


def _assign(assignments: Assignments, rows: Ints, result: SiteResult) -> None:
    model = result.model
    index_of = {template.id: index for index, template in enumerate(model.templates)}
    rule_templates = np.array([index_of[m.template] if m else -1 for _, m in model.ordered_patterns] + [-1])
    assignments.set_matches(rows, [match for _, match in model.ordered_patterns], result.rules)
    # Content can put a page in another template than its URL would.
    for position in np.flatnonzero(rule_templates[result.rules] != result.templates).tolist():
        template = model.templates[result.templates[position]]
        url = split_url(assignments.urls[rows[position]].as_py())
        assignments.set_one(int(rows[position]), template.id, model.pattern_of(url, template.id))
