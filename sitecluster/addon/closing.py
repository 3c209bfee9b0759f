"""The end of a crawl: results, stats, warnings and the table of templates."""

import logging
from operator import attrgetter
from pathlib import Path

from scrapy.utils.asyncio import run_in_thread

from sitecluster.crawl.components import fail_command
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.errors import InputError
from sitecluster.files import printable
from sitecluster.output.results import Results, mark_unfinished
from sitecluster.output.warnings import unmatched_warnings, why_nothing
from sitecluster.output.words import SHOWN_DOUBTS
from sitecluster.steering.checks.coverage import Coverage
from sitecluster.steering.engine.opening import MODEL_FILE
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.logins import waits_for_login
from sitecluster.steering.queue.lanes import LOGIN_LOST, LOGIN_WALL, OUTAGE, ROBOTS_UNREAD, Reason
from sitecluster.store.base import ROW_LISTS
from sitecluster.urls.parsing import site_of

logger = logging.getLogger("sitecluster")

results_written = object()
"""A signal, sent with `results` once the crawl's files are written."""

RECORDS_FAILED = "sitecluster/records_failed"
STOPPED = "sitecluster/stopped_sites"
_NO_RECORDS = (
    "The records could not be written, and the log says why. The pages are kept, so run the same crawl again."
)
_ADVICE = {
    LOGIN_LOST: (
        "the login is missing or has expired. Earlier results are kept. Give a login with --cookie, --cookies or "
        "--header (SITECLUSTER_COOKIE, SITECLUSTER_COOKIES, SITECLUSTER_HEADER), and run the same crawl again"
    ),
    ROBOTS_UNREAD: (
        "its robots.txt answered with a server error, which forbids every page. Earlier results are kept. Run the "
        "same crawl again later"
    ),
}


async def conclude(extension: CrawlExtension, reason: str) -> bool:
    """Returns whether the crawl is finished, so that the next run begins anew."""
    folder, boundary = extension.folder, extension.boundary
    is_over = reason == "finished"
    if boundary.failure is None:
        with boundary.around("writing the results"):
            is_over = await _conclude_state(extension, is_over)
    is_over = is_over and boundary.failure is None
    was_in_vain = _is_empty(extension, reason == "finished") and not extension.crawl.has_waiting
    was_in_vain |= (
        _is_new(extension) and bool(extension.crawl.closed_sites) and not extension.crawl.counts.get("pages")
    )
    with boundary.around("closing the state"):
        extension.store.close(is_over)
    if was_in_vain:
        folder.undo_new_state()
    if is_over and boundary.failure is None:
        extension.feeds.note_finished()
    folder.release()
    extension.publish_counts()
    return is_over


def _is_new(extension: CrawlExtension) -> bool:
    return extension.folder.is_held and not extension.store.resumed


def _is_empty(extension: CrawlExtension, is_over: bool) -> bool:
    return _is_new(extension) and is_over and not extension.crawl.counts.get("answers")


def _note_scripts(extension: CrawlExtension) -> None:
    """What an entity's own page would load, such as further reviews, hides no other entity. So it is no doubt."""
    hint, crawl = extension.script_hint, extension.crawl
    if hint.growing and extension.config.records and not extension.store.get(ROW_LISTS):
        for number, url in enumerate(sorted(hint.growing.keys() & Results(crawl.snapshot()).target_urls())):
            hint.explain(url)
            if not number:
                logger.warning(
                    "Scripts seem to load more on pages such as %s. To get that, add --browser", url
                )
    if hint.is_due(crawl.counts.get("pages", 0)):
        crawl.state.log.doubt(site_of(hint.url), f"{hint}.")


def _goes_on_without_some_sites(snapshot: Snapshot) -> bool:
    """Among a list of sites, one's failure stops no other, and does not keep the next run from beginning anew."""
    answering = (policy for policy in snapshot.sites if policy.site not in snapshot.sites.down)
    return bool(snapshot.config.sites_file) and any(policy.growth.pages for policy in answering)


def _say_why_nothing(extension: CrawlExtension) -> None:
    # The command names a start URL that failed itself.
    level = logging.INFO if getattr(extension.spider, "failed_starts", None) else logging.WARNING
    logger.log(level, "Nothing was fetched: %s", why := why_nothing(extension.crawler.stats.get_stats()))
    _write_failure(extension, f"Nothing was fetched: {why}.")


async def _conclude_state(extension: CrawlExtension, is_over: bool) -> bool:
    _note_scripts(extension)
    snapshot = extension.crawl.snapshot()
    extension.crawl.release()
    lanes = snapshot.frontier.waiting()
    closed, goes_on = extension.crawl.closed_sites, _goes_on_without_some_sites(snapshot)
    if closed and not goes_on:
        await run_in_thread(_stop_at_closed_sites, extension, snapshot, closed)
        return False
    if _is_empty(extension, is_over):
        if not lanes:
            _say_why_nothing(extension)
            return is_over
        logger.warning("Nothing was fetched: a rule skips the start requests (see skipped.tsv)")
    is_walled = _waits_for_login(extension, snapshot, is_over)
    extension.store.commit()
    # A long queue takes seconds to list, and other crawls may share the event loop.
    is_held_up = is_walled or OUTAGE in map(attrgetter("placement.reason"), lanes)
    is_over = is_over and (goes_on or not is_held_up)
    results = await run_in_thread(_write_results, extension, snapshot, is_over)
    extension.crawler.signals.send_catch_log(results_written, results=results)
    # Without its records a crawl is not finished: the same command writes them once the cause is mended.
    return is_over and not extension.crawler.stats.get_value(RECORDS_FAILED)


