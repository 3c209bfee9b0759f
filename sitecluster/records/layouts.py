"""Telling a second layout of the wanted pages from another kind of page, by the fields that it shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from sitecluster.records.accounting import Omission, Standing
from sitecluster.records.identity import content_of
from sitecluster.records.learning import locale_of
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Values, Wrapper

# The wanted pages' own wrapper reads another template if it finds this share of its usual fields there.
_SAME_WRAPPER = 0.9
_TRIED_PAGES = 5
# A notice has these too.
_OF_ANY_PAGE = frozenset(
    ("name", "articleBody", "description", "category", "image", "author", "datePublished")
)
# A page may have two addresses. The same text at so many stands in for their pages.
_STANDS_IN_FOR = 3
# It may link to its maker and to a help page.
_LINKS_OF_A_BLOCK_PAGE = 2


def _of_any_page(wrapper: Wrapper) -> set[str]:
    """Return the names of the fields that any page may have, also where the user has named them otherwise."""
    renamed = (
        field.name
        for field in (wrapper.fields if wrapper.asked else ())
        if field.is_prose or any(way.kind == "subject" and way.text in _OF_ANY_PAGE for way in field.locators)
    )
    return {*_OF_ANY_PAGE, *renamed}


def _telling_fields(wrapper: Wrapper) -> set[str]:
    """Return the fields that most of a wrapper's pages have, and that not just any page has."""
    return {field.name for field in wrapper.fields if field.fill > 0.5} - _of_any_page(wrapper)


def _of_any_layout(wrapper: Wrapper) -> set[str]:
    """Return the telling fields that need no markup, such as a price. A page of the same kind has them in any layout."""
    of_subject = (field.name for field in wrapper.fields if field.locators[-1].kind == "subject")
    return _telling_fields(wrapper).intersection(of_subject)


def _share_found(wrapper: Wrapper, pages: Sequence[Subject]) -> float:
    """Return the share of its usual fields that a wrapper finds on some pages. A heading and a text prove nothing."""
    usual = {field.name for field in wrapper.fields if field.fill > 0.5}
    found = [usual & wrapper.read(page).keys() for page in pages[:_TRIED_PAGES]]
    is_telling = (names - _of_any_page(wrapper) and ("name" in names) == ("name" in usual) for names in found)
    return fmean(
        len(names) / len(usual) if tells else 0 for names, tells in zip(found, is_telling, strict=True)
    )


def _share_named(wanted: Wrapper, other: Wrapper) -> float:
    telling = _telling_fields(wanted) or {field.name for field in wanted.fields} - {"name"}
    return len(telling & {field.name for field in other.fields}) / max(len(telling), 1)


def is_a_block_page(page: Subject, wrapper: Wrapper, values: Values) -> bool:
    """Whether a page has neither the site's links, nor the markup or the fields that tell its wanted pages from others."""
    telling = _telling_fields(wrapper)
    if len(telling) <= 1 or not telling.isdisjoint(values) or len(page.links) > _LINKS_OF_A_BLOCK_PAGE:
        return False
    ways = (way for field in wrapper.fields if field.name != "name" for way in field.locators)
    return not any(way.kind == "xpath" and page.nodes(way.text) for way in ways)


def _is_one_notice(pages: Sequence[Subject]) -> bool:
    return (
        len(pages) >= _STANDS_IN_FOR and len({content_of(page, has_canonical=False) for page in pages}) == 1
    )


def _nearest(wrappers: Iterable[Wrapper], pages: Sequence[Subject]) -> tuple[float, Wrapper | None]:
    shares = ((_share_found(wrapper, pages), wrapper) for wrapper in wrappers)
    return max(shares, key=lambda pair: pair[0], default=(0, None))


def as_a_layout(
    pages: Sequence[Subject], standing: Standing, wanted: Sequence[Wrapper], learn: Callable[[], Wrapper]
) -> Wrapper | Omission:
    """Return the wrapper for a template that may be a layout of the wanted ones, or why it is none.

    `learn` gives the template's own wrapper, which takes a while.
    """
    if _is_one_notice(pages):
        return Omission.OTHER_KIND if standing is Standing.POSSIBLE else Omission.NOTICE
    are_lists = RowFinder(pages[:_TRIED_PAGES], locale_of(pages)).are_lists
    found, best = _nearest((wrapper for wrapper in wanted if bool(wrapper.rows) == are_lists), pages)
    if best and found >= _SAME_WRAPPER:
        return best
    if not best or standing is Standing.POSSIBLE or bool((learned := learn()).rows) != are_lists:
        return Omission.OTHER_KIND
    return _better_of(best, found, learned, standing)


def _why_no_layout(wanted: Wrapper, found: float, learned: Wrapper, standing: Standing) -> Omission | None:
    shown = max(found, _share_named(wanted, learned))
    if shown < standing.value:
        return Omission.OTHER_KIND
    is_bare = all(field.name in _OF_ANY_PAGE for field in learned.fields)
    if is_bare and len(_telling_fields(wanted)) > 1 and found < Standing.LIKELY.value:
        return Omission.NOTICE if standing is Standing.ENTRY else Omission.OTHER_KIND
    return Omission.OTHER_KIND if not shown and len(_of_any_layout(wanted)) > 1 else None


def _better_of(wanted: Wrapper, found: float, learned: Wrapper, standing: Standing) -> Wrapper | Omission:
    """`found` is the share of its fields that the wanted wrapper finds on the pages of `learned`."""
    if omission := _why_no_layout(wanted, found, learned, standing):
        return omission
    is_read = found > _share_named(wanted, learned) and found >= Standing.LIKELY.value
    return wanted if is_read else replace(learned, kind=wanted.kind or wanted.template)
