"""The end of a crawl: results, stats, warnings and the table of templates."""

import logging

from scrapy.utils.asyncio import run_in_thread

from sitecluster.crawl.extension import CrawlExtension
from sitecluster.files import printable
from sitecluster.frontier.lanes import LOGIN_WALL, OUTAGE
from sitecluster.frontier.snapshot import Snapshot
from sitecluster.output.report.crawl_report import write_crawl_report
from sitecluster.output.results import Results
from sitecluster.output.table import table_text
from sitecluster.output.warnings import unmatched_warnings

logger = logging.getLogger("sitecluster")

results_written = object()
"""A signal, sent with `results` once the crawl's files are written."""

_FEW_WALLED = 20
_SHOWN_DOUBTS = 20


async def conclude(extension: CrawlExtension, reason: str) -> None:
    store, folder, boundary = extension.store, extension.folder, extension.boundary
    snapshot = extension.crawl.snapshot()
    lanes = snapshot.frontier.waiting()
    walled = sum(snapshot.frontier.size(lane) for lane in lanes if lane.placement.reason == LOGIN_WALL)
    is_empty = folder.is_held and not store.resumed and not extension.crawl.counts.get("answers")
    is_empty = is_empty and reason == "finished"
    was_in_vain = is_empty and not lanes
    if is_empty and lanes:
        logger.warning("Nothing was fetched: a rule skips the start requests (see skipped.tsv)")
    # The same few pages walled in two runs are private pages, and must not keep the crawl open for ever.
    walled_before = store.get("walled") if boundary.failure is None else None
    gives_up = walled_before is not None and int(walled_before) == walled and walled < _FEW_WALLED
    if boundary.failure is None and not was_in_vain:
        with boundary.around("writing the results"):
            store.put("walled", str(walled).encode())
            store.commit()
            # A long queue takes seconds to list, and other crawls may share the event loop.
            results = await run_in_thread(_write_results, extension, snapshot)
            extension.crawler.signals.send_catch_log(results_written, results=results)
    is_down = any(lane.placement.reason == OUTAGE for lane in lanes)
    if walled and not gives_up:
        logger.warning(
            "A login wall answered %d requests that earlier runs could fetch. They are kept: make sure that "
            "the spider's start requests log in and run again, or delete %s to start anew",
            walled,
            folder.path,
        )
    with boundary.around("closing the state"):
        extension.crawl.close(
            reason == "finished" and not is_down and (gives_up or not walled) and boundary.failure is None
        )
    if was_in_vain:
        folder.undo_new_state()
    folder.release()
    extension.publish_counts()


def _write_results(extension: CrawlExtension, snapshot: Snapshot) -> Results:
    results, folder = Results(snapshot), extension.folder.path
    results.write(folder)
    if extension.config.report:
        with extension.boundary.around("writing the report"):
            write_crawl_report(results, folder / "report.html")
    for name, value in results.stats().items():
        extension.crawler.stats.set_value(f"sitecluster/{name}", value)
    for warning in unmatched_warnings(results):
        logger.warning("%s", warning)
    if any(policy.growth.pages for policy in snapshot.sites):
        logger.info("Templates (results are in %s):\n%s", folder, table_text(results.summary.model))
    if coverage := results.summary.coverage:
        logger.info("Coverage: %s", coverage.sentence)
        for doubt in coverage.doubts[:_SHOWN_DOUBTS]:
            logger.log(
                logging.WARNING if snapshot.conclusion.is_finished else logging.INFO,
                "Doubt: %s",
                printable(doubt),
            )
    return results
