"""Making a wrapper with just the fields that were asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain

from sitecluster.hashing import stable_number
from sitecluster.records.asking.candidates import Candidate
from sitecluster.records.asking.language_model import LanguageModel, ModelError
from sitecluster.records.asking.matching import Match, may_mean, suits
from sitecluster.records.asking.schema import Wish
from sitecluster.records.naming import unused
from sitecluster.records.values.columns import type_of
from sitecluster.records.wrapper import Field, Wrapper

_SUGGESTED = 3
# The account and the refresh tell entities apart by these, whichever fields are asked for.
_OF_AN_IDENTITY = ("name", "sku")
_TYPED_BY_VALUES = ("text", "number", "date", "price")


def digest_of(wishes: Sequence[Wish]) -> str:
    return f"{stable_number(tuple(wishes)):x}"


def _type_for(wish: Wish, column: Candidate, locale: str) -> str:
    kind = column.field.type
    if wish.type == "boolean" and kind not in ("stock", "flag", "json"):
        return "boolean"
    if kind not in _TYPED_BY_VALUES or wish.type in ("number", "integer") or wish.format.startswith("date"):
        return kind
    if wish.type == "string":
        # Prose joins a list's entries, where a text would keep only the first.
        return "prose" if column.is_a_list and not wish.many else "text"
    return kind if kind == "price" else type_of(wish.name, column.texts, locale)


def _clear_ones(matches: Mapping[str, Match], taken: Iterable[Candidate] = ()) -> dict[str, Candidate]:
    """Return the column of each field that has a clear one. The surest goes first, and no two get the same."""
    chosen, taken = dict[str, Candidate](), set(taken)
    for name, match in sorted(matches.items(), key=lambda pair: -pair[1].score):
        if (column := match.clear) and column not in taken:
            taken.add(chosen.setdefault(name, column))
    return chosen


def _inner_columns(column: Candidate) -> Iterator[Candidate]:
    entries = list(chain(*filter(None, column.values)))
    for field in column.field.fields:
        known = replace(field, clues={field.name: 1.0} | field.clues)
        yield Candidate(known, [entry.get(field.name) for entry in entries], is_default=True)


def _nested(wish: Wish, column: Candidate) -> list[Field]:
    """Return a list's own fields under the names that were asked for. The others tell its entries apart."""
    inner = list(_inner_columns(column))
    chosen = _clear_ones({of_entry.name: Match(of_entry, inner) for of_entry in wish.fields})
    others = (other.field for other in inner if other not in chosen.values())
    hidden = [replace(field, name=unused(field.name, chosen), is_hidden=True) for field in others]
    return [replace(found.field, name=name) for name, found in chosen.items()] + hidden


def _field_for(wish: Wish, column: Candidate, locale: str) -> Field:
    field = replace(column.field, name=wish.name, is_hidden=False, fill=round(column.fill, 2))
    if field.type == "records":
        return replace(field, fields=_nested(wish, column)) if wish.fields and not field.pick else field
    many = field.many or (wish.many and field.type != "json")
    kind = "text" if wish.many and field.is_prose else _type_for(wish, column, locale)
    return replace(field, type=kind, many=many)


def _is_needed(field: Field, wrapper: Wrapper) -> bool:
    """Whether a field tells rows from other blocks, entities from each other, or a thread's pages from each other."""
    is_posts = field.type == "records" and field.name in ("comment", "review")
    return (
        field.is_hidden if wrapper.asked else bool(wrapper.rows) or is_posts or field.name in _OF_AN_IDENTITY
    )


def _not_asked_for(wrapper: Wrapper, names: Sequence[str]) -> Iterator[Field]:
    for field in wrapper.fields:
        is_the_users = wrapper.asked and not field.is_hidden and field.name not in (*wrapper.columns, *names)
        if is_the_users or (wrapper.rows and field.name == "url"):
            yield field
        elif _is_needed(field, wrapper):
            yield replace(field, name=f"_{field.name}" if field.name in names else field.name, is_hidden=True)


def _by_ids_and_names(columns: Sequence[Candidate]) -> dict[str, Candidate]:
    return {name: c for c in reversed(columns) for name in c.names} | {c.id: c for c in columns}


def _worth_suggesting(column: Candidate) -> tuple[bool, float]:
    """With no evidence, a text of the table that varies and that the page has no word for is the best guess."""
    variety = len(set(column.texts)) / max(len(column.values), 1)
    return column.is_default and column.type != "link", variety + (not column.field.label)


