"""What searches and the browser add to a crawl's summary."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from sitecluster.output.summary import Summary
from sitecluster.steering.checks.coverage import Coverage
from sitecluster.store.base import Store
from sitecluster.store.scripted import logged_seen
from sitecluster.urls.parsing import site_of

_SHOWN_ENDPOINTS = 50


def search_tallies(store: Store) -> dict[str, dict[str, Any]]:
    """Of each site where a search found results."""
    tallies = {site: store.get_json(f"search/{site}") or {} for site in store.get_json("search/starts") or ()}
    return {site: tally for site, tally in tallies.items() if tally.get("found")}


def add_beyond_links(summary: Summary, store: Store) -> None:
    cut_off, addresses = defaultdict[str, dict[str, None]](dict), set[str]()
    for seen in logged_seen(store):
        for endpoint in seen["endpoints"]:
            if (address := endpoint.partition("?")[0]) not in addresses and len(addresses) < _SHOWN_ENDPOINTS:
                addresses.add(address)
                summary.endpoints[endpoint] = seen["page"]
        if seen["is_cut_off"]:
            cut_off[site_of(seen["page"])][seen["page"]] = None
    searched = search_tallies(store)
    if not searched and not cut_off:
        return
    whole = summary.coverage or Coverage("results")
    sites = dict(whole.sites)
    for site in {*searched, *cut_off}:
        tally = searched.get(site, {})
        coverage = sites.get(site) or Coverage(
            whole.counted, 0 if summary.coverage else tally.get("found", 0)
        )
        coverage = sites[site] = replace(coverage, doubts=[*coverage.doubts, *tally.get("doubts", ())])
        if tally.get("reported"):
            coverage.reached, coverage.reported = tally["reached"], tally["reported"]
            if (
                len(coverage.doubts) == 1
                and not coverage.not_followed
                and coverage.reached < coverage.reported
            ):
                coverage.bound = coverage.reported - coverage.reached
        if pages := list(cut_off.get(site, ())):
            coverage.bound = None
            coverage.doubts.append(
                f"{len(pages):,} lists, such as {pages[0]}, were still growing when the browser left them. "
                "Raise SITECLUSTER_BROWSER_ROUNDS, or call the list's endpoint."
            )
    summary.coverage = Coverage.of_sites(whole.counted, sites)
