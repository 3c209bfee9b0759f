"""The add-on's settings, checked once at the start."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sitecluster.errors import InputError
from sitecluster.policy.modes import make_mode
from sitecluster.policy.modes.base import Mode
from sitecluster.policy.rules import Rules, parse_rule
from sitecluster.policy.targets import Targets
from sitecluster.steering.credentials import parse_cookies, parse_headers, split_login
from sitecluster.urls.parsing import check_joins

PREFIX = "SITECLUSTER_"
DEFAULTS: dict[str, Any] = {
    "DIR": None,
    "MODE": None,
    "TARGETS": [],
    "SKIP": [],
    "PRIORITIZE": [],
    "KEEP": [],
    "RULES": None,
    "MODEL": None,
    "PER_TEMPLATE": 30,
    "DRY_RUN": False,
    "RECALL": None,
    "STEER": [],
    "JOIN_SITES": [],
    "KEEP_PAGES": 0,
    "STAMP_FIELD": None,
    "REPORT": False,
    "RECORDS": False,
    "EXAMPLES": None,
    "WRAPPER": None,
    "ROWS": None,
    "MARKDOWN": False,
    "REFRESH": False,
    "SEARCH": False,
    "SEARCH_URL": None,
    "SEARCH_FORM": None,
    "SEARCH_KEYWORDS": None,
    "SEARCH_BUDGET": 50,
    "SEARCH_HARVEST": True,
    "SEARCH_CALLBACK": None,
    "COOKIE": [],
    "COOKIES": None,
    "HEADER": [],
    "BROWSER": False,
    "BROWSER_ALWAYS": False,
    "BROWSER_PATH": None,
    "BROWSER_ROUNDS": 200,
    "REDIS_KEY": "%(spider)s:sitecluster",
    "WORKER_TIMEOUT": 30,
    "SHARE_LIMITS": True,
}
_STORED = ("MODE", "TARGETS", "SKIP", "PRIORITIZE", "KEEP", "PER_TEMPLATE", "DRY_RUN", "JOIN_SITES", "RECALL")
_STEERABLE = ("cb_kwargs", "meta", "sitemaps")
_ALL_PAGES = 1 << 62

Parsed = TypeVar("Parsed")


@dataclass
class Config:
    """The settings, checked and typed. docs/settings.md says what each means."""

    folder: Path | None
    mode: Mode
    targets: Targets
    rules: Rules
    rules_file: Path | None
    model_file: Path | None
    per_template: int
    dry_run: bool
    recall: float | None
    steer: tuple[str, ...]
    joins: tuple[str, ...]
    keep_pages: int
    stamp_field: str | None
    report: bool
    records: bool
    examples_file: Path | None
    wrapper_file: Path | None
    rows: bool | None
    markdown: bool
    refresh: bool
    search: bool
    search_url: str | None
    search_form: str | None
    keywords_file: Path | None
    search_budget: int
    harvest: bool
    search_callback: str | None
    cookies: dict[str, str] = field(repr=False)
    cookies_file: Path | None
    headers: dict[str, str] = field(repr=False)
    browser: bool
    browser_always: bool
    browser_path: str | None
    browser_rounds: int
    redis_key: str
    worker_timeout: int
    shares_limits: bool
    stored: dict[str, Any] = field(default_factory=dict)
    """The settings that decide verdicts, kept with the state so that they can be explained later."""

    @property
    def goal(self) -> str:
        """A saved model's lessons hold only for a crawl with the same mode and targets."""
        return json.dumps([self.mode.name, sorted(self.stored["SITECLUSTER_TARGETS"])])


def _list(value: Any) -> list[str]:
    if isinstance(value, str):
        # Not split at commas, which a regex may hold.
        if not value.lstrip().startswith("["):
            return [value] if value.strip() else []
        try:
            value = json.loads(value)
        except ValueError as error:
            raise InputError(f"{value!r} starts like a JSON list but is not one: {error}") from None
    if value is None:
        return []
    if not isinstance(value, list | tuple | set | frozenset) or not all(
        isinstance(entry, str) for entry in value
    ):
        raise InputError(f"{value!r} is not a list of strings")
    return [entry.strip() for entry in value]


def _secret_list(value: Any, separator: str) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}{separator}{inner}" for name, inner in value.items()]
    try:
        return _list(value)
    except InputError:
        raise InputError("it is neither a string, a list of strings nor a dict") from None


def _flag(value: Any) -> bool:
    spelled = str(value).strip().lower()
    if spelled not in ("true", "1", "false", "0", "none", ""):
        raise InputError(f"{value!r} is neither True nor False")
    return spelled in ("true", "1")


