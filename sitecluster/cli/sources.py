"""Arguments that name a crawl's folder or a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitecluster.model.model import Model

if TYPE_CHECKING:
    from sitecluster.frontier.snapshot import Snapshot


def load_model(source: str) -> Model:
    path = Path(source)
    return Model.load(path / "model.json" if path.is_dir() else path)


@contextmanager
def crawl_in(source: str) -> Iterator["Snapshot | None"]:
    """The crawl in a folder, or None if the argument is something else."""
    from sitecluster.frontier.opening import look_at
    from sitecluster.frontier.store.folder import has_state

    if not has_state(Path(source)):
        yield None
        return
    snapshot = look_at(Path(source))
    try:
        yield snapshot
    finally:
        snapshot.store.close(finished=False)
