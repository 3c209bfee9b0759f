"""Hub patterns, form safety and capped registers: python -m benchmarks.search CORPUS"""

import re
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks.corpus import Site, labelled_sites, print_table
from sitecluster import cluster_hubs
from sitecluster.page.page import Page
from sitecluster.search.forms.searches import find_searches
from sitecluster.search.hubs.hub import Hub
from tests.registers import Register, harvest

REGISTERS = {
    "a price range; even prices": (["price"], {}),
    "a price range; skewed prices": (["price"], {"prices": "skewed"}),
    "a price range; prices in four clumps": (["price"], {"prices": "clumps"}),
    "a range of whole numbers": (["price"], {"prices": "whole"}),
    "a date range": (["day"], {}),
    "a price range; no counts": (["price"], {"counts": False}),
    "a price range; skewed prices, no counts": (["price"], {"counts": False, "prices": "skewed"}),
    "two menus, of 24 and 12 options (at least 288 queries)": (["county", "kind"], {}),
    "words, two menus, a range and three controls that split nothing": (
        ["q", "county", "kind", "price", "theme", "way"],
        {},
    ),
}
# What a form is for, by its markup, independently of how the product tells.
NOT_A_SEARCH = re.compile(
    r'type="(?:password|email|file)"|<textarea|action="[^"]*(?:login|sign_?up|basket|comment|/add/)', re.I
)


def hub_scores(site: Site, method: str) -> tuple[float, float] | None:
    """Ten-fold validation over hubs: precision and recall of the entity patterns on the labelled links."""
    hubs, entity = site.records("hubs"), site.about["entities"][0]
    links = [
        [url for url in Hub(Page.parse(hub["url"], hub["html"])).anchors if url in site.truth] for hub in hubs
    ]
    if sum(site.truth[url] == entity for own in links for url in own) < len(hubs) or not hubs:
        return None
    counts: Counter[tuple[bool, bool]] = Counter()
    for fold in range(10):
        model = cluster_hubs([hub for number, hub in enumerate(hubs) if number % 10 != fold], method=method)
        entities = {template.id for template in model.templates if template.entity}
        for url in {url for own in links[fold::10] for url in own}:
            match = model.classify(url)
            counts[bool(match and match.template in entities), site.truth[url] == entity] += 1
    right = counts[True, True]
    return right / max(1, right + counts[True, False]), right / (right + counts[False, True])


def form_counts(site: Site) -> tuple[int, int, int]:
    """Distinct forms, those taken for a search, and those taken for one wrongly."""
    forms = {}
    for url, html in site.pages():
        for form in re.findall(r"<form\b.*?</form>", html, re.DOTALL | re.IGNORECASE):
            forms[
                tuple(re.findall(r'<form\b|\b(?:name|type|method)="[^"]*"', form)),
                bool(NOT_A_SEARCH.search(form)),
            ] = url, form
    taken = [key for key, (url, form) in forms.items() if find_searches(form, url, "utf-8", typing=True)]
    return len(forms), len(taken), sum(is_other for _, is_other in taken)


def harvests(controls: list[str], options: dict[str, object]) -> list[str]:
    """The fewest rows and the most requests, over three registers."""
    runs = [harvest(Register(5000, *controls, seed=seed, **options)) for seed in range(3)]
    return [f"{min(len(rows) for _, rows in runs):,}", f"{max(searcher.requests for searcher, _ in runs):,}"]


def main() -> None:
    sites = labelled_sites(Path(sys.argv[1]))
    hubs = {site.name: [hub_scores(site, method) for method in ("default", "paper")] for site in sites}
    scored = {name: [*both[0], *both[1]] for name, both in hubs.items() if both[0] and both[1]}
    scored["**mean**"] = list(map(mean, zip(*scored.values(), strict=True)))
    header = ["site", "precision", "recall", "paper: precision", "paper: recall"]
    print_table("Hubs", header, [[name, *(f"{value:.3f}" for value in row)] for name, row in scored.items()])
    forms = [sum(column) for column in zip(*map(form_counts, sites), strict=True)]
    print("\nOf {} distinct forms, {} were taken for a search, {} of them wrongly.".format(*forms))
    rows = [[name, *harvests(*kind)] for name, kind in REGISTERS.items()]
    print_table(
        "5,000 rows capped at 50, so at least 100 queries", ["the form has", "rows", "requests"], rows
    )
    if forms[2]:
        sys.exit("a form that is not a search would have been submitted")


if __name__ == "__main__":
    main()
