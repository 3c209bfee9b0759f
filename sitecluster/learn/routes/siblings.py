"""Judging the tokens that stand side by side at one place in a site's paths."""

from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from sitecluster.urls.tokens import INT, SLUG, extension, form, kind, words

MANY = 8
"""This many siblings that behave alike are data."""

Path = tuple[str, ...]


def is_script_file(token: str) -> bool:
    return extension(token) in (".php", ".asp", ".aspx", ".jsp", ".do", ".cgi", ".pl", ".cfm")


def floating_words(paths: list[Path]) -> set[str]:
    """Words near the end of paths that recur under many folders, at many depths."""
    depths: dict[str, set[int]] = defaultdict(set)
    parents: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        for position in range(max(1, len(path) - 2), len(path)):
            depths[path[position]].add(position)
            parents[path[position]].add(path[position - 1])
    return {w for w in depths if len(depths[w]) >= 3 and len(parents[w]) >= MANY and not kind(w)}


@dataclass
class Branches:
    """The tokens at one depth, each with the rows of the paths that go through it."""

    paths: list[Path]
    depth: int
    rows: dict[str, list[int]]

    def tails(self, token: str) -> set[Path]:
        return {self.paths[row][self.depth + 1 :] for row in self.rows[token]}

    def is_folder_tree(self, floating: set[str]) -> bool:
        """Whether most paths run through folders of varying depth, which hold files or the same few names."""
        paths = [self.paths[row] for rows in self.rows.values() for row in rows]
        depths = Counter(len(path) for path in paths if extension(path[-1]))
        if depths.total() > len(paths) * 0.95 and sum(n > len(paths) / 20 for n in depths.values()) >= 3:
            return True
        folders = {path[:-1] for path in paths if path[-1] in floating}
        if len(set(map(len, folders))) < 3:
            return False
        files = sum(
            path[:-1] in folders and path[-1] not in floating and path not in folders for path in paths
        )
        inside = sum(path[:-1] in folders or path[:-2] in folders for path in paths)
        return files > len(paths) / 4 and inside > len(paths) * 0.75

    def tied_to_parent(self, tokens: list[str]) -> set[str]:
        """After data, a script word follows many different values, and data belongs to a few."""
        parents = {t: {self.paths[row][: self.depth] for row in self.rows[t]} for t in self.rows}
        everyone = len(set().union(*parents.values()))
        if everyone < 3:
            return data_words(self, tokens)
        enough = max(3, min(everyone / 4, len(tokens) / 4, everyone / 50 + MANY))
        numbered = Counter(form(token) for token in tokens if INT in form(token))
        data = {token for token in tokens if len(parents[token]) < enough or numbered[form(token)] > 2}
        # A long tail of values means an open vocabulary, whose commonest values recur by chance.
        if len(data) > max(MANY, 3 * (len(tokens) - len(data))):
            data |= {token for token in tokens if len(parents[token]) < everyone / 2 and everyone < len(data)}
        return data


def _coarse_tail(tail: Path, recurring: set[str]) -> Path:
    return tuple(token if token in recurring else _coarse(token) for token in tail)


def _coarse(token: str) -> str:
    shape = form(token)
    return shape if shape.startswith(INT) or kind(token) or shape.endswith(INT + extension(token)) else SLUG


def data_words(branches: Branches, tokens: list[str]) -> set[str]:
    """Which of these sibling words are data, at the root or after a script word."""
    tails = {token: branches.tails(token) for token in tokens}
    small = {token for token in tokens if len(tails[token]) < MANY}
    data = set()
    if len(small) >= MANY or (len(small) >= 3 and all(len(words(t)) > 2 for t in small)):
        data = small - _busy_leaves(branches, small)
    data |= {
        token for token in small if INT in form(token) and form(token) != token and _has_twin(token, small)
    }
    large = [token for token in tokens if token not in small]
    return data | _alike(large, tails, len(data)) | _like_the_data(large, data, tails) | _one_menu(tails)


def _one_menu(tails: dict[str, set[Path]]) -> set[str]:
    """Words that the same few words follow, however much deeper a crawl went under one of them."""
    menus = {
        token: {tail[0] for tail in token_tails if tail and tail[0].isalpha()}
        for token, token_tails in tails.items()
    }
    menus = {t: menu for t, menu in menus.items() if 4 <= len(menu) <= 2 * MANY and not _ids_follow(tails[t])}
    widest = max(menus, key=lambda token: (len(tails[token]), token), default="")
    sharing = {token for token, menu in menus.items() if len(menu & menus[widest]) >= 0.8 * len(menu)}
    return sharing if len(sharing) >= 3 else set()


def _like_the_data(tokens: list[str], data: set[str], tails: dict[str, set[Path]]) -> set[str]:
    """Words that only have more paths than their data siblings: a product with many reviews."""
    forms = Counter(map(form, data))
    onward = Counter(way for token in data for way in {_way(tail) for tail in tails[token] if tail})
    return {
        token
        for token in tokens
        if (INT in form(token) and forms[form(token)] >= MANY)
        or sum(onward[_way(tail)] >= 3 and len(tail) > 1 for tail in tails[token]) >= 0.75 * len(tails[token])
    }


