"""Template ids and names that last from one model to the next."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from hashlib import sha256

TEMPLATE_ID = re.compile(r"t-[0-9a-f]{4,}")
_NAME = re.compile(r"[^\W\d_][^\W_]*(?:-[^\W_]+)*")


def is_template_name(text: str) -> bool:
    """Whether a text can be a template's name or id. The two words for kinds of target cannot."""
    return text not in ("items", "auto") and text == text.lower() and _NAME.fullmatch(text) is not None


def new_id(seed: str, taken: Container[str]) -> str:
    attempt = 0
    while True:
        digest = sha256(f"{seed}\n{attempt}".encode(errors="replace")).hexdigest()
        if (candidate := f"t-{digest[: 4 + attempt // 32]}") not in taken:
            return candidate
        attempt += 1


def inherit_ids(
    labels: Sequence[int], old_ids: Sequence[str | None], weights: Sequence[float]
) -> tuple[dict[int, str], dict[str, int]]:
    """The old id that each label inherits, and the label that absorbed each other old id."""
    overlaps: Counter[tuple[int, str]] = Counter()
    for label, old_id, weight in zip(labels, old_ids, weights, strict=True):
        if old_id:
            overlaps[label, old_id] += weight  # type: ignore[assignment]
    ranked = sorted(overlaps, key=lambda pair: (-overlaps[pair], pair))
    home = {old_id: label for label, old_id in reversed(ranked)}
    inherited: dict[int, str] = {}
    absorbed = {}
    for label, old_id in ranked:
        # An id goes only where most of its pages went, so that a stray page cannot carry it off.
        if home[old_id] == label and inherited.setdefault(label, old_id) != old_id:
            absorbed[old_id] = label
    return inherited, absorbed
