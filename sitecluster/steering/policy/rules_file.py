"""The rules file: reading the user's, and writing what a crawl learned in the same form."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from itertools import starmap
from typing import Any

import tomli_w

from sitecluster.errors import InputError
from sitecluster.files import printable
from sitecluster.steering.policy.rules import Rules, UrlRule, parse_rule
from sitecluster.urls.patterns import parse_pattern

VERSION = 1
_KEYS = ("version", "skip", "prioritize", "keep", "cap", "ignore_parameters")
_TYPOGRAPHY = str.maketrans({"\u201c": '"', "\u201d": '"', "\u00a0": " "})


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _table(values: dict[str, Any], key: str, example: str) -> dict[str, Any]:
    table = values.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{key} must be a table: a line [{key}], then lines such as {example}")
    if misplaced := table.keys() & set(_KEYS):
        raise InputError(f"{min(misplaced)} must stand above the line [{key}]")
    return table


def _cap(pattern: str, limit: Any) -> tuple[UrlRule, int]:
    if not str(limit).isdecimal():
        raise InputError(f"the cap of {pattern!r} is {limit!r}, not a whole number")
    return parse_rule(pattern), int(limit)


def _loaded(text: str) -> dict[str, Any]:
    try:
        loaded = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        loaded = tomllib.loads(text.translate(_TYPOGRAPHY))
    values = {key.strip().lower().replace("prioritise", "prioritize"): value for key, value in loaded.items()}
    if unknown := sorted(values.keys() - set(_KEYS)):
        raise InputError(f"{unknown[0]!r} is none of {', '.join(_KEYS[1:])}")
    if values.get("version", VERSION) != VERSION:
        raise InputError(f"its version is {values['version']!r}, and this sitecluster reads {VERSION}")
    return values


def parse_rules(text: str, source: object) -> Rules:
    try:
        values = _loaded(text)
        skip, prioritize, keep = (tuple(map(parse_rule, _entries(values.get(key, [])))) for key in _KEYS[1:4])
        caps = tuple(starmap(_cap, _table(values, "cap", '"/item/*" = 10').items()))
        ignored = _table(values, "ignore_parameters", '"/**" = ["sid"]').items()
        parameters = (
            (parse_pattern(where), str(name)) for where, names in ignored for name in _entries(names)
        )
        return Rules(skip, prioritize, keep, caps, tuple(parameters))
    except (tomllib.TOMLDecodeError, InputError, RecursionError) as error:
        hint = (
            "; write a regex in 'single quotes'" if "\\" in str(error) and "regex" not in str(error) else ""
        )
        raise InputError(f"the rules file {source} is broken: {error}{hint}") from None


def _quoted(text: str) -> str:
    return tomli_w.dumps({"x": text}).removeprefix("x = ").strip()


def format_rules(skips: Iterable[tuple[str, str, bool]], parameters: Iterable[tuple[str, str]]) -> str:
    """Each skip has its pattern, its evidence, and whether it spares every useful page that was seen."""
    lines = [
        "# What this crawl learned. Review it, then use it as a rules file.",
        f"version = {VERSION}",
        "skip = [",
    ]
    for pattern, evidence, is_safe in skips:
        lines.append(f"    # {printable(evidence)}")
        lines.append(
            f"    {_quoted(pattern)},"
            if is_safe
            else f"    # {_quoted(pattern)},  # also matches useful pages"
        )
    lines += ["]", "", "[ignore_parameters]"]
    names = defaultdict(list)
    for where, name in sorted(parameters):
        names[where].append(name)
    lines += [
        f"{_quoted(where)} = [{', '.join(map(_quoted, parameters))}]" for where, parameters in names.items()
    ]
    return "\n".join(lines) + "\n"
