"""Taking over a job that Scrapy's own scheduler paused, so that adding the add-on loses no request."""

import json
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.statscollectors import DummyStatsCollector
from scrapy.utils.misc import load_object

from sitecluster.crawl.frontier import Offer
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.requests import STEERABLE_KEY
from sitecluster.crawl.session import Session
from sitecluster.errors import StateError

logger = logging.getLogger("sitecluster")

_QUEUE, _TAKEN_OVER = "requests.queue", "requests.queue.taken-over"


def take_over_paused_job(session: Session, intake: Intake) -> None:
    jobdir = Path(session.crawler.settings["JOBDIR"])
    active = jobdir / _QUEUE / "active.json"
    try:
        if not active.is_file() or not json.loads(active.read_bytes()):
            return
        # The mark is committed with the requests, so a kill before the rename cannot queue them twice.
        if not session.store.get("taken over"):
            count = _copy_requests(session, intake, jobdir)
            session.store.put("taken over", b"1")
            session.store.commit()
            logger.warning("Took over %d requests that Scrapy's scheduler had queued in %s", count, jobdir)
        shutil.rmtree(jobdir / _TAKEN_OVER, ignore_errors=True)
        (jobdir / _QUEUE).rename(jobdir / _TAKEN_OVER)
    except StateError:
        raise
    except Exception as error:
        # Unpickling the user's objects can raise anything.
        raise StateError(f"cannot take over the paused queue in {jobdir}: {error!r}") from error
    intake.reentry.expect_logins()


def _copy_requests(session: Session, intake: Intake, jobdir: Path) -> int:
    crawler, settings = session.crawler, session.crawler.settings
    seen: Any = RFPDupeFilter(str(jobdir))
    seen.close("read")
    # Scrapy keeps hex before 2.19, and bytes since.
    for fingerprint in getattr(seen, "_fingerprints", None) or map(
        bytes.fromhex, vars(seen).get("fingerprints", ())
    ):
        session.store.note_seen(fingerprint)
    count = 0
    # Reading a disk queue empties it, so read a copy.
    with TemporaryDirectory(dir=jobdir) as copy:
        shutil.copytree(jobdir / _QUEUE, Path(copy, _QUEUE))
        disk, memory, priority = (
            load_object(settings[f"SCHEDULER_{n}_QUEUE"]) for n in ("DISK", "MEMORY", "PRIORITY")
        )
        stock = StockScheduler(
            BaseDupeFilter(), copy, disk, memory, False, DummyStatsCollector(crawler), priority, crawler
        )
        stock.open(session.spider)
        while (request := stock.next_request()) is not None:
            request.meta[STEERABLE_KEY] = not request.meta.get("is_start_request")
            count += intake.store(request, Offer(request.url, priority=request.priority))
        stock.close("finished")
    return count
