"""What a focused crawl is after, and which templates that is on a site."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from mimetypes import guess_type

from sitecluster.model.ids import is_template_name
from sitecluster.model.templates import SiteModel, Template
from sitecluster.steering.policy.entities import entity_templates
from sitecluster.steering.policy.judge import ALIKE
from sitecluster.steering.policy.rules import UrlRule, first_match, parse_rule
from sitecluster.steering.policy.visits import Finding, Purpose, Visit
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.forms import form_of, shortened
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import Shape

# Until this many visits, what a saved model or the hubs say of the entities counts too.
_VISITS_TO_TELL = 100
# A pattern with less confidence than this does not tell a URL's template.
TELLING = 0.8


@dataclass(frozen=True)
class Targets:
    examples: tuple[str, ...] = ()
    patterns: tuple[UrlRule, ...] = ()
    ids: tuple[str, ...] = ()
    items: bool = False
    auto: bool = False
    fields: bool = False
    """On a site with no example, the templates that have the user's fields are wanted."""

    @classmethod
    def parse(cls, entries: Sequence[str]) -> "Targets":
        examples = tuple(entry for entry in entries if entry.lower().startswith(("http://", "https://")))
        ids = tuple(entry for entry in entries if is_template_name(entry))
        patterns = (parse_rule(entry) for entry in entries if entry not in (*examples, *ids, "items", "auto"))
        return cls(examples, tuple(patterns), ids, "items" in entries, "auto" in entries)

    def has_form(self, spelled: str, url: Url) -> bool:
        """Whether a URL is an example's but for its ids, or is no longer than a target pattern needs."""
        if any(form_of(url) == form_of(split_url(example)) for example in self.examples):
            return True
        return any(
            rule.matches(spelled, url)
            and not any(rule.matches(plainer.text, plainer) for plainer in shortened(url))
            for rule in self.patterns
        )


def kin_templates(model: SiteModel, wanted: Collection[str]) -> set[str]:
    """Templates that may be a wanted one in another dress."""
    seen = [template for template in model.templates if template.structure]
    spread: Counter[str] = Counter()
    for template in seen:
        spread.update(template.structure)

    def likeness(ours: Template, theirs: Template) -> float:
        """How much of our markup they have, the site's frame aside."""
        shared = total = 0.0
        for term, share in ours.structure.items():
            their_share = theirs.structure.get(term, 0)
            elsewhere = (spread[term] - share - their_share) / max(1, len(seen) - 2)
            weight = share * (1 - elsewhere) ** 2 * (share >= 0.5)
            shared, total = shared + weight * min(1, their_share / max(share, 0.01)), total + weight
        return shared / total if total else 0.0

    targets = [template for template in seen if template.id in wanted]
    return {
        other.id
        for other in seen
        if other.id not in wanted
        and any(max(likeness(t, other), likeness(other, t) * (other.pages > 2)) >= ALIKE for t in targets)
    }


def _entities_in(model: SiteModel, visits: Sequence[Visit]) -> set[str]:
    entities = entity_templates(visits, {template.id: template.urls for template in model.templates})
    if len(visits) < _VISITS_TO_TELL or not entities:
        entities |= {template.id for template in model.templates if template.entity}
    return entities


def _like_the_document(url: str) -> UrlRule:
    """Return a rule for the files with a document's ending, or else for the URLs of its form."""
    parts = split_url(url)
    if guess_type(parts.path)[0]:
        return parse_rule(rf"re:(?i)\.{re.escape(parts.path.rpartition('.')[2])}(?:$|\?)")
    return UrlRule(url, Pattern(Shape.rough(parts).steps))


