"""What is done with a page in the browser: waiting for it, growing its lists, and typing in its search box."""

import json
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from sitecluster.crawl import browser_scripts as scripts
from sitecluster.crawl.browser_guard import Press, guard_of
from sitecluster.page.json import containers_in
from sitecluster.page.pagers import MORE_WORDS, NEXT_WORDS
from sitecluster.page.paging.answers import Ask
from sitecluster.page.paging.calls import Call, FoundApi, api_behind
from sitecluster.store.scripted import Seen

# A JSON answer is a list's data if it holds the text or the address of so many of the page's links.
_SHARED_LINKS = 3
_READ_ANSWERS = 20
# Two calls show how a list is paged.
_ROUNDS_OF_A_LOOK = 2
_answers: "WeakKeyDictionary[Any, list[Any]]" = WeakKeyDictionary()


async def listen(page: Any, request: object) -> None:
    """Keep the JSON answers that a page gets, from before it loads."""
    answers = _answers[page] = []

    def keep(response: Any) -> None:
        if "json" in response.headers.get("content-type", "") and len(answers) < _READ_ANSWERS:
            answers.append(response)

    page.on("response", keep)
    if guard := guard_of(request):
        try:
            await guard.watch(page)
        except Exception:
            # scrapy-playwright would only log this, and load the page unguarded.
            await page.close()
            raise


async def _start_pressing(page: Any, press: Press, box_selector: str) -> None:
    """`box_selector` selects the search box, whose form may be sent."""
    forms = await page.evaluate(scripts.LOCK_FORMS, box_selector)
    if guard := guard_of(page):
        guard.start_pressing(press, forms)


def _texts(value: object) -> Iterator[str]:
    for _, inner in containers_in(value):
        parts = inner.values() if isinstance(inner, dict) else inner
        yield from (str(part).strip() for part in parts if not isinstance(part, dict | list))


async def _endpoints(page: Any, links: list[list[str]]) -> list[str]:
    from playwright.async_api import Error

    found: dict[str, str] = {}
    for answer in _answers.pop(page, ()):
        with suppress(Error, ValueError, RecursionError):
            texts = set(_texts(await answer.json())) - {""}
            ends = {text.rstrip("/").rpartition("/")[2] for text in texts} - {""}
            if (
                sum(text in texts or href.rstrip("/").rpartition("/")[2] in ends for href, text in links)
                >= _SHARED_LINKS
            ):
                found.setdefault(answer.url.partition("?")[0], f"{answer.request.method} {answer.url}")
    return list(found.values())


async def _api_of(page: Any) -> FoundApi | None:
    from playwright.async_api import Error

    calls, guard = [], guard_of(page)
    for answer in _answers[page]:
        with suppress(Error, ValueError, RecursionError):
            asked = answer.request
            is_repeatable = asked.method == "GET" or (
                asked.method == "POST" and json.loads(asked.post_data or "")
            )
            if is_repeatable and guard and guard.is_on_site(answer.url):
                calls.append(Call(Ask(answer.url, asked.post_data), await answer.json(), answer.headers))
    return api_behind(calls, await page.evaluate(scripts.NOTED_LINKS))


async def settle(page: Any, rounds: int = 0, hands_over: bool = False) -> Seen | None:
    """Wait for a page's scripts, and then grow its lists so many times at most.

    With `hands_over`, a list is left to the spider as soon as plain requests can read the rest.
    """
    from playwright.async_api import Error

    for _ in range(3):
        # A navigation in the middle ends the wait with an error; the new document needs its own.
        with suppress(Error):
            with suppress(Error):
                await page.wait_for_load_state("networkidle", timeout=5000)
            await page.evaluate(scripts.SETTLED, [200, 3000])
            seen = await _grow(page, rounds, hands_over=hands_over) if page in _answers else None
            await page.evaluate(scripts.OPEN_SHADOWS)
            return seen
    return None


