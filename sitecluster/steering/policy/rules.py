"""The user's rules: what to skip, prioritize, keep or cap. They beat whatever is learned."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import add

from sitecluster.errors import InputError
from sitecluster.model.ids import is_template_name
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern, parse_pattern

TemplateIds = Callable[[], Sequence[str]]
"""Gives the ids and names of a URL's template, which is worth working out only if a rule asks."""


@dataclass(frozen=True)
class UrlRule:
    """A pattern, a glob, `re:REGEX` or a template's id or name."""

    text: str
    pattern: Pattern | None = None
    regex: re.Pattern[str] | None = None

    @property
    def is_id(self) -> bool:
        return self.pattern is None and self.regex is None

    def matches(self, spelled: str, url: Url, template_ids: TemplateIds = tuple) -> bool:
        if self.pattern:
            return self.pattern.matches(url)
        return self.regex.search(spelled) is not None if self.regex else self.text in template_ids()


def parse_rule(text: object) -> UrlRule:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{text!r} is not a pattern or a template id")
    text = text.strip()
    if is_template_name(text):
        return UrlRule(text)
    if not text.startswith("re:"):
        return UrlRule(text, parse_pattern(text))
    try:
        return UrlRule(text, regex=re.compile(text[3:]))
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"bad regex {text!r}: {error}") from None


def first_match(
    rules: Iterable[UrlRule], spelled: str, url: Url, template_ids: TemplateIds = tuple
) -> UrlRule | None:
    return next((rule for rule in rules if rule.matches(spelled, url, template_ids)), None) if rules else None


@dataclass(frozen=True)
class Rules:
    skip: tuple[UrlRule, ...] = ()
    prioritize: tuple[UrlRule, ...] = ()
    keep: tuple[UrlRule, ...] = ()
    caps: tuple[tuple[UrlRule, int], ...] = ()
    ignore_parameters: tuple[tuple[Pattern, str], ...] = ()
    """Where a parameter does not change the page, and its name."""

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(*map(add, vars(self).values(), vars(other).values()))

    @property
    def ids(self) -> list[str]:
        rules = (*self.skip, *self.prioritize, *self.keep, *(rule for rule, _ in self.caps))
        return [rule.text for rule in rules if rule.is_id]
