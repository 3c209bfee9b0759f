"""From what a locator found to the values that a visitor reads there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sitecluster.page.html import Element
from sitecluster.page.text import text_of

PART = "part"
"""The tag of an element that was cut out of its page."""
_SEPARATORS = re.compile(r"^(?:[:：,;]|[|·•/–—-](?=\s)|\s)+|(?:[,;]|(?<=\s)[|·•/–—-]|\s)+$")
_LONGEST_SEPARATOR = 12
# What a visitor cannot see or did not enter stays out of every table.
_UNREAD_INPUTS = frozenset(("hidden", "password", "submit", "button", "reset", "image", "file"))


def tidy(text: str) -> str:
    """Return a text without the separators that joined it to its neighbours."""
    if len(text) <= 2 * _LONGEST_SEPARATOR:
        return _SEPARATORS.sub("", text)
    start, middle, end = (
        text[:_LONGEST_SEPARATOR],
        text[_LONGEST_SEPARATOR:-_LONGEST_SEPARATOR],
        text[-_LONGEST_SEPARATOR:],
    )
    return _SEPARATORS.sub("", f"{start}\0")[:-1] + middle + _SEPARATORS.sub("", f"\0{end}")[1:]


def _chosen_in(menu: Any) -> str:
    options = list(menu.iter("option"))
    shown = [option for option in options if "selected" in option.attrib] or options[
        : "multiple" not in menu.attrib
    ]
    # An option without a value asks the visitor to choose.
    return "\n".join(text_of(option) for option in shown if option.get("value") != "")


def _entered_in(control: Any) -> str:
    kind, is_checked = control.get("type", "").lower(), "checked" in control.attrib
    if kind == "checkbox":
        return "true" if is_checked else "false"
    is_unread = kind in _UNREAD_INPUTS or (kind == "radio" and not is_checked)
    return "" if is_unread else text_of(control.get("value", ""))


def value_of(node: Any, known: dict[Element, str] | None = None) -> str:
    """Return the text of an element or an attribute. A form's control gives what is entered, chosen or ticked in it."""
    tag = getattr(node, "tag", None)
    if tag in ("select", "input"):
        return _chosen_in(node) if tag == "select" else _entered_in(node)
    return tidy(text_of(node, known)) if tag == PART else text_of(node, known)


def cut_up(found: Iterable[Any], entry: int = 0, cuts: Sequence[str] = (), split: str = "") -> Iterator[Any]:
    """Yield the values that are left when one entry is taken, each regex has kept its group, and the rest is split."""
    values: Iterable[Any] = filter(None, found)
    if entry:
        values = (
            list(values)[entry - (entry > 0) :][:1] if entry > 0 else list(values)[::-1][-entry - 1 :][:1]
        )
    for value in values:
        for cut in cuts:
            value = (
                tidy(match[match.re.groups and 1] or "")
                if (match := re.search(cut, str(value), re.DOTALL))
                else ""
            )
        yield from filter(None, map(tidy, re.split(split, str(value))) if split else [value])


def escaped(text: str) -> str:
    """Return a regex for a text, with no more backslashes than it needs."""
    return re.sub(r"\\([ &~#-])", r"\1", re.escape(text)).replace("\\\n", r"\n")
