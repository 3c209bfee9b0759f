"""Each mode's order of requests, and its rule for skipping them."""

from sitecluster.errors import InputError
from sitecluster.steering.policy.modes.base import Mode, Pace
from sitecluster.steering.policy.modes.focus import Focus
from sitecluster.steering.policy.modes.guard import Guard
from sitecluster.steering.policy.modes.sample import Sample


class Observe(Mode):
    """Learn, and leave Scrapy's order and pages as they are."""

    name = "observe"
    pace = Pace(first=10, growth=4.0, surprised_growth=4.0)
    steers = checks = False


_MODES = {mode.name: mode for mode in (Observe, Guard, Focus, Sample)}


def make_mode(name: str | None, has_targets: bool, per_template: int) -> Mode:
    mode = _MODES.get(name.strip().lower()) if name else Focus if has_targets else Observe
    if mode is None:
        raise InputError(f"{name!r} is none of {', '.join(_MODES)}")
    if mode.seeks_targets and not has_targets:
        raise InputError("focus needs a target: an example URL, a pattern, a template id, 'items' or 'auto'")
    return mode(per_template)
