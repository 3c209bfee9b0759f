"""A form as a browser has it, which a tree of the page does not show: its controls, and what they send."""

import re
from copy import deepcopy
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from sitecluster.page.html import Element, base_of
from sitecluster.page.text import spaced_text_of
from sitecluster.search.forms.purpose import says_search, type_of

POSTBACK = re.compile(
    r"""(?:__doPostBack|WebForm_PostBackOptions)\(\s*['"]([^'"]*)['"]\s*,\s*['"]([^'"]*)['"]"""
)
"""ASP.NET's call that sends the page's form, with the name of the control that was pressed and an argument."""
POSTBACK_ARGUMENT = "data-sitecluster-postback"

_OWNER = "data-sitecluster-form"
_TAGS = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?form|input|select|textarea|button|a)(?=[\s/>])",
    re.IGNORECASE | re.DOTALL,
)


def mark_owners(html: str) -> str:
    """Give each control the number of its form. That runs to `</form>`, however the tags between are nested."""
    forms = owner = 0

    def mark(found: re.Match[str]) -> str:
        nonlocal forms, owner
        tag = (found[2] or "").lower()
        if tag == "/form":
            owner = 0
        elif tag == "form" and not owner:
            owner = forms = forms + 1
        return f'{found[0]} {_OWNER}="{owner}" ' if tag and owner else found[0]

    return _TAGS.sub(mark, html)


def _is_disabled(control: Element) -> bool:
    """A fieldset disables what it holds, except in its first legend."""
    above = list(control.iterancestors())
    return control.get("disabled") is not None or any(
        part.tag == "fieldset" and part.get("disabled") is not None and part.find("legend") not in above
        for part in above
    )


def drop(control: Element) -> None:
    if (parent := control.getparent()) is not None:
        parent.remove(control)


def _make_postbacks_buttons(form: Element) -> None:
    """A link or plain button that sends the search by script takes the place of a submit button."""
    for control in list(form.iter("a", "input", "button")):
        call = POSTBACK.search(f"{control.get('href', '')} {control.get('onclick', '')}")
        label = spaced_text_of(control) or control.get("value") or control.get("title", "")
        is_scripted = control.tag == "a" or type_of(control) == "button"
        if call and is_scripted and says_search(f"{label} {call[1].rpartition('$')[2]}") and not call[2]:
            button = etree.Element("button", {"name": call[1], POSTBACK_ARGUMENT: call[2]})
            button.text = label
            control.addprevious(button)


def complete_form(form: Element, root: Element, url: str) -> Element:
    """A copy of the form with the controls that a browser would send, and absolute actions."""
    copy, name = deepcopy(form), form.get("id")
    elsewhere: Any = root.xpath(
        f"//*[not(self::form)][@form=$id or @{_OWNER}=$owner]", id=name or "\n", owner=form.get(_OWNER, "")
    )
    copy.extend(deepcopy(c) for c in elsewhere if form not in c.iterancestors() and not _is_disabled(c))
    _make_postbacks_buttons(copy)
    for control in list(copy.iter("input", "select", "textarea", "button")):
        is_foreign = control.get("form", name) != name
        if any((_is_disabled(form), _is_disabled(control), is_foreign, type_of(control) == "button")):
            drop(control)
    _make_actions_absolute(copy, base_of(root, url), url)
    return copy


def _make_actions_absolute(form: Element, base: str, url: str) -> None:
    for element, attribute in (
        (form, "action"),
        *((b, "formaction") for b in form.iterfind(".//*[@formaction]")),
    ):
        action = element.get(attribute, "").strip()
        element.set(attribute, urljoin(base, action) if action else url)


def untouched_value(select: Element) -> str | None:
    """What a menu for one choice sends if nobody touches it, or None if it sends nothing."""
    enabled: list[Element] = select.xpath(".//option[not(@disabled or ancestor::optgroup[@disabled])]")
    is_a_list = select.get("size", "").strip().isdecimal() and int(select.get("size", "")) > 1
    chosen = select.findall(".//option[@selected]")[-1:] or ([] if is_a_list else enabled[:1])
    return chosen[0].get("value", spaced_text_of(chosen[0])) if chosen and chosen[0] in enabled else None
