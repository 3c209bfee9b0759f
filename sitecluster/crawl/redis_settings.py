"""Joining a shared crawl through scrapy-redis's settings."""

import json
import logging
import zlib
from typing import Any

from scrapy.settings import BaseSettings

from sitecluster.model.codec import decode_site
from sitecluster.model.model import Model
from sitecluster.steering.config import USUAL_REDIS_KEY, Config
from sitecluster.store.base import Store
from sitecluster.store.folder import Folder
from sitecluster.store.redis import RedisStore

_REDIS_SETTINGS = {"REDIS_URL": "url", "REDIS_HOST": "host", "REDIS_PORT": "port", "REDIS_DB": "db"}


logger = logging.getLogger("sitecluster")
# A call blocks the event loop until it fails, and scrapy-redis would wait 30 seconds and then again.
_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 2, "retry_on_timeout": False}


def _prefix(config: Config, settings: BaseSettings, client: Any, spider: str) -> str:
    """Jobs that have queues of their own in scrapy-redis have states of their own."""
    usual = config.redis_key.replace("%(spider)s", spider)
    queue = (settings["SCHEDULER_QUEUE_KEY"] or "").replace("%(spider)s", spider)
    if config.redis_key != USUAL_REDIS_KEY or queue in ("", f"{spider}:requests"):
        return usual
    # Version 1 kept every job under the usual prefix, where a paused one stays until it is finished.
    store = RedisStore(client, usual)
    if (store.get("version") == b"1" or store.get("queue") == queue.encode()) and not store.get("finished"):
        store.put("queue", queue.encode())
        return usual
    return f"{queue}:sitecluster"


def _connection(settings: BaseSettings) -> dict[str, Any]:
    """Return the plain values by which a later command can reach the same Redis."""
    params = settings.getdict("REDIS_PARAMS").items()
    plain = {
        k: v
        for k, v in params
        if isinstance(v, str | int | float) and k not in ("redis_cls", "decode_responses")
    }
    return plain | {key: settings[name] for name, key in _REDIS_SETTINGS.items() if settings[name]}


def join_redis(
    config: Config, settings: BaseSettings, folder: Folder, spider: str
) -> tuple[Store, Model | None]:
    """The shared state, and the model of the finished crawl that it held, if any."""
    from scrapy_redis.connection import get_redis_from_settings

    adjusted = settings.copy()
    adjusted.frozen = False
    params = {**_TIMEOUTS, **settings.getdict("REDIS_PARAMS"), "decode_responses": False}
    adjusted.setdict({"REDIS_DECODE_RESPONSES": False, "REDIS_PARAMS": params}, "cmdline")
    client = get_redis_from_settings(adjusted)
    prefix = _prefix(config, settings, client, spider)
    store = RedisStore(client, prefix)
    flush = settings.getbool("SCHEDULER_FLUSH_ON_START")
    earlier = store.join(config.worker_timeout, flush)
    if store.began_anew and not flush and not config.refresh:
        despite = ", although SCHEDULER_PERSIST is set" if settings.getbool("SCHEDULER_PERSIST") else ""
        logger.warning("%s holds a finished crawl: crawling again from the start%s", prefix, despite)
    client_name = f"{type(client).__module__}:{type(client).__qualname__}"
    folder.point_to_redis(
        _connection(settings),
        prefix,
        client_name if "redis_cls" in settings.getdict("REDIS_PARAMS") else None,
    )
    sites = [decode_site(json.loads(zlib.decompress(packed))["model"]) for packed in earlier]
    return store, Model(sites) if sites else None
