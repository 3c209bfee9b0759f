"""Why a crawl did what it did with one URL, in a few plain lines."""

from sitecluster.model.model import Model, site_model
from sitecluster.output.results import Results
from sitecluster.steering.checks.ending import reason_against
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.policy.buckets import Origin
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import Kind
from sitecluster.steering.queue.links import Link
from sitecluster.urls.parsing import Url, split_url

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
    named = f" ({template.name})" if template.name else ""
    sure = f" (confidence {match.confidence:g})" if match and match.template == template.id else ""
    return [
        ("url", spelled),
        ("pattern", site.pattern_of(url, template.id) + sure),
        (
            "template",
            f"{template.id}{named}: {template.pages:,} pages fetched of {template.urls:,} known URLs",
        ),
        ("role", template.role),
    ]


def explain_by_crawl(snapshot: Snapshot, spelled: str) -> Lines:
    results, url = Results(snapshot), split_url(spelled)
    if not url.site and len(snapshot.sites) == 1:
        url = url._replace(site=next(iter(snapshot.sites)).site)
    policy = snapshot.sites.open(url.site)
    verdict, bucket, template = _fate(results, policy, spelled, url)
    evidence = _evidence(results, policy, url, bucket) or ["no URL like it was fetched"]
    lines = explain_by_model(results.summary.model, spelled, template)
    return [*lines, ("verdict", verdict), *(("evidence", line) for line in evidence)]


def _evidence(results: Results, policy: SitePolicy, url: Url, bucket: int | None) -> list[str]:
    pattern = policy.pattern_for(url)
    fetched = sum(
        owner is policy and pattern.matches(split_url(visit.url)) for owner, visit in results.visits()
    )
    lines = [f"{fetched:,} fetches of {pattern.text}"] * bool(fetched)
    if bucket and policy.mode.steers and (tally := policy.state(bucket).tally).fetched:
        missed = f"; the last {tally.run:,} brought none" * bool(tally.run)
        lines.append(
            f"{tally.fetched:,} links like it from the same place brought or led to {tally.finds:,} wanted pages{missed}"
        )
    return lines


def _fate(results: Results, policy: SitePolicy, spelled: str, url: Url) -> tuple[str, int | None, str | None]:
    """What became of a URL, its bucket and its template."""
    snapshot = results.snapshot

    def is_it(other: str) -> bool:
        return split_url(other).identity == url.identity

    dropped = [reason for other, reason in snapshot.log.dropped() if is_it(other)]
    if visits := [visit for _, visit in results.visits() if is_it(visit.url)]:
        visit = visits[-1]
        found = f": {visit.finding}" if policy.mode.steers or not visit.is_page else ""
        return "; ".join([f"fetched{found}", *dropped]), visit.bucket, visit.template
    for lane in snapshot.frontier.waiting(policy.buckets):
        if any(is_it(entry.url) for entry in snapshot.frontier.entries(lane)):
            verdict = f"skipped, {reason.sentence}" if (reason := snapshot.reason_of(lane)) else "queued"
            return verdict, lane.bucket, policy.likely_template(lane.bucket, url)
    if dropped:
        return f"not fetched, {dropped[0]}", None, None
    pattern = policy.pattern_for(url)
    alike = [b for b in policy.buckets if policy.pattern_for(split_url(policy.example_of(b))) == pattern]
    bucket = max(alike, key=lambda b: policy.state(b).queued, default=0) or policy.bucket_for(
        spelled, url, 0, Origin.PLAIN
    )
    snapshot.sites.enrol(policy, bucket)
    kind, reason = snapshot.rules.place(policy, bucket, spelled, url, Link())
    if kind is Kind.NORMAL:
        reason = reason_against(policy, bucket)
    would = (
        f"skipped, {reason.sentence}"
        if reason
        else "fetched early, by rule"
        if kind is Kind.PROMOTED
        else "fetched"
    )
    return f"the crawl met no link to it; it would be {would}", bucket, None
