"""Arguments that name a crawl's folder or a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitecluster.errors import InputError
from sitecluster.model.model import Model

if TYPE_CHECKING:
    from sitecluster.steering.engine.snapshot import Snapshot


def load_model(source: str) -> Model:
    path = Path(source)
    return Model.load(path / "model.json" if path.is_dir() else path)


@contextmanager
def crawl_in(source: str, others: Sequence[str] = ()) -> Iterator["Snapshot | None"]:
    """The crawl in a folder, or None if the argument is something else."""
    from sitecluster.steering.engine.opening import look_at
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
