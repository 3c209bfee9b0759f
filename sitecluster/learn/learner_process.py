"""The process that reclusters for a crawl, so that the event loop never waits for it."""

import json
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any

import numpy as np

from sitecluster.hashing import text_number
from sitecluster.learn.one_site import SiteJob, learn_site
from sitecluster.model.codec import encode_site


def recluster(order: dict[str, Any]) -> dict[str, Any]:
    """From a site's logged terms to its model and its pages' labels, as JSON values."""
    pairs = (record.partition(b"\n") for record in order["terms"])
    # Of two fetches of one URL the later counts: the first may have met an outage.
    pages = dict(sorted({url.decode(): terms for url, _, terms in pairs}.items()))
    names = {text_number(name): name for record in order["names"] for name in json.loads(record)}
    seen = sorted(set(order["seen"]) - pages.keys())
    terms = [np.frombuffer(blob, np.uint32) for blob in pages.values()]
    job = SiteJob(
        order["site"], list(pages), terms, names, seen, previous=order["previous"], ignored=order["ignored"]
    )
    result = learn_site(job)
    model = result.model.avoiding(order["taken"])
    labels = {
        url: model.templates[index].id for url, index in zip(pages, result.templates.tolist(), strict=False)
    }
    return {"model": encode_site(model), "labels": labels, "pages": order["pages"]}


def _serve() -> None:
    # Ctrl-C is for the crawl, which still wants its last model from us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                orders.put(pickle.load(sys.stdin.buffer))
        finally:
            # The pipe closes however the crawl ends, so this process never outlives it.
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        order = orders.get()
        try:
            answer = recluster(order)
        except Exception:
            answer = {"error": traceback.format_exc()}
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