def _way(tail: Path) -> Path:
    return tuple(kind(token) or token for token in tail)


def _has_twin(token: str, siblings: set[str]) -> bool:
    return len(siblings) < MANY and sum(form(other) == form(token) for other in siblings) > 1


def _busy_leaves(branches: Branches, tokens: set[str]) -> set[str]:
    """Words with far more URLs than their siblings, through their parameters: index.php among slugs."""
    usual = median(len(branches.rows[token]) for token in tokens)
    busy = {t for t in tokens if len(branches.rows[t]) >= max(MANY, usual * MANY) and len(words(t)) <= 2}
    scripts = set(filter(is_script_file, tokens))
    return busy | (scripts if len(scripts) < 4 * MANY else set())


def _families(tokens: list[str], tails: dict[str, set[Path]]) -> list[list[str]]:
    """Group the words whose paths go on in the same way."""
    spread = Counter(word for token in tails for word in {w for tail in tails[token] for w in tail[:2]})
    recurring = {
        word
        for word, n in spread.items()
        if n >= max(2, len(tokens) / 3) and not kind(word) and len(words(word)) <= 2
    }
    coarse = {token: Counter(_coarse_tail(tail[:4], recurring) for tail in tails[token]) for token in tokens}
    families: list[list[str]] = []
    for token in sorted(tokens, key=lambda token: (-len(tails[token]), token)):
        family = next((f for f in families[:64] if _overlap(coarse[token], coarse[f[0]]) >= 0.3), None)
        if family is None:
            families.append([token])
        else:
            family.append(token)
    return families


def _alike(tokens: list[str], tails: dict[str, set[Path]], small_data: int) -> set[str]:
    """Return the words whose paths go on in the same way, and a way too rich for that to be chance."""
    data: set[str] = set()
    for family in _families(tokens, tails):
        if len(family) >= MANY and not all(_leads_to_ids(tails[t]) for t in family[:3]):
            data.update(family)
        elif len(family) > 1:
            data |= _sharing_words(family, tails) | _sharing_ids(family, tails)
    if len(tokens) + small_data >= 3 * MANY:
        # Among very many siblings, only a word that stands out by its size names a script.
        usual = median(len(tails[token]) for token in tails)
        data |= {t for t in tokens if len(tails[t]) < usual * MANY and not _leads_to_ids(tails[t])}
    return data


def _overlap(a: Counter[Path], b: Counter[Path]) -> float:
    a_total, b_total = a.total(), b.total()
    return sum(min(n / a_total, b[tail] / b_total) for tail, n in a.items())


def _sharing_words(family: list[str], tails: dict[str, set[Path]]) -> set[str]:
    """Siblings that are followed by the same few words: /repo-a/{log,tree} and /repo-b/{log,tree}."""
    sharing = set()
    for offset in (0, 1):
        following = {t: Counter(tail[offset] for tail in tails[t] if tail[offset:]) for t in family}
        for token in family[1:]:
            shared = [
                word for word in following[token].keys() & following[family[0]].keys() if not kind(word)
            ]
            covered = sum(following[token][word] for word in shared) / len(tails[token])
            if 3 <= len(shared) <= 4 * MANY and covered >= 0.75 and not _ids_follow(tails[token]):
                sharing |= {token, family[0]}
    return sharing


def _ids_follow(tails: set[Path]) -> bool:
    """Whether nearly every path ends in a long id, as under the sections of /news and /video."""
    return (
        sum(bool(tail) and len(tail[-1]) > 5 and kind(tail[-1]) == INT for tail in tails) > len(tails) * 0.9
    )


def _ids(tails: set[Path]) -> list[int]:
    runs = ([w for token in tail for w in words(token) if kind(w) == INT and len(w) < 19] for tail in tails)
    return sorted({int(max(numbers, key=len)) for numbers in runs if numbers})


def _sharing_ids(family: list[str], tails: dict[str, set[Path]]) -> set[str]:
    """Siblings whose ids interleave and never collide come from one table: they are its categories."""
    ids = {token: _ids(tails[token]) for token in family}
    first = ids[family[0]]
    taken = set(first)
    sharing = {family[0]}
    for token in family[1:]:
        token_ids = ids[token]
        if min(len(token_ids), len(first)) < max(MANY, len(tails[token]) / 2):
            continue
        gap = max(
            abs(bisect(first, token_ids[int(len(token_ids) * q)]) / len(first) - q) for q in (0.1, 0.5, 0.9)
        )
        if gap < 0.35 and len(taken.intersection(token_ids)) <= len(token_ids) / 50:
            sharing.add(token)
    return sharing if len(sharing) >= 3 else set()


def _leads_to_ids(tails: set[Path]) -> bool:
    """Whether numbers other than years come next: a word before an id usually names its table."""
    numbers = [tail[0] for tail in tails if tail and kind(tail[0]) == INT]
    years = sum(len(number) == 4 and number[:2] in ("19", "20") for number in numbers)
    return len(numbers) - years > len(tails) / 2
