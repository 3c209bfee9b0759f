"""Keeping Python's garbage collector from walking the same long-lived objects over and over during a crawl."""

import gc

_PYTHONS_OWN = (700, 2000)
# A page makes thousands of objects that live only as long as it does. Collected sooner, they are walked for nothing.
_YOUNG_OBJECTS = 20_000


class CalmCollector:
    """It leaves a process alone that has tuned its collector itself, and restores what it changed."""

    def __init__(self) -> None:
        self._thresholds = gc.get_threshold()
        self._is_ours = self._thresholds[0] in _PYTHONS_OWN and not gc.get_freeze_count()
        if self._is_ours:
            gc.freeze()
            gc.set_threshold(_YOUNG_OBJECTS, *self._thresholds[1:])

    def restore(self) -> None:
        if self._is_ours:
            self._is_ours = False
            gc.unfreeze()
            gc.set_threshold(*self._thresholds)
