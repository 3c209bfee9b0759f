"""Finding a page's searches, and sending one as a browser would."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urljoin

from form2request import form2request
from parsel import Selector
from w3lib.encoding import resolve_encoding

from sitecluster.errors import InputError
from sitecluster.page.html import Element
from sitecluster.search.forms.as_a_browser import (
    POSTBACK_ARGUMENT,
    complete_form,
    drop,
    mark_owners,
    untouched_value,
)
from sitecluster.search.forms.controls import Controls, Values
from sitecluster.search.forms.declared import action_templates, opensearch_template
from sitecluster.search.forms.purpose import (
    action_of,
    box_evidence,
    buttons_of,
    evidence_of,
    is_private,
    method_of,
    only_looks,
    purpose_of,
    text_boxes,
    type_of,
)
from sitecluster.search.web import Query

_URLENCODED = "application/x-www-form-urlencoded"


@dataclass
class Search:
    """One way to search a site: a URL with {} for the word, a form, or a box to type in."""

    page_url: str
    evidence: int
    encoding: str = "utf-8"
    template: str | None = None
    form: Element | None = None
    """A copy, with only the controls that are sent."""
    field_name: str = ""
    box_xpath: str | None = None
    button: Element | None = None
    controls: Controls = field(default_factory=Controls)

    def __str__(self) -> str:
        if self.template:
            return self.template
        return f"the search {'form' if self.box_xpath is None else 'box'} on {self.page_url}"

    @property
    def takes_words(self) -> bool:
        return bool(self.template or self.field_name or self.box_xpath)

    @property
    def is_post(self) -> bool:
        return self.form is not None and method_of(self.form, self.button) == "POST"

    @property
    def signature(self) -> tuple[object, ...]:
        """What stays the same on each page that shows this search."""
        if self.form is None:
            return self.template, self.box_xpath
        return self.field_name, self.is_post, None if self.button is None else self.button.get("name")

    def query(self, word: str, values: Values | None = None) -> Query:
        if self.template is not None:
            spelled = quote_plus(word, encoding=self.encoding, errors="xmlcharrefreplace")
            in_path = "?" not in self.template.partition("{}")[0]
            return Query(self.template.replace("{}", spelled.replace("+", "%20") if in_path else spelled))
        return self.submission(
            ({self.field_name: word} if self.field_name else {}) | (values or {}), self.button
        )

    def submission(self, values: Values, button: Element | None) -> Query:
        """The form with some values changed, sent by a button or, without one, by a script."""
        assert self.form is not None
        form: Any = self.form
        data: dict[str, Any] = {**_untouched_menus(form), **values, **_sent_by(button)}
        sent = form2request(form, data, click=False, method="POST", enctype=_URLENCODED)
        # form2request always writes UTF-8; the site expects its own charset.
        fields = urlencode(
            parse_qsl(sent.body.decode(), keep_blank_values=True),
            encoding=self.encoding,
            errors="xmlcharrefreplace",
        )
        action = action_of(form, button).partition("#")[0]
        if method_of(form, button) == "POST":
            return Query(action, "POST", {"Content-Type": _URLENCODED}, fields.encode())
        return Query(f"{action.partition('?')[0]}?{fields}")


def _untouched_menus(form: Element) -> Values:
    names = Counter(control.get("name") for control in form.iter("select", "input"))
    menus = form.xpath(".//select[@name!=''][not(@multiple)]")
    return {menu.get("name"): untouched_value(menu) for menu in menus if names[menu.get("name")] == 1}


def _sent_by(button: Element | None) -> Values:
    if button is None or not (name := button.get("name")):
        return {}
    if (argument := button.get(POSTBACK_ARGUMENT)) is not None:
        return {"__EVENTTARGET": name, "__EVENTARGUMENT": argument}
    return (
        {f"{name}.x": "0", f"{name}.y": "0"}
        if type_of(button) == "image"
        else {name: button.get("value", "")}
    )


def _encoding_of(form: Element, of_page: str) -> str:
    accepted = map(resolve_encoding, form.get("accept-charset", "").replace(",", " ").split())
    encoding = next(filter(None, accepted), "utf-8" if form.get("accept-charset") else of_page)
    return "utf-8" if encoding.lower().replace("_", "-").startswith("utf-") else encoding


def _keyword_boxes(form: Element, controls: Controls) -> list[Element]:
    """Return a form's text boxes but for the ends of its ranges."""
    ends = {name for span in controls.ranges for name in (span.low, span.high)}
    return [box for box in text_boxes(form) if box.get("name") and box.get("name") not in ends]


def _from_form(form: Element, root: Element, url: str, encoding: str, named_by_user: bool) -> Search | None:
    try:
        complete = complete_form(form, root, url)
    except ValueError:
        # Its action is no URL.
        return None
    if (purpose := purpose_of(complete)) is None or not action_of(complete, purpose.button).startswith(
        "http"
    ):
        return None
    for control in purpose.foreign:
        drop(control)
    encoding = _encoding_of(complete, encoding)
    for hidden in complete.iterfind('.//input[@name="_charset_"]'):
        hidden.set("value", "windows-1252" if encoding == "cp1252" else encoding.upper())
    return _as_search(complete, purpose.button, url, encoding, named_by_user)


def _as_search(
    complete: Element, button: Element | None, url: str, encoding: str, named_by_user: bool
) -> Search | None:
    """Return a harmless form as a search, if enough says that it is one."""
    controls = Controls.of(complete)
    boxes = _keyword_boxes(complete, controls)
    box = max(boxes, key=box_evidence, default=None)
    evidence, is_post = evidence_of(complete, box, button), method_of(complete, button) == "POST"
    is_filter = controls.can_choose and only_looks(complete, button)
    if box is None and not controls.can_choose:
        return None
    if not (named_by_user or is_filter) and evidence < (2 if is_post or len(boxes) > 2 else 1):
        return None
    name = "" if box is None else box.get("name", "")
    return Search(url, evidence - is_post, encoding, None, complete, name, None, button, controls)


def search_from_template(
    template: str, url: str, evidence: int = 9, encoding: str = "utf-8"
) -> Search | None:
    try:
        template = urljoin(url, template.strip())
    except ValueError:
        return None
    return (
        Search(url, evidence, encoding, template)
        if "{}" in template and template.startswith("http")
        else None
    )


def read_opensearch(body: bytes, url: str) -> Search | None:
    found = opensearch_template(body)
    return search_from_template(found[0], url, 2, resolve_encoding(found[1]) or "utf-8") if found else None


def _boxes_to_type_in(root: Element, url: str) -> Iterator[Search]:
    for box in text_boxes(root):
        form = next(box.iterancestors("form"), None)
        around = form if form is not None else box.getparent()
        if around is None or is_private(box) or "mail" in box.get("placeholder", "").lower():
            continue
        button = next(iter(buttons_of(around)), None)
        # Enter presses a form's first button, and sends all of its controls.
        if form is not None and purpose_of(form) != (button, []):
            continue
        if evidence_of(around, box, button) >= (2 if method_of(around, button) == "POST" else 1):
            yield Search(url, 0, box_xpath=f"(//input)[{list(root.iter('input')).index(box) + 1}]")


def find_searches(
    html: str, url: str, encoding: str, selector: str | None = None, typing: bool = False
) -> list[Search]:
    """The ways to search that a page offers, the most certain first."""
    page = Selector(mark_owners(html), type="html", base_url=url)
    root = page.root
    if selector is None:
        found = [_from_form(form, root, url, encoding, False) for form in root.iter("form")]
        found += [search_from_template(template, url, 3) for template in action_templates(page)]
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
