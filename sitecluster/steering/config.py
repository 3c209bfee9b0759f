"""The add-on's settings, checked once at the start."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from sitecluster.errors import InputError
from sitecluster.steering.credentials import parse_cookies, parse_headers, split_login
from sitecluster.steering.policy.modes import make_mode
from sitecluster.steering.policy.rules import Rules, UrlRule, parse_rule
from sitecluster.steering.policy.targets import Targets
from sitecluster.urls.parsing import check_joins

PREFIX = "SITECLUSTER_"
USUAL_REDIS_KEY = "%(spider)s:sitecluster"
_STEERABLE = ("cb_kwargs", "meta", "sitemaps")
_ALL_PAGES = 1 << 62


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


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for entry in _list(value) for name in entry.split(",") if name.strip())


def _fields(value: Any) -> str | None:
    """Return names, a JSON Schema or its path, as one text."""
    if isinstance(value, Mapping):
        return json.dumps(value, default=str)
    return ",".join(_list(value)) if isinstance(value, list | tuple) else _text(value)


def _steerable(value: Any) -> tuple[str, ...]:
    names = tuple(map(str.lower, _names(value)))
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


def _rules(value: Any) -> tuple[UrlRule, ...]:
    return tuple(map(parse_rule, _list(value)))


def _targets(value: Any) -> list[str]:
    return [split_login(target)[0] for target in _list(value)]


def _setting(name: str, parse: Callable[[Any], Any], default: Any = None) -> Any:
    # Cookies and headers are secrets.
    return field(metadata={"name": name, "parse": parse, "default": default}, repr=False)


@dataclass
class Config:
    """The settings, checked and typed. docs/settings.md says what each means."""

    folder: Path | None = _setting("DIR", _path)
    mode_name: str | None = _setting("MODE", _text)
    targets: Targets = _setting("TARGETS", lambda value: Targets.parse(_targets(value)))
    skip: tuple[UrlRule, ...] = _setting("SKIP", _rules)
    prioritize: tuple[UrlRule, ...] = _setting("PRIORITIZE", _rules)
    keep: tuple[UrlRule, ...] = _setting("KEEP", _rules)
    rules_file: Path | None = _setting("RULES", _path)
    model_file: Path | None = _setting("MODEL", _path)
    per_template: int = _setting("PER_TEMPLATE", _number(1), 30)
    dry_run: bool = _setting("DRY_RUN", _flag)
    recall: float | None = _setting("RECALL", _share)
    steer: tuple[str, ...] = _setting("STEER", _steerable)
    joins: tuple[str, ...] = _setting("JOIN_SITES", lambda value: check_joins(_list(value)))
    keep_pages: int = _setting(
        "KEEP_PAGES", lambda value: _ALL_PAGES if value == "all" else _number(0)(value), 0
    )
    stamp_field: str | None = _setting("STAMP_FIELD", _text)
    report: bool = _setting("REPORT", _flag)
    records: bool = _setting("RECORDS", _flag)
    examples_file: Path | None = _setting("EXAMPLES", _path)
    wrapper_file: Path | None = _setting("WRAPPER", _path)
    rows: bool | None = _setting("ROWS", lambda value: None if value in (None, "") else _flag(value))
    markdown: bool = _setting("MARKDOWN", _flag)
    all_columns: bool = _setting("ALL_COLUMNS", _flag)
    fields: str | None = _setting("FIELDS", _fields)
    key: tuple[str, ...] = _setting("KEY", _names)
    llm: str | None = _setting("LLM", _text)
    llm_model: str | None = _setting("LLM_MODEL", _text)
    sites_file: Path | None = _setting("SITES", _path)
    files: tuple[str, ...] = _setting("FILES", _names)
    refresh: bool = _setting("REFRESH", _flag)
    search: bool = _setting("SEARCH", _flag)
    search_url: str | None = _setting("SEARCH_URL", _search_url)
    search_form: str | None = _setting("SEARCH_FORM", _text)
    keywords_file: Path | None = _setting("SEARCH_KEYWORDS", _path)
    search_budget: int = _setting("SEARCH_BUDGET", _number(1), 50)
    harvest: bool = _setting("SEARCH_HARVEST", _flag, True)
    search_callback: str | None = _setting("SEARCH_CALLBACK", _text)
    cookies: dict[str, str] = _setting("COOKIE", lambda value: parse_cookies(_secret_list(value, "=")))
    cookies_file: Path | None = _setting("COOKIES", _path)
    headers: dict[str, str] = _setting("HEADER", lambda value: parse_headers(_secret_list(value, ":")))
    browser: bool = _setting("BROWSER", _flag)
    browser_always: bool = _setting("BROWSER_ALWAYS", _flag)
    browser_path: str | None = _setting("BROWSER_PATH", _text)
    browser_rounds: int = _setting("BROWSER_ROUNDS", _number(0), 200)
    redis_key: str = _setting("REDIS_KEY", lambda value: _text(value) or USUAL_REDIS_KEY)
    worker_timeout: int = _setting("WORKER_TIMEOUT", _number(2), 30)
    shares_limits: bool = _setting("SHARE_LIMITS", _flag, True)
    stored: dict[str, Any] = field(default_factory=dict)
    """The settings that decide verdicts, kept with the state so that they can be explained later."""

    def __post_init__(self) -> None:
        has_only_examples = self.targets == Targets(self.targets.examples)
        if self.fields and has_only_examples and (self.mode_name or "focus").strip().lower() == "focus":
            self.targets = replace(self.targets, fields=True)
        with naming_setting("MODE"):
            self.mode = make_mode(self.mode_name, self.targets != Targets(), self.per_template)
        self.rules = Rules(self.skip, self.prioritize, self.keep)
        self.browser |= self.browser_always
        self.search |= any((self.search_url, self.search_form))
        self.records |= any(
            (
                self.examples_file,
                self.wrapper_file,
                self.rows,
                self.markdown,
                self.all_columns,
                self.fields,
                self.key,
                self.files,
            )
        )
        if self.records or self.refresh:
            # Which pages are entities, and what their fields are, is known only at the end.
            self.keep_pages = _ALL_PAGES

    @property
    def goal(self) -> str:
        """A saved model's lessons hold only for a crawl with the same mode and targets."""
        return json.dumps([self.mode.name, sorted(self.stored["SITECLUSTER_TARGETS"]) or self.fields or []])


