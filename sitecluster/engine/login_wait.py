"""Whether requests that a login wall answered keep a crawl open for another run."""

import logging
from pathlib import Path

from sitecluster.engine.snapshot import Snapshot
from sitecluster.frontier.lanes import LOGIN_WALL

logger = logging.getLogger("sitecluster")
# So few pages, walled in two runs, are private pages.
_FEW_WALLED = 20
# However it looks, a wall that stands this many runs is there to stay, and a daily job must crawl again.
_MAX_RUNS = 3


def waits_for_login(snapshot: Snapshot, folder: Path, is_over: bool) -> bool:
    """Also notes what the next run needs to decide the same, and tells the user."""
    store, frontier = snapshot.store, snapshot.frontier
    lanes = [lane for lane in frontier.waiting() if lane.placement.reason == LOGIN_WALL]
    walled = sum(map(frontier.size, lanes))
    is_same = int(store.get("walled") or -1) == walled
    runs, is_partial = (store.get_json("wall") or (1, False)) if is_same else (0, False)
    is_partial |= bool(lanes) and all(
        snapshot.sites.owner(lane.bucket).walls.lets_others_in(lane.bucket) for lane in lanes
    )
    store.put("walled", str(walled).encode())
    store.put_json("wall", (runs + is_over, is_partial))
    if not walled:
        return False
    if is_same and (is_partial or walled < _FEW_WALLED or runs + 1 >= _MAX_RUNS):
        logger.warning("%d requests were refused again, and are given up; skipped.tsv lists them", walled)
        return False
    logger.warning(
        "A login wall answered %d requests where earlier runs got pages. They are kept: make sure that the "
        "spider's start requests log in and run again, or delete %s to start anew",
        walled,
        folder,
    )
    return True
