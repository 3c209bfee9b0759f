"""Making a wrapper with just the fields that were asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from sitecluster.hashing import stable_number
from sitecluster.records.asking.catalogue import Candidate
from sitecluster.records.asking.language_model import LanguageModel, ModelError
from sitecluster.records.asking.matching import Match, evidence, suits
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


def _nested(wish: Wish, column: Candidate) -> list[Field]:
    """Return a list's own fields under the names that were asked for, and the others hidden."""
    entries = [entry for value in column.values for entry in value or ()]
    inner = [
        Candidate(
            replace(field, clues=field.clues or {field.name: 1}), [e.get(field.name) for e in entries], True
        )
        for field in column.field.fields
    ]
    chosen = {w.name: found.field for w in wish.fields if (found := Match(w, inner).clear)}
    named = [replace(field, name=name) for name, field in chosen.items()]
    others = (field.field for field in inner if field.field not in chosen.values())
    return named + [replace(field, name=unused(field.name, chosen), is_hidden=True) for field in others]


def _field_for(wish: Wish, column: Candidate, locale: str) -> Field:
    field = replace(column.field, name=wish.name, is_hidden=False, fill=round(column.fill, 2))
    if field.type == "records":
        return replace(field, fields=_nested(wish, column)) if wish.fields and not field.pick else field
    many = field.many or (wish.many and field.type != "json")
    kind = "text" if wish.many and field.is_prose else _type_for(wish, column, locale)
    return replace(field, type=kind, many=many)


def _hidden(wrapper: Wrapper, names: Sequence[str]) -> Iterator[Field]:
    """Yield the fields that tell rows from other blocks, entities from each other, and threads from pages."""
    for field in wrapper.fields:
        is_posts = field.type == "records" and field.name in ("comment", "review")
        if wrapper.rows and field.name == "url":
            yield field
        elif field.is_hidden or (
            not wrapper.asked and (wrapper.rows or is_posts or field.name in _OF_AN_IDENTITY)
        ):
            yield replace(field, name=f"_{field.name}" if field.name in names else field.name, is_hidden=True)


class Answer:
    """Chooses a column for each field: the user's own choice, or else a model's, or else by clear evidence."""

    def __init__(
        self,
        wishes: Sequence[Wish],
        columns: Sequence[Candidate],
        aliases: Mapping[str, Sequence[str]],
        settled: Set[str],
    ) -> None:
        """`aliases` has, for each field, what the sites with an example call it. `settled` names are their columns'."""
        self._columns, self._aliases = columns, aliases
        self._by_id = {name: c for c in reversed(columns) for name in c.names} | {c.id: c for c in columns}
        self._wishes = [self._placed(wish, settled) for wish in wishes if wish.name != "url"]
        self._matches = {
            w.name: Match(w, columns, aliases.get(w.name, ())) for w in self._wishes if not w.column
        }
        self.chosen = {w.name: self._by_id[w.column] for w in self._wishes if w.column in self._by_id}
        self.notes: list[str] = []
        self._chosen_by = ""
        for name, match in sorted(self._matches.items(), key=lambda pair: -pair[1].score):
            if (column := match.clear) and column not in self.chosen.values():
                self.chosen[name] = column

    def _placed(self, wish: Wish, settled: Set[str]) -> Wish:
        is_placed = wish.name in settled & self._by_id.keys() and suits(wish, self._by_id[wish.name])
        return wish._replace(column=wish.column or wish.name * is_placed)

    def _for_a_model(self, wishes: Sequence[Wish]) -> list[Candidate]:
        """Return the table's columns, then those that some words speak for, and then the rest."""
        default = [column for column in self._columns if column.is_default]
        likely = (column for wish in wishes for column in self._matches[wish.name].ranked[:_SUGGESTED])
        return list(dict.fromkeys((*default, *likely, *self._columns)))

    def ask(self, model: LanguageModel, template: str) -> None:
        """Let a model choose the fields that the user has not placed. If it fails, the evidence stands."""
        if not (wishes := [w for w in self._wishes if not w.column]):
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
        if wish.column:
            return f"it has no column {wish.column}; sitecluster columns lists those that it has"
        free = [
            column for column in self._columns if column not in self.chosen.values() and suits(wish, column)
        ]
        ranked = sorted(free, key=lambda column: -evidence(wish, column, self._aliases.get(wish.name, ())))
        named = [
            f'{wish.name}={c.id} ({c.field.name}, "{c.samples(longest=30)[0]}")' for c in ranked[:_SUGGESTED]
        ]
        return f"try {' or '.join(named)}" if named else "it has no other column"

    def wrapper(self, default: Wrapper, digest: str) -> Wrapper:
        names, template = [wish.name for wish in self._wishes], default.name or default.template
        fields = [
            _field_for(w, self.chosen[w.name], default.locale) for w in self._wishes if w.name in self.chosen
        ]
        self.notes += [
            f"the field {wish.name!r} of {template} is null: {self._advice(wish)}"
            for wish in self._wishes
            if wish.name not in self.chosen
        ]
        if default.rows:
            # The hidden fields decide what a row is.
            fields = [replace(field, fill=min(field.fill, 0.5)) for field in fields]
        required = [wish.name for wish in self._wishes if wish.is_required]
        fields += _hidden(default, names)
        return replace(
            default, fields=fields, columns=names, required=required, asked=digest, chosen_by=self._chosen_by
        )
