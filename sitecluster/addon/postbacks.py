"""Following a pager that posts the page's form back, as ASP.NET's grids do."""

from typing import Any
from urllib.parse import urlencode

from scrapy import Request

from sitecluster.crawl.requests import PART_KEY
from sitecluster.page.html import Element
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.search.forms.as_a_browser import untouched_value
from sitecluster.search.forms.paging import hidden_values, paging_postbacks


def _state_of(form: Element) -> dict[str, Any]:
    menus = {menu.get("name", ""): untouched_value(menu) for menu in form.iterfind(".//select[@name]")}
    return hidden_values(form) | {name: value for name, value in menus.items() if value is not None}


def postback_for(page: Page, number: int, **options: Any) -> Request | None:
    """Return the request for a list's page with some number. A "Next" that names no paging may send an application."""
    calls = [call for call in paging_postbacks(page.root, number) if "pag" in "".join(call[1:]).lower()]
    form = next((form for form in page.root.iter("form") if "__VIEWSTATE" in hidden_values(form)), None)
    if not calls or form is None:
        return None
    _, target, argument = max(calls)
    body = urlencode(_state_of(form) | {"__EVENTTARGET": target, "__EVENTARGUMENT": argument}, doseq=True)
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Referer": page.url}
    url = resolve(page.url, form.get("action", "")) or page.url
    return Request(url, method="POST", body=body, headers=headers, meta={PART_KEY: number}, **options)
