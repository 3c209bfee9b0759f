"""From the user's files and settings to what an extraction is told."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.records.asking.language_model import LanguageModel, check_endpoint
from sitecluster.records.asking.schema import read_wishes
from sitecluster.records.choosing import Teaching
from sitecluster.records.file import load_wrappers
from sitecluster.records.learning import Wishes
from sitecluster.records.wrapper import Record, Values
from sitecluster.steering.config import Config

RECORDS_FILE, WRAPPER_FILE = "records.jsonl", "wrapper.toml"
_NO_WISHES = Wishes()


def _read_examples(path: Path) -> dict[str, list[Values]]:
    # The readers of tables import Arrow, which takes 30 MB.
    from sitecluster.records.examples import read_examples

    return read_examples(path)


def teaching_from(
    examples: Path | None, wrapper: Path | None, folder: Path | None = None, wishes: Wishes = _NO_WISHES
) -> Teaching:
    """What the user gave, or else the wrapper of a crawl's last run, so that the names stay.

    Fields are also looked for in the templates that no example speaks of.
    """
    if examples or wrapper:
        given = _read_examples(examples) if examples else {}, load_wrappers(wrapper) if wrapper else ()
        return Teaching(*given, bool(wrapper) or not wishes.fields, wishes=wishes)
    earlier = load_wrappers(folder / WRAPPER_FILE) if folder and (folder / WRAPPER_FILE).is_file() else []
    is_by_example = any(wrapper.is_by_example for wrapper in earlier)
    return Teaching({}, earlier, is_by_example and not wishes.fields, wishes=wishes)


def wishes_of(config: Config, mask: Callable[[str], str] = str) -> Wishes:
    """Raises InputError if the settings do not go together. `mask` hides the secrets in what a model is sent."""
    check_endpoint(config.llm, config.llm_model)
    if config.fields and config.all_columns:
        raise InputError("--fields chooses among all columns, so leave out --all-columns")
    if config.llm and not config.fields:
        raise InputError("--llm chooses the columns of --fields, so name those too")
    model = LanguageModel(config.llm, config.llm_model or "", mask) if config.llm else None
    fields = read_wishes(config.fields) if config.fields else ()
    return Wishes(config.rows, config.markdown, config.all_columns, fields, config.key, model, config.files)


def named_templates(templates: list[Template], names: Collection[str]) -> list[Template]:
    if unknown := sorted(set(names) - {name for template in templates for name in template.known_as}):
        known = ", ".join(template.name or template.id for template in templates[:12])
        raise InputError(f"no template has the id or name {unknown[0]}; the largest are {known}")
    return [template for template in templates if not set(names).isdisjoint(template.known_as)]


def masked(record: Record, mask: Callable[[str], str]) -> Record:
    """Without the secrets in its URLs."""
    return record | {key: mask(record[key]) for key in ("url", "page") if isinstance(record.get(key), str)}
