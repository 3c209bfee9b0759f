"""The account of a crawl: whether it is complete, what it found, and what it left."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import msgspec

FORMAT = "sitecluster-coverage"
VERSION = 3
COMPLETE, PRUNED, INCOMPLETE = "complete", "pruned", "incomplete"
_NAMED_KINDS, _NAMED_CONTROLS = 2, 4
SAMPLED, REFRESHED = "sampled pages", "current records"

CLAIMS_MORE, IN_ANOTHER_LAYOUT = "says that it has", "are the wanted ones in another layout"
LACKS_A_FIELD, FILES_LACKING = "lack the required field", "files that records link to were not saved"
_OF_THE_TABLE = (LACKS_A_FIELD, FILES_LACKING, "--files ")
LASTING_DOUBTS = (CLAIMS_MORE, IN_ANOTHER_LAYOUT)
"""The words of the doubts that come from how a site is built, and that the same crawl would raise again."""


def is_of_the_table(doubt: str) -> bool:
    """Whether each run raises a doubt anew from its whole table, so that a refresh need not remember it."""
    return any(words in doubt for words in _OF_THE_TABLE)


@dataclass
class NotFollowed:
    """One kind of link that was left."""

    pattern: str
    count: int
    tried: int
    example: str
    last_url: str | None = None
    """Of a list that was cut off, its last page that was read."""
    led_to_finds: bool = False


@dataclass
class LeftControl:
    """One kind of link that a logged-in crawl left, since it may change something."""

    keep: str
    """The rule that would follow it."""
    count: int
    text: str
    example: str


@dataclass
class Recorded:
    """What a crawl's records came to."""

    counts: dict[str, int] = field(default_factory=dict)
    """By site."""
    doubts: list[tuple[str, str]] = field(default_factory=list)
    """Each with its site."""
    are_rows: bool = False
    layouts: list[str] = field(default_factory=list)
    """A page of each template that is no target and gave records all the same."""
    missing_fields: dict[str, list[str]] = field(default_factory=dict)
    """By site."""


