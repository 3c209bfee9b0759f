"""What is done with a page in the browser: waiting for it, growing its lists, and typing in its search box."""

import json
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from sitecluster.crawl.browser_guard import Press, guard_of
from sitecluster.page.api_pages import Ask
from sitecluster.page.json import containers_in
from sitecluster.page.list_calls import Call, FoundApi, api_behind
from sitecluster.page.pagers import MORE_WORDS, NEXT_WORDS
from sitecluster.store.scripted import Seen

# Resolves once the document has stood still for a while; load states say nothing of later script work.
_SETTLED = """([quiet, longest]) => new Promise(done => {
    let timer = setTimeout(done, quiet);
    setTimeout(done, longest);
    new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(done, quiet); })
        .observe(document, {childList: true, subtree: true, characterData: true});
})"""
_MARKED = "'[data-method], [data-turbo-method], [data-confirm], [data-turbo-confirm], [hx-confirm]'"
# It notes the page's links before a search, by which the results are told from them.
_NOTE_FRAME = "() => { window.siteclusterFrame = new Set(document.links); }"
# Of the controls that turn a page, it presses the one nearest to the results. None may send another form.
_CLICK_NEXT = """([words, boxSelector, isScripted]) => {
    const results = [...document.links].filter(link => !window.siteclusterFrame?.has(link));
    const distance = control => {
        let steps = 0;
        for (let at = control; at && !results.some(link => link !== control && at.contains(link)); at = at.parentElement) steps++;
        return steps;
    };
    const isOwn = form => boxSelector && !!form.querySelector(boxSelector);
    const next = [...document.querySelectorAll('a, button')].filter(control =>
        !control.disabled && control.getAttribute('aria-disabled') !== 'true' && control.offsetParent &&
        !(control.form && !isOwn(control.form)) && !control.matches(MARKED) &&
        !(isScripted && /^(?!#|javascript:)./.test(control.getAttribute('href') || '')) &&
        (control.rel === 'next' || [control.textContent, control.getAttribute('aria-label') || '']
            .some(text => new RegExp(words, 'i').test(text.trim())))
    ).sort((a, b) => distance(a) - distance(b))[0];
    if (results.length) next?.click();
    return !!(next && results.length);
}""".replace("MARKED", _MARKED)
# It keeps the page's forms from being sent, but for the one with the search box, and gives their addresses.
_LOCK_FORMS = """boxSelector => {
    const isOwn = form => boxSelector && !!form.querySelector(boxSelector);
    if (!window.siteclusterLocked) {
        window.siteclusterLocked = true;
        addEventListener('submit', event => {
            if (!isOwn(event.target)) { event.preventDefault(); event.stopImmediatePropagation(); }
        }, true);
        const submit = HTMLFormElement.prototype.submit;
        HTMLFormElement.prototype.submit = function () { if (isOwn(this)) submit.call(this); };
    }
    return [...document.forms].filter(form => !isOwn(form) && form.getAttribute('action'))
        .map(form => new URL(form.getAttribute('action'), document.baseURI).href);
}"""
_CLICK_BESIDE = """box => {
    const next = box.nextElementSibling;
    const button = box.form?.querySelector('button, [type=submit]') || (next?.matches('button, [type=button]') && next);
    if (button) button.click();
}"""
# It notes the links so far, since some lists drop the rows that leave the screen, and returns their number.
_NOTE_LINKS = """() => {
    const links = window.siteclusterLinks ??= new Map();
    for (const link of document.querySelectorAll('a[href]')) links.set(link.href, link.textContent.trim());
    return links.size;
}"""
_SELECTOR_OF = """box => {
    box.dataset.sitecluster = '';
    return box.name ? `[name="${CSS.escape(box.name)}"]` : '[data-sitecluster]';
}"""
_LINKS = "() => [...document.links].map(link => link.href)"
_NOTED_LINKS = "() => [...window.siteclusterLinks.keys()].slice(0, 2000)"
_RESTORE_LINKS = """() => {
    const links = window.siteclusterLinks, shown = new Set([...document.links].map(link => link.href));
    for (const [href, textContent] of links) if (!shown.has(href))
        document.body.append(Object.assign(document.createElement('a'), {href, textContent}));
    return [...links];
}"""
# It scrolls all that can be, presses "load more", and returns whether it did either. A form is never sent.
_ASK_FOR_MORE = """words => {
    let acted = false;
    for (const box of [document.scrollingElement, ...document.querySelectorAll('div, ul, main, section, tbody')]) {
        if (!box || box.scrollHeight - box.scrollTop <= box.clientHeight + 1) continue;
        const before = box.scrollTop;
        box.scrollTop = box.scrollHeight;
        acted ||= box.scrollTop !== before;
    }
    const more = [...document.querySelectorAll('button, a, [role=button], input[type=button]')].findLast(control =>
        !control.disabled && control.offsetParent && !(control.form && control.type === 'submit') &&
        !control.matches(MARKED) &&
        !/^(?!#|javascript:)./.test(control.getAttribute('href') || '') &&
        new RegExp(words, 'i').test((control.textContent || control.value || '').trim()));
    more?.click();
    return acted || !!more;
}""".replace("MARKED", _MARKED)
# A page's HTML leaves shadow roots out, so each host gets what it shows as its own children.
_OPEN_SHADOWS = """() => {
    const inert = document.implementation.createHTMLDocument();
    const shown = node => {
        if (node.localName === 'slot' && node.assignedNodes().length) return node.assignedNodes().flatMap(shown);
        const copy = inert.importNode(node, false);
        for (const child of (node.shadowRoot || node).childNodes) copy.append(...shown(child));
        return [copy];
    };
    const hosts = [...document.querySelectorAll('*')].filter(element => element.shadowRoot);
    for (const host of hosts.filter(host => !hosts.some(outer => outer !== host && outer.contains(host)))) {
        const parts = [...host.shadowRoot.childNodes].flatMap(shown);
        for (const part of parts) part.querySelectorAll?.('script').forEach(script => script.remove());
        host.replaceChildren(...parts.filter(part => part.localName !== 'script'));
    }
}"""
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
    forms = await page.evaluate(_LOCK_FORMS, box_selector)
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
    return api_behind(calls, await page.evaluate(_NOTED_LINKS))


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
            await page.evaluate(_SETTLED, [200, 3000])
            seen = await _grow(page, rounds, hands_over=hands_over) if page in _answers else None
            await page.evaluate(_OPEN_SHADOWS)
            return seen
    return None


