"""Finding a page's search, and never mistaking another form for it."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urljoin

from form2request import form2request
from lxml import etree
from parsel import Selector

from sitecluster.errors import InputError
from sitecluster.pages.html import Element, base_of

_SEARCH = re.compile(
    r"search|query|keyword|\bfind\b|lookup|such|cherch|busca|búsq|pesquis|cerca|zoek|szuka|hled|\bsök|\bsøk|\bhaku|"
    r"keres|поиск|найти|пошук|αναζ|検索|搜|查询|검색|بحث|חיפוש|ค้นหา|tìm",
    re.IGNORECASE,
)
_SEARCH_NAMES = re.compile(r"_?(?:q|s|k|w|kw|wd|qs|qt|terms?|text|words?|searchterms?)", re.IGNORECASE)
_OTHER_PURPOSE = re.compile(
    r"(?<![a-z])(?:log[-_ ]?(?:in|on|out)|sign[-_ ]?(?:in|up|on)|register|registration|password|(?:un)?subscribe|"
    r"subscription|newsletter|cart|basket|checkout|comment|reply|contact|feedback|delete|remove|donate|coupon|"
    r"voucher|save|anmelden|warenkorb|kontakt|panier|connexion|carrito)(?:form|box|btn)?(?![a-z])",
    re.IGNORECASE,
)
_PERSONAL = re.compile(
    r"e-?mail|passw|user_?name|first_?name|last_?name|phone|message|quantity|\bqty\b", re.I
)
_FOREIGN_TYPES = frozenset(("password", "email", "tel", "file"))
_TEXT_TYPES = frozenset(("text", "search", ""))
_WORD_SLOT = re.compile(r"\{(?:searchTerms|search_term_string|search_term|query|q|term)?\}")


@dataclass
class Query:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Search:
    """One way to search a site: a URL with {} for the word, a form, or a box to type in."""

    page_url: str
    evidence: int
    encoding: str = "utf-8"
    template: str | None = None
    form: Element | None = None
    field_name: str = ""
    box_xpath: str | None = None

    def __str__(self) -> str:
        if self.template:
            return self.template
        return f"the search {'form' if self.box_xpath is None else 'box'} on {self.page_url}"

    def query(self, word: str) -> Query:
        if self.template is not None:
            spelled = quote_plus(word, encoding=self.encoding, errors="xmlcharrefreplace")
            in_path = "?" not in self.template.partition("{}")[0]
            return Query(self.template.replace("{}", spelled.replace("+", "%20") if in_path else spelled))
        assert self.form is not None
        form: Any = self.form
        sent = form2request(form, {self.field_name: word}, enctype="application/x-www-form-urlencoded")
        address, mark, query = sent.url.partition("#")[0].partition("?")
        if sent.method == "GET":
            return Query(address + mark + self._recode(query))
        return Query(sent.url, sent.method, dict(sent.headers), self._recode(sent.body.decode()).encode())

    def _recode(self, query: str) -> str:
        """form2request always writes UTF-8; the site expects its own charset."""
        return urlencode(
            parse_qsl(query, keep_blank_values=True), encoding=self.encoding, errors="xmlcharrefreplace"
        )


def _type(control: Element) -> str:
    return control.get("type", "").strip().lower()


def _said(element: Element, *attributes: str) -> str:
    return " ".join(element.get(name, "") for name in attributes)


def _box_evidence(box: Element) -> int:
    named = bool(_SEARCH_NAMES.fullmatch(box.get("name", "")) or _SEARCH.search(box.get("name", "")))
    labelled = bool(_SEARCH.search(_said(box, "id", "class", "placeholder", "aria-label", "title", "role")))
    return 2 * (_type(box) == "search") + named + labelled


def _text_boxes(scope: Element) -> list[Element]:
    boxes = (box for box in scope.iter("input") if _type(box) in _TEXT_TYPES and box.get("disabled") is None)
    return [box for box in boxes if box.get("readonly") is None]


def _buttons(form: Element) -> list[Element]:
    buttons = [button for button in form.iter("button") if _type(button) in ("", "submit")]
    return buttons + [button for button in form.iter("input") if _type(button) in ("submit", "image")]


def has_other_purpose(form: Element) -> bool:
    """Whether anything hints at a login, sign-up, basket, comment, newsletter or contact form."""
    if (
        any(_type(control) in _FOREIGN_TYPES for control in form.iter("input"))
        or form.find(".//textarea") is not None
    ):
        return True
    if any(_PERSONAL.search(_said(box, "name", "id", "autocomplete")) for box in _text_boxes(form)):
        return True
    labels = [
        _said(b, "name", "value", "formaction") + " " + "".join(map(str, b.itertext()))
        for b in _buttons(form)[:1]
    ]
    action = "/".join(form.get("action", "").partition("?")[0].rstrip("/").split("/")[-2:])
    commands = (
        box.get("value", "")
        for box in form.iter("input")
        if box.get("name") in ("action", "do", "op", "task")
    )
    return (
        _OTHER_PURPOSE.search(" ".join([action, _said(form, "id", "name", "class"), *labels, *commands]))
        is not None
    )


def _evidence(form: Element, box: Element) -> int:
    buttons = " ".join(
        _said(b, "name", "value", "aria-label") + "".join(map(str, b.itertext())) for b in _buttons(form)
    )
    described = _SEARCH.search(_said(form, "action", "id", "name", "class", "role", "aria-label"))
    return _box_evidence(box) + bool(described) + bool(_SEARCH.search(buttons))


def _complete(form: Element, root: Element, base: str) -> Element:
    """A copy of the form with the controls that a browser would send, and an absolute action."""
    copy = deepcopy(form)
    if form.get("id"):
        linked: Any = root.xpath("//*[@form=$id][not(ancestor::form)]", id=form.get("id", ""))
        copy.extend(deepcopy(control) for control in linked)
    for control in list(copy.iterfind(".//*[@disabled]")):
        control.attrib.pop("name", None)
    copy.set("action", urljoin(base, form.get("action", "").strip()))
    return copy


def _from_form(form: Element, root: Element, url: str, encoding: str, named_by_user: bool) -> Search | None:
    complete = _complete(form, root, base_of(root, url) if form.get("action", "").strip() else url)
    boxes = [box for box in _text_boxes(complete) if box.get("name")]
    if not boxes or has_other_purpose(complete) or not complete.get("action", "").startswith("http"):
        return None
    box = max(boxes, key=_box_evidence)
    evidence = _evidence(complete, box)
    is_post = complete.get("method", "").strip().lower() == "post"
    if not named_by_user and evidence < (2 if is_post or len(boxes) > 2 else 1):
        return None
    accepted = complete.get("accept-charset", "").replace(",", " ").split()[:1]
    encoding = (
        "utf-8" if "16" in encoding or (accepted and accepted[0].lower() in ("utf-8", "utf8")) else encoding
    )
    return Search(url, evidence - is_post, encoding, form=complete, field_name=box.get("name", ""))


def search_from_template(template: str, url: str, evidence: int = 9) -> Search | None:
    # OpenSearch's optional parameters are sent empty, and the paging ones at their start.
    template = re.sub(r"\{[\w:]+\?\}", "", _WORD_SLOT.sub("{}", template))
    template = re.sub(r"\{(?:startPage|startIndex)\}", "1", template)
    template = urljoin(url, template.strip())
    return (
        Search(url, evidence, template=template) if "{}" in template and template.startswith("http") else None
    )


def _search_actions(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict) and "SearchAction" in str(value.get("@type")):
        targets = value.get("target")
        for target in targets if isinstance(targets, list) else [targets]:
            template = target.get("urlTemplate") if isinstance(target, dict) else target
            yield re.sub(r"\{[^{}]*\}", "{}", str(template), count=1)
    elif isinstance(value, dict | list) and depth < 8:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _search_actions(inner, depth + 1)


def _declared(page: Selector) -> Iterator[str]:
    for script in page.css('script[type="application/ld+json"]::text').getall():
        try:
            yield from _search_actions(json.loads(script))
        except (ValueError, RecursionError):
            continue
    for template in page.css('[itemtype$="SearchAction"] [itemprop="target"]::attr(content)').getall():
        yield re.sub(r"\{[^{}]*\}", "{}", template, count=1)


def _boxes_to_type_in(root: Element, url: str) -> Iterator[Search]:
    boxes = _text_boxes(root)
    for box in boxes:
        form = next(box.iterancestors("form"), None)
        if _PERSONAL.search(_said(box, "name", "id", "placeholder")) or (
            form is not None and has_other_purpose(form)
        ):
            continue
        around = form if form is not None else box.getparent()
        evidence = _box_evidence(box) if around is None else _evidence(around, box)
        if evidence >= (2 if form is not None and form.get("method", "").lower() == "post" else 1):
            number = list(root.iter("input")).index(box) + 1
            yield Search(url, 0, box_xpath=f"(//input)[{number}]")


def find_searches(
    html: str, url: str, encoding: str, selector: str | None = None, typing: bool = False
) -> list[Search]:
    """The ways to search that a page offers, the most certain first."""
    page = Selector(html, type="html", base_url=url)
    root = page.root
    if selector is None:
        found = [_from_form(form, root, url, encoding, False) for form in root.iter("form")]
        found += [search_from_template(template, url, 3) for template in _declared(page)]
    else:
        found = [_from_form(form, root, url, encoding, True) for form in _selected_forms(page, selector)]
    searches = sorted(filter(None, found), key=lambda search: -search.evidence)
    return searches + (list(_boxes_to_type_in(root, url)) if typing else [])


def _selected_forms(page: Selector, selector: str) -> list[Element]:
    try:
        chosen = page.xpath(selector) if selector.startswith(("/", "(")) else page.css(selector)
    except Exception as error:
        # cssselect and lxml each have errors of their own.
        raise InputError(f"the form selector {selector!r} is not CSS or XPath: {error}") from None
    return [form.root for form in chosen.xpath("ancestor-or-self::form | .//form")]


def opensearch_links(root: Element, url: str) -> list[str]:
    links = root.iterfind('.//link[@type="application/opensearchdescription+xml"]')
    return [urljoin(base_of(root, url), link.get("href", "")) for link in links if link.get("href")]


def read_opensearch(body: bytes, url: str) -> Search | None:
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root = etree.fromstring(body, parser) if body.strip() else None
    for entry in () if root is None else root.iter("{*}Url"):
        if entry.get("type") == "text/html" and entry.get("method", "get").lower() == "get":
            return search_from_template(entry.get("template", ""), url, 2)
    return None
