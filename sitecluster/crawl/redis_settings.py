"""Joining a shared crawl through scrapy-redis's settings."""

import json
import zlib
from typing import Any

from scrapy.settings import BaseSettings

from sitecluster.frontier.config import Config
from sitecluster.frontier.store.base import Store
from sitecluster.frontier.store.folder import Folder
from sitecluster.frontier.store.redis import RedisStore
from sitecluster.model.codec import decode_site
from sitecluster.model.model import Model

_REDIS_SETTINGS = {"REDIS_URL": "url", "REDIS_HOST": "host", "REDIS_PORT": "port", "REDIS_DB": "db"}


def join_redis(
    config: Config, settings: BaseSettings, folder: Folder, spider: str
) -> tuple[Store, Model | None]:
    """The shared state, and the model of the finished crawl that it held, if any."""
    from scrapy_redis.connection import get_redis_from_settings

    own = settings.copy()
    own.frozen = False
    own.set("REDIS_DECODE_RESPONSES", False, "cmdline")
    own.set("REDIS_PARAMS", {**settings.getdict("REDIS_PARAMS"), "decode_responses": False}, "cmdline")
    prefix = config.redis_key.replace("%(spider)s", spider)
    store = RedisStore(get_redis_from_settings(own), prefix)
    earlier = store.join(config.worker_timeout, settings.getbool("SCHEDULER_FLUSH_ON_START"))
    plain = {k: v for k, v in settings.getdict("REDIS_PARAMS").items() if isinstance(v, str | int | float)}
    connection: dict[str, Any] = plain | {
        key: settings[name] for name, key in _REDIS_SETTINGS.items() if settings[name]
    }
    folder.point_to_redis(
        {k: v for k, v in connection.items() if k not in ("redis_cls", "decode_responses")}, prefix
    )
    sites = [decode_site(json.loads(zlib.decompress(packed))["model"]) for packed in earlier]
    return store, Model(sites) if sites else None
