"""A crawl's state in Redis, shared by its workers. Each change is one script, and so all or nothing."""

import json
import logging
import secrets
import time
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from sitecluster.errors import StateError
from sitecluster.frontier.store.base import VERSION, VISITS, Entry, Head, LaneNews, Store

logger = logging.getLogger("sitecluster")

_PATIENCE_SECONDS = 60
_NUMBERS_AT_ONCE = 100
_RANK_OFFSET = 1 << 52
_GRACE_SECONDS = 1.0

# A lane is a sorted set of ranks by priority; equal scores sort by member, so ranks are zero-padded.
_HELPERS = """
local p = ARGV[1]
local function changed(lane) redis.call('ZADD', p .. 'changes', redis.call('INCR', p .. 'clock'), lane) end
local function head(lane) return redis.call('ZRANGE', p .. 'lane:' .. lane, -1, -1, 'WITHSCORES') end
local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end
local function put_back(worker, member)
    local lane, priority = string.match(redis.call('HGET', p .. 'leased:' .. worker, member), '(%S+) (%S+)')
    redis.call('ZADD', p .. 'lane:' .. lane, priority, member)
    redis.call('HDEL', p .. 'leased:' .. worker, member)
    changed(lane)
end
local function dismiss(worker)
    for _, member in ipairs(redis.call('HKEYS', p .. 'leased:' .. worker)) do put_back(worker, member) end
    redis.call('ZREM', p .. 'workers', worker)
    redis.call('ZREM', p .. 'busy', worker)
end
local function dismiss_dead()
    for _, worker in ipairs(redis.call('ZRANGEBYSCORE', p .. 'workers', 0, now())) do dismiss(worker) end
end
"""
_SCRIPTS = {
    "join": """
        dismiss_dead()
        local alone = redis.call('ZCARD', p .. 'workers') == 0
        redis.call('ZADD', p .. 'workers', now() + ARGV[3], ARGV[2])
        redis.call('ZADD', p .. 'busy', now() + ARGV[3], ARGV[2])
        if alone then redis.call('HSET', p .. 'locks', 'joining', ARGV[2]) end
        return alone and 1 or 0""",
    "push": """
        if ARGV[7] ~= '' and redis.call('SADD', p .. 'seen', ARGV[7]) == 0 then
            return redis.call('HEXISTS', p .. 'links', ARGV[4])
        end
        redis.call('HDEL', p .. 'named', 'finished')
        redis.call('HSET', p .. 'links', ARGV[4], ARGV[5])
        redis.call('HSET', p .. 'requests', ARGV[4], ARGV[6])
        redis.call('ZADD', p .. 'lane:' .. ARGV[2], ARGV[3], ARGV[4])
        changed(ARGV[2])
        return 1""",
    "lease": """
        local top = redis.call('ZPOPMAX', p .. 'lane:' .. ARGV[2])
        if #top == 0 then return {} end
        redis.call('HSET', p .. 'leased:' .. ARGV[3], top[1], ARGV[2] .. ' ' .. top[2])
        changed(ARGV[2])
        return {top, redis.call('HGET', p .. 'links', top[1]), redis.call('HGET', p .. 'requests', top[1]),
                head(ARGV[2])}""",
    "acknowledge": """
        if redis.call('HDEL', p .. 'leased:' .. ARGV[2], ARGV[3]) == 0 then return end
        redis.call('HDEL', p .. 'links', ARGV[3])
        redis.call('HDEL', p .. 'requests', ARGV[3])
        if ARGV[4] ~= '' then redis.call('RPUSH', p .. 'log:visits', ARGV[4]) end""",
    "give_back": """
        if redis.call('HDEL', p .. 'leased:' .. ARGV[2], ARGV[3]) == 0 then return end
        redis.call('ZADD', p .. 'lane:' .. ARGV[4], ARGV[5], ARGV[3])
        changed(ARGV[4])""",
    "move": """
        if redis.call('ZREM', p .. 'lane:' .. ARGV[2], ARGV[4]) == 0 then return 0 end
        redis.call('ZADD', p .. 'lane:' .. ARGV[3], ARGV[5], ARGV[4])
        redis.call('HSET', p .. 'links', ARGV[4], ARGV[6])
        changed(ARGV[2]) changed(ARGV[3])
        return 1""",
    "define": "if redis.call('HSETNX', p .. 'lanes', ARGV[2], ARGV[3]) == 1 then changed(ARGV[2]) end",
    "news": """
        local news = {}
        for _, lane in ipairs(redis.call('ZRANGEBYSCORE', p .. 'changes', '(' .. ARGV[2], '+inf')) do
            news[#news + 1] = {lane, redis.call('HGET', p .. 'lanes', lane),
                               redis.call('ZCARD', p .. 'lane:' .. lane), head(lane)}
        end
        return {redis.call('GET', p .. 'clock') or 0, news}""",
    "head": "return head(ARGV[2])",
    "scan": """
        local key, start = p .. 'lane:' .. ARGV[2], 0
        if ARGV[4] ~= '' then
            local added = redis.call('ZADD', key, 'NX', ARGV[4], ARGV[5])
            start = redis.call('ZRANK', key, ARGV[5]) + 1 - added
            if added == 1 then redis.call('ZREM', key, ARGV[5]) end
        end
        local found, rows = redis.call('ZRANGE', key, start, start + ARGV[3] - 1, 'WITHSCORES'), {}
        for i = 1, #found, 2 do
            rows[#rows + 1] = {found[i], found[i + 1], redis.call('HGET', p .. 'links', found[i])}
        end
        return rows""",
    "check_in": """
        local worker, held = ARGV[2], {}
        redis.call('ZADD', p .. 'workers', now() + ARGV[3], worker)
        if ARGV[4] == '1' then redis.call('ZADD', p .. 'busy', now() + ARGV[3], worker)
        elseif tonumber(redis.call('ZSCORE', p .. 'busy', worker) or 0) > now() + ARGV[5] then
            redis.call('ZADD', p .. 'busy', now() + ARGV[5], worker)
        end
        for i = 6, #ARGV do held[ARGV[i]] = true end
        for _, member in ipairs(redis.call('HKEYS', p .. 'leased:' .. worker)) do
            if not held[member] then put_back(worker, member) end
        end
        dismiss_dead()
        for _, other in ipairs(redis.call('ZRANGE', p .. 'workers', 0, -1)) do
            local busy = tonumber(redis.call('ZSCORE', p .. 'busy', other) or 0) > now()
            if other ~= worker and (busy or redis.call('EXISTS', p .. 'leased:' .. other) == 1) then return 1 end
        end
        return 0""",
    "leases": """
        for _, other in ipairs(redis.call('ZRANGE', p .. 'workers', 0, -1)) do
            if other ~= ARGV[2] and redis.call('EXISTS', p .. 'leased:' .. other) == 1 then return 1 end
        end
        return 0""",
    "lock": """
        local holder = redis.call('HGET', p .. 'locks', ARGV[2])
        if holder and holder ~= ARGV[3] and tonumber(redis.call('ZSCORE', p .. 'workers', holder) or 0) > now() then
            return 0
        end
        redis.call('HSET', p .. 'locks', ARGV[2], ARGV[3])
        return 1""",
    "unlock": """
        if redis.call('HGET', p .. 'locks', ARGV[2]) == ARGV[3] then redis.call('HDEL', p .. 'locks', ARGV[2]) end""",
    "leave": "dismiss(ARGV[2]) if ARGV[3] == '1' then redis.call('HSET', p .. 'named', 'finished', '1') end",
}

