"""Drain3 on URLs. Apart from the other peers, so that timing it imports nothing else."""

import re

from drain3.drain import Drain


def drain3(urls: list[str]) -> dict[str, int]:
    drain, separators = Drain(), re.compile("[/?&=]")
    return {
        url: drain.add_log_message(separators.sub(" ", url.split("/", 3)[-1]))[0].cluster_id for url in urls
    }
