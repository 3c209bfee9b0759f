"""Sending requests through a real browser, through scrapy-playwright."""

import shutil
import sys
from pathlib import Path
from subprocess import run
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from scrapy import Request
from scrapy.settings import BaseSettings

from sitecluster.crawl.browser_guard import NEEDLESS
from sitecluster.crawl.browser_steps import listen, settle, type_search
from sitecluster.errors import InputError, missing_extra
from sitecluster.store.scripted import Seen

_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_NOT_PAGES = (".txt", ".xml", ".gz", ".json")
_OWN_BROWSER = "from playwright.sync_api import sync_playwright\nwith sync_playwright() as p: print(p.chromium.executable_path)"


def _find_browser(named: str | None) -> str | None:
    """The browser's path, or None for Playwright's own."""
    if named:
        if found := shutil.which(named):
            return found
        raise InputError(f"SITECLUSTER_BROWSER_PATH: {named} is not a program")
    # In a child, because Playwright's blocking interface cannot run beside an event loop.
    bundled = run(
        [sys.executable, "-c", _OWN_BROWSER], capture_output=True, text=True, check=False
    ).stdout.strip()
    if bundled and Path(bundled).is_file():
        return None
    if found := next(filter(None, map(shutil.which, _BROWSERS)), None):
        return found
    raise InputError(
        "no browser was found: run `playwright install chromium`, install Chromium with your system's "
        "package manager, or name a browser in SITECLUSTER_BROWSER_PATH"
    )


def _is_needless(request: Any) -> bool:
    return request.resource_type in NEEDLESS


def configure_browser(settings: BaseSettings, named: str | None) -> None:
    try:
        import scrapy_playwright  # noqa: F401
    except ImportError:
        raise missing_extra("playwright", "the browser") from None
    if "asyncio" not in str(settings["TWISTED_REACTOR"]).lower() or not settings.getbool(
        "TWISTED_REACTOR_ENABLED", True
    ):
        raise InputError(
            "SITECLUSTER_BROWSER: scrapy-playwright works only on Scrapy's default asyncio reactor"
        )
    if settings.get("PLAYWRIGHT_BROWSER_TYPE", "chromium") != "chromium":
        raise InputError(
            "SITECLUSTER_BROWSER needs Chromium, the one browser in which every redirect and click can be checked; "
            "remove PLAYWRIGHT_BROWSER_TYPE"
        )
    for scheme in ("http", "https"):
        if not settings["DOWNLOAD_HANDLERS"].get(scheme):
            settings["DOWNLOAD_HANDLERS"][scheme] = _HANDLER
    _choose_browser(settings, named)
    settings.set("PLAYWRIGHT_ABORT_REQUEST", _is_needless, "addon")


def _choose_browser(settings: BaseSettings, named: str | None) -> None:
    options = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    is_chosen = {"executable_path", "channel"} & options.keys() or settings["PLAYWRIGHT_CDP_URL"]
    if not is_chosen and not settings["PLAYWRIGHT_CONNECT_URL"] and (path := _find_browser(named)):
        options = {"executable_path": path, "args": _QUIET_FLAGS} | options
    if settings.getbool("HTTPPROXY_ENABLED"):
        options = _proxy_of_the_environment() | options
    settings.set(
        "PLAYWRIGHT_LAUNCH_OPTIONS", options, max(settings.getpriority("PLAYWRIGHT_LAUNCH_OPTIONS") or 0, 15)
    )


def _proxy_of_the_environment() -> dict[str, Any]:
    """Scrapy sends its other requests there. The browser must not go past it, and cannot read a password from the variable."""
    proxies = getproxies()
    if not (address := proxies.get("https") or proxies.get("http")):
        return {}
    url = urlsplit(address if "://" in address else f"http://{address}")
    login = (
        {"username": unquote(url.username), "password": unquote(url.password or "")} if url.username else {}
    )
    return {
        "proxy": {
            "server": f"{url.scheme}://{url.netloc.rpartition('@')[2]}",
            "bypass": proxies.get("no", ""),
            **login,
        }
    }


def browser_meta(step: Any, *args: Any) -> dict[str, Any]:
    """The step is a module's function, and returns plain data: anything else would make the request unpicklable."""
    from scrapy_playwright.page import PageMethod

    return {
        "playwright": True,
        "playwright_page_init_callback": f"{listen.__module__}.{listen.__name__}",
        "playwright_page_methods": [PageMethod(step, *args)],
    }


def is_for_a_page(request: Request) -> bool:
    """Whether a request may go to the browser. A `playwright` key in its meta has decided that already."""
    is_page = request.method == "GET" and not request.url.partition("?")[0].endswith(_NOT_PAGES)
    return is_page and "playwright" not in request.meta


def render_in_browser(request: Request, rounds: int = 0, hands_over: bool = False) -> None:
    if is_for_a_page(request):
        request.meta.update(browser_meta(settle, rounds, hands_over))


def seen_in_browser(request: Request) -> Seen | None:
    """What our step, if the request had one, saw of the page's lists."""
    steps = request.meta.get("playwright_page_methods") or ()
    results = (
        getattr(step, "result", None)
        for step in steps
        if getattr(step, "method", None) in (settle, type_search)
    )
    return next(filter(None, results), None)
