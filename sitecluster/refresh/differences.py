"""What differs between two readings of one record, as opposed to what only reads otherwise."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sitecluster.hashing import text_number
from sitecluster.page.json import listed
from sitecluster.records.identity import joined_fields
from sitecluster.records.values.stock import in_stock
from sitecluster.records.wrapper import Field, Values, Wrapper
from sitecluster.urls.secrets import without_session

ITEMS = "@items"
"""Among an entity's values: the items that the user's own spider made of its page."""
KEY = "@key"
"""Among digests: that of the user's key."""
FORM = "#"
"""After a field's name, among digests: that of a value with whole numbers, without them."""
_UNIT = r"(?:sec|min|h(?:ou)?r|day|week|month|year|sek|stund|tag|woch|monat|jahr|heure|jour|semaine|mois|an|hora|d[ií]a|semana|mes|año|[smhdwy]\b)\w*"
_COUNT = r"(?:about |over |almost )?(?:\d+\+?|an?|one|ein\w*|une?|una)"
_AGE = re.compile(
    rf"(?i)\b(?:(?:{_COUNT} ?{_UNIT},? ?)+(?:ago|left|remaining|to go)|(?:vor|il y a|hace|há|ends in|closes in|expires in) (?:{_COUNT} ?{_UNIT},? ?)+"
    r"|just now|today|yesterday|last (?:week|month|year)|heute|gestern|aujourd.hui|hier|hoy|ayer)"
)
_SIGNATURE = re.compile(
    r"(?i)(?<=[?&])(?:x-(?:amz|goog)-[\w-]+|exp(?:ires?|iry)?|sig(?:nature)?|\w*token|hmac|hash|policy|key-pair-id|auth\w*"
    r"|awsaccesskeyid|s[etprv]|[se]|ts?|timestamp|_|cb|nonce)=[^&]*&?"
)
# A site may give all its pictures a new version whenever it is deployed.
_PICTURE_TYPES = "jpe?g|png|webp|avif|gif|svg"
_PICTURE = re.compile(rf"(?i)\.(?:{_PICTURE_TYPES})\?")
_PICTURE_IN_TEXT = re.compile(rf"(?i)https?://[^\s?]+\.(?:{_PICTURE_TYPES})\?[^\s)\"'>]*")
_PICTURES_VERSION = re.compile(r"(?i)(?<=[?&])(?:v|ver|version|rev)=[^&]*&?")
WHOLE_NUMBERS = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[., ]\d{3})+|\d+)(?![.,]?\d)")
_LONGEST_COUNTER = 60
_NESTED_KEYS = (("sku",), ("name",), ("author", "datePublished"))


def timeless(value: Any) -> Any:
    """A value without what changes by itself: an age such as "18 days ago", and the signature of an address."""
    if isinstance(value, str):
        if not value.startswith(("http://", "https://")) or "?" not in value or " " in value:
            value = _PICTURE_IN_TEXT.sub(lambda found: timeless(found[0]), value) if "://" in value else value
            return " ".join(_AGE.sub("…", value).split())
        value = _PICTURES_VERSION.sub("", value) if _PICTURE.search(value) else value
        return _SIGNATURE.sub("", without_session(value)).rstrip("?&")
    if isinstance(value, Mapping):
        return sorted(
            ((str(name), timeless(inner)) for name, inner in value.items() if inner is not None), key=str
        )
    # The order of a list is no change.
    return sorted(map(timeless, value), key=str) if isinstance(value, list | tuple) else value


def digest_of(value: object) -> int:
    return text_number(str(timeless(value)))


def _meaning(field: Field, value: Any, locale: str) -> Any:
    """The typed value. A page and its metadata may word one availability in two ways."""
    typed = field.typed(value, locale)
    is_worded = field.name == "availability" and isinstance(value, str) and not re.search(r"\d", value)
    return typed if not is_worded or in_stock(value) is None else in_stock(value)


def digests_of(wrapper: Wrapper, values: Values) -> dict[str, int]:
    digests = {KEY: digest_of(key)} if (key := wrapper.key_in(values)) else {}
    for field in wrapper.fields:
        if (value := values.get(field.name)) is not None:
            digests[field.name] = digest_of(_meaning(field, value, wrapper.locale))
            is_short = (
                isinstance(value, str) and len(value) < _LONGEST_COUNTER and field.type in ("text", "number")
            )
            if is_short and (form := WHOLE_NUMBERS.sub("#", value)) != value:
                digests[field.name + FORM] = digest_of(form)
    return digests


def digest_of_posts(wrapper: Wrapper, values: Values) -> int:
    """Return a digest of what one page adds to its thread."""
    return digest_of([values.get(name) for name in joined_fields(wrapper)])


def _keyed(entries: Sequence[Any]) -> dict[str, Any] | None:
    """Nested records by what tells them apart, or None if nothing does."""
    if not all(isinstance(entry, dict) for entry in entries):
        return None
    for names in _NESTED_KEYS:
        keys = [" ".join(str(entry.get(name) or "") for name in names).strip() for entry in entries]
        if all(keys) and len(set(keys)) == len(keys):
            return dict(zip(keys, entries, strict=True))
    return None


def nested_changes(name: str, old: Any, new: Any) -> Iterator[dict[str, Any]]:
    """Yield the variants, reviews or posts that came, went or changed. They are matched by identity, not by position."""
    before, after = _keyed(listed(old)), _keyed(listed(new))
    if before is None or after is None or isinstance(old or new, dict):
        return
    for key in before | after:
        if key not in before:
            yield {"field": name, "change": "added", "key": key, "record": after[key]}
        elif key not in after:
            yield {"field": name, "change": "removed", "key": key, "record": before[key]}
        elif fields := _differing(before[key], after[key]):
            yield {"field": name, "change": "changed", "key": key, "fields": fields}


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {
        name: [old.get(name), new.get(name)]
        for name in {**old, **new}
        if digest_of(old.get(name)) != digest_of(new.get(name))
    }


def differences(old_wrapper: Wrapper, old: Values, wrapper: Wrapper, new: Values) -> dict[str, list[Any]]:
    """Each changed field's old and new value. A field that only one of the wrappers has is no change."""
    before, after = old_wrapper.record(old), wrapper.record(new)
    # Under one wrapper, so that a column's new format is no change either.
    first, second = digests_of(wrapper, old), digests_of(wrapper, new)
    fields = {
        name: [before[name], after[name]]
        for name in after
        if name in before
        and first.get(name) != second.get(name)
        and digest_of(before[name]) != digest_of(after[name])
    }
    if ITEMS in old and ITEMS in new and digest_of(old[ITEMS]) != digest_of(new[ITEMS]):
        is_one = len(old[ITEMS]) == len(new[ITEMS]) == 1
        fields |= _differing(old[ITEMS][0], new[ITEMS][0]) if is_one else {"items": [old[ITEMS], new[ITEMS]]}
    return fields
