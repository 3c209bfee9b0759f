"""Telling a search from any other form, and a search's controls from the others in its form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.pages.html import Element, spaced_text_of

_SEARCH = re.compile(
    r"search|query|keyword|\bfind\b|lookup|such|cherch|busca|búsq|pesquis|cerca|zoek|szuka|hled|\bsök|\bsøk|\bhaku|"
    r"keres|поиск|найти|пошук|αναζ|検索|搜|查询|검색|بحث|חיפוש|ค้นหา|tìm",
    re.IGNORECASE,
)
# They speak for a search only in a form that is sent by GET, which by HTTP's rules changes nothing.
_LOOKING = re.compile(
    r"filt[er]|result|browse|(?<![a-z])(?:show|list|view|go|apply|anzeigen|afficher|mostrar)(?![a-z])",
    re.IGNORECASE,
)
_SEARCH_NAMES = re.compile(r"_?(?:q|s|k|w|kw|wd|qs|qt|terms?|text|words?|searchterms?)", re.IGNORECASE)
_OTHER_PURPOSE = re.compile(
    r"(?<![a-z])(?:log[-_ ]?(?:in|on|out)|sign[-_ ]?(?:in|up|on)|password|(?:un)?subscribe|subscription|"
    r"newsletter|cart|basket|checkout|comment|reply|contact|feedback|delete|remove|donate|coupon|voucher|save|"
    r"alerts?|notify|vote|anmelden|warenkorb|kontakt|panier|connexion|carrito)(?:form|box|btn)?(?![a-z])",
    re.IGNORECASE,
)
# One signs up with it, or searches it.
_REGISTER = re.compile(r"(?<![a-z])regist(?:er|ration)(?:form|box|btn)?(?![a-z])", re.IGNORECASE)
_PRIVATE = re.compile(r"e-?mail|passw|user_?name|phone|message|quantity|\bqty\b", re.IGNORECASE)
# A register of people is searched by these, and a contact form asks for them.
_PERSONAL = re.compile(r"first_?name|last_?name", re.IGNORECASE)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FOREIGN_TYPES = frozenset(("password", "email", "tel", "file"))
_TEXT_TYPES = frozenset(("text", "search", ""))
_NOT_FILLED_IN = frozenset(("hidden", "submit", "image", "reset", "button"))


class Purpose(NamedTuple):
    """How a form is sent as a search."""

    button: Element | None
    foreign: list[Element]
    """The controls of whatever else the form is for. They are never sent."""


def type_of(control: Element) -> str:
    return control.get("type", "").strip().lower()


def said(element: Element, *attributes: str) -> str:
    return " ".join(element.get(name, "") for name in attributes)


def _shown(button: Element) -> str:
    return said(button, "value", "alt", "aria-label", "title") + " " + spaced_text_of(button)


def _label(button: Element) -> str:
    # ASP.NET puts the names of all containers before a control's own.
    name = _CAMEL.sub(" ", button.get("name", "").rpartition("$")[2])
    return f"{name} {button.get('formaction', '')} {_shown(button)}"


def method_of(form: Element, button: Element | None) -> str:
    method = (None if button is None else button.get("formmethod")) or form.get("method", "")
    return method.strip().upper() if method.strip().lower() in ("post", "dialog") else "GET"


def box_evidence(box: Element) -> int:
    named = bool(_SEARCH_NAMES.fullmatch(box.get("name", "")) or _SEARCH.search(box.get("name", "")))
    labelled = bool(_SEARCH.search(said(box, "id", "class", "placeholder", "aria-label", "title", "role")))
    return 2 * (type_of(box) == "search") + named + labelled


def text_boxes(scope: Element) -> list[Element]:
    boxes = (
        box for box in scope.iter("input") if type_of(box) in _TEXT_TYPES and box.get("disabled") is None
    )
    return [box for box in boxes if box.get("readonly") is None]


def buttons_of(form: Element) -> list[Element]:
    return [
        button
        for button in form.iter("button", "input")
        if type_of(button) in (("", "submit") if button.tag == "button" else ("submit", "image"))
        and button.get("disabled") is None
    ]


def filled_in(form: Element) -> Iterator[Element]:
    """The controls that a person gives a value."""
    return (
        control
        for control in form.iter("input", "select", "textarea")
        if type_of(control) not in _NOT_FILLED_IN
    )


def is_private(control: Element) -> bool:
    if control.tag == "textarea" or type_of(control) in _FOREIGN_TYPES:
        return True
    is_box = control.tag == "input" and type_of(control) in (*_TEXT_TYPES, "number")
    return is_box and _PRIVATE.search(said(control, "name", "id", "autocomplete")) is not None


def _is_other(text: str) -> bool:
    return bool(_OTHER_PURPOSE.search(text) or (_REGISTER.search(text) and not _SEARCH.search(text)))


def _closeness(control: Element, button: Element) -> tuple[int, float]:
    """How deep their common ancestor lies. Among equals, a control belongs to the next button after it."""
    above = list(button.iterancestors())
    common = next(ancestor for ancestor in control.iterancestors() if ancestor in above)
    order = list(common.iter())
    distance = order.index(button) - order.index(control)
    return -above.index(common) + len(above), 1 / distance


def purpose_of(form: Element) -> Purpose | None:
    """None if sending the form might log in, sign up, buy, comment or write to someone."""
    buttons = buttons_of(form)
    others = [button for button in buttons if _is_other(_label(button))]
    searching = [button for button in buttons if button not in others and _SEARCH.search(_label(button))]
    looking = [button for button in buttons if button not in others and _LOOKING.search(_label(button))]
    boxes = [box for box in text_boxes(form) if box_evidence(box)]
    choices = searching or looking or buttons[:1]
    if boxes and len(choices) > 1:
        box = max(boxes, key=box_evidence)
        choices = [max(choices, key=lambda button: _closeness(box, button))]
    button = choices[0] if choices else None
    if button in others or method_of(form, button) == "DIALOG":
        return None
    action = (None if button is None else button.get("formaction")) or form.get("action", "")
    commands = (
        box.get("value", "")
        for box in form.iter("input")
        if box.get("name") in ("action", "do", "op", "task")
    )
    about = " ".join(
        [*action.partition("?")[0].rstrip("/").split("/")[-2:], said(form, "id", "name", "class"), *commands]
    )
    says_search = button is not None and _SEARCH.search(_shown(button)) is not None
    is_get = method_of(form, button) == "GET"
    if _OTHER_PURPOSE.search(about) or (_is_other(about) and not says_search and not (is_get and looking)):
        return None
    private = [
        control
        for control in filled_in(form)
        if is_private(control) or (not says_search and _PERSONAL.search(said(control, "name", "id")))
    ]
    rivals = others or ([rival for rival in buttons if rival is not button] if private else [])
    if not private and not others:
        return Purpose(button, [])
    # The site must be able to tell which button was pressed.
    if button not in searching or not rivals or not (is_get or said(button, "name", "formaction").strip()):
        return None
    foreign = [
        control
        for control in filled_in(form)
        if control in private
        or _is_other(_CAMEL.sub(" ", said(control, "name", "id")))
        or (
            control not in boxes and max(_closeness(control, r) for r in rivals) > _closeness(control, button)
        )
    ]
    return Purpose(button, foreign)


def evidence_of(form: Element, box: Element | None, button: Element | None) -> int:
    """How many things say that a form is a search."""
    about = said(form, "action", "id", "name", "class", "role", "aria-label")
    label = "" if button is None else _label(button)
    evidence = (
        (0 if box is None else box_evidence(box)) + bool(_SEARCH.search(about)) + bool(_SEARCH.search(label))
    )
    # A button that reads "Search" is the site's own word for what it does.
    return evidence + (button is not None and _SEARCH.search(_shown(button)) is not None)


def only_looks(form: Element, button: Element | None) -> bool:
    """Whether a form says that it filters or lists, and is sent by GET."""
    text = said(form, "action", "id", "name", "class") + " " + ("" if button is None else _label(button))
    return method_of(form, button) == "GET" and _LOOKING.search(text) is not None
