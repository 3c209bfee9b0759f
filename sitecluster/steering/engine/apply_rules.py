"""Applying the user's rules: which lane a request belongs in, and whether a cap holds it back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sitecluster.steering.hooks import Hooks
from sitecluster.steering.link_guard import LinkGuard
from sitecluster.steering.policy.rules import Rules, TemplateIds, UrlRule, first_match
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import NO_EVIDENCE, Cause, Kind, Placement, Reason
from sitecluster.steering.queue.links import Link
from sitecluster.urls.parsing import Url


class RuleKeeper:
    """The rules in force, and how many requests each cap has let through."""

    def __init__(
        self, rules: Rules, dry_run: bool, features: Sequence[Hooks], links: LinkGuard | None
    ) -> None:
        """`links` is None where the requests are the user's own."""
        self._links = links
        self._features = features
        self.rules = rules
        self._dry_run = dry_run
        self._taken: Counter[str] = Counter()

    def adopt(self, rules: Rules, fetched: Iterable[tuple[SitePolicy, str, Url]]) -> None:
        """Take new rules. What was fetched before them counts towards their caps."""
        self.rules = rules
        self._taken.clear()
        for policy, spelled, url in fetched if rules.caps else ():
            self.count(policy, None, spelled, url)

    def place(self, policy: SitePolicy, bucket: int, spelled: str, url: Url, link: Link) -> Placement:
        """Return a request's lane. The user's rules come first, then the features, then the login's caution."""
        rules, match = (
            self.rules,
            partial(first_match, spelled=spelled, url=url, template_ids=_template_ids(policy, bucket, url)),
        )
        is_kept = match(rules.keep) is not None
        if not is_kept and self._applies_to(link) and (rule := match(rules.skip)):
            return Placement(Kind.HELD, Reason.of(Cause.RULE, f"skip {rule.text}"))
        for feature in self._features:
            if placement := feature.place(spelled, url, link, may_hold=not (is_kept or link.is_required)):
                return placement
        if not link.is_required and self._lacks_evidence(spelled, match):
            return Placement(Kind.HELD, NO_EVIDENCE)
        kind = (
            Kind.PROMOTED
            if match(rules.prioritize)
            else _kind_of(link, is_kept, policy.wanted.matches(spelled, url))
        )
        return Placement(kind)

    def _applies_to(self, link: Link) -> bool:
        """A dry run fetches what the rules would skip."""
        return not (link.trial and self._dry_run)

    def holds_back(self, spelled: str) -> bool:
        return self._links is not None and self._links.holds_back(spelled)

    def _lacks_evidence(self, spelled: str, match: Callable[[Iterable[UrlRule]], object]) -> bool:
        """Whether the login's caution holds a link back, and no keep rule is meant for it."""
        if (links := self._links) is None or not links.holds_back(spelled):
            return False
        return not match(rule for rule in self.rules.keep if links.is_meant_by(rule, spelled))

    def full_cap(self, policy: SitePolicy, bucket: int, spelled: str, url: Url, link: Link) -> Reason | None:
        """The cap that a request would go over, unless a `keep` rule lifts it."""
        if not self.rules.caps or not self._applies_to(link):
            return None
        ids = _template_ids(policy, bucket, url)
        for rule, cap in self._caps_of(spelled, url, ids):
            if self._taken[rule.text] >= cap and not first_match(self.rules.keep, spelled, url, ids):
                return Reason.of(Cause.RULE, f"at most {cap} of {rule.text}")
        return None

    def count(self, policy: SitePolicy, bucket: int | None, spelled: str, url: Url) -> None:
        """Count a request that is sent towards its caps."""
        for rule, _ in self._caps_of(spelled, url, _template_ids(policy, bucket, url)):
            self._taken[rule.text] += 1

    def _caps_of(self, spelled: str, url: Url, ids: TemplateIds) -> list[tuple[UrlRule, int]]:
        return [(rule, cap) for rule, cap in self.rules.caps if rule.matches(spelled, url, ids)]


def _kind_of(link: Link, is_kept: bool, is_wanted: bool) -> Kind:
    if link.start or link.example:
        return Kind.START
    return (
        Kind.EXEMPT if is_kept or link.exempt or link.is_ours else Kind.WANTED if is_wanted else Kind.NORMAL
    )


def _template_ids(policy: SitePolicy, bucket: int | None, url: Url) -> TemplateIds:
    def ids() -> list[str]:
        found = policy.model and policy.model.by_id.get(policy.likely_template(bucket, url) or "")
        return list(found.known_as) if found else []

    return ids