def _number(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not str(value).strip().isdecimal() or int(value) < least:
            raise InputError(f"{value!r} is not a whole number from {least} up")
        return int(value)

    return parse


def _share(value: Any) -> float | None:
    if value is None or value == "":
        return None
    text = str(value).strip().replace(",", ".")
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0.0
    if not 0 < share <= 1:
        raise InputError(f"{value!r} is not a share above 0 and up to 1, such as 0.99")
    return share


def _steerable(value: Any) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for entry in _list(value) for name in entry.split(","))
    for name in names:
        if name not in _STEERABLE:
            raise InputError(f"{name!r} is none of {', '.join(_STEERABLE)}")
    return names


def _text(value: Any) -> str | None:
    if value is not None and not isinstance(value, str | Path):
        raise InputError(f"{value!r} is not a string")
    return str(value) if value else None


def _path(value: Any) -> Path | None:
    text = _text(value)
    return Path(text).expanduser() if text else None


def _search_url(value: Any) -> str | None:
    text = _text(value)
    if text and ("{}" not in text or not text.startswith(("http://", "https://", "/"))):
        raise InputError(f"{text!r} must be a URL with {{}} where the word goes")
    return text


def read_config(settings: Mapping[Any, Any]) -> Config:
    """Raises InputError with the name of the first bad setting."""

    def read(name: str, parse: Callable[[Any], Parsed]) -> Parsed:
        value = settings.get(PREFIX + name)
        try:
            return parse(DEFAULTS[name] if value is None else value)
        except InputError as error:
            raise InputError(f"{PREFIX}{name}: {error}") from None

    for key in settings:
        if str(key).startswith(PREFIX) and key.removeprefix(PREFIX) not in DEFAULTS:
            raise InputError(f"{key} is not a setting of sitecluster; they are {', '.join(DEFAULTS)}")
    lists = {name: read(name, _list) for name in _STORED if DEFAULTS[name] == []}
    lists["TARGETS"] = [split_login(target)[0] for target in lists["TARGETS"]]
    rules = (
        read(name, lambda value: tuple(map(parse_rule, _list(value))))
        for name in ("SKIP", "PRIORITIZE", "KEEP")
    )
    per_template = read("PER_TEMPLATE", _number(1))
    config = Config(
        folder=read("DIR", _path),
        mode=read("MODE", lambda value: make_mode(_text(value), bool(lists["TARGETS"]), per_template)),
        targets=read("TARGETS", lambda value: Targets.parse(lists["TARGETS"])),
        rules=Rules(next(rules), next(rules), next(rules)),
        rules_file=read("RULES", _path),
        model_file=read("MODEL", _path),
        per_template=per_template,
        dry_run=read("DRY_RUN", _flag),
        recall=read("RECALL", _share),
        steer=read("STEER", _steerable),
        joins=read("JOIN_SITES", lambda value: check_joins(_list(value))),
        keep_pages=read("KEEP_PAGES", lambda value: _ALL_PAGES if value == "all" else _number(0)(value)),
        stamp_field=read("STAMP_FIELD", _text),
        report=read("REPORT", _flag),
        records=read("RECORDS", _flag),
        examples_file=read("EXAMPLES", _path),
        wrapper_file=read("WRAPPER", _path),
        rows=read("ROWS", lambda value: None if value in (None, "") else _flag(value)),
        markdown=read("MARKDOWN", _flag),
        refresh=read("REFRESH", _flag),
        search=read("SEARCH", _flag),
        search_url=read("SEARCH_URL", _search_url),
        search_form=read("SEARCH_FORM", _text),
        keywords_file=read("SEARCH_KEYWORDS", _path),
        search_budget=read("SEARCH_BUDGET", _number(1)),
        harvest=read("SEARCH_HARVEST", _flag),
        search_callback=read("SEARCH_CALLBACK", _text),
        cookies=read("COOKIE", lambda value: parse_cookies(_secret_list(value, "="))),
        cookies_file=read("COOKIES", _path),
        headers=read("HEADER", lambda value: parse_headers(_secret_list(value, ":"))),
        browser=read("BROWSER", _flag),
        browser_always=read("BROWSER_ALWAYS", _flag),
        browser_path=read("BROWSER_PATH", _text),
        browser_rounds=read("BROWSER_ROUNDS", _number(0)),
        redis_key=read("REDIS_KEY", _text) or DEFAULTS["REDIS_KEY"],
        worker_timeout=read("WORKER_TIMEOUT", _number(2)),
        shares_limits=read("SHARE_LIMITS", _flag),
    )
    config.browser |= config.browser_always
    config.search |= bool(config.search_url or config.search_form)
    config.records |= bool(config.examples_file or config.wrapper_file or config.rows or config.markdown)
    if config.records or config.refresh:
        # Which pages are entities, and what their fields are, is known only at the end.
        config.keep_pages = _ALL_PAGES
    stored = lists | {
        "MODE": config.mode.name,
        "PER_TEMPLATE": config.per_template,
        "DRY_RUN": config.dry_run,
        "RECALL": config.recall,
    }
    config.stored = {PREFIX + name: stored[name] for name in _STORED}
    return config
