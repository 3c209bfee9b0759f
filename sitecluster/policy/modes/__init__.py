"""What pays, and when to stop: one file for each mode."""

from sitecluster.errors import InputError
from sitecluster.policy.modes.base import Mode
from sitecluster.policy.modes.focus import Focus
from sitecluster.policy.modes.guard import Guard
from sitecluster.policy.modes.observe import Observe
from sitecluster.policy.modes.sample import Sample

_MODES = {mode.name: mode for mode in (Observe, Guard, Focus, Sample)}


def make_mode(name: str | None, has_targets: bool, per_template: int) -> Mode:
    mode = _MODES.get(name.strip().lower()) if name else Focus if has_targets else Observe
    if mode is None:
        raise InputError(f"{name!r} is none of {', '.join(_MODES)}")
    if mode.seeks_targets and not has_targets:
        raise InputError("focus needs a target: an example URL, a pattern, a template id, 'items' or 'auto'")
    return mode(per_template)