@dataclass
class Coverage:
    """docs/coverage.md says what each value means."""

    counted: str
    found: int = 0
    changes: int = 0
    """How many a refresh reported."""
    skipped: int = 0
    skipped_by_rule: int = 0
    audited: int = 0
    audit_finds: int = 0
    dead_links: int = 0
    not_followed: list[NotFollowed] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    site_count: int | None = None
    """How many targets the site says that it has."""
    bound: int | None = None
    """A limit on the loss that is sound although the crawl is not complete."""
    recall_shown: float | None = None
    reached: int = 0
    reported: int = 0
    """The results that the site's searches say they have, of which `reached` were shown."""
    controls: list[LeftControl] = field(default_factory=list)
    missing_fields: list[str] = field(default_factory=list)
    """Those that were asked for, and that no record of a site has."""
    sites: dict[str, "Coverage"] = field(default_factory=dict)

    @property
    def status(self) -> str:
        if self.doubts:
            return INCOMPLETE
        if self.sites:
            return PRUNED if any(site.status == PRUNED for site in self.sites.values()) else COMPLETE
        return PRUNED if (self.not_followed or self.controls) and self.site_count != self.found else COMPLETE

    @property
    def missed_at_most(self) -> int | None:
        if self.status == COMPLETE:
            return 0
        bounds = [site.missed_at_most for site in self.sites.values()] or [self.bound]
        return None if None in bounds or (self.doubts and not any(bounds)) else sum(filter(None, bounds))

    @classmethod
    def of_sites(cls, counted: str, sites: dict[str, "Coverage"]) -> "Coverage":
        whole = cls(counted, sites=sites)
        for name, site in sites.items():
            whole._add(site, prefix=name * (len(sites) > 1))
        whole.not_followed.sort(key=lambda kind: -kind.count)
        if counts := [site.site_count for site in sites.values()]:
            whole.site_count = None if None in counts else sum(filter(None, counts))
            whole.recall_shown = min(site.recall_shown or 0 for site in sites.values()) or None
        return whole

    def _add(self, site: "Coverage", prefix: str) -> None:
        for name in (attribute.name for attribute in fields(self) if attribute.type is int):
            setattr(self, name, getattr(self, name) + getattr(site, name))
        self.missing_fields = sorted({*self.missing_fields, *site.missing_fields})
        self.doubts += [f"{prefix}: {doubt}" if prefix else doubt for doubt in site.doubts]
        self.not_followed += [replace(kind, pattern=prefix + kind.pattern) for kind in site.not_followed]
        self.controls += [replace(kind, keep=prefix + kind.keep) for kind in site.controls]

    def doubts_by_site(self) -> list[tuple[str, str]]:
        return [(name, doubt) for name, site in self.sites.items() for doubt in site.doubts]

    def _values(self) -> dict[str, Any]:
        values = asdict(replace(self, sites={}))
        del values["sites"], values["bound"]
        return {"status": self.status, "missed_at_most": self.missed_at_most, **values}

    def as_json(self) -> dict[str, Any]:
        sites = {name: site._values() for name, site in self.sites.items()}
        return {"format": FORMAT, "version": VERSION, **self._values(), "sites": sites}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Coverage":
        """Earlier versions are read too. Version 1 is stored only for a refresh, whose bound still holds."""
        if not values["sites"]:
            return cls(values["counted"], doubts=values["doubts"])
        sites = {}
        for name, stored in values["sites"].items():
            site = sites[name] = msgspec.convert(stored, cls)
            if "status" not in stored and site.skipped:
                site.not_followed = [NotFollowed("/{**}", site.skipped, site.audited, "")]
            site.bound = stored["missed_at_most"]
        return cls.of_sites(values["counted"], sites)

    @property
    def headline(self) -> str:
        counted = self.counted.removesuffix("s") if self.found == 1 else self.counted
        return f"{self.status.capitalize()}: {self.found:,} {counted} found."

    @property
    def explanation(self) -> str:
        searched = (
            f" The search reached {self.reached:,} of the {self.reported:,} results that the site reports."
        )
        return (self._of_links() + self._of_controls() + searched * bool(self.reported)).strip()

    def _of_controls(self) -> str:
        if not self.controls:
            return ""
        named = [(k.count, k.keep + f' ("{k.text:.30}")' * bool(k.text)) for k in self.controls]
        links, kinds = _listed(named, _NAMED_CONTROLS, "others (see coverage.json)")
        return (
            f" With a login, {links} left that may change something: {kinds}. "
            "To follow a kind, give its pattern to --keep (SITECLUSTER_KEEP)."
        )

    @property
    def sentence(self) -> str:
        """The account in a sentence or two, with the next step. The doubts are shown beside it."""
        return f"{self.headline} {self.explanation}".strip()

    @property
    def brief(self) -> str:
        """The same for the terminal, without the patterns of the links that were left."""
        return replace(self, not_followed=[replace(kind, pattern="") for kind in self.not_followed]).sentence

    def _of_links(self) -> str:
        if self.status == INCOMPLETE:
            return ""
        if self.counted in (REFRESHED, "changes") and self.not_followed:
            return (
                f"{self.skipped:,} known pages were not fetched, since nothing pointed to a change in them. Going by a sample "
                f"of {self.audited:,} such pages, at most {self.missed_at_most or 0:,} of the {self.skipped:,} may have changed "
                "all the same (at 95% confidence)."
            )
        if self.site_count == self.found:
            return f"The site's own list says {self.found:,} too."
        if self.status == COMPLETE:
            return (
                "Every link was followed"
                + f", but for {self.skipped_by_rule:,} that your rules skip" * bool(self.skipped_by_rule)
                + "."
            )
        return f"{self._what_was_left()} {self._next_step()}" if self.not_followed else ""

    def _what_was_left(self) -> str:
        links, kinds = _listed(
            [(kind.count, kind.pattern) for kind in self.not_followed], _NAMED_KINDS, "others"
        )
        lists = (kind.last_url for kind in self.not_followed if kind.last_url and kind.led_to_finds)
        cut = next((f" A list was cut off after {url}." for url in lists), "")
        why = (
            "the sample has enough like them"
            if self.counted == SAMPLED
            else "links like them brought nothing"
        )
        which = f": {kinds}" if self.not_followed[0].pattern else "; report.html lists them"
        return f"{links} not followed, since {why}{which}.{cut}"

    def _next_step(self) -> str:
        if self.recall_shown:
            return (
                "A sample shows at 95% confidence that the links among them which lead to a new target are fewer than "
                f"{(1 - self.recall_shown) * 100:g}% of the targets found. One such link may lead to many."
            )
        return "A page that only they lead to would be missed; to follow a kind, give its pattern to --keep (SITECLUSTER_KEEP)."


def _listed(kinds: list[tuple[int, str]], most: int, others: str) -> tuple[str, str]:
    """Return words such as "12 links were" and "9 like /a/*, 3 others" for some kinds of link with their counts."""
    total, rest = sum(count for count, _ in kinds), sum(count for count, _ in kinds[most:])
    named = [f"{count:,} like {name}" for count, name in kinds[:most]] + [f"{rest:,} {others}"] * bool(rest)
    return f"{total:,} link{'s were' if total > 1 else ' was'}", ", ".join(named)
