"""A table as a visitor reads it: a grid in which a spanning cell stands in each place that it covers."""

from functools import cached_property
from itertools import takewhile, zip_longest

from sitecluster.page.html import Element, holds, lineage
from sitecluster.page.text import is_hidden, line_of
from sitecluster.page.xpaths import nodes_at

# Browsers allow more, but no real table needs it, and a grid has a place for each.
_WIDEST_SPAN, _MOST_COLUMNS = 50, 200
_ROWS = "tr | thead/tr | tbody/tr | form/tr"


def _span(cell: Element, name: str, most: int) -> int:
    text = cell.get(name, "").strip()
    return min(max(int(text[:6]), 1), most) if text.isdecimal() else 1


def _headings_above(table: Element) -> list[Element]:
    """To keep its headings in view, a grid puts them into a table of their own, with as many columns."""
    if (first := table.find(".//td")) is None or holds(table, "th"):
        return []
    width = len(next(first.iterancestors()).findall("td"))
    return nodes_at(table, f"preceding::table[1][not(.//td)]//tr[count(th) = {width}]")


class Table:
    """Each row's cells by column, and each column's heading."""

    def __init__(self, table: Element) -> None:
        rows = [*_headings_above(table), *nodes_at(table, _ROWS)]
        self._most_rows = len(rows)
        self._hanging: dict[int, tuple[Element, int]] = {}
        """By column, a cell of an earlier row and the number of rows that it still covers."""
        self.grid = {row: self._line_of(row) for row in rows if not is_hidden(row)}

    def _line_of(self, row: Element) -> list[Element]:
        line: list[Element] = []
        for cell in (*row.iterchildren("td", "th"), None):
            while (above := self._hanging.get(len(line))) and above[1]:
                self._hanging[len(line)] = above[0], above[1] - 1
                line.append(above[0])
            if cell is not None and len(line) < _MOST_COLUMNS:
                for _ in range(_span(cell, "colspan", _WIDEST_SPAN)):
                    self._hanging[len(line)] = cell, _span(cell, "rowspan", self._most_rows) - 1
                    line.append(cell)
        return line

    def _is_a_heading(self, row: Element) -> bool:
        """Old pages set their headings in bold cells."""
        filled = [cell for cell in self.grid[row] if len(cell) or (cell.text or "").strip()]
        is_bold = row is next(iter(self.grid)) and len(self.grid[row]) > 2 and all(map(_is_bold, filled))
        return lineage(row, 1)[-1].tag == "thead" or {cell.tag for cell in filled} <= {"th"} or is_bold

    @cached_property
    def heading_rows(self) -> list[Element]:
        """The rows at the top that hold only headings."""
        found = list(takewhile(self._is_a_heading, self.grid))
        return found if len(found) < len(self.grid) else []

    @cached_property
    def headings(self) -> list[str]:
        """Those of stacked rows are joined. One that spans the whole table is its title."""
        lines = [self.grid[row] for row in self.heading_rows if len(set(self.grid[row])) > 1]
        return [
            " ".join(filter(None, map(line_of, dict.fromkeys(line[at] for line in lines if at < len(line)))))
            for at in range(max(map(len, lines), default=0))
        ]

    @cached_property
    def body(self) -> list[Element]:
        """The rows with data: no repeated headings, and no titles of sections."""
        return [
            row
            for row, line in list(self.grid.items())[len(self.heading_rows) :]
            if len(set(line)) > 1 and any(cell.tag == "td" for cell in line)
        ]

    @cached_property
    def width_of_a_row(self) -> int:
        """The number of columns. Where the same headings stand several times side by side, that of one such part."""
        headings, cells = self.headings, self.grid[self.heading_rows[-1]] if self.heading_rows else []
        are_apart = len(set(cells)) == len(cells)
        widths = (
            width for width in range(2, len(headings) // 2 + 1) if are_apart and not len(headings) % width
        )
        return next((width for width in widths if headings[width:] == headings[:-width]), len(headings))

    @cached_property
    def _names(self) -> list[str]:
        """The headings, with a number on each that stands a second time. One that spans columns stands once."""
        cells = self.grid[self.heading_rows[-1]] if self.heading_rows else []
        alike: dict[str, list[Element | None]] = {}
        names = []
        for heading, cell in zip_longest(self.headings, cells[: len(self.headings)]):
            known = alike.setdefault(heading, [])
            known += [cell] * (cell not in known)
            names.append(f"{heading} {len(known)}" if heading and known[1:] else heading)
        return names

    def labelled(self, row: Element, start: int = 0) -> dict[str, list[Element]]:
        """Return a row's cells by their headings, from one column on."""
        cells: dict[str, list[Element]] = {}
        for name, cell in zip(
            self._names[: self.width_of_a_row], self.grid.get(row, [])[start:], strict=False
        ):
            if name and cell not in cells.setdefault(name, []):
                cells[name].append(cell)
        return cells


def cells_by_role(row: Element) -> dict[str, list[Element]]:
    """Return the cells by their headings, of a row that only ARIA's roles call one."""
    if row.get("role") != "row":
        return {}
    cells = nodes_at(row, ".//*[@role='gridcell' or @role='cell' or @role='rowheader']")
    head = nodes_at(row, "ancestor::*[@role='grid' or @role='table'][1]/descendant::*[@role='row'][1]")
    headings = [line_of(cell) for first in head for cell in nodes_at(first, ".//*[@role='columnheader']")]
    if len(set(headings)) != len(cells) or len(headings) != len(cells):
        return {}
    return {heading: [cell] for heading, cell in zip(headings, cells, strict=True) if heading}


def _is_bold(cell: Element) -> bool:
    return len(cell) == 1 and cell[0].tag in ("b", "strong") and not (cell.text or "").strip()
