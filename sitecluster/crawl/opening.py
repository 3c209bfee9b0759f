"""Opening a crawl's state: to crawl on, or only to look at it."""

import json
import logging
import secrets
import zlib
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitecluster.crawl.config import Config, read_config
from sitecluster.crawl.frontier import Frontier
from sitecluster.crawl.sites import Sites
from sitecluster.errors import InputError, StateError
from sitecluster.model.codec import decode_site
from sitecluster.model.model import Model, site_models
from sitecluster.policy.lessons import Lessons
from sitecluster.policy.rules_file import parse_rules
from sitecluster.store.base import Store
from sitecluster.store.folder import Folder, read_state
from sitecluster.store.redis import RedisStore

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

logger = logging.getLogger("sitecluster")

MODEL_FILE = "model.json"
_REDIS_SETTINGS = {"REDIS_URL": "url", "REDIS_HOST": "host", "REDIS_PORT": "port", "REDIS_DB": "db"}


def choose_folder(config: Config, jobdir: str | None, spider: str) -> Folder:
    if config.folder or jobdir:
        return Folder(config.folder or Path(jobdir or "", "sitecluster"))
    name = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in spider)
    return Folder(Path("sitecluster-runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"))


def load_saved_model(path: Path) -> Model:
    model = Model.load(path)
    try:
        for site in site_models(model).values():
            Lessons(site.lessons)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from error
    return model


def join_redis(
    config: Config, settings: "BaseSettings", folder: Folder, spider: str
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


def open_locally(folder: Folder, spider: str) -> tuple[Store, Model | None]:
    """The folder's state, and the model of the finished crawl that it held, if any."""
    store = folder.open_sqlite()
    if store.resumed and (owner := store.get_json("spider")) not in (None, spider):
        store.close(finished=False)
        folder.release()
        raise InputError(
            f"{folder.path} holds an unfinished crawl of the spider {owner!r}, whose pages {spider!r} would "
            "never see; name another folder"
        )
    store.put_json("spider", spider)
    if folder.began_anew:
        logger.warning(
            "%s holds a finished crawl: crawling again from the start, with its model", folder.path
        )
    if (folder.path / MODEL_FILE).is_file():
        try:
            return store, load_saved_model(folder.path / MODEL_FILE)
        except InputError as error:
            logger.warning("Starting without the folder's model: %s", error)
    return store, None


def look_at(path: Path) -> Frontier:
    """The frontier of the crawl in a folder, with the verdicts as the crawl last had them."""
    store = read_state(path)
    stored = store.get_json("settings")
    if stored is None:
        raise InputError(f"the crawl in {path} has not stored anything yet")
    try:
        config = read_config(stored)
        rules = config.rules + parse_rules(store.get_json("rules") or "", "of the crawl")
        saved = load_saved_model(path / MODEL_FILE) if (path / MODEL_FILE).is_file() else None
        frontier = Frontier(store, Sites(config, store, saved, with_lessons=False), rules)
        store.resumed = True
        frontier.resume()
    except (zlib.error, json.JSONDecodeError, LookupError) as error:
        raise StateError(f"the crawl state in {path} is damaged: {error}") from error
    frontier.judge_all()
    return frontier
