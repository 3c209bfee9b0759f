"""The pages that records are made of, by template, and samples of them."""

import gc
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice

from sitecluster.errors import LimitError
from sitecluster.hashing import stable_number
from sitecluster.model.templates import Template
from sitecluster.page.frameworks import FILE, page_of_data_file
from sitecluster.page.login import LoginPages
from sitecluster.page.saved import Spool
from sitecluster.records.accounting import Omission, Unrecorded
from sitecluster.records.learning import SAMPLE
from sitecluster.records.subject.subject import Subject
from sitecluster.urls.parsing import split_url

# A site with more languages than this gives a smaller sample.
_MOST_LANGUAGES = 6
_LARGEST_TEMPLATES = 8


def _language_of(page: Subject) -> str:
    return page.locale[:2].lower()


def _urls_by_template(
    urls: Iterable[str], template_of: Callable[[str], str | None], known: Container[str]
) -> dict[str, list[str]]:
    """The largest template comes first."""
    found = defaultdict(list)
    for url in urls:
        if (template := template_of(url)) and template in known:
            found[template].append(url)
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


class TemplatePages:
    """Parses pages from a spool. One that cannot be read is listed in `unrecorded`."""

    def __init__(
        self,
        templates: Iterable[Template],
        spool: Spool,
        template_of: Callable[[str], str | None],
        examples: Collection[str] = (),
    ) -> None:
        """Samples are in the languages of the `examples`, since labels in two languages would make two sets of columns."""
        self.spool, self._examples = spool, examples
        self.templates = {template.id: template for template in templates}
        self.urls = _urls_by_template(filterfalse(page_of_data_file, spool), template_of, self.templates)
        self.unrecorded = Unrecorded()
        self._data_files = {page: url for url in spool if (page := page_of_data_file(url))}
        self._sampled: dict[str, Subject] = {}
        """What was worked out of the last whole sample's pages is needed again for their records."""
        self._walls = LoginPages()

    def keep_the_largest(self) -> None:
        """Go on with a few templates of each site, among which the wanted one is."""
        ranks = Counter[str]()
        for name in sorted(self.urls, key=lambda name: -max(self.templates[name].urls, len(self.urls[name]))):
            ranks[site := self.templates[name].site] += 1
            if ranks[site] > _LARGEST_TEMPLATES:
                self.leave_out(name)

    def leave_out(self, template: str) -> None:
        for url in self.urls.pop(template):
            self.unrecorded.leave_out(url, Omission.OTHER_KIND)

    def data_file_of(self, url: str) -> str | None:
        return self._data_files.get(url.rstrip("/"))

    def parse(self, url: str) -> Subject:
        if sampled := self._sampled.get(url):
            return sampled
        page = Subject.of(self.spool.get(url))
        if beside := self.data_file_of(url):
            page.data[FILE] = Subject.of(self.spool.get(beside)).data.get("json")
        return page

    def parsed(self, urls: Iterable[str]) -> Iterator[Subject]:
        for url in urls:
            try:
                if self._walls.is_wall(page := self.parse(url)):
                    self.unrecorded.leave_out(url, Omission.LOGIN)
                else:
                    yield page
            except LimitError:
                self.unrecorded.leave_out(url, Omission.LIMIT)

    @cached_property
    def _languages(self) -> set[str]:
        return {
            _language_of(page) for page in self.parsed(url for url in self._examples if url in self.spool)
        }

    def _in_the_examples_language(self, urls: list[str], size: int) -> list[Subject]:
        wanted = (
            page for page in self.parsed(urls) if _language_of(page) in self._languages or not self._languages
        )
        return list(islice(wanted, size)) or list(self.parsed(urls[:size]))

    def _forget_all_but(self, urls: set[str]) -> None:
        count = len(self._sampled)
        self._sampled = {url: page for url, page in self._sampled.items() if url in urls}
        if 2 * (count - len(self._sampled)) > SAMPLE:
            # An alignment has cycles, and Python cannot see the tens of MB that its trees take.
            gc.collect()

    def sample(
        self, templates: Collection[str], first: Collection[str] = (), size: int = SAMPLE
    ) -> list[Subject]:
        """Return the same pages on every run, as far as they are there. Only the `first` are never abridged."""
        others = [url for name in templates for url in self.urls[name] if url not in first]
        chosen = heapq.nsmallest(
            _MOST_LANGUAGES * size, others, key=lambda url: stable_number(split_url(url)[1:3])
        )
        if size == SAMPLE:
            self._forget_all_but({*chosen, *first})
        whole, further = (
            list(self.parsed(first)),
            self._in_the_examples_language(chosen, max(0, size - len(first))),
        )
        self._sampled |= {page.url: page for page in (*whole, *further)}
        return [*whole, *(page.abridged for page in further)]
