"""A crawl's state in Redis, shared by its workers. Each change is one script, and so all or nothing."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from sitecluster.errors import StateError
from sitecluster.store.base import LASTING, VERSION, VISITS, WENT_BACK, Entry, Head, LaneNews, Store
from sitecluster.store.redis_line import Line
from sitecluster.store.redis_scripts import HELPERS, SCRIPTS

_PATIENCE_SECONDS = 60
_NUMBERS_AT_ONCE = 100
_RANK_OFFSET = 1 << 52
_GRACE_SECONDS = 1.0
# While Redis is away, numbers are drawn at random from far above those that it counts out.
_SPARE_NUMBERS = 1 << 32
# Once they exist, only eviction takes these keys away.
_LASTING_KEYS = ("named", "seen", "lanes", "changes", "clock", "number", f"log:{VISITS}")
_CENSUS_SECONDS = 0.5


def _member(rank: int) -> str:
    return f"{rank + _RANK_OFFSET:014x}"


def _head(reply: list[bytes]) -> Head | None:
    return (int(float(reply[1])), int(reply[0], 16) - _RANK_OFFSET) if reply else None


def _entry(member: bytes, score: bytes, link: bytes, request: bytes | None = None) -> Entry:
    url, text = json.loads(link)
    return Entry(int(member, 16) - _RANK_OFFSET, int(float(score)), url, text, request or None)


class RedisStore(Store):
    """A crawl's state in Redis, which several workers share."""

    title = "the shared crawl"
    poll_seconds = 0.05

    def __init__(self, client: Any, prefix: str) -> None:
        self._client = client
        self._prefix = prefix + ":"
        self._worker = secrets.token_hex(6)
        self._scripts = {name: client.register_script(HELPERS + body) for name, body in SCRIPTS.items()}
        self._numbers = iter(range(0))
        self._clock = 0
        self._leap = 0
        self._timeout = 0
        self._line = Line(client, self._forget)
        self._present: set[str] = set()
        self._census_at = 0.0
        self._commits = 0
        self._turns: dict[str, set[str]] = defaultdict(set)
        self._locks: set[str] = set()
        self.began_anew = False
        version = int(self.get("version") or VERSION)
        if version > VERSION:
            raise StateError(
                f"the crawl {prefix} in Redis is from a newer sitecluster (state version {version})"
            )
        self.resumed = self.get("version") is not None

    def join(self, timeout: int, flush: bool) -> list[bytes]:
        """Become a worker. The first one to come to a finished crawl clears it, and gets its packed models."""
        self._timeout = timeout
        self._line.set_patience(_PATIENCE_SECONDS)
        alone = self._ask("join", self._worker, timeout)
        while not self.try_lock("joining"):
            time.sleep(0.1)
            self.check_in(True, ())
        models = []
        if alone and (flush or self.get("finished")):
            self.began_anew = True
            models = self._line.ask(
                lambda: [v for _, v in self._client.hscan_iter(self._prefix + "named", "model/*")]
            )
            self._clear(is_wholly=flush)
        self.alone = bool(alone)
        self.resumed = self.get("version") is not None
        self.put("version", str(VERSION).encode())
        self.unlock("joining")
        return [] if flush else models

    def _clear(self, is_wholly: bool) -> None:
        spared = {(self._prefix + name).encode() for name in ("workers", "busy", "locks", "named", "commits")}
        escaped = "".join(f"\\{c}" if c in "*?[]\\" else c for c in self._prefix)
        for key in self._line.ask(lambda: set(self._client.scan_iter(escaped + "*", 1000))) - spared:
            self._line.change(partial(self._client.unlink, key))
        names = self._line.ask(self._command("hkeys", "named"))
        # All in one step, so that a kill before it leaves the mark "finished", and the clearing to the next worker.
        if stale := [name for name in names if is_wholly or not name.startswith(LASTING.encode())]:
            self._line.change(self._command("hdel", "named", *stale))

    def _forget(self) -> None:
        """Redis may come back without its last writes: take fresh numbers, and read every lane again."""
        self._numbers, self._clock, self._leap = iter(range(0)), 0, 1000 * _NUMBERS_AT_ONCE

    @property
    def is_reachable(self) -> bool:
        return self._line.is_up

    def set_patient(self, is_patient: bool) -> None:
        self._line.set_patient(is_patient)

    def _ask(self, script: str, *values: str | bytes | float, meanwhile: Any = None) -> Any:
        return self._line.ask(lambda: self._scripts[script](args=(self._prefix, *values)), meanwhile)

    def _change(self, script: str, *values: str | bytes | float) -> Any:
        return self._line.change(lambda: self._scripts[script](args=(self._prefix, *values)), True)

    def _command(self, name: str, key: str, *values: object) -> Callable[[], Any]:
        return lambda: getattr(self._client, name)(self._prefix + key, *values)

    def _lost_keys(self) -> StateError:
        return self._line.fail(
            f"it has lost keys of {self._prefix}*, perhaps by eviction. Set its maxmemory-policy to noeviction, "
            "and start anew with SCHEDULER_FLUSH_ON_START"
        )

    def new_number(self) -> int:
        if (number := next(self._numbers, None)) is None:
            spare = _SPARE_NUMBERS + secrets.randbelow(_SPARE_NUMBERS)
            last = self._line.ask(self._command("incrby", "number", _NUMBERS_AT_ONCE + self._leap), spare)
            self._leap *= last == spare
            self._numbers = iter(range(last - _NUMBERS_AT_ONCE + 1, last + 1))
            return next(self._numbers)
        return number

    def define_lane(self, lane: int, description: str) -> None:
        self._change("define", lane, description)

    def lane_news(self) -> list[LaneNews]:
        clock, news = self._ask("news", self._clock, meanwhile=(0, []))
        self._clock = int(clock)
        return [
            LaneNews(int(lane), text.decode(), count, _head(head)) for lane, text, count, head in news if text
        ]

    def note_seen(self, fingerprint: bytes) -> bool:
        return bool(self._line.change(self._command("sadd", "seen", fingerprint), True))

    def push(self, lane: int, entry: Entry, fingerprint: bytes | None) -> bool:
        link = json.dumps([entry.url, entry.link])
        values = lane, entry.priority, _member(entry.rank), link, entry.request or b"", fingerprint or b""
        return bool(self._change("push", *values))

    def lease(self, lane: int) -> tuple[Entry | None, Head | None]:
        reply = self._ask("lease", lane, self._worker)
        if reply and None in reply:
            raise self._lost_keys()
        return (
            (_entry(reply[0][0], reply[0][1], reply[1], reply[2]), _head(reply[3])) if reply else (None, None)
        )

    def acknowledge(self, rank: int, visit: bytes | None) -> None:
        self._change("acknowledge", self._worker, _member(rank), visit or b"")

    def give_back(self, entry: Entry, lane: int) -> None:
        self._change("give_back", self._worker, _member(entry.rank), lane, entry.priority)

    def move(self, entry: Entry, source: int, lane: int) -> bool:
        link = json.dumps([entry.url, entry.link])
        return bool(self._ask("move", source, lane, _member(entry.rank), entry.priority, link))

    def head(self, lane: int) -> Head | None:
        return _head(self._ask("head", lane))

    def scan(self, lane: int, after: Head | None, limit: int) -> list[Entry]:
        position = (after[0], _member(after[1])) if after else ("", "")
        rows = self._ask("scan", lane, limit, *position, meanwhile=[])
        if any(None in row for row in rows):
            raise self._lost_keys()
        return [_entry(*row) for row in rows]

    def append(self, log: str, record: bytes) -> None:
        self._line.change(self._command("rpush", f"log:{log}", record))

    def read(self, log: str, start: int, limit: int) -> list[bytes]:
        return list(self._line.ask(self._command("lrange", f"log:{log}", start, start + limit - 1), []))

    def visits_of_others(self, start: int, limit: int) -> list[bytes]:
        return self.read(VISITS, start, limit)

    def announce(self, record: bytes) -> None:
        self.append(VISITS, record)

    def share(self, name: str, value: Any) -> None:
        self.put_json(name, value)

    def can_hold(self, request: bytes | None) -> bool:
        return request is not None

    def length(self, log: str) -> int:
        return int(self._line.ask(self._command("llen", f"log:{log}"), 0))

    def get(self, name: str) -> bytes | None:
        value: bytes | None = self._line.ask(self._command("hget", "named", name))
        return value

    def put(self, name: str, value: bytes) -> None:
        self._line.change(self._command("hset", "named", name, value))

    def commit(self) -> None:
        """Every change is stored as it is made, so this only makes sure that Redis has kept it all."""
        self._check_memory()
        if time.monotonic() >= self._census_at and (census := self._ask("census", *_LASTING_KEYS)):
            self._census_at = time.monotonic() + _CENSUS_SECONDS
            present = {key for key, exists in zip(_LASTING_KEYS, census[1], strict=True) if exists}
            if census[0] or self._present - present:
                raise self._lost_keys()
            self._present = present

    def _check_memory(self) -> None:
        """Count this worker's commits in Redis. A count that falls shows that Redis came back from a snapshot."""
        if (count := self._line.ask(self._command("hincrby", "commits", self._worker))) is not None:
            if count <= self._commits:
                self.put(WENT_BACK, b"1")
                self._let_go()
            self._commits = count

    def _let_go(self) -> None:
        """Give back the turns and locks that this worker held only in the snapshot. All workers would wait for them."""
        for slot, held in self._turns.items():
            for turn in map(bytes.decode, self._line.ask(self._command("smembers", f"turns:{slot}"), ())):
                if turn.startswith(self._worker) and turn not in held:
                    self._change("end_turn", slot, turn, 0)
        for name in map(bytes.decode, self._line.ask(self._command("hkeys", "locks"), ())):
            if name not in self._locks:
                self.unlock(name)

    def check_in(self, busy: bool, leased: Collection[int]) -> bool:
        values = self._worker, self._timeout, int(busy), _GRACE_SECONDS
        return bool(self._ask("check_in", *values, *map(_member, leased), meanwhile=True))

    def others_have_leases(self) -> bool:
        if self._ask("leases", self._worker, meanwhile=True):
            return True
        # The crawl may be about to end, which it must not if a lane has vanished with its requests.
        if self._ask("unplaced"):
            raise self._lost_keys()
        return False

    def take_turn(self, slot: str, download: int, delay: float, concurrency: int) -> float | None:
        if (
            seconds := self._ask("take_turn", slot, turn := f"{self._worker} {download}", delay, concurrency)
        ) is None:
            self._turns[slot].add(turn)
        return None if seconds is None else float(seconds)

    def end_turn(self, slot: str, download: int, pause: float) -> None:
        self._turns[slot].discard(turn := f"{self._worker} {download}")
        self._change("end_turn", slot, turn, pause)

    def try_lock(self, name: str) -> bool:
        if is_ours := bool(self._ask("lock", name, self._worker)):
            self._locks.add(name)
        return is_ours

    def unlock(self, name: str) -> None:
        self._locks.discard(name)
        self._change("unlock", name, self._worker)

    def close(self, finished: bool) -> None:
        if self._timeout and self._line.is_up:
            self._line.change(self._command("hdel", "commits", self._worker))
            self._change("leave", self._worker, int(finished))
        self._client.close()