class Answer:
    """Chooses a column for each field: the user's own choice, or else a model's, or else by clear evidence."""

    def __init__(
        self,
        wishes: Sequence[Wish],
        columns: Sequence[Candidate],
        taught: Mapping[str, Wish],
        settled: Set[str],
    ) -> None:
        """`taught` has the fields with what the examples of any site add. `settled` names are their columns'."""
        self._columns, self._settled = columns, settled
        self._by_id = _by_ids_and_names(columns)
        self.placed = {w.name for w in wishes if any(map(self._by_id.__contains__, w.column.split("|")))}
        """The fields for which the template has a column that the user chose."""
        self._wishes = [self._placed(wish) for wish in wishes if wish.name != "url"]
        self._matches = {w.name: self._match(w, taught.get(w.name, w)) for w in self._open_wishes}
        self.chosen = {w.name: self._by_id[w.column] for w in self._wishes if w.column}
        self.chosen |= _clear_ones(self._matches, self.chosen.values())
        self.notes: list[str] = []
        self._chosen_by = ""

    @property
    def _open_wishes(self) -> list[Wish]:
        return [wish for wish in self._wishes if not wish.column]

    def _placed(self, wish: Wish) -> Wish:
        """A column that only other templates have leaves the field open on this one."""
        is_settled = wish.name in self._settled & self._by_id.keys() and suits(wish, self._by_id[wish.name])
        chosen = filter(self._by_id.__contains__, wish.column.split("|"))
        return wish._replace(column=next(chosen, wish.name * is_settled))

    def _match(self, wish: Wish, taught: Wish) -> Match:
        """Another site's example speaks only where this site's own words do not."""
        own = Match(wish, self._columns)
        return own if own.clear or taught == wish else Match(taught, self._columns)

    def _for_a_model(self, wishes: Sequence[Wish]) -> list[Candidate]:
        """Return the table's columns, then those that some words speak for, and then the rest."""
        default = [column for column in self._columns if column.is_default]
        likely = (column for wish in wishes for column in self._matches[wish.name].ranked[:_SUGGESTED])
        return list(dict.fromkeys((*default, *likely, *self._columns)))

    def ask(self, model: LanguageModel, template: str) -> None:
        """Let a model choose the fields that the user has not placed. If it fails, the evidence stands."""
        if not (wishes := self._open_wishes):
            return
        try:
            answer = model.choose(wishes, self._for_a_model(wishes))
        except ModelError as error:
            self.notes.append(
                f"the model {model.name} chose no columns for {template}, so only words did: {error}"
            )
            return
        self._chosen_by = model.name
        for wish in (wish for wish in wishes if wish.name in answer):
            self._take(wish, answer[wish.name], template)

    def _take(self, wish: Wish, said: object, template: str) -> None:
        column = next((column for column in self._columns if column.id == said), None)
        if said is None:
            self.chosen.pop(wish.name, None)
        elif column and suits(wish, column):
            self.chosen[wish.name] = column
        else:
            fault = f"its values are no {wish.format or wish.type}" if column else "there is no such column"
            self.notes.append(
                f"the model's choice of {said!r:.40} for {wish.name!r} of {template} is refused: {fault}"
            )

    def _advice(self, wish: Wish) -> str:
        ranked = (
            *self._matches[wish.name].ranked,
            *sorted(self._columns, key=_worth_suggesting, reverse=True),
        )
        free = [
            c
            for c in dict.fromkeys(ranked)
            if c.texts and c not in self.chosen.values() and may_mean(wish, c)
        ]
        named = [f'{c.id} ({c.field.name:.30}: "{c.samples(longest=30)[0]}")' for c in free[:_SUGGESTED]]
        return f"try {wish.name}={' or '.join(named)}" if named else "it has no other column"

    def _fields(self, default: Wrapper) -> Iterator[Field]:
        for wish in self._wishes:
            if column := self.chosen.get(wish.name):
                is_saved = default.asked and wish.column == wish.name and not wish.type and not wish.many
                field = column.field if is_saved else _field_for(wish, column, default.locale)
                # The hidden fields alone decide what a row is.
                yield replace(field, fill=min(field.fill, 0.5)) if default.rows else field
            else:
                self.notes.append(f"the field {wish.name!r} of {default.title} is null: {self._advice(wish)}")

    def wrapper(self, default: Wrapper, digest: str) -> Wrapper:
        names = [wish.name for wish in self._wishes]
        return replace(
            default,
            fields=[*self._fields(default), *_not_asked_for(default, names)],
            columns=names,
            required=[wish.name for wish in self._wishes if wish.is_required],
            asked=digest,
            chosen_by=self._chosen_by,
        )
