"""Rendering pages and driving search boxes in a real browser, through scrapy-playwright."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import run
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings

from sitecluster.errors import InputError, missing_extra
from sitecluster.search.results import NEXT_WORDS

_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_NOT_PAGES = (".txt", ".xml", ".gz", ".json")
_MAX_RESULT_PAGES = 50
_OWN_BROWSER = "from playwright.sync_api import sync_playwright\nwith sync_playwright() as p: print(p.chromium.executable_path)"
# Resolves once the document has stood still for a while; load states say nothing of later script work.
_SETTLED = """([quiet, longest]) => new Promise(done => {
    let timer = setTimeout(done, quiet);
    setTimeout(done, longest);
    new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(done, quiet); })
        .observe(document, {childList: true, subtree: true, characterData: true});
})"""
_CLICK_NEXT = """words => {
    const next = [...document.querySelectorAll('a, button')].find(control =>
        !control.disabled && control.getAttribute('aria-disabled') !== 'true' && control.offsetParent &&
        (control.rel === 'next' || [control.textContent, control.getAttribute('aria-label') || '']
            .some(text => new RegExp(words, 'i').test(text.trim()))));
    next?.click();
    return !!next;
}"""
_CLICK_BESIDE = """box => {
    const next = box.nextElementSibling;
    const button = box.form?.querySelector('button, [type=submit]') || (next?.matches('button, [type=button]') && next);
    if (button) button.click();
}"""


def _find_browser(named: str | None) -> str | None:
    """The browser's path, or None for Playwright's own."""
    if named:
        if found := shutil.which(named):
            return found
        raise InputError(f"SITECLUSTER_BROWSER_PATH: {named} is not a program")
    # In a child, because Playwright's blocking interface cannot run beside an event loop.
    own = run(
        [sys.executable, "-c", _OWN_BROWSER], capture_output=True, text=True, check=False
    ).stdout.strip()
    if own and Path(own).is_file():
        return None
    if found := next(filter(None, map(shutil.which, _BROWSERS)), None):
        return found
    raise InputError(
        "no browser was found: run `playwright install chromium`, install Chromium with your system's "
        "package manager, or name a browser in SITECLUSTER_BROWSER_PATH"
    )


def _is_needless(request: Any) -> bool:
    return request.resource_type in ("image", "media", "font")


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
    for scheme in ("http", "https"):
        if not settings["DOWNLOAD_HANDLERS"].get(scheme):
            settings["DOWNLOAD_HANDLERS"][scheme] = _HANDLER
    options = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    is_chosen = {"executable_path", "channel"} & options.keys() or settings["PLAYWRIGHT_CDP_URL"]
    if not is_chosen and not settings["PLAYWRIGHT_CONNECT_URL"] and (path := _find_browser(named)):
        priority = max(settings.getpriority("PLAYWRIGHT_LAUNCH_OPTIONS") or 0, 15)
        settings.set(
            "PLAYWRIGHT_LAUNCH_OPTIONS", {"executable_path": path, "args": _QUIET_FLAGS} | options, priority
        )
    settings.set("PLAYWRIGHT_ABORT_REQUEST", _is_needless, "addon")


def browser_meta(step: Any, *args: Any) -> dict[str, Any]:
    """One module-level step that returns None: anything else would make the request unpicklable."""
    from scrapy_playwright.page import PageMethod

    return {"playwright": True, "playwright_page_methods": [PageMethod(step, *args)]}


def render_in_browser(request: Request) -> None:
    is_page = request.method == "GET" and not request.url.partition("?")[0].endswith(_NOT_PAGES)
    if is_page and "playwright" not in request.meta:
        request.meta.update(browser_meta(settle))


async def settle(page: Any) -> None:
    from playwright.async_api import Error

    for _ in range(3):
        # A navigation in the middle ends the wait with an error; the new document needs its own.
        with suppress(Error):
            with suppress(Error):
                await page.wait_for_load_state("networkidle", timeout=5000)
            await page.evaluate(_SETTLED, [200, 3000])
            return


async def _after(page: Any, action: Any) -> None:
    """Do something, and wait for the requests that it starts and for the document to settle."""
    from playwright.async_api import Error

    pending: set[Any] = set()
    events = {"request": lambda r: pending.add(r), "requestfinished": lambda r: pending.discard(r)}
    events["requestfailed"] = events["requestfinished"]
    for event, listener in events.items():
        page.on(event, listener)
    await action
    for _ in range(25):
        with suppress(Error):
            await page.evaluate(_SETTLED, [350, 3000])
            if not pending:
                break
    for event, listener in events.items():
        page.remove_listener(event, listener)


async def type_search(
    page: Any, box_xpath: str, word: str, all_pages: bool, shown: list[tuple[str, str]]
) -> None:
    """Search for a word as a person would, and put each result page's URL and HTML in `shown`."""
    await settle(page)
    box = page.locator(f"xpath={box_xpath}").first
    before = await page.inner_text("body")
    await box.fill(word, timeout=5000)
    await _after(page, box.press("Enter"))
    if await page.inner_text("body") == before and await box.count():
        await _after(page, box.evaluate(_CLICK_BESIDE))
    shown[:] = [(page.url, await page.content())]
    while all_pages and len(shown) < _MAX_RESULT_PAGES:
        await _after(page, page.evaluate(_CLICK_NEXT, NEXT_WORDS.pattern))
        if (html := await page.content()) == shown[-1][1]:
            return
        shown.append((page.url, html))