Result = TypeVar("Result")


def _member(rank: int) -> str:
    return f"{rank + _RANK_OFFSET:014x}"


def _head(reply: list[bytes]) -> Head | None:
    return (int(float(reply[1])), int(reply[0], 16) - _RANK_OFFSET) if reply else None


def _entry(member: bytes, score: bytes, link: bytes, request: bytes | None = None) -> Entry:
    url, text = json.loads(link)
    return Entry(int(member, 16) - _RANK_OFFSET, int(float(score)), url, text, request or None)


class RedisStore(Store):
    """Owns the connection, and this worker's place among those that share the crawl."""

    title = "the shared crawl"
    poll_seconds = 0.05

    def __init__(self, client: Any, prefix: str) -> None:
        self._client = client
        self._prefix = prefix + ":"
        self._worker = secrets.token_hex(6)
        self._scripts = {name: client.register_script(_HELPERS + body) for name, body in _SCRIPTS.items()}
        self._numbers = iter(range(0))
        self._clock = 0
        self._leap = 0
        self._timeout = 0
        self._patience = 2
        self._failure: StateError | None = None
        version = int(self.get("version") or VERSION)
        if version > VERSION:
            raise StateError(
                f"the crawl {prefix} in Redis is from a newer sitecluster (state version {version})"
            )
        self.resumed = self.get("version") is not None

    def join(self, timeout: int, flush: bool) -> list[bytes]:
        """Become a worker. The first one to come to a finished crawl clears it, and gets its packed models."""
        self._timeout, self._patience = timeout, _PATIENCE_SECONDS
        alone = self._run("join", self._worker, timeout)
        while not self.try_lock("joining"):
            time.sleep(0.1)
            self.check_in(True, ())
        models = []
        if alone and (flush or self.get("finished")):
            models = self._call(
                lambda: [v for _, v in self._client.hscan_iter(self._prefix + "named", "model/*")]
            )
            self._clear()
        self.alone = bool(alone)
        self.resumed = self.get("version") is not None
        self.put("version", str(VERSION).encode())
        self.unlock("joining")
        return [] if flush else models

    def _clear(self) -> None:
        spared = {(self._prefix + name).encode() for name in ("workers", "busy", "locks", "named")}
        escaped = "".join(f"\\{c}" if c in "*?[]\\" else c for c in self._prefix)
        # The mark "finished" goes last, so that a kill in between leaves the clearing to the next worker.
        for key in (
            *self._call(lambda: set(self._client.scan_iter(escaped + "*", 1000))) - spared,
            self._prefix + "named",
        ):
            self._command("unlink", key)

    def _call(self, action: Callable[[], Result]) -> Result:
        from redis import exceptions

        if self._failure:
            raise self._failure
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                return action()
            except exceptions.RedisError as error:
                passing = isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)
                if (
                    not passing
                    or isinstance(error, exceptions.AuthenticationError)
                    or time.monotonic() > deadline
                ):
                    self._failure = StateError(f"cannot use Redis: {error}")
                    raise self._failure from None
                if pause == 0.05 and self._timeout:
                    logger.warning("Lost Redis (%s); trying again for %d seconds", error, self._patience)
            # Redis may come back without its last writes: take fresh numbers, and read every lane again.
            self._numbers, self._clock, self._leap = iter(range(0)), 0, 1000 * _NUMBERS_AT_ONCE
            time.sleep(pause)
            pause = min(pause * 2, 2)

    def _run(self, script: str, *values: str | bytes | float) -> Any:
        return self._call(lambda: self._scripts[script](args=(self._prefix, *values)))

    def _command(self, name: str, *values: object) -> Any:
        return self._call(lambda: getattr(self._client, name)(*values))

    def new_number(self) -> int:
        if (number := next(self._numbers, None)) is None:
            last = self._command("incrby", self._prefix + "number", _NUMBERS_AT_ONCE + self._leap)
            self._leap = 0
            self._numbers = iter(range(last - _NUMBERS_AT_ONCE + 1, last + 1))
            return next(self._numbers)
        return number

    def define_lane(self, lane: int, description: str) -> None:
        self._run("define", lane, description)

    def lane_news(self) -> list[LaneNews]:
        clock, news = self._run("news", self._clock)
        self._clock = int(clock)
        return [
            LaneNews(int(lane), text.decode(), count, _head(head)) for lane, text, count, head in news if text
        ]

    def note_seen(self, fingerprint: bytes) -> bool:
        return bool(self._command("sadd", self._prefix + "seen", fingerprint))

    def push(self, lane: int, entry: Entry, fingerprint: bytes | None) -> bool:
        link = json.dumps([entry.url, entry.link])
        values = lane, entry.priority, _member(entry.rank), link, entry.request or b"", fingerprint or b""
        return bool(self._run("push", *values))

    def lease(self, lane: int) -> tuple[Entry | None, Head | None]:
        reply = self._run("lease", lane, self._worker)
        return (
            (_entry(reply[0][0], reply[0][1], reply[1], reply[2]), _head(reply[3])) if reply else (None, None)
        )

    def acknowledge(self, rank: int, visit: bytes | None) -> None:
        self._run("acknowledge", self._worker, _member(rank), visit or b"")

    def give_back(self, entry: Entry, lane: int) -> None:
        self._run("give_back", self._worker, _member(entry.rank), lane, entry.priority)

    def move(self, entry: Entry, source: int, lane: int) -> bool:
        link = json.dumps([entry.url, entry.link])
        return bool(self._run("move", source, lane, _member(entry.rank), entry.priority, link))

    def head(self, lane: int) -> Head | None:
        return _head(self._run("head", lane))

    def scan(self, lane: int, after: Head | None, limit: int) -> list[Entry]:
        position = (after[0], _member(after[1])) if after else ("", "")
        return [_entry(*row) for row in self._run("scan", lane, limit, *position)]

    def append(self, log: str, record: bytes) -> None:
        self._command("rpush", f"{self._prefix}log:{log}", record)

    def read(self, log: str, start: int, limit: int) -> list[bytes]:
        return list(self._command("lrange", f"{self._prefix}log:{log}", start, start + limit - 1))

    def visits_of_others(self, start: int, limit: int) -> list[bytes]:
        return self.read(VISITS, start, limit)

    def announce(self, record: bytes) -> None:
        self.append(VISITS, record)

    def share(self, name: str, value: Any) -> None:
        self.put_json(name, value)

    def can_hold(self, request: bytes | None) -> bool:
        return request is not None

    def length(self, log: str) -> int:
        return int(self._command("llen", f"{self._prefix}log:{log}"))

    def get(self, name: str) -> bytes | None:
        value: bytes | None = self._command("hget", self._prefix + "named", name)
        return value

    def put(self, name: str, value: bytes) -> None:
        self._command("hset", self._prefix + "named", name, value)

    def commit(self) -> None:
        """Every change is stored as it is made."""

    def check_in(self, busy: bool, leased: Collection[int]) -> bool:
        values = self._worker, self._timeout, int(busy), _GRACE_SECONDS
        return bool(self._run("check_in", *values, *map(_member, leased)))

    def others_have_leases(self) -> bool:
        return bool(self._run("leases", self._worker))

    def try_lock(self, name: str) -> bool:
        return bool(self._run("lock", name, self._worker))

    def unlock(self, name: str) -> None:
        self._run("unlock", name, self._worker)

    def close(self, finished: bool) -> None:
        if self._timeout and not self._failure:
            self._run("leave", self._worker, int(finished))
        self._client.close()
