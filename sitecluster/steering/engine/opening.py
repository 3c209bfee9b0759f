"""Opening a crawl's state: to crawl on, or only to look at it."""

import json
import logging
import secrets
import zlib
from datetime import datetime
from pathlib import Path

from sitecluster.errors import InputError, StateError
from sitecluster.model.model import Model, site_models
from sitecluster.steering.config import Config, read_config
from sitecluster.steering.engine.crawl import Crawl
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.policy.lessons import Lessons
from sitecluster.steering.policy.rendering import Rendering
from sitecluster.steering.policy.rules_file import parse_rules
from sitecluster.store.base import Store
from sitecluster.store.folder import Folder, file_name_of, read_state

logger = logging.getLogger("sitecluster")

MODEL_FILE = "model.json"


def choose_folder(config: Config, jobdir: str | None, spider: str) -> Folder:
    name = file_name_of(spider)
    if config.folder or jobdir:
        return Folder(Path(str(config.folder or Path(jobdir or "", "sitecluster")).replace("%(name)s", name)))
    return Folder(Path("sitecluster-runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"))


def load_saved_model(path: Path) -> Model:
    model = Model.load(path)
    try:
        for site in site_models(model).values():
            Lessons(site.lessons)
            Rendering(site.lessons.get("browser", {}))
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from error
    return model


def open_locally(folder: Folder, spider: str, is_refresh: bool = False) -> tuple[Store, Model | None]:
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
    store.commit()
    if folder.began_anew and not is_refresh:
        logger.warning(
            "%s holds a finished crawl: crawling again from the start, with its model", folder.path
        )
    if (folder.path / MODEL_FILE).is_file():
        try:
            return store, load_saved_model(folder.path / MODEL_FILE)
        except InputError as error:
            logger.warning("Starting without the folder's model: %s", error)
    return store, None


def look_at(path: Path) -> Snapshot:
    """The crawl in a folder, with the verdicts as the crawl last had them."""
    store = read_state(path)
    stored = store.get_json("settings")
    if stored is None:
        raise InputError(f"the crawl in {path} has not stored anything yet")
    try:
        config = read_config(stored)
        rules = config.rules + parse_rules(store.get_json("rules") or "", "of the crawl")
        saved = load_saved_model(path / MODEL_FILE) if (path / MODEL_FILE).is_file() else None
        crawl = Crawl(config, store, rules, saved, with_lessons=False)
        crawl.replay()
    except (zlib.error, json.JSONDecodeError, LookupError) as error:
        raise StateError(f"the crawl state in {path} is damaged: {error}") from error
    return crawl.snapshot()
