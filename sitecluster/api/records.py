"""Records as Python gives them: a list that also shows as a table."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

from sitecluster.records.overview import sample_of

if TYPE_CHECKING:
    import pyarrow

_SHOWN_ROWS, _SHOWN_COLUMNS = 10, 20


class Records(list[dict[str, Any]]):
    """A list of dicts. A notebook shows its first rows as a table."""

    def to_arrow(self) -> pyarrow.Table:
        """A typed table, for `.to_pandas()` or `polars.from_arrow`. Nested records stay nested."""
        from sitecluster.records.writing import arrow_table

        return arrow_table(self)

    def _repr_html_(self) -> str:
        rows = self[:_SHOWN_ROWS]
        names = list(dict.fromkeys(name for row in rows for name in row))
        head = "".join(f"<th>{escape(name)}</th>" for name in names[:_SHOWN_COLUMNS])
        body = "".join(
            "<tr>"
            + "".join(f"<td>{escape(sample_of(row.get(name)))}</td>" for name in names[:_SHOWN_COLUMNS])
            + "</tr>"
            for row in rows
        )
        # Jupyter would typeset the text between two prices in dollars as a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        return f"{table}<p>{len(self):,} rows, {len(names):,} columns</p>"
