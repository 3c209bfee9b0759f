"""The shape of a URL: what it looks like with its data taken out."""

from typing import NamedTuple

from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import SLUG, fold_numbers, form, kind

# Enough to tell scripts apart; a trap can add steps and parameters without end.
MAX_STEPS = 10
_MAX_NAMES = 12


class Shape(NamedTuple):
    """Steps and values are script words, or forms such as `{slug}-{int}`. Unlike a pattern, it matches nothing."""

    steps: tuple[str, ...]
    values: tuple[tuple[str, str], ...] = ()
    """The parameters that are part of the shape, each with its script word, or "" for any value."""

    @classmethod
    def rough(cls, url: Url, with_forms: bool = False) -> "Shape":
        """A shape that needs no knowledge of the site: only the first of several segments counts as a word."""
        steps = [form(segment) if with_forms else kind(segment) or SLUG for segment in url.segments]
        if len(steps) > 1:
            steps[0] = kind(url.segments[0]) or url.segments[0]
        return cls(tuple(steps), tuple((name, "") for name in url.names))

    @classmethod
    def parse(cls, text: str) -> "Shape":
        """The reverse of `str`, for shapes that were stored."""
        path, *pairs = text.split("?")
        values = tuple((name, value) for name, _, value in (pair.partition("=") for pair in pairs))
        return cls(tuple(path.split("/")[1:]) if path != "/" else (), values)

    def __str__(self) -> str:
        values = "".join(f"?{name}={value}" for name, value in self.values)
        return "".join(f"/{step}" for step in self.steps) + values or "/"

    @property
    def path(self) -> str:
        return "/" + "/".join(self.steps)


def parameter_names(url: Url) -> tuple[str, ...]:
    """A URL's parameter names, with `f[0]` and `f[1]` counted as one."""
    return tuple(sorted({fold_numbers(name) for name, _ in url.params}))[:_MAX_NAMES] if url.params else ()
