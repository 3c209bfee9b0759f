"""Learning a template's wrapper from a sample of its pages, with examples or without."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.records.by_example import KNOWN_LENGTH, learn_field
from sitecluster.records.candidates import Candidates
from sitecluster.records.locators import View
from sitecluster.records.surroundings import Surroundings
from sitecluster.records.unlabelled import find_fields
from sitecluster.records.wrapper import Field, Values, Wrapper

# Pages to learn from. Twice as many found the same fields.
SAMPLE = 30
# Pages whose values a wrapper keeps, to mend itself by.
_KNOWN_PAGES, _KNOWN_ENTRIES = 6, 5


def _locale_of(pages: Sequence[View]) -> str:
    said = (page.root.get("lang") or page.root.get("xml:lang") or "en" for page in pages)
    return Counter(said).most_common(1)[0][0].strip()[:20]


def learn_wrapper(
    template: Template, pages: Sequence[View], examples: Mapping[str, Values] | None = None
) -> Wrapper:
    """`examples` are by URL, and their pages are in the sample. Raises InputError if one's value is not on its page."""
    candidates, locale = Candidates(pages), _locale_of(pages)
    fields = _from_examples(candidates, examples, locale) if examples else find_fields(candidates, locale)
    patterns = [match.pattern for match in template.patterns]
    wrapper = Wrapper(template.id, fields, patterns, locale, {}, template.name, template.site, bool(examples))
    remember(wrapper, pages)
    return wrapper


def _from_examples(candidates: Candidates, examples: Mapping[str, Values], locale: str) -> list[Field]:
    numbers = {page.url: number for number, page in enumerate(candidates.pages)}
    around, fields = Surroundings(candidates), []
    for name in dict.fromkeys(name for values in examples.values() for name in values):
        given = {numbers[url]: values[name] for url, values in examples.items() if name in values}
        if (found := learn_field(name, given, candidates, around, locale)) is None:
            page, value = next(iter(given.items()))
            raise InputError(
                f"the example's {name!r} is {value!r:.100}, which is not on its page {candidates.pages[page].url}; "
                "copy it as the page words it"
            )
        fields.append(found)
    return fields


def remember(wrapper: Wrapper, pages: Sequence[View]) -> None:
    """Keep the values of a few pages, between them with every field."""
    read = {page.url: wrapper.read(page) for page in pages}
    wrapper.known, times = {}, Counter[str]()
    while read and len(wrapper.known) < _KNOWN_PAGES:
        url = max(read, key=lambda url: sum(1 / (1 + times[name]) ** 2 for name in read[url]))
        values = read.pop(url)
        times.update(values.keys())
        wrapper.known[url] = {
            name: value[:KNOWN_LENGTH]
            if isinstance(value, str)
            else [v[:KNOWN_LENGTH] for v in value[:_KNOWN_ENTRIES]]
            for name, value in values.items()
        }
