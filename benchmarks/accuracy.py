"""Accuracy per site, beside the paper and the peers: python -m benchmarks.accuracy CORPUS"""

import argparse
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks import peers
from benchmarks.corpus import OUT, Site, labelled_sites, print_table
from benchmarks.disguises import DISGUISES
from sitecluster.learn.all_sites import Clustering, cluster_corpus
from sitecluster.learn.corpus import Corpus, read_corpus
from sitecluster.learn.options import Options
from sitecluster.page.html import parse_html
from sitecluster.page.outline import walk
from sitecluster.page.saved import SavedPage
from sitecluster.page.terms import StructureReader
from sitecluster.urls.columns import strings

Scores = dict[str, tuple[float, float] | None]

KINDS = ("sites", "mirrors", "urls")
ALPHAS = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 8)
# Under today's figures by a margin, so that CI fails on a real loss and not on rounding.
FLOORS = {
    ("sites", "content", 0): 0.975,
    ("sites", "content", 1): 0.94,
    ("sites", "300 pages", 0): 0.92,
    ("sites", "URLs", 0): 0.82,
    ("mirrors", "content", 0): 0.98,
    ("mirrors", "content", 1): 0.95,
    ("urls", "URLs", 0): 0.92,
}


def run(corpus: Corpus, options: Options | None = None) -> Clustering:
    return cluster_corpus(corpus, options or Options())


def read(pages: list[tuple[str, str]], options: Options | None = None) -> Corpus:
    return read_corpus((SavedPage(*page) for page in pages), options or Options())


def read_disguised(pages: list[tuple[str, str]], disguise: str) -> Corpus:
    reader = StructureReader.shared()
    corpus = Corpus(urls=strings([url for url, _ in pages]))
    for url, html in pages:
        root = parse_html(html)
        DISGUISES[disguise](root, url)
        corpus.pages[url] = walk(root, with_facts=False).terms
        corpus.names.update(reader.names_of([corpus.pages[url]]))
    return corpus


def measure(site: Site, full: bool) -> tuple[Scores, tuple[int, int]]:
    """Scores by column, and how many confident answers were given and right."""

    def score(corpus: Corpus, options: Options | None = None) -> tuple[float, float]:
        return site.score(run(corpus, options).assignments.templates())

    urls, pages = list(site.truth), site.pages()
    bare = Corpus(urls=strings(urls))
    scores: Scores = {}
    confident = 0, 0
    if pages:
        corpus = read(pages)
        scores["content"] = score(corpus)
        scores["300 pages"], confident = from_sample(site, corpus)
        if full:
            scores |= {name: score(read_disguised(pages, name)) for name in DISGUISES}
            paper = Options("paper", alpha=0.2)
            scores["paper, content"] = score(read(pages, paper), paper)
            scores["CP-SL"] = site.score(peers.cp_sl(pages))
    scores["URLs"] = score(bare)
    if full:
        from benchmarks.drain import drain3

        scores["paper, URLs"] = score(bare, Options("paper"))
        scores["Drain3"] = site.score(drain3(urls))
        scores["urlclustering"] = ((found := peers.urlclustering(urls)) and site.score(found)) or None
        scores["one cluster"] = site.score(dict.fromkeys(urls, "all"))
    return scores, confident


def from_sample(site: Site, corpus: Corpus) -> tuple[tuple[float, float], tuple[int, int]]:
    """Fit on 300 random pages and classify every URL; the mean of three draws."""
    scores, given, right = [], 0, 0
    for seed in range(3):
        sample = random.Random(seed).sample(sorted(corpus.pages), min(300, len(corpus.pages)))
        clustering = run(Corpus({url: corpus.pages[url] for url in sample}, corpus.names, strings(sample)))
        matches = {url: clustering.model.classify(url) for url in site.truth}
        scores.append(site.score({url: match.template if match else "" for url, match in matches.items()}))
        members: dict[str, list[str]] = {}
        for url, template in clustering.assignments.templates().items():
            members.setdefault(template, []).append(site.truth[url])
        script = {template: max(set(labels), key=labels.count) for template, labels in members.items()}
        for url in site.truth.keys() - set(sample):
            if (match := matches[url]) and match.confidence >= 0.9:
                given += 1
                right += script[match.template] == site.truth[url]
    return (mean(s[0] for s in scores), mean(s[1] for s in scores)), (given, right)


