"""Which lane a request belongs in, by the user's rules and by what kind of request it is."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sitecluster.crawl.lanes import Kind
from sitecluster.policy.groups import BucketState
from sitecluster.policy.rules import Rules, TemplateIds, first_match
from sitecluster.policy.site import SitePolicy
from sitecluster.terms.urls import Url

DUPLICATE = "duplicate: "
WALLED = "a login wall answered it; it is tried again when the crawl is resumed"


class Link(NamedTuple):
    """What is known of a request from where it was made."""

    trail: Sequence[int] = ()
    parent: str | None = None
    listed_with: int = 0
    exempt: bool = False
    """Learning may not skip it."""
    start: bool = False
    follow_up: bool = False
    """A redirect or retry, which stays in the bucket of the request that it continues."""
    example: bool = False
    trial: bool = False
    """A probe, or a request that a dry run would have skipped."""

    def encode(self) -> str:
        return json.dumps([*self[:3], *map(int, self[3:])], separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Link":
        return cls(*json.loads(text))


class Placer:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._taken: Counter[str] = Counter()

    def _ids(self, policy: SitePolicy, state: BucketState | None, url: Url) -> TemplateIds:
        def ids() -> list[str]:
            found = policy.model and policy.model.by_id.get(policy.likely_template(state, url) or "")
            return [found.id, *found.aliases] if found else []

        return ids

    def place(
        self, policy: SitePolicy, state: BucketState, spelled: str, url: Url, link: Link
    ) -> tuple[Kind, str]:
        rules, ids = self.rules, self._ids(policy, state, url)
        kept = bool(rules.keep and first_match(rules.keep, spelled, url, ids))
        dry_run = link.trial and policy.dry_run
        if rules.skip and not kept and not dry_run and (rule := first_match(rules.skip, spelled, url, ids)):
            return Kind.HELD, f"rule: skip {rule.text}"
        if rules.prioritize and first_match(rules.prioritize, spelled, url, ids):
            return Kind.PROMOTED, ""
        if link.start or link.example:
            return Kind.START, ""
        if kept or link.exempt or link.trial:
            return Kind.EXEMPT, ""
        if policy.mode == "focus" and first_match(policy.targets.patterns, spelled, url):
            return Kind.WANTED, ""
        return Kind.NORMAL, ""

    def refusal(
        self, policy: SitePolicy, state: BucketState, spelled: str, url: Url, link: Link, kind: Kind
    ) -> str:
        """Why a request that is about to be sent is held after all, or "". If it is not, it is counted."""
        if link.follow_up:
            return ""
        rules, ids = self.rules, self._ids(policy, state, url)
        caps = [(rule, cap) for rule, cap in rules.caps if rule.matches(spelled, url, ids)]
        full = next((f"rule: at most {cap} of {r.text}" for r, cap in caps if self._taken[r.text] >= cap), "")
        if full and not (link.trial and policy.dry_run) and not first_match(rules.keep, spelled, url, ids):
            return full
        policy.keys.by_rule = rules.ignore_parameters
        if policy.mode != "observe" or rules.ignore_parameters:
            parts = policy.keys.claim(url)
            if parts and kind in (Kind.NORMAL, Kind.WANTED):
                named = ", ".join(
                    sorted(
                        {
                            f"the parameter {w[1:]}" if w[0] == "?" else f"segment {int(w) + 1}"
                            for _, w in parts
                        }
                    )
                )
                return f"{DUPLICATE}{named} does not change the page"
        self._taken.update(rule.text for rule, _ in caps)
        return ""

    def count_fetched(self, fetched: Iterable[tuple[SitePolicy, str, Url]]) -> None:
        """Count towards the caps what was fetched before these rules were read."""
        self._taken.clear()
        for policy, spelled, url in fetched if self.rules.caps else ():
            ids = self._ids(policy, None, url)
            self._taken.update(rule.text for rule, _ in self.rules.caps if rule.matches(spelled, url, ids))
