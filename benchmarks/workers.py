"""Several workers on Redis against one, on a recorded site: python -m benchmarks.workers CORPUS [SITE]"""

import socket
import subprocess
import sys
import time
from pathlib import Path

import redis

from benchmarks.corpus import labelled_sites
from benchmarks.replay import Replay, replaying

RUNS = (
    (1, 0, False, "focus"),
    (3, 0, False, "focus"),
    (3, 0, True, "focus"),
    (3, 0.2, False, "focus"),
    (1, 0.2, False, "focus"),
    (3, 0.2, False, "observe"),
    (1, 0.2, False, "observe"),
)


def crawl(
    replay: Replay, client: redis.Redis, port: int, workers: int, latency: float, kill: bool, mode: str
) -> dict[str, float]:
    site = replay.site
    client.flushall()
    client.config_resetstat()
    empty = client.info("memory")["used_memory"]
    settings = {
        "ADDONS": {"sitecluster.Addon": 500},
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "REDIS_PORT": port,
        "SITECLUSTER_TARGETS": [replay.local(site.example(0))],
        "SITECLUSTER_MODE": mode,
        "SITECLUSTER_WORKER_TIMEOUT": 5,
        "DOWNLOADER_MIDDLEWARES": {"benchmarks.spiders.Latency": 950},
        "LATENCY": latency,
        "CONCURRENT_REQUESTS": 8 if not latency else 2 if mode == "focus" else 3,
    }
    running = [replay.start_spider("Plain", settings) for _ in range(workers)]
    requests: list[str] = []
    moments = []
    while any(process.poll() is None for process in running):
        time.sleep(0.1)
        requests += (new := replay.new_requests())
        moments += [time.monotonic()] * len(new)
        if kill and len(requests) > 300:
            running[0].kill()
    commands = client.info("commandstats")
    return site.score_crawl(requests) | {
        "repeated": len(requests) - len(set(requests)),
        "seconds": moments[-1] - moments[0],
        "bytes per URL": (client.info("memory")["used_memory"] - empty)
        / client.scard("plain:sitecluster:seen"),
        "URLs": client.scard("plain:sitecluster:seen"),
        "commands per request": sum(stat["calls"] for stat in commands.values()) / len(requests),
    }


def main() -> None:
    (site,) = labelled_sites(Path(sys.argv[1]), only=sys.argv[2:] or ["wagtail"])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server, replaying(site) as replay:
        try:
            client = redis.Redis(port=port)
            for workers, latency, kill, mode in RUNS:
                figures = crawl(replay, client, port, workers, latency, kill, mode)
                shown = ", ".join(
                    f"{name} {value:.4g}" for name, value in figures.items() if value is not None
                )
                print(
                    f"{mode}, {workers} worker(s), {latency * 1000:.0f} ms added{', one killed' * kill}: {shown}",
                    flush=True,
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
