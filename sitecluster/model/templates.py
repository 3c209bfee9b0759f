"""One site's templates and the ordered patterns that lead to them."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sitecluster.model.ids import new_id
from sitecluster.urls.matching import Matcher
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern

if TYPE_CHECKING:
    from sitecluster.model.profiles import Profiles
    from sitecluster.page.terms import Terms


@dataclass(frozen=True)
class Match:
    """A pattern, and the template that it leads to."""

    template: str
    """The template's id."""
    pattern: str
    regex: str
    """Matches the URLs that the pattern matches; ready for a `LinkExtractor`."""
    confidence: float
    """The estimated chance that a URL given this match has this template."""
    urls: int
    """How many known URLs were given this match."""
    example: str = ""


@dataclass
class Template:
    """The pages of a site that one server-side script made."""

    id: str
    site: str
    pages: int = 0
    """Pages whose content was seen."""
    urls: int = 0
    """Known URLs, fetched or not."""
    patterns: list[Match] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Ids of earlier templates that were merged into this one."""
    role: str = "unknown"
    entity: bool = False
    """Whether its pages each show one record, as far as a crawl or its hubs could tell."""
    items: int = 0
    fields: dict[str, int] = field(default_factory=dict)
    """How many of the spider's items had each field."""
    links: dict[str, int] = field(default_factory=dict)
    """How many new links led from its pages to each template."""
    structure: dict[str, float] = field(default_factory=dict, repr=False)
    """The share of its pages that have each structure term."""
    name: str = ""
    """A short word for it, such as `product`, which works wherever its id does."""
    former_names: list[str] = field(default_factory=list, repr=False)

    @property
    def known_as(self) -> tuple[str, ...]:
        """Every id and name that stands for it."""
        return (self.id, *self.aliases, *filter(None, [self.name]), *self.former_names)


@dataclass(eq=False)
class SiteModel:
    site: str
    templates: list[Template]
    ordered_patterns: list[tuple[Pattern, Match | None]]
    """The first pattern that a URL matches decides; None says that its template is unknown."""
    lessons: dict[str, Any] = field(default_factory=dict)
    """What a crawl learned about steering, for the next run."""

    def __post_init__(self) -> None:
        by_id = {name: t for t in self.templates for name in t.aliases} | {t.id: t for t in self.templates}
        for template in self.templates:
            template.patterns = []
        for _, match in self.ordered_patterns:
            if match:
                by_id[match.template].patterns.append(match)
        for template in self.templates:
            template.patterns.sort(key=lambda match: -match.urls)

    def __reduce__(self) -> tuple[Any, ...]:
        return SiteModel, (self.site, self.templates, self.ordered_patterns, self.lessons)

    @cached_property
    def by_id(self) -> dict[str, Template]:
        """Templates by their ids, aliases and names."""
        by_alias = {alias: template for template in self.templates for alias in template.known_as}
        return by_alias | {template.id: template for template in self.templates}

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher([pattern for pattern, _ in self.ordered_patterns])

    @cached_property
    def _profiles(self) -> tuple[list[Template], "Profiles"]:
        # Imported here because classifying by URL should not pay for numpy.
        from sitecluster.model.profiles import Profiles

        seen = [template for template in self.templates if template.structure]
        return seen, Profiles([t.structure for t in seen], [t.pages for t in seen])

    def warm_up(self) -> None:
        """Build now, off the event loop, what matching would build on first use."""
        _ = self.matcher, self._profiles

    def avoiding(self, taken: Set[str]) -> "SiteModel":
        """The same model, with new ids in place of those that another site has."""
        renamed: dict[str, str] = {}
        for template in self.templates:
            if template.id in taken:
                renamed[template.id] = new_id(
                    self.site + template.id, {*taken, *self.by_id, *renamed.values()}
                )
        if not renamed:
            return self
        templates = [
            replace(template, id=renamed.get(template.id, template.id)) for template in self.templates
        ]
        rules = [
            (p, m and replace(m, template=renamed.get(m.template, m.template)))
            for p, m in self.ordered_patterns
        ]
        return SiteModel(self.site, templates, rules, self.lessons)

    def first_pattern(self, url: Url) -> tuple[Pattern | None, Match | None]:
        index = self.matcher.first(url)
        return (None, None) if index is None else self.ordered_patterns[index]

    def match(self, url: Url) -> Match | None:
        index = self.matcher.first(url)
        return None if index is None else self.ordered_patterns[index][1]

    def pattern_of(self, url: Url, template_id: str) -> str:
        """The pattern that leads from a URL to its known template, or else to any."""
        match = self.match(url)
        if match and match.template == template_id:
            return match.pattern
        of_template = (
            m
            for pattern, m in self.ordered_patterns
            if m and m.template == template_id and pattern.matches(url)
        )
        match = next(of_template, match)
        return match.pattern if match else ""

    def template_of(self, url: Url, terms: "Terms") -> tuple[str | None, bool]:
        """A fetched page's template, and whether its structure fits. If it fits none, its URL decides."""
        seen, profiles = self._profiles
        match = self.match(url)
        by_url = self.by_id[match.template] if match else None
        if not seen:
            return by_url.id if by_url else None, False
        expected = by_url if match and match.confidence >= 0.8 else None
        index, fits = profiles.judge(terms, next((i for i, t in enumerate(seen) if t is expected), None))
        if by_url and not by_url.structure and not fits:
            return by_url.id, False
        if fits or by_url is seen[index]:
            return seen[index].id, fits
        return None, False
