"""Warnings of targets and rules that named something the crawl never met."""

from collections.abc import Iterator, Mapping
from typing import Any

from sitecluster.output.results import Results
from sitecluster.urls.parsing import site_of, split_url


def unmatched_warnings(results: Results) -> Iterator[str]:
    snapshot = results.snapshot
    config = snapshot.config
    known = {name for policy in snapshot.sites if policy.model for name in policy.model.by_id}
    for name in (*config.targets.ids, *snapshot.rules.rules.ids):
        if name not in known:
            yield f"No template has the id or name {name}; they come from a model, which SITECLUSTER_MODEL loads. A pattern starts with /"
    if not config.mode.seeks_targets or results.summary.change_counts:
        return
    for rule in config.targets.patterns:
        if not any(
            visit.is_answered and rule.matches(visit.url, split_url(visit.url)) for visit in snapshot.log
        ):
            yield f"The target {rule.text} matched no page of this crawl"
    for url in config.targets.examples:
        policy = snapshot.sites.find(site_of(url))
        if (
            policy
            and url not in results.row_lists()
            and policy.wanted.examples
            and results.target_pages[policy.site] <= len(policy.wanted.examples)
        ):
            yield f"The crawl found no other page like the example {url}"
    if not results.target_pages.total() and config.stored["SITECLUSTER_TARGETS"]:
        yield f"No page matched the targets {', '.join(config.stored['SITECLUSTER_TARGETS'])}"


def why_nothing(stats: Mapping[str, Any]) -> str:
    """Why a crawl got no good answer, from Scrapy's stats."""

    def endings(prefix: str) -> str:
        return ", ".join(
            name.removeprefix(prefix).rpartition(".")[2] for name in stats if name.startswith(prefix)
        )

    if stats.get("robotstxt/forbidden"):
        return "robots.txt forbids the start requests"
    if stats.get("offsite/filtered"):
        return "allowed_domains does not allow the start requests, or where they redirect to"
    if errors := endings("downloader/exception_type_count/"):
        return f"every request failed ({errors})"
    if statuses := endings("downloader/response_status_count/"):
        return f"the site answered only with status {statuses}"
    return "the spider made no request"
