"""A safety net for changes that should alter nothing: python -m benchmarks.net CORPUS [--store]

It makes the records of every labelled set and the request order of 200 seeded simulations. With --store they become
the reference. Without it, each difference from the reference is shown, and any difference gives exit status 1.
"""

import argparse
import gzip
import json
import logging
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import sitecluster
from benchmarks.corpus import OUT, lines
from benchmarks.generated import FIRST_SEED, run

SIMULATIONS = 200
_KINDS_OF_SETS = ("fields", "singles", "lists", "apps")
_SHOWN_DIFFERENCES = 5

Job = Path | int
"""The folder of a labelled set, or the seed of a simulation."""


def outputs_of(job: Job) -> list[Any]:
    """Return a set's records, or a simulation's requests."""
    if isinstance(job, int):
        return run(job, "focus" if job % 4 < 2 else "guard").requests
    logging.disable(logging.WARNING)
    pages = [page | {"type": page.get("type") or ""} for page in lines(job / "pages.jsonl.xz")]
    return json.loads(json.dumps(sitecluster.extract(pages)))


def differences(before: list[Any], after: list[Any]) -> Iterator[str]:
    if len(before) != len(after):
        yield f"{len(before)} entries became {len(after)}"
    for old, new in zip_longest(before, after):
        if isinstance(old, dict) and isinstance(new, dict) and old.get("url") == new.get("url"):
            changed = (name for name in old | new if old.get(name) != new.get(name))
            yield from (
                f"{old['url']} {name}: {old.get(name)!r:.60} became {new.get(name)!r:.60}" for name in changed
            )
        elif old != new:
            # Everything after this has moved too.
            yield f"{old!r:.100} became {new!r:.100}"
            return


def jobs_in(corpus: Path, parts: list[str]) -> dict[str, Job]:
    found = (path.parent for kind in _KINDS_OF_SETS for path in corpus.glob(f"**/{kind}/*/pages.jsonl.xz"))
    sets = {str(folder.relative_to(corpus)): folder for folder in sorted(found)}
    seeds = {f"simulations/{seed}": seed for seed in range(FIRST_SEED, FIRST_SEED + SIMULATIONS)}
    return {name: job for name, job in (sets | seeds).items() if name.startswith(tuple(parts) or "")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help="only the names that begin so, such as lists"
    )
    parser.add_argument("--store", action="store_true", help="make the present outputs the reference")
    args = parser.parse_args()
    jobs, changed = jobs_in(args.corpus, args.parts), 0
    with ProcessPoolExecutor(2) as pool:
        for name, outputs in zip(jobs, pool.map(outputs_of, jobs.values()), strict=True):
            path = OUT / "net" / f"{name}.json.gz"
            if args.store:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(gzip.compress(json.dumps(outputs).encode(), 1))
            elif not path.is_file():
                sys.exit(f"there is no reference for {name}: run it with --store on the code to compare with")
            elif found := list(
                islice(
                    differences(json.loads(gzip.decompress(path.read_bytes())), outputs), _SHOWN_DIFFERENCES
                )
            ):
                changed += 1
                print(name, *found, sep="\n  ", flush=True)
    print(f"stored {len(jobs)}" if args.store else f"{changed} of {len(jobs)} differ")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
