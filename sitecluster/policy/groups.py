"""The groups that a bucket shares its evidence with, from its pattern down to itself."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from sitecluster.policy.buckets import Bucket, Origin
from sitecluster.policy.visits import Tally
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import has_wildcard
from sitecluster.urls.tokens import ANY_DEPTH, fold_numbers

_MAX_SIDE_NAMES = 6
_MAX_URLS = 200


@dataclass(slots=True, eq=False)
class BucketState:
    id: int
    bucket: Bucket
    example: str
    pattern: Pattern = field(default_factory=lambda: Pattern(()))
    """The model's pattern for its URLs, or its own shape while the model has none."""
    template: str | None = None
    chain: list[Tally] = field(default_factory=list)
    """By pattern, with the parameter names, with the link's context, and the bucket alone."""
    sides: list[Tally] = field(default_factory=list)
    """Groups across patterns or parameter sets, which catch traps that keep changing their shape."""
    lesson: tuple[float, float, int] | None = None
    """An earlier run's hits and leads per fetch here, and its fetches."""

    urls: list[str] = field(default_factory=list)
    """A sample of its URLs that grows as the square root of their number."""
    pushed: int = 0

    def note_url(self, url: str) -> None:
        self.pushed += 1
        if len(self.urls) < min(12 + 3 * self.pushed**0.5, _MAX_URLS):
            self.urls.append(url)

    @property
    def tallies(self) -> list[Tally]:
        return self.chain + self.sides

    @property
    def is_fixed_path(self) -> bool:
        return not has_wildcard(self.pattern.segments)

    @property
    def further_names(self) -> list[str]:
        """The parameters of its URLs that their pattern does not name."""
        named = {fold_numbers(name) for name, _ in self.pattern.params}
        return [name for name in self.bucket.names if name not in named]


def group_keys(state: BucketState) -> tuple[list[tuple[Hashable, str]], list[tuple[Hashable, str]]]:
    """The keys and labels of a bucket's chain and of its side groups."""
    bucket, pattern = state.bucket, state.pattern.text
    if ANY_DEPTH in state.pattern.segments and max(1, len(bucket.shape.steps)) < len(
        state.pattern.segments
    ) + pattern.partition("?")[0].endswith("/"):
        # A page with nothing in the gap is often the thing itself, and the deeper ones only parts of it.
        pattern = pattern.replace("/" + ANY_DEPTH, "", 1) or "/"
    names = state.further_names
    label = pattern + (f" with {', '.join(names)}" if names else "")
    if bucket.origin is Origin.STALE:
        label += " (linked from pages with nothing new)"
    kind = (pattern, bucket.names, bucket.origin)
    chain: list[tuple[Hashable, str]] = [
        (pattern, pattern),
        (kind, label),
        ((kind, bucket.context), label + " (linked from one place)"),
        (state.id, label + " (one bucket)"),
    ]
    if bucket.origin is Origin.PAGING:
        return chain, []
    sides: list[tuple[Hashable, str]] = [
        ((pattern, n), f"{pattern} with {n}") for n in names[:_MAX_SIDE_NAMES]
    ]
    if names:
        sides.append(((pattern, None), f"{pattern} with parameters"))
    steps = bucket.shape.path.split("/")
    section = f"/{steps[1]}/**" if len(steps) > 2 else pattern
    if bucket.origin is Origin.STALE:
        sides.append((("stale", section), f"{section} (linked from pages with nothing new)"))
    elif len(steps) > 2:
        sides.append((("near", section, bucket.context), f"{section} (linked from one place)"))
    return chain, sides
