"""Searches that a site declares: schema.org's SearchAction, and OpenSearch descriptions."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode, urljoin

from lxml import etree
from parsel import Selector
from uritemplate import URITemplate

from sitecluster.pages.html import Element, base_of

# It stands for the word while a template's other variables are filled in.
_WORD = "sitecluster0word"
_PARAMETER = re.compile(r"\{([^{}?]*)(\??)\}")
_INPUT_NAME = re.compile(r"name=(\S+)")
_RESULTS_ASKED_FOR = 100
_DEEPEST_JSON = 8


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


def _search_actions(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict) and "SearchAction" in str(value.get("@type")):
        targets = value.get("target")
        for target in targets if isinstance(targets, list) else [targets]:
            entry = target if isinstance(target, dict) else {"urlTemplate": target}
            if str(entry.get("httpMethod", "GET")).upper() == "GET":
                yield _expand(str(entry.get("urlTemplate")), value.get("query-input"))
    elif isinstance(value, dict | list) and depth < _DEEPEST_JSON:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _search_actions(inner, depth + 1)


def action_templates(page: Selector) -> Iterator[str]:
    for script in page.css('script[type="application/ld+json"]::text').getall():
        try:
            yield from _search_actions(json.loads(script))
        except (ValueError, RecursionError):
            continue
    for action in page.css('[itemtype$="SearchAction"]'):
        name = action.css('[itemprop="query-input"]::attr(name)').get("")
        for template in action.css('[itemprop="target"]::attr(content)').getall():
            try:
                yield _expand(template, f"name={name}")
            except ValueError:
                continue


def opensearch_links(root: Element, url: str) -> list[str]:
    links = root.iterfind('.//link[@type="application/opensearchdescription+xml"]')
    return [urljoin(base_of(root, url), link.get("href", "")) for link in links if link.get("href")]


def opensearch_template(description: bytes) -> tuple[str, str] | None:
    """The first template for HTML whose required parameters are all known, and the encoding of its word."""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root = etree.fromstring(description, parser) if description.strip() else None
    if root is None:
        return None
    encoding = (root.findtext("{*}InputEncoding") or "UTF-8").strip()
    for entry in root.iter("{*}Url"):
        is_html = entry.get("type", "").partition(";")[0].strip() in ("text/html", "application/xhtml+xml")
        if (
            not is_html
            or entry.get("method", "get").lower() != "get"
            or "results" not in entry.get("rel", "results").split()
        ):
            continue
        template = entry.get("template", "")
        if params := [
            (p.get("name", ""), p.get("value", "")) for p in entry.iter("{*}Param", "{*}Parameter")
        ]:
            template += ("&" if "?" in _PARAMETER.sub("", template) else "?") + urlencode(params, safe="{}?:")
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
