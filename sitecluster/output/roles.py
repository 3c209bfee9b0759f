"""Roles: what each template was to a crawl."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sitecluster.model.templates import Template
from sitecluster.steering.policy.visits import COPIES, USEFUL, Finding

# A template is a path if a quarter of its pages' worth of links led to targets.
_LEADING_SHARE = 0.25
# A template this small that links to a path, such as the home page, is one too.
_ONE_OFF_PAGES = 3


def give_roles(
    templates: Sequence[Template],
    targets: Mapping[str, int],
    findings: Mapping[str, Counter[Finding]],
    parked: Mapping[str, int],
) -> dict[str, str]:
    """Each template's role, from how many of its pages were targets, what they added, and what was parked."""
    wanted = {t.id for t in templates if targets.get(t.id, 0) > t.pages / 2}
    leading = {
        t.id
        for t in templates
        if sum(t.links.get(to, 0) for to in wanted) >= max(1, t.pages * _LEADING_SHARE)
    }
    leading |= {t.id for t in templates if leading.intersection(t.links) and t.pages <= _ONE_OFF_PAGES}

    def role(template: Template) -> str:
        found = findings.get(template.id, Counter())
        if template.id in wanted:
            return "target"
        if not template.pages:
            return "unknown"
        if template.id in leading:
            return "path"
        if sum(found[finding] for finding in COPIES) > found.total() / 2:
            return "duplicate"
        is_stale = sum(found[finding] for finding in USEFUL) < found.total() / 3
        return "trap" if is_stale and parked.get(template.id) else "other"

    return {template.id: role(template) for template in templates}
