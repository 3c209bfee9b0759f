"""Short names for templates, from their URLs and their pages."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sitecluster.learn.routes.trie import LANGUAGE
from sitecluster.model.ids import is_template_name
from sitecluster.model.templates import Template
from sitecluster.urls.patterns import alternatives, parse_pattern
from sitecluster.urls.tokens import ANY_DEPTH, INT, extension

_LONGEST = 24
_MAX_FORMER = 10
# Words of addresses and class names that say nothing about a page.
_EMPTY = frozenset(
    (
        "index",
        "default",
        "html",
        "php",
        "www",
        "template",
        "page",
        "pages",
        "node",
        "single",
        "type",
        "view",
        "content",
        "main",
        "body",
        "has",
        "is",
        "no",
        "js",
        "api",
        "layout",
        "section",
        "id",
        "title",
    )
)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[0-9A-F]{2}")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A pattern that holds less of a template than this does not speak for it.
_SAY = 0.3
# A longer list of words is data.
_SHORT_LIST = 3


def _words(text: str) -> list[str]:
    text = _HUMP.sub(" ", _PLACEHOLDER.sub(" ", text.removesuffix(extension(text))))
    return [word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if word not in _EMPTY]


def _singular(word: str) -> str:
    if word.endswith("ies") and word not in ("series", "species", "movies", "cookies"):
        return word[:-3] + "y"
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is", "news", "ies"))
    return word[:-1] if is_plural else word.removesuffix("s") if word in ("movies", "cookies") else word


def _usual(step: str, examples: Sequence[str]) -> list[str]:
    """The words of a step; of a list, those of the entry that most examples show. Languages say nothing."""
    listed = [word for word in alternatives(step) or [step] if _words(word) and not LANGUAGE.fullmatch(word)]
    if not listed or len(listed) > _SHORT_LIST:
        return []
    return _words(max(reversed(listed), key=lambda word: sum(f"/{word}" in url for url in examples)))


def _from_pattern(text: str, shared: set[str], template: Template) -> list[str]:
    """Return the names that a pattern suggests, the best first."""
    pattern = parse_pattern(text)
    steps = [step for step in pattern.segments if step not in shared]
    if not pattern.params and all(LANGUAGE.fullmatch(step) for step in steps):
        return ["home"]
    if len(steps) > 1 and set(steps) - {"page"} == {INT} and steps[0] == INT:
        return ["date-archive"]
    if steps[-1:] == [ANY_DEPTH]:
        # A last word before the gap is as likely one entry as a script of its own.
        steps = [*steps[: max(1, len(steps) - 2)], ANY_DEPTH]
    return _from_words(steps, pattern.params, template)


def _from_words(steps: list[str], params: Sequence[tuple[str, str | None]], template: Template) -> list[str]:
    """Return a name from a pattern's last word, and one from its last two."""
    actions = [_words(value) for _, value in params if value and alternatives(value) == [value]]
    found = list(filter(None, (*(_usual(step, template.examples) for step in steps), *actions)))
    found = found or [words for name, _ in params if (words := _words(name))][-1:]
    if not found:
        return []
    is_one_of_many = (
        template.urls > 1 and bool(steps) and alternatives(steps[-1]) is None and not any(actions)
    )
    last = [*found[-1][:-1], _singular(found[-1][-1])] if is_one_of_many else found[-1]
    if steps.count(INT) >= 2 and steps[-1] not in (INT, ANY_DEPTH):
        last = [*last, "post"]
    longer = [[_singular(found[-2][-1]), *last]] if len(found) > 1 else []
    return ["-".join(dict.fromkeys(words)) for words in (last, *longer)]


def _from_markup(template: Template, spread: Counter[str]) -> list[str]:
    """The words that the classes and ids which set this template apart use most. The body's outweigh the rest."""
    votes: Counter[str] = Counter()
    for term, share in template.structure.items():
        tag, _, name = term.replace("#", ".").partition(".")
        is_outer = tag in ("body", "main", "article")
        if share >= 0.9 and ">" not in term and "[" not in term and spread[term] - share < 0.5 + is_outer:
            votes.update(
                {_singular(word): 100 if is_outer else 1 for word in _words(name)[:2] if len(word) > 2}
            )
    return [
        word for word, count in sorted(votes.items(), key=lambda pair: (-pair[1], pair[0]))[:2] if count > 2
    ]


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST else name[: _LONGEST + 1].rpartition("-")[0]


def _shared_steps(templates: Sequence[Template]) -> set[str]:
    """Return the path segments that nearly all templates have, and that so name none."""
    patterns = (template.patterns[0].pattern for template in templates if template.patterns)
    steps = Counter(step for pattern in patterns for step in set(pattern.split("?")[0].split("/")))
    return {step for step, count in steps.items() if count > max(2, 0.8 * len(templates))}


def _names_for(template: Template, shared: set[str], spread: Counter[str]) -> Iterator[str]:
    """Yield the names that suit a template, the best first, and then the best with ever higher numbers."""
    leading = [match.pattern for match in template.patterns if match.urls >= _SAY * template.urls]
    by_url = [name for text in leading[:2] for name in _from_pattern(text, shared, template)]
    names = list(filter(is_template_name, map(_shortened, by_url + _from_markup(template, spread)))) or [
        "page"
    ]
    if template.name and not template.pages:
        # This crawl has not seen it, and knows no better name.
        names = [template.name]
    yield from names
    yield from (f"{names[0]}-{number}" for number in itertools.count(2))


def name_templates(templates: Sequence[Template]) -> None:
    """Give each of a site's templates a name of its own. The larger choose first; a former name still works."""
    spread: Counter[str] = Counter()
    for template in templates:
        spread.update(template.structure)
    shared = _shared_steps(templates)
    reserved = {template.name: template.id for template in templates}
    taken: set[str] = set()
    for template in templates:
        names = _names_for(template, shared, spread)
        name = next(
            name for name in names if name not in taken and reserved.get(name, template.id) == template.id
        )
        former = dict.fromkeys((*template.former_names, template.name))
        template.former_names = [old for old in former if old and old != name][-_MAX_FORMER:]
        template.name = name
        taken.add(name)
    for template in templates:
        template.former_names = [old for old in template.former_names if old not in taken]
