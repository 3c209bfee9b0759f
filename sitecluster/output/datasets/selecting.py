"""Choosing a template's pages for a dataset: varied, with no copies or soft 404s, and split fairly."""

import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sitecluster.errors import LimitError
from sitecluster.page.html import Element
from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage
from sitecluster.steering.policy.memory import Likeness
from sitecluster.urls.parsing import Url, split_url

_NOT_FOUND = re.compile(
    r"^\W*(?:(?:oops|sorry|error|fehler|erreur)\W+)*(?:404\b\W*(?:error|$|[|–—-]|(?:page |file )?not found)|"
    r"(?:\w+ ){0,2}(?:not found|no longer (?:exists|available)|does(?: not|n.t) exist|(?:can.?t|cannot|could not) be found)\W*(?:$|[|–—-])|"
    r"nothing (?:found|here)\W*(?:$|[|–—-])|seite nicht gefunden|page (?:introuvable|non trouvée)|p[áa]gina n\w+ (?:encontrada|trovata)|"
    r"страница не найдена|页面不存在|ページが見つかりません)",
    re.IGNORECASE,
)
_SAME_ENTITY, _SAME_PAGE = 0.5, 0.9
_FEW_TEXTS = 10


@dataclass(eq=False)
class Candidate:
    page: SavedPage
    url: Url
    terms: frozenset[int]
    texts: frozenset[int]
    canonical: str
    split: str = "train"


def _is_soft_404(root: Element) -> bool:
    headings = [root.find(".//title"), *root.findall(".//h1")[:2]]
    said = (" ".join("".join(map(str, h.itertext())).split()) for h in headings if h is not None)
    return any(_NOT_FOUND.search(text[:200]) for text in said)


def _candidates(pages: Sequence[SavedPage], left_out: Counter[str]) -> list[Candidate]:
    by_text: dict[frozenset[int], list[Candidate]] = defaultdict(list)
    for page in pages:
        try:
            parsed = Page.parse(page.url, page.text())
            outline = parsed.outline
        except LimitError:
            left_out["over a limit"] += 1
            continue
        if _is_soft_404(parsed.root):
            left_out["soft 404"] += 1
            continue
        # A token in a script differs between copies, so what a page carries counts only where it shows little.
        texts = frozenset(
            hash(value)
            for _, _, value in (outline.shown if len(outline.shown) > _FEW_TEXTS else outline.facts)
        )
        by_text[texts].append(
            Candidate(page, split_url(page.url), frozenset(outline.terms.tolist()), texts, parsed.canonical)
        )
    kept = []
    for same in by_text.values():
        # One text under unrelated URLs is an error or a wall, whatever its status says.
        if len({candidate.url.segments[-1:] for candidate in same}) >= 3:
            left_out["soft 404"] += len(same)
        else:
            kept.append(min(same, key=_plainness))
            left_out["duplicate"] += len(same) - 1
    return sorted(kept, key=_plainness)


def _plainness(candidate: Candidate) -> tuple[bool, int, int, str]:
    return not candidate.page.items, len(candidate.url.params), len(candidate.page.url), candidate.page.url


def _entities(candidates: list[Candidate], left_out: Counter[str]) -> list[list[Candidate]]:
    """Group the pages that show one entity, and drop those that only repeat another."""
    spread = Counter(text for candidate in candidates for text in candidate.texts)
    paths = Counter(candidate.url.segments for candidate in candidates)
    canonicals = Counter(candidate.canonical for candidate in candidates)
    common = max(3, len(candidates) / 4) if len(candidates) > 5 else len(candidates) - 1
    groups: list[list[Candidate]] = []
    group_of: dict[object, list[Candidate]] = {}
    seen: Likeness[Candidate] = Likeness(sys.maxsize)
    for candidate in candidates:
        rare_texts = frozenset(text for text in candidate.texts if spread[text] <= common)
        keys: list[object] = (
            [candidate.canonical] if candidate.canonical and canonicals[candidate.canonical] <= common else []
        )
        keys += [candidate.url.segments] if len(paths) > 2 else []
        twin = max(seen.nearest(rare_texts), key=lambda twin: twin.share, default=None)
        likeness = twin.shared / (len(rare_texts) + twin.size - twin.shared) if twin else 0
        if likeness >= _SAME_PAGE:
            left_out["duplicate"] += 1
            continue
        alike = [twin.owner] if twin and likeness >= _SAME_ENTITY else []
        group = next(filter(None, map(group_of.get, (*keys, *alike))), [])
        if not group:
            groups.append(group)
        group.append(candidate)
        seen.add(candidate, rare_texts)
        for key in (*keys, candidate):
            group_of.setdefault(key, group)
    return groups


def _most_varied_first(candidates: list[Candidate], count: int) -> list[Candidate]:
    """Order candidates so that the first `count` show, and lack, as many optional blocks as can be."""
    spread = Counter(term for candidate in candidates for term in candidate.terms)
    unseen = {term for term, pages_with in spread.items() if pages_with < len(candidates)}
    never_missed = set(unseen)
    chosen, rest = list[Candidate](), list(candidates)
    while count < len(candidates) and len(chosen) < count and (unseen or never_missed):
        best = max(
            rest, key=lambda c: sum(spread[t] ** 0.5 for t in c.terms & unseen) + len(never_missed - c.terms)
        )
        rest.remove(best)
        chosen.append(best)
        unseen -= best.terms
        never_missed &= best.terms
    return chosen + rest


def _set_aside_for_testing(groups: list[list[Candidate]], room: int) -> None:
    """The pages of one entity stay together, and one entity is always left for training."""
    for group in groups[1:]:
        if len(group) <= room:
            room -= len(group)
            for candidate in group:
                candidate.split = "test"


def select(
    pages: Sequence[SavedPage], count: int, test_share: float, seed: str, left_out: Counter[str]
) -> list[Candidate]:
    """Return up to `count` varied pages, of different entities as far as there are any."""
    chance = random.Random(seed)
    groups = _entities(_candidates(pages, left_out), left_out)
    chance.shuffle(groups)
    firsts = _most_varied_first([group[0] for group in groups], count)
    chosen = [*firsts, *(copy for group in groups for copy in group[1:])][:count]
    picked = set(chosen)
    groups = [kept for group in groups if (kept := [candidate for candidate in group if candidate in picked])]
    chance.shuffle(groups)
    _set_aside_for_testing(groups, max(round(len(chosen) * test_share), 1 if test_share else 0))
    return sorted(chosen, key=lambda candidate: candidate.page.url)
