"""Applying the user's rules: which lane a request belongs in, and whether a cap holds it back."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sitecluster.engine.hooks import Hooks
from sitecluster.engine.link_guard import LinkGuard
from sitecluster.frontier.lanes import NO_EVIDENCE, Cause, Kind, Placement, Reason
from sitecluster.frontier.links import Link
from sitecluster.policy.rules import Rules, TemplateIds, UrlRule, first_match
from sitecluster.policy.site import SitePolicy
from sitecluster.urls.parsing import Url


class RuleKeeper:
    """The rules in force, and how many requests each cap has let through."""

    def __init__(
        self, rules: Rules, dry_run: bool, features: Sequence[Hooks], links: LinkGuard | None
    ) -> None:
        """`links` is None where the requests are the user's own."""
        self._links = links
        self._features = features
        self._rules = rules
        self._dry_run = dry_run
        self._taken: Counter[str] = Counter()

    @property
    def rules(self) -> Rules:
        return self._rules

    def adopt(self, rules: Rules, fetched: Iterable[tuple[SitePolicy, str, Url]]) -> None:
        """Take new rules. What was fetched before them counts towards their caps."""
        self._rules = rules
        self._taken.clear()
        for policy, spelled, url in fetched if rules.caps else ():
            self.count(policy, None, spelled, url)

    def place(self, policy: SitePolicy, bucket: int, spelled: str, url: Url, link: Link) -> Placement:
        """Return a request's lane. The user's rules come first, then the features, then the login's caution."""
        rules, ids = self._rules, _template_ids(policy, bucket, url)
        is_kept = bool(rules.keep and first_match(rules.keep, spelled, url, ids))
        may_skip = not is_kept and not (link.trial and self._dry_run)
        if rules.skip and may_skip and (rule := first_match(rules.skip, spelled, url, ids)):
            return Placement(Kind.HELD, Reason.of(Cause.RULE, f"skip {rule.text}"))
        for feature in self._features:
            if placement := feature.place(spelled, url, link, may_hold=not (is_kept or link.is_required)):
                return placement
        if not link.is_required and self.holds_back(spelled) and not self._keeps_control(spelled, url, ids):
            return Placement(Kind.HELD, NO_EVIDENCE)
        if rules.prioritize and first_match(rules.prioritize, spelled, url, ids):
            return Placement(Kind.PROMOTED)
        return Placement(
            _kind_of(link, is_kept) or (Kind.WANTED if policy.wanted.matches(spelled, url) else Kind.NORMAL)
        )

    def holds_back(self, spelled: str) -> bool:
        return self._links is not None and self._links.holds_back(spelled)

    def _keeps_control(self, spelled: str, url: Url, ids: TemplateIds) -> bool:
        assert self._links
        return any(
            rule.matches(spelled, url, ids) and self._links.is_meant_by(rule, spelled)
            for rule in self._rules.keep
        )

    def full_cap(self, policy: SitePolicy, bucket: int, spelled: str, url: Url, link: Link) -> Reason | None:
        """The cap that a request would go over, unless a `keep` rule lifts it."""
        if not self._rules.caps or (link.trial and self._dry_run):
            return None
        ids = _template_ids(policy, bucket, url)
        for rule, cap in self._caps_of(spelled, url, ids):
            if self._taken[rule.text] >= cap and not first_match(self._rules.keep, spelled, url, ids):
                return Reason.of(Cause.RULE, f"at most {cap} of {rule.text}")
        return None

    def count(self, policy: SitePolicy, bucket: int | None, spelled: str, url: Url) -> None:
        """Count a request that is sent towards its caps."""
        for rule, _ in self._caps_of(spelled, url, _template_ids(policy, bucket, url)):
            self._taken[rule.text] += 1

    def _caps_of(self, spelled: str, url: Url, ids: TemplateIds) -> list[tuple[UrlRule, int]]:
        return [(rule, cap) for rule, cap in self._rules.caps if rule.matches(spelled, url, ids)]


def _kind_of(link: Link, is_kept: bool) -> Kind | None:
    """Return the kind of lane of a request that steering may not skip."""
    if link.start or link.example:
        return Kind.START
    return Kind.EXEMPT if is_kept or link.exempt or link.trial or link.again or link.errand else None


def _template_ids(policy: SitePolicy, bucket: int | None, url: Url) -> TemplateIds:
    def ids() -> list[str]:
        found = policy.model and policy.model.by_id.get(policy.likely_template(bucket, url) or "")
        return list(found.known_as) if found else []

    return ids