async def _lengthen(
    page: Any, rounds: int, press: Press, box_selector: str, script: str, argument: object
) -> bool:
    """Run a script for as long as that brings new links. Returns whether it still did in the last round."""
    size, is_growing = await page.evaluate(_NOTE_LINKS), False
    for _ in range(rounds):
        await _start_pressing(page, press, box_selector)
        if is_growing := await _after(page, page.evaluate(script, argument)):
            before, size = size, await page.evaluate(_NOTE_LINKS)
            is_growing = size > before
        if not is_growing:
            break
    return is_growing


async def _lengthen_either_way(page: Any, rounds: int, box_selector: str) -> bool:
    is_growing = await _lengthen(page, rounds, Press.MORE, box_selector, _ASK_FOR_MORE, MORE_WORDS)
    # A typed search turns its pages itself, and keeps each one.
    turning = [NEXT_WORDS.pattern, box_selector, True]
    return is_growing or (
        not box_selector and await _lengthen(page, rounds, Press.NEXT, box_selector, _CLICK_NEXT, turning)
    )


async def _grow(page: Any, rounds: int, box_selector: str = "", hands_over: bool = False) -> Seen | None:
    first = min(rounds, _ROUNDS_OF_A_LOOK) if hands_over else rounds
    is_growing = await _lengthen_either_way(page, first, box_selector)
    api = await _api_of(page) if is_growing and hands_over else None
    if is_growing and not api and first < rounds:
        is_growing = await _lengthen_either_way(page, rounds - first, box_selector)
    endpoints = await _endpoints(page, await page.evaluate(_RESTORE_LINKS))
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
            await page.evaluate(_SETTLED, [350, 3000])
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
    box_selector = await box.evaluate(_SELECTOR_OF)
    await page.evaluate(_NOTE_FRAME)
    await _start_pressing(page, Press.SEARCH, box_selector)
    await box.fill(word, timeout=5000)
    await _after(page, box.press("Enter"))
    if await page.inner_text("body") == before and await box.count():
        await _after(page, box.evaluate(_CLICK_BESIDE))
    seen = await _grow(page, rounds, box_selector)
    shown[:] = [(page.url, await page.content())]
    for _ in range(rounds):
        await _start_pressing(page, Press.NEXT, box_selector)
        before = await page.evaluate(_LINKS)
        await _after(page, page.evaluate(_CLICK_NEXT, [NEXT_WORDS.pattern, box_selector, False]))
        if await page.evaluate(_LINKS) == before:
            return seen
        shown.append((page.url, await page.content()))
    return (
        Seen(page=page.url, endpoints=seen["endpoints"] if seen else [], is_cut_off=True) if rounds else seen
    )
