"""The end of a crawl: results, stats, warnings and the table of templates."""

import logging

from scrapy.utils.asyncio import run_in_thread

from sitecluster.crawl.placing import WALLED
from sitecluster.crawl.results import Results
from sitecluster.crawl.session import Session
from sitecluster.report.table import table_text
from sitecluster.terms.urls import site_of, split_url

logger = logging.getLogger("sitecluster")

_FEW_WALLED = 20


async def conclude(session: Session, reason: str) -> None:
    store, folder = session.store, session.folder
    lanes = session.frontier.lanes.by_id.values()
    walled = sum(lane.count for lane in lanes if lane.reason == WALLED)
    fetched_any = any(policy.pages for policy in session.sites.by_name.values())
    is_new = not store.resumed and not store.shared
    is_empty = not session.counts["answers"] and reason == "finished"
    was_in_vain = is_new and is_empty and not any(lane.head for lane in lanes)
    if is_new and is_empty and not was_in_vain:
        logger.warning("Nothing was fetched: a rule skips the start requests (see skipped.tsv)")
    # The same few pages walled in two runs are private pages, and must not keep the crawl open for ever.
    walled_before = store.get("walled") if session.failure is None else None
    gives_up = walled_before is not None and int(walled_before) == walled and walled < _FEW_WALLED
    if session.failure is None and not was_in_vain:
        with session.guard("writing the results"):
            store.put("walled", str(walled).encode())
            store.commit()
            # A long queue takes seconds to list, and other crawls may share the event loop.
            await run_in_thread(_write_results, session, fetched_any)
    if walled and not gives_up:
        logger.warning(
            "A login wall answered %d requests that earlier runs could fetch. They are kept: make sure that "
            "the spider's start requests log in and run again, or delete %s to start anew",
            walled,
            folder.path,
        )
    with session.guard("closing the state"):
        store.close(finished=reason == "finished" and (gives_up or not walled) and session.failure is None)
    if was_in_vain:
        folder.undo_new_state()
    folder.release()
    for name, count in session.counts.items():
        session.crawler.stats.set_value(f"sitecluster/{name}", count)


def _write_results(session: Session, fetched_any: bool) -> None:
    results = session.results = Results(session.frontier)
    results.write(session.folder.path)
    if session.config.report:
        with session.guard("writing the report"):
            from sitecluster.crawl.reporting import write_crawl_report

            write_crawl_report(results, session.folder.path / "report.html")
    counts, summary = session.counts, results.summary
    counts["templates"] = len(summary.model.templates)
    counts["sites"] = len({template.site for template in summary.model.templates})
    counts["targets"] = results.target_pages
    for skipped in summary.skipped:
        if skipped.is_parked:
            counts.update({"parked": skipped.count, f"parked/{skipped.kind}": skipped.count})
    _warn_of_unmatched(session, results)
    if fetched_any:
        logger.info("Templates (results are in %s):\n%s", session.folder.path, table_text(summary.model))


def _warn_of_unmatched(session: Session, results: Results) -> None:
    config, policies = session.config, session.sites.by_name.values()
    known = {name for policy in policies if policy.model for name in policy.model.by_id}
    for name in (*config.targets.ids, *session.frontier.placer.rules.ids):
        if name not in known:
            logger.warning(
                "No template has the id %s; ids come from a model, which SITECLUSTER_MODEL loads", name
            )
    if config.mode != "focus":
        return
    visits = [visit.url for policy in policies for visit in policy.visits if visit.is_page]
    for rule in config.targets.patterns:
        if not any(rule.matches(url, split_url(url)) for url in reversed(visits)):
            logger.warning("The target %s matched no page of this crawl", rule.text)
    for url in config.targets.examples:
        policy = session.sites.get(site_of(url))
        if policy.examples and policy.target_pages <= len(policy.examples):
            logger.warning("The crawl found no other page like the example %s", url)
    if not results.target_pages:
        logger.warning("No page matched the targets %s", ", ".join(config.stored["SITECLUSTER_TARGETS"]))
