"""Columns by name, with a model choosing: python -m benchmarks.naming CORPUS RUNS ANSWERS

RUNS is the folder that `bin/trial --keep` left. The first call writes each site's real prompt into ANSWERS as NAME.txt.
Give those to a model that has not seen the true values, save each reply as NAME.json, and call this again.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import mean

from benchmarks.corpus import print_table
from sitecluster.demo.server import Answer, Asked, Server


def score(corpus: Path, run: Path, answers: Path) -> list[float]:
    fields = corpus / "kinds" / "fields" / run.name
    names = list(json.loads((fields / "site.json").read_text())["attributes"])
    prompts: list[str] = []

    def endpoint(asked: Asked) -> Answer:
        prompts.append("\n\n".join(message["content"] for message in json.loads(asked.body)["messages"]))
        # A site may have several templates, each with a prompt of its own.
        stem = answers / (run.name + f"-{len(prompts)}" * (len(prompts) > 1))
        stem.with_suffix(".txt").write_text(prompts[-1])
        reply = stem.with_suffix(".json").read_text() if stem.with_suffix(".json").exists() else ""
        body = json.dumps({"choices": [{"message": {"role": "assistant", "content": reply}}]})
        return Answer(body, headers={"Content-Type": "application/json"})

    with Server(endpoint) as server:
        options = ["--fields", ",".join(names), "--llm", server.url, "--llm-model", "recorded"]
        command = [sys.executable, "-m", "sitecluster", "extract", run / "run", "-o", run / "llm.jsonl"]
        subprocess.run([*command, *options], check=True, capture_output=True)
    site = json.loads((corpus / "kinds" / "mirrors" / run.name / "site.json").read_text())["start"].split(
        "/"
    )[2]
    text = (run / "llm.jsonl").read_text()
    (run / "llm.jsonl").write_text(
        text.replace(json.loads(text.partition("\n")[0])["url"].split("/")[2], site)
    )
    command = [sys.executable, corpus / "bin" / "score-table", "named", fields, run / "llm.jsonl"]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [found["f1"], len(prompts), max(map(len, prompts))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "runs", "answers"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    args.answers.mkdir(exist_ok=True)
    rows = {run.name: score(args.corpus, run, args.answers) for run in sorted(args.runs.iterdir())}
    rows["mean"] = list(map(mean, zip(*rows.values(), strict=True)))
    table = [[name, f"{f1:.3f}", f"{count:.3g}", f"{size:.0f}"] for name, (f1, count, size) in rows.items()]
    print_table("a model choosing", ["site", "F1", "prompts", "characters"], table)


if __name__ == "__main__":
    main()