class Wanted:
    """Says which of one site's templates are wanted, under the present model."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self._model: SiteModel | None = None
        self.examples: dict[str, str | None] = {}
        self.documents: list[UrlRule] = []
        """The forms of the examples that are files."""
        self.templates: set[str] = set()
        self._kin: set[str] = set()
        self.entities: set[str] = set()
        self._with_items: set[str] = set()
        self.has_items = self.has_failed = False
        """`has_failed` says that no target but the examples was found before the queue ran dry, and none since."""

    @property
    def is_unknown(self) -> bool:
        """Whether the site is still sampled, to see which templates have the user's fields."""
        return self.targets.fields and not self.examples and not self.documents

    @property
    def is_to_be_chosen(self) -> bool:
        return (self.targets.auto or self.is_unknown) and not self.has_failed

    def current_id(self, template: str | None) -> str | None:
        found = self._model.by_id.get(template or "") if self._model else None
        return found.id if found else None

    def matches(self, spelled: str, url: Url) -> bool:
        return bool(self.targets.patterns) and first_match(self.targets.patterns, spelled, url) is not None

    def is_a_document(self, url: str) -> bool:
        return first_match(self.documents, url, split_url(url)) is not None

    def is_likely(self, url: Url) -> bool:
        """Whether the model takes a URL for a target's."""
        match = self._model.match(url) if self._model else None
        return match is not None and match.confidence >= TELLING and match.template in self.templates

    def is_target(self, visit: Visit) -> bool:
        if visit.finding is Finding.FILE and self.is_a_document(visit.url):
            return True
        if (self.targets.items and visit.items) or (
            visit.is_page and (visit.is_example or visit.template in self.templates)
        ):
            return True
        return (
            visit.is_answered
            and bool(self.targets.patterns)
            and self.matches(visit.url, split_url(visit.url))
        )

    def is_kin(self, visit: Visit) -> bool:
        """Whether a page is so like a target that it may be one. With parameters it is only a view of one."""
        # A page that only a target links to, such as the list of its members, is a part of that target.
        is_a_part = visit.parent in self.templates and not visit.nth
        is_alike = visit.template in self._kin and "?" not in visit.url and not is_a_part
        return is_alike or (self.targets.items and visit.template in self._with_items)

    def note(self, visit: Visit) -> bool:
        """Take in a visit. Returns whether that changes what the earlier ones were worth."""
        self.has_items |= visit.items > 0
        before = self._state
        self._note_document(visit)
        if visit.items and visit.template and self.targets.items:
            self._with_items.add(visit.template)
        if (
            visit.is_example
            and visit.is_page
            and not (visit.meets_login and looks_like_login(split_url(visit.url)))
        ):
            self._add_example(visit)
        self.has_failed = self.has_failed and not self.is_target(visit)
        return before != self._state

    def _note_document(self, visit: Visit) -> None:
        if visit.is_example and visit.finding is Finding.FILE and not self.is_a_document(visit.url):
            self.documents.append(_like_the_document(visit.url))

    @property
    def _state(self) -> object:
        return len(self.templates), len(self._with_items), len(self.documents), self.has_failed

    def _add_example(self, visit: Visit) -> None:
        self.examples[visit.url] = visit.template
        self.templates.update(filter(None, [visit.template]))
        if self._model and visit.purpose is Purpose.CHOICE:
            self._kin = kin_templates(self._model, self.templates)

    def adopt(self, model: SiteModel, labels: Mapping[str, str], visits: Sequence[Visit]) -> None:
        """Take a new model, and give the visits their templates in it."""
        self._model = model
        for visit in visits:
            visit.template = labels.get(visit.url) or self.current_id(visit.template)
            visit.parent = self.current_id(visit.parent)
        self.examples = {url: labels.get(url) or self.current_id(old) for url, old in self.examples.items()}
        self.entities = _entities_in(model, visits)
        self.templates = set(filter(None, (*map(self.current_id, self.targets.ids), *self.examples.values())))
        self._kin = kin_templates(model, self.templates) if self.examples else set()
        if self.targets.auto:
            self.templates |= self.entities
        if self.targets.items:
            self._with_items = self._templates_with_items(visits)

    def _templates_with_items(self, visits: Sequence[Visit]) -> set[str]:
        # A template that was split may have left its id to the part without items.
        earlier = set(map(self.current_id, self._with_items)) - {visit.template for visit in visits}
        return set(filter(None, (*earlier, *(visit.template for visit in visits if visit.items))))

    def add_patterns(self, patterns: Sequence[UrlRule]) -> bool:
        """Take further patterns, if the crawl is to choose the targets itself."""
        if self.targets.auto:
            self.targets = replace(self.targets, patterns=(*self.targets.patterns, *patterns))
        return self.targets.auto

    def admit_failure(self, found: int) -> bool:
        """Returns whether it is news that no target was found. An example with none like it was a poor one."""
        is_news = found <= len(self.examples) and not self.has_failed
        self.has_failed |= is_news
        return is_news