SETTINGS = {setting.metadata["name"]: setting for setting in fields(Config) if setting.metadata}


@contextmanager
def naming_setting(name: str) -> Iterator[None]:
    """Have an InputError name the setting that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{PREFIX}{name}: {error}") from None


def read_config(settings: Mapping[Any, Any]) -> Config:
    """Raises InputError with the name of the first bad setting."""
    for key in settings:
        if str(key).startswith(PREFIX) and key.removeprefix(PREFIX) not in SETTINGS:
            raise InputError(f"{key} is not a setting of sitecluster; they are {', '.join(SETTINGS)}")
    values = {}
    for name, setting in SETTINGS.items():
        given = settings.get(PREFIX + name)
        with naming_setting(name):
            values[setting.name] = setting.metadata["parse"](
                setting.metadata["default"] if given is None else given
            )
    config = Config(**values)
    stored = {
        name: _list(settings.get(PREFIX + name)) for name in ("SKIP", "PRIORITIZE", "KEEP", "JOIN_SITES")
    }
    config.stored = {PREFIX + name: value for name, value in stored.items()} | {
        f"{PREFIX}TARGETS": _targets(settings.get(f"{PREFIX}TARGETS")),
        f"{PREFIX}FIELDS": config.fields,
        f"{PREFIX}FILES": config.files,
        f"{PREFIX}MODE": config.mode.name,
        f"{PREFIX}PER_TEMPLATE": config.per_template,
        f"{PREFIX}DRY_RUN": config.dry_run,
        f"{PREFIX}RECALL": config.recall,
    }
    return config
