"""Fails if a figure for single pages falls below its floor: python -m benchmarks.floors CORPUS"""

import argparse
import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sitecluster
from benchmarks.corpus import lines, score

# Each is the README's figure less 0.01.
FLOORS = {
    "products": {"price": 0.90, "sku": 0.93},
    "articles": {"articleBody": 0.965},
    "wcxb-forum": {"articleBody": 0.69},
}


def scores(folder: Path) -> dict[str, float]:
    logging.disable(logging.WARNING)
    records = sitecluster.extract([(page["url"], page["html"]) for page in lines(folder / "pages.jsonl.xz")])
    of_pages = (record for record in records if "page" not in record)
    return score(folder.parents[1], "score-singles", "named", folder, records=of_pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    folders = [parser.parse_args().corpus / "singles" / name for name in FLOORS]
    has_fallen = False
    with ProcessPoolExecutor(2) as pool:
        for name, figures in zip(FLOORS, pool.map(scores, folders), strict=True):
            for field, floor in FLOORS[name].items():
                print(f"{name}, {field}: {figures[field]:.3f}; its floor is {floor}")
                has_fallen |= figures[field] < floor
    sys.exit(has_fallen)


if __name__ == "__main__":
    main()