def paper_curve(site: Site) -> list[tuple[float, float]]:
    urls = random.Random(0).sample(sorted(site.truth), min(5000, len(site.truth)))
    points = []
    for alpha in ALPHAS:
        found = run(Corpus(urls=strings(urls)), Options("paper", alpha=alpha)).assignments.templates()
        lines = ["url\ttemplate", *(f"{url}\t{template}" for url, template in found.items())]
        figures = site.scorer.subset(site.truth, site.about, lines)
        points.append((figures["entity_r"], figures["entity_p"]))
    return points


def draw_curve(curves: list[list[tuple[float, float]]]) -> None:
    from matplotlib.figure import Figure

    points = [(mean(r for r, _ in step), mean(p for _, p in step)) for step in zip(*curves, strict=True)]
    figure = Figure(figsize=(5.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points, strict=True), marker="o")
    for alpha, point in zip(ALPHAS, points, strict=True):
        axes.annotate(f"α={alpha}", point, textcoords="offset points", xytext=(5, 4), fontsize=8)
    axes.set(xlabel="entity recall", ylabel="entity precision", title="The paper's Mdl-U over α, all sites")
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "paper-alpha.png", dpi=110)
    print(f"\nDrew {OUT / 'paper-alpha.png'}")


def awkward_inputs(corpus: Path) -> None:
    """A wiki, and small inputs that each come from one script."""
    wiki = Site(corpus / "cases" / "dokuwiki")
    scores = [
        wiki.score(run(given).assignments.templates())[0]
        for given in (read(wiki.pages()), Corpus(urls=strings(list(wiki.truth))))
    ]
    print("\nThe wiki's entity F1: {:.3f} with content, {:.3f} from URLs alone.".format(*scores))
    sets = [Site(folder) for folder in sorted((corpus / "fields").glob("*/"))]
    pages = {site.name: [(record["url"], record["html"]) for record in site.records()] for site in sets}
    for seed in range(3):
        drawn = {name: random.Random(seed).sample(own, min(25, len(own))) for name, own in pages.items()}
        split = [name for name, own in drawn.items() if len(run(read(own)).model.templates) > 1]
        print(
            f"Of {len(sets)} inputs of up to 25 pages of one script, these split: {', '.join(split) or 'none'}."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with sites/, urls/ and bin/score")
    parser.add_argument("--check", action="store_true", help="skip the baselines, and fail under the floors")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    args = parser.parse_args()
    failures = []
    with ProcessPoolExecutor(2) as pool:
        for kind in args.kinds:
            sites = labelled_sites(args.corpus, kind)
            scores, confident = zip(*pool.map(partial(measure, full=not args.check), sites), strict=True)
            means = {c: [mean(s[c][i] for s in scores if s[c]) for i in (0, 1)] for c in scores[0]}
            rows = [
                [name, *(f"{pair[0]:.3f} / {pair[1]:.3f}" if pair else "failed" for pair in row.values())]
                for name, row in zip(
                    [*(site.name for site in sites), "**mean**"], [*scores, means], strict=True
                )
            ]
            print_table(f"{kind}: entity F1 / B-cubed F1", ["site", *means], rows)
            if given := sum(count for count, _ in confident):
                share = sum(right for _, right in confident) / given
                print(
                    f"\nOf {given:,} unfetched URLs given a confidence of 0.9 or more, {share:.1%} were right."
                )
                failures += ["confidence is not honest"] if share < 0.9 else []
            for (where, column, index), floor in FLOORS.items():
                if where == kind and means[column][index] < floor:
                    failures.append(f"{kind}, {column}: {means[column][index]:.3f} is under {floor}")
        if not args.check:
            awkward_inputs(args.corpus)
            draw_curve(
                list(pool.map(paper_curve, labelled_sites(args.corpus) + labelled_sites(args.corpus, "urls")))
            )
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
