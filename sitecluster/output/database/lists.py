"""The rows of the lists that a crawl fetched on its way to the wanted pages."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice

from sitecluster.output.database.staging import Target
from sitecluster.output.results import Results
from sitecluster.page.page import Page
from sitecluster.page.saved import Spool
from sitecluster.records.choosing import Teaching
from sitecluster.records.entities import Row
from sitecluster.records.extracting import Extraction
from sitecluster.records.learning import Wishes
from sitecluster.records.rows.scopes import ListRow, rows_at
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Wrapper

# Any page may link to fewer entities than this, in a box of popular ones.
_FEWEST_ENTRIES = 6
_TargetOf = Callable[[str], Target | None]


def _sharing_a_row(page: Subject, wrapper: Wrapper, target_of: _TargetOf) -> Iterator[Target]:
    """Yield the entities that stand in a row with another of their kind, as talks do in a timetable."""
    for row in (row for locator in wrapper.rows for row in rows_at(page, locator)):
        links = row.element.xpath("descendant-or-self::a/@href") if isinstance(row, ListRow) else ()
        targets = set(filter(None, (target_of(row.absolute(link)) for link in links)))
        kinds = Counter(target.kind for target in targets)
        yield from (target for target in targets if kinds[target.kind] > 1)


def _of_one_entity(rows: Iterable[Row], spool: Spool, target_of: _TargetOf) -> Iterator[Row]:
    for url, group in groupby(rows, key=lambda row: row.url):
        of_page, page = list(group), Subject.of(spool.get(url))
        shared = set(_sharing_a_row(page, of_page[0].wrapper, target_of))
        alone = [row for row in of_page if target_of(str(row.values.get("url"))) not in shared]
        # Where most rows are shared, the columns stand for places in the table and not for facts.
        if 2 * len(alone) > len(of_page):
            yield from alone


def rows_of_lists(results: Results, target_of: _TargetOf, wanted: set[str]) -> Iterator[Row]:
    """Yield the rows of each template that links to many entities. Those of the `wanted` templates are records."""
    templates: dict[str, str | None] = {}
    lists: set[str | None] = set()
    with closing(Spool()) as spool:
        for page, template in results.kept_pages():
            if template not in wanted and not target_of(page.url):
                entries = filter(target_of, Page.parse(page.url, page.text()).links)
                if count := len(list(islice(entries, _FEWEST_ENTRIES))):
                    spool.add(page)
                    templates[page.url] = template
                    lists.update([template] * (count == _FEWEST_ENTRIES))
        known = [template for template in results.summary.model.templates if template.id in lists]
        rows = Extraction(known, spool, templates.get, Teaching(wishes=Wishes(rows=True))).rows()
        yield from _of_one_entity(rows, spool, target_of)
