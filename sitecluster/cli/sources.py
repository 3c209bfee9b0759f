"""Arguments that name a crawl's folder or a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitecluster.cli.console import say
from sitecluster.errors import InputError
from sitecluster.model.model import Model
from sitecluster.model.templates import Template

if TYPE_CHECKING:
    from sitecluster.engine.snapshot import Snapshot


def load_model(source: str) -> Model:
    path = Path(source)
    return Model.load(path / "model.json" if path.is_dir() else path)


@contextmanager
def crawl_in(source: str, others: Sequence[str] = ()) -> Iterator["Snapshot | None"]:
    """The crawl in a folder, or None if the argument is something else."""
    from sitecluster.engine.opening import look_at
    from sitecluster.store.folder import has_state

    if not has_state(Path(source)):
        yield None
        return
    if others:
        raise InputError(f"{source} is a crawl's folder, which is read on its own")
    snapshot = look_at(Path(source))
    try:
        yield snapshot
    finally:
        snapshot.store.close(finished=False)


def say_if_pages_lack(templates: Iterable[Template], kept: Mapping[str, int]) -> None:
    for template in templates:
        if 0 < kept.get(template.id, 0) < template.pages:
            say(
                f"warning: the crawl fetched {template.pages:,} pages of {template.name or template.id}, but kept "
                f"{kept[template.id]:,}; crawl with --records, or SITECLUSTER_KEEP_PAGES=all, to keep them all"
            )
