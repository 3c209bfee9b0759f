"""Warnings of targets and rules that named something the crawl never met."""

from collections.abc import Iterator

from sitecluster.output.results import Results
from sitecluster.urls.parsing import site_of, split_url


def unmatched_warnings(results: Results) -> Iterator[str]:
    snapshot = results.snapshot
    config = snapshot.config
    known = {name for policy in snapshot.sites if policy.model for name in policy.model.by_id}
    for name in (*config.targets.ids, *snapshot.rules.rules.ids):
        if name not in known:
            yield f"No template has the id {name}; ids come from a model, which SITECLUSTER_MODEL loads"
    if not config.mode.seeks_targets:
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
            and policy.wanted.example_urls
            and results.target_pages[policy.site] <= len(policy.wanted.example_urls)
        ):
            yield f"The crawl found no other page like the example {url}"
    if not results.target_pages.total():
        yield f"No page matched the targets {', '.join(config.stored['SITECLUSTER_TARGETS'])}"
