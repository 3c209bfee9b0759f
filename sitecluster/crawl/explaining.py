"""Why a crawl did what it did with one URL, in a few plain lines."""

import json

from sitecluster.crawl.frontier import Frontier
from sitecluster.crawl.lanes import Kind
from sitecluster.crawl.placing import Link
from sitecluster.crawl.probing import reason_of
from sitecluster.crawl.results import Results
from sitecluster.model.model import Model, site_model
from sitecluster.policy.buckets import Origin
from sitecluster.policy.groups import BucketState
from sitecluster.policy.site import SitePolicy
from sitecluster.terms.urls import Url, split_url

Lines = list[tuple[str, str]]


def explain_by_model(model: Model, spelled: str, template_id: str | None = None) -> Lines:
    url = split_url(spelled)
    site = site_model(model, url.site)
    if site is None:
        known = ", ".join(sorted({template.site for template in model.templates})[:5])
        return [
            ("url", spelled),
            ("template", f"unknown: the model is of {known or 'no site'}, not {url.site}"),
        ]
    match = site.match(url)
    template = site.by_id.get(template_id or (match.template if match else ""))
    if template is None:
        return [("url", spelled), ("pattern", "none matches"), ("template", "unknown"), ("role", "unknown")]
    sure = f" (confidence {match.confidence:g})" if match and match.template == template.id else ""
    return [
        ("url", spelled),
        ("pattern", site.pattern_of(url, template.id) + sure),
        ("template", f"{template.id}: {template.pages:,} pages fetched of {template.urls:,} known URLs"),
        ("role", template.role),
    ]


def explain_by_crawl(frontier: Frontier, spelled: str) -> Lines:
    results = Results(frontier)
    url = split_url(spelled)
    if not url.site and len(frontier.sites.by_name) == 1:
        url = url._replace(site=next(iter(frontier.sites.by_name)))
    policy = frontier.sites.get(url.site)
    verdict, state, template = _fate(frontier, results, policy, spelled, url)
    lines = [*explain_by_model(results.summary.model, spelled, template), ("verdict", verdict)]
    for tally in dict.fromkeys(state.chain[:2] if state else ()):
        counted = f"{tally.fetched:,} fetches of {tally.label}"
        if policy.mode != "observe":
            counted += f": {tally.wins:,} brought or led to what {policy.mode} mode wants"
            counted += f", the last {tally.fruitless:,} did not" if tally.fruitless else ""
        if tally.fetched and ("evidence", counted) not in lines:
            lines.append(("evidence", counted))
    return lines if lines[-1][0] == "evidence" else [*lines, ("evidence", "no URL like it was fetched")]


def _fate(
    frontier: Frontier, results: Results, policy: SitePolicy, spelled: str, url: Url
) -> tuple[str, BucketState | None, str | None]:
    def is_it(other: str) -> bool:
        parts = split_url(other)
        return parts[:2] == url[:2] and sorted(parts.params) == sorted(url.params)

    dropped = [reason for other, reason in map(json.loads, frontier.store.records("dropped")) if is_it(other)]
    for _, visit in results.visits():
        if is_it(visit.url):
            found = f": {visit.finding}" if policy.mode != "observe" or not visit.is_page else ""
            return "; ".join([f"fetched{found}", *dropped]), policy.states.get(visit.bucket), visit.template
    for lane in frontier.lanes.by_id.values():
        if lane.policy is policy and any(is_it(entry.url) for entry in frontier.store.entries(lane.id)):
            verdict = f"parked, {reason}" if (reason := reason_of(lane)) else "queued"
            return verdict, lane.state, policy.likely_template(lane.state, url)
    if dropped:
        return f"not fetched, {dropped[0]}", None, None
    state = policy.bucket_for(spelled, url, 0, Origin.PLAIN, learn=False)
    kind, reason = frontier.placer.place(policy, state, spelled, url, Link())
    if kind is Kind.NORMAL and (tally := policy.judge(state).parked_by):
        reason = policy.goal.explain(tally)
    would = (
        f"parked, {reason}" if reason else "fetched early, by rule" if kind is Kind.PROMOTED else "fetched"
    )
    return f"the crawl met no link to it; it would be {would}", state, None
