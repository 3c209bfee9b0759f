"""The controls of a form that turn a list's page."""

from collections.abc import Iterator

from sitecluster.page.html import Element
from sitecluster.page.pagers import NEXT_WORDS
from sitecluster.page.text import spaced_text_of
from sitecluster.search.forms.as_a_browser import POSTBACK
from sitecluster.search.forms.controls import Values
from sitecluster.search.forms.purpose import buttons_of, type_of


def hidden_values(form: Element | None) -> Values:
    fields: dict[str, tuple[str, ...]] = {}
    for field in () if form is None else form.iter("input"):
        if type_of(field) == "hidden" and (name := field.get("name")):
            fields[name] = (*fields.get(name, ()), field.get("value", ""))
    return dict(fields)


def _text(control: Element) -> str:
    return spaced_text_of(control) or control.get("value") or control.get("alt") or control.get("title", "")


def paging_buttons(form: Element, number: int) -> Iterator[Element]:
    for button in buttons_of(form):
        if button.get("name") and (NEXT_WORDS.match(_text(button)) or _text(button) == str(number)):
            yield button


def paging_postbacks(root: Element, number: int) -> Iterator[tuple[bool, str, str]]:
    """ASP.NET's links to a page: whether one names the number, its target and its argument."""
    for control in root.iter("a", "input", "button"):
        found = POSTBACK.search(f"{control.get('href', '')} {control.get('onclick', '')}")
        if found and control.get("disabled") is None:
            # A row's own link may be a number too, and does who knows what.
            is_numbered = found[2] == f"Page${number}" or (
                _text(control) == str(number) and "pag" in found[1].lower() and not found[2]
            )
            if is_numbered or found[2] == "Page$Next" or NEXT_WORDS.match(_text(control)):
                yield is_numbered, found[1], found[2]
