"""A table as a visitor reads it: a grid in which a spanning cell stands in each place that it covers."""

from functools import cached_property

from sitecluster.pages.hidden import is_hidden
from sitecluster.pages.html import Element
from sitecluster.records.reading.text import line_of

# Browsers allow more, but no real table needs it, and a grid has a place for each.
_WIDEST_SPAN, _MOST_COLUMNS = 50, 200


def _span(cell: Element, name: str, most: int) -> int:
    text = cell.get(name, "").strip()
    return min(max(int(text[:6]), 1), most) if text.isdecimal() else 1


def cells_of(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


class Table:
    """Each row's cells by column, and each column's heading."""

    def __init__(self, table: Element) -> None:
        parts = [table, *table.iterchildren("thead", "tbody", "form")]
        rows = {row for part in parts for row in part.iterchildren("tr")}
        self.grid: dict[Element, list[Element]] = {}
        hanging: dict[int, tuple[Element, int]] = {}
        for row in (row for row in table.iter("tr") if row in rows and not is_hidden(row)):
            line: list[Element] = []
            for cell in (*cells_of(row), None):
                while (above := hanging.get(len(line))) and above[1]:
                    hanging[len(line)] = above[0], above[1] - 1
                    line.append(above[0])
                if cell is not None and len(line) < _MOST_COLUMNS:
                    for _ in range(_span(cell, "colspan", _WIDEST_SPAN) if cell.attrib else 1):
                        hanging[len(line)] = cell, _span(cell, "rowspan", len(rows)) - 1 if cell.attrib else 0
                        line.append(cell)
            self.grid[row] = line

    @cached_property
    def heading_rows(self) -> list[Element]:
        """The rows at the top that hold only headings. Old pages set theirs in bold cells."""
        found: list[Element] = []
        for row, line in self.grid.items():
            parent, filled = (
                row.getparent(),
                [cell for cell in line if len(cell) or (cell.text or "").strip()],
            )
            is_bold = not found and len(line) > 2 and all(_is_bold(cell) for cell in filled)
            if (
                (parent is not None and parent.tag == "thead")
                or all(c.tag == "th" for c in filled)
                or is_bold
            ):
                found.append(row)
            else:
                break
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

    def labelled(self, row: Element) -> dict[str, list[Element]]:
        """A row's cells by their headings."""
        cells: dict[str, list[Element]] = {}
        for heading, cell in zip(self.headings, self.grid.get(row, ()), strict=False):
            if heading and cell not in cells.setdefault(heading, []):
                cells[heading].append(cell)
        return cells


def _is_bold(cell: Element) -> bool:
    return len(cell) == 1 and cell[0].tag in ("b", "strong") and not (cell.text or "").strip()