async def _lengthen(
    page: Any, rounds: int, press: Press, box_selector: str, script: str, argument: object
) -> bool:
    """Run a script for as long as that brings new links. Returns whether it still did in the last round."""
    size, is_growing = await page.evaluate(scripts.NOTE_ROWS), False
    for _ in range(rounds):
        await _start_pressing(page, press, box_selector)
        if is_growing := await _after(page, page.evaluate(script, argument)):
            before, size = size, await page.evaluate(scripts.NOTE_ROWS)
            is_growing = size > before
        if not is_growing:
            break
    return is_growing


async def _lengthen_either_way(page: Any, rounds: int, box_selector: str) -> bool:
    is_growing = await _lengthen(page, rounds, Press.MORE, box_selector, scripts.ASK_FOR_MORE, MORE_WORDS)
    # A typed search turns its pages itself, and keeps each one.
    turning = [NEXT_WORDS.pattern, box_selector, True]
    return is_growing or (
        not box_selector
        and await _lengthen(page, rounds, Press.NEXT, box_selector, scripts.CLICK_NEXT, turning)
    )


async def _grow(page: Any, rounds: int, box_selector: str = "", hands_over: bool = False) -> Seen | None:
    first = min(rounds, _ROUNDS_OF_A_LOOK) if hands_over else rounds
    is_growing = await _lengthen_either_way(page, first, box_selector)
    api = await _api_of(page) if is_growing and hands_over else None
    if is_growing and not api and first < rounds:
        is_growing = await _lengthen_either_way(page, rounds - first, box_selector)
    endpoints = await _endpoints(page, await page.evaluate(scripts.RESTORE_ROWS))
    seen = Seen(page=page.url, endpoints=endpoints, is_cut_off=is_growing and not api, api=api)
    return seen if endpoints or is_growing else None


async def _after(page: Any, action: Awaitable[object]) -> bool:
    """Do something and, unless it says that it did nothing, wait for its requests and for the document to settle."""
    from playwright.async_api import Error

    pending: set[Any] = set()
    events = {"request": lambda r: pending.add(r), "requestfinished": lambda r: pending.discard(r)}
    events["requestfailed"] = events["requestfinished"]
    for event, listener in events.items():
        page.on(event, listener)
    has_acted = await action is not False
    for _ in range(25 * has_acted):
        with suppress(Error):
            await page.evaluate(scripts.SETTLED, [350, 3000])
            if not pending:
                break
    for event, listener in events.items():
        page.remove_listener(event, listener)
    return has_acted


async def type_search(
    page: Any, box_xpath: str, word: str, rounds: int, shown: list[tuple[str, str]]
) -> Seen | None:
    """Search for a word as a person would, and put each result page's URL and HTML in `shown`."""
    answers = _answers.pop(page, [])
    await settle(page)
    _answers[page] = answers
    box = page.locator(f"xpath={box_xpath}").first
    before = await page.inner_text("body")
    box_selector = await box.evaluate(scripts.SELECTOR_OF)
    await page.evaluate(scripts.NOTE_FRAME)
    await _start_pressing(page, Press.SEARCH, box_selector)
    await box.fill(word, timeout=5000)
    await _after(page, box.press("Enter"))
    if await page.inner_text("body") == before and await box.count():
        await _after(page, box.evaluate(scripts.CLICK_BESIDE))
    seen = await _grow(page, rounds, box_selector)
    shown[:] = [(page.url, await page.content())]
    for _ in range(rounds):
        await _start_pressing(page, Press.NEXT, box_selector)
        before = await page.evaluate(scripts.LINKS)
        await _after(page, page.evaluate(scripts.CLICK_NEXT, [NEXT_WORDS.pattern, box_selector, False]))
        if await page.evaluate(scripts.LINKS) == before:
            return seen
        shown.append((page.url, await page.content()))
    return (
        Seen(page=page.url, endpoints=seen["endpoints"] if seen else [], is_cut_off=True) if rounds else seen
    )
