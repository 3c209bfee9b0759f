"""Telling a search from any other form, and a search's controls from the others in its form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.page.html import Element
from sitecluster.page.text import spaced_text_of
from sitecluster.urls.acting import DISPATCHERS

_SEARCH = re.compile(
    r"(?<!\bre)search|keyword|\bfind\b(?! out)|look ?up|(?<!be)(?<!ge)(?<!\bver)(?<!\ber)such|cherch|busca|búsq|"
    r"pesquis|procura|(?<!\ba)cerca|(?<!onder)(?<!\bver)(?<!\bbe)zoek|szuka|hled|\bsök|\bsøk|\bsøg|\bhaku|\bhae\b|"
    r"keres|\bara(?:ma)?\b|\bcari\b|caut[aă]|поиск|найти|искать|пошук|αναζ|検索|搜|查询|검색|بحث|חיפוש|ค้นหา|tìm",
    re.IGNORECASE,
)
# A query is also a question to the shop, so it speaks for a search only in a form that is sent by GET.
_QUERY = re.compile(r"query", re.IGNORECASE)
# On a button, these hand something to the site's owner.
_SENDING = re.compile(
    r"(?<![a-z])(?:send|request|ask|book(?! search)|order|[ei]nquire|call|get (?:a |my )?quote|senden|absenden|abschicken|"
    r"anfragen?|bestellen|buchen|envoyer|demander|réserver|enviar|solicitar|reservar|invia|richiedi|prenota|"
    r"versturen|verzenden|verstuur|aanvragen|wyślij|odeslat|skicka|gönder|kirim)(?![a-z])|отправить|заказать|надіслати|"
    r"送信|申し?込|发送|보내기|إرسال",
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
_PRIVATE = re.compile(
    r"e-?mail|passw|user_?name|phone|(?<!auto)mobile(?![\w-]*(?:search|q))|tel[eé]fon|\btel\b|courriel|correo|message|"
    r"nachricht|mensa[jg]e|quantity|\bqty\b",
    re.IGNORECASE,
)
# A box that asks about the visitor, whatever its name.
_ABOUT_THE_VISITOR = re.compile(
    r"\b(?:your|ihre?|deine?|votre|tu|su|seu|il tuo|uw|je|twoje|ваше?)\s+(?:full |first |last )?"
    r"(?:name|nom|nombre|nome|naam|imię|имя|mobile|number|phone|e-?mail|телефон)|お名前|您的姓名",
    re.IGNORECASE,
)
# A register of people is searched by these, and a contact form asks for them.
_PERSONAL = re.compile(r"first_?name|last_?name", re.IGNORECASE)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FOREIGN_TYPES = frozenset(("password", "email", "tel", "file"))
_TEXT_TYPES = frozenset(("text", "search", ""))
_NOT_FILLED_IN = frozenset(("hidden", "submit", "image", "reset", "button"))


class Submission(NamedTuple):
    """How a form is sent as a search."""

    button: Element | None
    foreign: list[Element]
    """The controls of whatever else the form is for. They are never sent."""


def type_of(control: Element) -> str:
    return control.get("type", "").strip().lower()


def said(element: Element, *attributes: str) -> str:
    return " ".join(element.get(name, "") for name in attributes)


def _shown(button: Element | None) -> str:
    return (
        ""
        if button is None
        else said(button, "value", "alt", "aria-label", "title") + " " + spaced_text_of(button)
    )


def _label(button: Element | None) -> str:
    if button is None:
        return ""
    # ASP.NET puts the names of all containers before a control's own.
    name = _CAMEL.sub(" ", button.get("name", "").rpartition("$")[2])
    return f"{name} {button.get('formaction', '')} {_shown(button)}"


def method_of(form: Element, button: Element | None) -> str:
    method = (None if button is None else button.get("formmethod")) or form.get("method", "")
    return method.strip().upper() if method.strip().lower() in ("post", "dialog") else "GET"


def action_of(form: Element, button: Element | None) -> str:
    return (None if button is None else button.get("formaction")) or form.get("action", "")


def says_search(text: str, is_get: bool = False) -> bool:
    return bool(_SEARCH.search(text) or (is_get and _QUERY.search(text)))


def box_evidence(box: Element, is_get: bool = True) -> int:
    named = bool(_SEARCH_NAMES.fullmatch(box.get("name", ""))) or says_search(box.get("name", ""), True)
    labelled = says_search(said(box, "id", "class", "placeholder", "aria-label", "title", "role"), is_get)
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
    is_named_so = _PRIVATE.search(said(control, "name", "id", "autocomplete")) and not says_search(
        said(control, "id", "name")
    )
    return is_box and bool(
        is_named_so or _ABOUT_THE_VISITOR.search(said(control, "placeholder", "aria-label"))
    )


def _is_other(text: str) -> bool:
    return bool(_OTHER_PURPOSE.search(text) or (_REGISTER.search(text) and not _SEARCH.search(text)))


def _closeness(control: Element, button: Element) -> tuple[int, float]:
    """How deep their common ancestor lies. Among equals, a control belongs to the next button after it."""
    above = list(button.iterancestors())
    common = next(ancestor for ancestor in control.iterancestors() if ancestor in above)
    order = list(common.iter())
    distance = order.index(button) - order.index(control)
    return -above.index(common) + len(above), 1 / distance


def _search_button(form: Element, buttons: list[Element]) -> Element | None:
    """The button that a person who searches would press."""
    harmless = [button for button in buttons if not _is_other(_label(button))]
    searching = [button for button in harmless if says_search(_label(button))]
    choices = searching or [button for button in harmless if _LOOKING.search(_label(button))] or buttons[:1]
    return _nearest_to_the_box(form, choices)


def _nearest_to_the_box(form: Element, buttons: list[Element]) -> Element | None:
    box = max(filter(box_evidence, text_boxes(form)), key=box_evidence, default=None)
    return max(buttons, key=lambda button: 0 if box is None else _closeness(box, button), default=None)


def _names_of(form: Element, button: Element | None) -> str:
    """Return what a form's address, its markup and its hidden commands call it."""
    path = action_of(form, button).partition("?")[0].rstrip("/").split("/")
    commands = (box.get("value", "") for box in form.iter("input") if box.get("name") in DISPATCHERS)
    return " ".join([*path[-2:], said(form, "id", "name", "class"), *commands])


