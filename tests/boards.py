"""Job boards in two designs, each with a blog beside its jobs, and a stand-in for a language model."""

import json
import re

from sitecluster.demo.server import Answer
from tests.sites import links, page, prose, routed

PLACES = ("Leeds", "Porto", "Graz", "Lyon")


def job(n):
    return {
        "title": prose(("job", n), 4).title(),
        "company": prose(("firm", n % 9), 2).title(),
        "location": PLACES[n % 4],
    }


def labelled(n, labels=("Company", "Location")):
    title, *values = job(n).values()
    facts = "".join(f"<dt>{label}</dt><dd>{value}</dd>" for label, value in zip(labels, values, strict=True))
    pay = f"<dt>Salary</dt><dd>{30_000 + 500 * n}</dd>" * (n % 5 > 0)
    return page(f"<main><h1>{title}</h1><dl>{facts}{pay}</dl><p>{prose(n, 60)}</p></main>", title)


def marked(n):
    """It has no label, and no word at all for the place."""
    title, company, location = job(n).values()
    facts = f'<div class="company">{company}</div><p><span class="muted">{location}</span></p>'
    return page(f"<section><h1>{title}</h1>{facts}<div><p>{prose(n, 60)}</p></div></section>", title)


def pages_of(design, count=20, site="https://jobs.example"):
    return [(f"{site}/job/{n}", design(n)) for n in range(count)]


def board(design, jobs=60, posts=500):
    def listing(kind, size, at):
        entries = [(f"/{kind}/{n}", prose((kind, n), 4)) for n in range(at * 20, min(at * 20 + 20, size))]
        onward = links([(f"/{kind}s?page={at + 1}", "Next")] * (at * 20 + 20 < size), "pager")
        return page(f"<h2>All</h2>{links(entries, kind)}{onward}")

    def post(n):
        title = prose(("post", n), 4)
        return page(
            f"<article><header><h1>{title}</h1></header><blockquote>{prose(-n, 80)}</blockquote></article>",
            title,
        )

    return routed(
        {
            "/": page(links([("/posts?page=0", "Blog"), ("/jobs?page=0", "Jobs")])),
            r"/jobs\?page=(\d+)": lambda at: listing("job", jobs, at),
            r"/posts\?page=(\d+)": lambda at: listing("post", posts, at),
            r"/job/(\d+)": design,
            r"/post/(\d+)": post,
        }
    )


class Model:
    """It answers with the id of the first column that shows each of some texts."""

    def __init__(self, **texts):
        self._texts, self.asked = texts, []

    def __call__(self, asked):
        self.asked.append(asked)
        prompt = json.loads(asked.body)["messages"][-1]["content"]
        ids = {name: re.search(rf"(?m)^(c\d+)\|.*(?:{text})", prompt) for name, text in self._texts.items()}
        return completion(json.dumps({name: found and found[1] for name, found in ids.items()}))


def completion(text):
    body = {"choices": [{"message": {"role": "assistant", "content": text}}]}
    return Answer(json.dumps(body), headers={"Content-Type": "application/json"})
