"""Hub patterns, form safety and suggested fields on the recorded sites: python -m benchmarks.extraction CORPUS"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from parsel import Selector

from benchmarks.corpus import Site, labelled_sites, print_table
from sitecluster import cluster_hubs
from sitecluster.search.forms import find_searches
from sitecluster.search.results import Hub

# The true values, by selectors written for this check. Only the benchmark knows these sites.
TRUE_FIELDS = {
    "oscar": {
        "title": "//h1",
        "price": "//div[contains(@class, 'product_main')]/p[contains(@class, 'price_color')]",
        "UPC": "//tr[th='UPC']/td",
        "availability": "//div[contains(@class, 'product_main')]/p[contains(@class, 'availability')]",
    },
    "datasette": {
        f"column {n}": f"//table[contains(@class, 'rows-and-columns')]/tbody/tr/td[{n}]" for n in range(1, 20)
    },
    "wordpress": {
        "title": "//h1[contains(@class, 'entry-title')]",
        "date": "//span[@class='posted-on']/time[1]",
        # An author with a biography is named in a box, and the others in a byline.
        "author": "concat(//span[@class='byline']/a, substring-after(//h2[@class='author-title'], 'By '))",
    },
    "gitea": {
        "title": "//div[@id='issue-title-display']/h1/text()[normalize-space()][1]",
        "author": "(//div[contains(@class, 'issue-title-meta')]//a[not(contains(@href, '/src/'))])[1]",
    },
}
# What a form is for, by its markup, independently of how the product tells.
NOT_A_SEARCH = re.compile(
    r'type="(?:password|email|file)"|<textarea|action="[^"]*(?:login|sign_?up|basket|comment|/add/)', re.I
)


def hub_scores(site: Site, method: str) -> tuple[float, float] | None:
    """Ten-fold validation over hubs: precision and recall of the entity patterns on the labelled links."""
    hubs, entity = site.records("hubs"), site.about["entities"][0]
    links = [[url for url in Hub.read(hub["url"], hub["html"]).anchors if url in site.truth] for hub in hubs]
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


def field_scores(site: Site) -> dict[str, float]:
    """For each true field, the best share of held-back pages on which one suggested field has its value."""
    pages = site.pages()
    with TemporaryDirectory() as scratch:
        feed = Path(scratch, "pages.jsonl")
        sample = random.Random(0).sample(pages, 1500)
        feed.write_text("".join(json.dumps({"url": url, "html": html}) + "\n" for url, html in sample))
        options = ["--out", f"{scratch}/data", "--per-template", "100", "--test-share", "0.7"]
        subprocess.run(
            [sys.executable, "-m", "sitecluster", "export", str(feed), *options],
            check=True,
            capture_output=True,
        )
        templates = [
            list(map(json.loads, path.read_text().splitlines()))
            for path in Path(scratch).glob("data/*/records.jsonl")
        ]
    records = max(
        templates, key=lambda own: sum(site.truth[r["url"]] == site.about["entities"][0] for r in own)
    )
    held_back = [
        (record, Selector(dict(pages)[record["url"]])) for record in records if record["split"] == "test"
    ]
    scores = {}
    for name, xpath in TRUE_FIELDS[site.name].items():
        pairs = [
            (record, " ".join(page.xpath(f"string({xpath})").get("").split())) for record, page in held_back
        ]
        if any(value for _, value in pairs):
            scores[name] = max(
                mean((record[key] or "") == value for record, value in pairs) for key in records[0]
            )
    return scores


def main() -> None:
    sites = labelled_sites(Path(sys.argv[1]))
    hubs = {site.name: [hub_scores(site, method) for method in ("default", "paper")] for site in sites}
    scored = {name: [*both[0], *both[1]] for name, both in hubs.items() if both[0] and both[1]}
    scored["**mean**"] = list(map(mean, zip(*scored.values(), strict=True)))
    header = ["site", "precision", "recall", "paper: precision", "paper: recall"]
    print_table("Hubs", header, [[name, *(f"{value:.3f}" for value in row)] for name, row in scored.items()])
    forms = [sum(column) for column in zip(*map(form_counts, sites), strict=True)]
    print("\nOf {} distinct forms, {} were taken for a search, {} of them wrongly.".format(*forms))
    fields = {site.name: field_scores(site) for site in sites if site.name in TRUE_FIELDS}
    rows = [
        [name, ", ".join(f"{field} {share:.0%}" for field, share in own.items())]
        for name, own in fields.items()
    ]
    print_table("Suggested fields: right values on held-back pages", ["site", "fields"], rows)
    if min(share for own in fields.values() for share in own.values()) < 0.95:
        sys.exit("a suggested field is right on fewer than 95% of the pages")
    if forms[2]:
        sys.exit("a form that is not a search would have been submitted")


if __name__ == "__main__":
    main()