def _waits_for_login(extension: CrawlExtension, snapshot: Snapshot, is_over: bool) -> bool:
    sites, lanes = (
        snapshot.sites,
        [lane for lane in snapshot.frontier.waiting() if lane.placement.reason == LOGIN_WALL],
    )
    walled = sum(map(snapshot.frontier.size, lanes))
    lets_others_in = all(
        sites.walls[sites.owner(lane.bucket).site].lets_others_in(lane.bucket) for lane in lanes
    )
    if is_waiting := waits_for_login(snapshot.store, walled, lets_others_in, is_over):
        logger.warning(
            "A login wall answered %d requests where earlier runs got pages. They are kept: make sure that the "
            "spider's start requests log in and run again, or delete %s to start anew",
            walled,
            extension.folder.path,
        )
    return is_waiting


def _write_failure(extension: CrawlExtension, doubt: str) -> None:
    """Earlier results stay, and the account must not pass for this run's."""
    coverage = mark_unfinished(extension.config, extension.folder.path, extension.access.secrets.mask(doubt))
    extension.crawler.stats.set_value("sitecluster/coverage/status", coverage.status)


def _stop_at_closed_sites(extension: CrawlExtension, snapshot: Snapshot, closed: dict[str, Reason]) -> None:
    """The results of an earlier run stay, and only the account says what became of this one."""
    folder = extension.folder.path
    results = Results(snapshot)
    (results.write_account if (folder / MODEL_FILE).is_file() else results.write)(folder)
    for site, reason in closed.items():
        logger.error("Stopped crawling %s: %s", site, _ADVICE[reason])
    extension.crawler.stats.set_value(STOPPED, len(closed))
    fail_command()


def _write_records(extension: CrawlExtension, results: Results, is_over: bool) -> bool:
    """Return whether the folder's earlier results stay, since this run was blocked."""
    from sitecluster.output.records.concluding import Concluding

    concluding, stats = Concluding(results, extension.folder.path), extension.crawler.stats
    stats.set_value(RECORDS_FAILED, 1)
    with extension.boundary.around("writing the records"):
        try:
            concluding.write(is_over)
            stats.set_value(RECORDS_FAILED, 0)
        except InputError as error:
            logger.error(
                "No records were written: %s. The pages are kept, so correct that and run it again",
                printable(str(error)),
            )
    if stats.get_value(RECORDS_FAILED):
        fail_command()
        results.summary.coverage = mark_unfinished(extension.config, extension.folder.path, _NO_RECORDS)
        return False
    for name, count in concluding.counts.items():
        stats.set_value(f"sitecluster/{name}", count)
    return concluding.has_kept_earlier_results


def _write_results(extension: CrawlExtension, snapshot: Snapshot, is_over: bool) -> Results:
    results, folder = Results(snapshot), extension.folder.path
    makes_records = extension.config.records or extension.config.refresh
    if makes_records and _write_records(extension, results, is_over):
        results.write_account(folder)
    else:
        results.write(folder)
    if extension.config.report:
        from sitecluster.output.report.crawl_report import write_crawl_report

        with extension.boundary.around("writing the report"):
            write_crawl_report(results, folder / "report.html", folder)
    for name, value in results.stats().items():
        extension.crawler.stats.set_value(f"sitecluster/{name}", value)
    _log_results(results, folder)
    if coverage := results.summary.coverage:
        extension.crawler.stats.set_value("sitecluster/coverage/status", coverage.status)
        # The command shows the doubts itself, after all else.
        _log_account(coverage, is_news=snapshot.conclusion.is_finished and not extension.access.is_own_spider)
    return results


def _log_results(results: Results, folder: Path) -> None:
    for warning in unmatched_warnings(results):
        logger.warning("%s", warning)
    if any(policy.growth.pages for policy in results.snapshot.sites):
        from sitecluster.output.table import table_text

        logger.info("Templates (results are in %s):\n%s", folder, table_text(results.summary.model))
    if table := results.summary.table:
        logger.info("Records:\n%s", "\n".join(map(printable, table.lines())))
    for endpoint, page in results.summary.endpoints.items():
        logger.info("The list on %s comes from %s", printable(page), printable(endpoint))
    if counts := results.summary.change_counts:
        logger.info("Changes: %s", ", ".join(f"{count:,} {kind}" for kind, count in counts.items()))


def _log_account(coverage: Coverage, is_news: bool) -> None:
    logger.info("%s", coverage.sentence)
    for doubt in coverage.doubts[:SHOWN_DOUBTS]:
        logger.log(logging.WARNING if is_news else logging.INFO, "%s", printable(doubt))
