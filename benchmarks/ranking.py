"""Fits the weights that rank columns, and scores them on sites left out: python -m benchmarks.ranking CORPUS [--write]"""

import argparse
import random
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from benchmarks.corpus import lines, load_script, print_table
from sitecluster.page.html import parse_html
from sitecluster.records.learning import SAMPLE, locale_of
from sitecluster.records.slots import weights
from sitecluster.records.slots.columns import Column, Form
from sitecluster.records.slots.features import SPEAK_FOR, Judge
from sitecluster.records.slots.fitness import is_fit
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.wording import wordings_of
from sitecluster.records.subject.subject import Subject

# A column is right for an attribute if its F1 is this near to the best column's, and that one is good at all.
NEAR_THE_BEST, GOOD = 0.03, 0.6
PENALTY = 0.5
SEEDS = (0, 1)


@dataclass
class Labelled:
    """One sample of a set: each column's features, and its F1 for each attribute."""

    name: str
    features: list[dict[str, float]]
    f1: dict[str, np.ndarray]


def labelled(scorer_file: Path, folder: Path, seed: int) -> Labelled:
    scorer = load_script(scorer_file)
    truth, about = scorer.load(folder)
    saved = [page for page in lines(folder / "pages.jsonl.xz") if page["url"] in truth and "html" in page]
    chosen = random.Random(seed).sample(saved, min(SAMPLE, len(saved)))
    pages = [Subject(page["url"], parse_html(page["html"])) for page in chosen]
    sample, true = Sample(pages, locale_of(pages), truth), {page.url: truth[page.url] for page in pages}
    judge, attributes = (
        Judge(sample),
        sorted({name for values in true.values() for name in values if values[name]}),
    )
    columns = [column for column in sample.columns if is_fit(column, judge.features(column))]

    def f1_of(column: Column, attribute: str) -> float:
        is_an_address = column.form in (Form.PICTURE, Form.ADDRESS)
        found = zip(pages, column.values, strict=True)
        table = {
            page.url: {"": list(map(page.absolute if is_an_address else str, values))}
            for page, values in found
        }
        return scorer.measure(true, table, attribute, "", about)[0]

    wordings = [[column, *wordings_of(column, sample.locale)] for column in columns]
    f1 = {
        name: np.array([max(f1_of(column, name) for column in ways) for ways in wordings])
        for name in attributes
    }
    return Labelled(folder.name, list(map(judge.features, columns)), f1)


def matrix(sample: Labelled, names: Sequence[str]) -> np.ndarray:
    return np.array(
        [[float(features.get(name, name == "bias")) for name in names] for features in sample.features]
    )


def fit(samples: Sequence[Labelled], tables: Sequence[np.ndarray], names: Sequence[str]) -> np.ndarray:
    """Logistic regression, in which any one of an attribute's right columns will do."""
    cases = []
    for sample, table in zip(samples, tables, strict=True):
        right = [
            np.flatnonzero(f1 >= f1.max() - NEAR_THE_BEST) for f1 in sample.f1.values() if f1.max() >= GOOD
        ]
        wrong = np.delete(table, np.concatenate([[], *right]).astype(int), axis=0)
        cases.append(([table[rows] for rows in right], wrong))

    def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        penalised = np.append(vector[:-1], 0)
        total, slope = PENALTY * penalised @ penalised, 2 * PENALTY * penalised
        for rights, wrong in cases:
            total += np.logaddexp(0, scores := wrong @ vector).sum()
            slope += expit(scores) @ wrong
            for right in rights:
                total += np.logaddexp(0, -(best := logsumexp(scores := right @ vector)))
                slope -= expit(-best) * softmax(scores) @ right
        return total, slope

    free = {"bias", *(form.name.lower() for form in Form)}
    bounds = [
        (None, None) if name in free else (0, None) if name in SPEAK_FOR else (None, 0) for name in names
    ]
    return minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, options={"ftol": 1e-5}).x


def f1_within(sample: Labelled, scores: np.ndarray, size: int) -> float:
    first = np.argsort(-scores)[:size]
    return mean(f1[first].max() for f1 in sample.f1.values())


def write_weights(names: Sequence[str], vector: np.ndarray) -> None:
    pairs = sorted(zip(names, vector, strict=True), key=lambda pair: -pair[1])
    entries = "".join(f'    "{name}": {weight:.1f},\n' for name, weight in pairs if round(weight, 1))
    docstring = '"""The weights of a column\'s features, as `python -m benchmarks.ranking CORPUS --write` fitted them."""'
    Path(weights.__file__).write_text(f"{docstring}\n\nWEIGHTS = {{\n{entries}}}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--without", nargs="*", default=[], metavar="SET", help="sets to leave out")
    parser.add_argument("--also", nargs="*", default=[], type=Path, metavar="FOLDER", help="further sets")
    parser.add_argument("--write", action="store_true", help="fit on all sets, and replace the weights")
    args = parser.parse_args()
    folders = [
        path
        for part in ("kinds/fields", "fields", "apps")
        for path in sorted((args.corpus / part).glob("*/"))
    ]
    jobs = [
        (folder, seed) for folder in folders + args.also if folder.name not in args.without for seed in SEEDS
    ]
    with ProcessPoolExecutor(2) as pool:
        samples = list(pool.map(partial(labelled, args.corpus / "bin/score-table"), *zip(*jobs, strict=True)))
    names = [
        *sorted({name for sample in samples for features in sample.features for name in features}),
        "bias",
    ]
    tables = [matrix(sample, names) for sample in samples]
    if args.write:
        write_weights(names, fit(samples, tables, names))
        return
    sets, rows = list(dict.fromkeys(sample.name for sample in samples)), []
    for fold in (sets[start::5] for start in range(5)):
        others = [pair for pair in zip(samples, tables, strict=True) if pair[0].name not in fold]
        vector = fit(*zip(*others, strict=True), names)
        for sample, table in zip(samples, tables, strict=True):
            rows += [[sample.name, *(f1_within(sample, table @ vector, size) for size in (30, 400))]] * (
                sample.name in fold
            )
    rows.append(["**mean**", *(mean(row[at] for row in rows) for at in (1, 2))])
    print_table(
        "Sets left out",
        ["set", "first 30", "first 400"],
        [[row[0], *(f"{x:.3f}" for x in row[1:])] for row in rows],
    )


if __name__ == "__main__":
    main()
