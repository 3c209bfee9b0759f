"""Searches that a site declares: schema.org's SearchAction, and OpenSearch descriptions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from lxml import etree
from parsel import Selector
from uritemplate import URITemplate

from sitecluster.page.embedded import linked_things
from sitecluster.page.html import Element
from sitecluster.page.json import listed, objects_in
from sitecluster.page.page import Page

# It stands for the word while a template's other variables are filled in.
_WORD = "sitecluster0word"
_PARAMETER = re.compile(r"\{([^{}?]*)(\??)\}")
_INPUT_NAME = re.compile(r"name=(\S+)")
_RESULTS_ASKED_FOR = 100


def _expand(template: str, query_input: object) -> str:
    """An RFC 6570 template with {} for the word. Its other variables are undefined, and so left out."""
    parsed = URITemplate(template)
    names = [name for variable in parsed.variables for name in variable.variable_names]
    if isinstance(query_input, dict):
        wanted = str(query_input.get("valueName"))
    else:
        wanted = found[1] if (found := _INPUT_NAME.search(str(query_input))) else ""
    chosen = [wanted] if wanted in names else names[:1]
    return parsed.expand(dict.fromkeys(chosen, _WORD)).replace(_WORD, "{}")


def _search_actions(value: Any) -> Iterator[str]:
    for action in (thing for thing in objects_in(value) if "SearchAction" in str(thing.get("@type"))):
        for target in listed(action.get("target")):
            entry = target if isinstance(target, dict) else {"urlTemplate": target}
            if str(entry.get("httpMethod", "GET")).upper() == "GET":
                yield _expand(str(entry.get("urlTemplate")), action.get("query-input"))


def action_templates(page: Selector) -> Iterator[str]:
    with suppress(ValueError):
        yield from _search_actions(linked_things(page.root))
    for action in page.css('[itemtype$="SearchAction"]'):
        name = action.css('[itemprop="query-input"]::attr(name)').get("")
        for template in action.css('[itemprop="target"]::attr(content)').getall():
            with suppress(ValueError):
                yield _expand(template, f"name={name}")


def opensearch_link(page: Page) -> str | None:
    link = page.root.find('.//link[@type="application/opensearchdescription+xml"][@href]')
    return None if link is None else page.absolute(link.get("href", ""))


def _gives_html_results(entry: Element) -> bool:
    is_html = entry.get("type", "").partition(";")[0].strip() in ("text/html", "application/xhtml+xml")
    return (
        is_html
        and entry.get("method", "get").lower() == "get"
        and "results" in entry.get("rel", "results").split()
    )


def _template_of(entry: Element) -> str:
    template = entry.get("template", "")
    if params := [(p.get("name", ""), p.get("value", "")) for p in entry.iter("{*}Param", "{*}Parameter")]:
        template += ("&" if "?" in _PARAMETER.sub("", template) else "?") + urlencode(params, safe="{}?:")
    return template


def opensearch_template(description: bytes) -> tuple[str, str] | None:
    """The first template for HTML whose required parameters are all known, and the encoding of its word."""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root = etree.fromstring(description, parser) if description.strip() else None
    if root is None:
        return None
    encoding = (root.findtext("{*}InputEncoding") or "UTF-8").strip()
    for entry in filter(_gives_html_results, root.iter("{*}Url")):
        template = _template_of(entry)
        known = {
            "searchTerms": _WORD,
            "count": str(_RESULTS_ASKED_FOR),
            "startIndex": entry.get("indexOffset", "1"),
            "startPage": entry.get("pageOffset", "1"),
            "language": "*",
            "inputEncoding": encoding,
            "outputEncoding": (root.findtext("{*}OutputEncoding") or "UTF-8").strip(),
        }
        if all(name in known or is_optional for name, is_optional in _PARAMETER.findall(template)):
            return _fill(template, known), encoding
    return None


def _fill(template: str, known: dict[str, str]) -> str:
    # An optional parameter is sent empty, unless the word depends on it.
    filled = _PARAMETER.sub(
        lambda found: known[found[1]] if not found[2] or found[1] in ("searchTerms", "inputEncoding") else "",
        template,
    )
    return filled.replace(_WORD, "{}")