def _is_plainly_a_search(form: Element, names: str) -> bool:
    return says_search(names) or any(box_evidence(box, False) > 1 for box in text_boxes(form))


def _has_another_purpose(form: Element, button: Element | None) -> bool:
    """Whether the form's address, its name or its button says that it does something else."""
    about, label, shown = _names_of(form, button), _label(button), _shown(button)
    is_get = method_of(form, button) == "GET"
    if _is_other(label) or _OTHER_PURPOSE.search(about):
        return True
    # Some search boxes have a button that only says "Send".
    if _SENDING.search(shown) and not (is_get and _is_plainly_a_search(form, about)):
        return True
    return _is_other(about) and not says_search(shown) and not (is_get and _LOOKING.search(label))


def _foreign_controls(
    form: Element, button: Element, rivals: list[Element], private: list[Element]
) -> list[Element]:
    def belongs_to_a_rival(control: Element) -> bool:
        is_search_box = control in text_boxes(form) and box_evidence(control)
        return not is_search_box and max(_closeness(control, r) for r in rivals) > _closeness(control, button)

    return [
        control
        for control in filled_in(form)
        if control in private
        or _is_other(_CAMEL.sub(" ", said(control, "name", "id")))
        or belongs_to_a_rival(control)
    ]


def _private_controls(form: Element, button: Element | None) -> list[Element]:
    may_search_people = says_search(_shown(button))
    return [
        control
        for control in filled_in(form)
        if is_private(control) or (not may_search_people and _PERSONAL.search(said(control, "name", "id")))
    ]


def purpose_of(form: Element) -> Submission | None:
    """None if sending the form might log in, sign up, buy, comment or write to someone."""
    buttons = buttons_of(form)
    button = _search_button(form, buttons)
    if method_of(form, button) == "DIALOG" or _has_another_purpose(form, button):
        return None
    private, others = _private_controls(form, button), [b for b in buttons if _is_other(_label(b))]
    if not private and not others:
        return Submission(button, [])
    return _among_rivals(form, button, others or [rival for rival in buttons if rival is not button], private)


def _among_rivals(
    form: Element, button: Element | None, rivals: list[Element], private: list[Element]
) -> Submission | None:
    """Return how a form that serves other ends too is sent as a search, if it can be."""
    if button is None or not rivals or not says_search(_label(button)):
        return None
    # The site must be able to tell which button was pressed.
    is_told = method_of(form, button) == "GET" or said(button, "name", "formaction").strip()
    return Submission(button, _foreign_controls(form, button, rivals, private)) if is_told else None


def evidence_of(form: Element, box: Element | None, button: Element | None) -> int:
    """How many things say that a form is a search."""
    is_get = method_of(form, button) == "GET"
    about = said(form, "action", "id", "name", "class", "role", "aria-label")
    # A button that reads "Search" is the site's own word for what it does, and counts twice.
    texts = about, _label(button), _shown(button)
    return (0 if box is None else box_evidence(box, is_get)) + sum(
        says_search(text, is_get) for text in texts
    )


def only_looks(form: Element, button: Element | None) -> bool:
    """Whether a form says that it filters or lists, and is sent by GET."""
    text = said(form, "action", "id", "name", "class") + " " + _label(button)
    return method_of(form, button) == "GET" and _LOOKING.search(text) is not None
