"""Reading tables, whose names are in one line and whose values are in others."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from autolab.scores.pairs import Field, Role, Span
from autolab.scores.rows import Cell, Row

_MAX_KEPT_ROWS = 256
_WHOLE = {"all", "overall", "total"}
_VALUE_COLUMNS = {"value", "values", "score", "result", "mean"}


@dataclass
class _Table:
    header: Row
    header_line: str
    has_fractions: bool = False
    labels: set[str] = field(default_factory=set)
    known_rows: dict[Row, list[Field]] = field(default_factory=dict)

    def columns(self, row: Row) -> list[tuple[str, Cell]]:
        """Each cell of the row with its column's name. A row may start with an index or label that has none."""
        if row.delimiter != self.header.delimiter:
            return []
        for unnamed in ([], [""]) if row.delimiter == " " else ([],):
            for header_style, width in self.header.widths.items():
                if (cells := row.cells(width + len(unnamed))) and self._are_values(cells):
                    names = [self.header_line[slice(*cell.text)] for cell in self.header.cut(header_style)]
                    return list(zip(unnamed + names, cells, strict=True))
        return []

    def _are_values(self, cells: list[Cell]) -> bool:
        numbers = sum(cell.number is not None for cell in cells[1:])
        if self.header.delimiter != " ":
            return numbers > 0
        if cells[0].number:
            return 2 * numbers >= len(cells) - 1
        gaps = sum(cell.is_gap for cell in cells[1:])
        return (
            "wide" in self.header.widths and 0 < numbers == len(cells) - 1 - gaps
        )  # Or `step 10 loss 0.2` would pass.

    def fields(self, line: str, row: Row) -> list[Field]:
        if known := self.known_rows.get(row):
            return known
        if not (columns := self.columns(row)):
            return []
        first_name, first = columns[0]
        values = [(name, cell.number) for name, cell in columns if name and cell.number]
        if not first.number:
            return list(self._labelled(line[slice(*first.text)], values))
        role = Role.STATED if first_name else Role.LISTED
        fields = [Field(name, *span, role) for name, span in values]
        if len(self.known_rows) < _MAX_KEPT_ROWS:
            self.known_rows[row] = fields
        return fields

    def _labelled(self, label: str, values: list[tuple[str, Span]]) -> Iterator[Field]:
        """The fields of a row about one class, model or metric.

        With two such rows, a column's name alone is ambiguous.
        """
        if len(self.labels) < 2:
            self.labels.add(label)
        for name, span in values:
            if label.casefold() in _WHOLE:
                yield Field(name, *span)
            elif name.casefold() in _VALUE_COLUMNS or len(values) == 1:
                yield Field(label, *span)
            else:
                yield Field(f"{label} {name}", *span, Role.APART)
            yield Field(name, *(span if len(self.labels) == 1 else (0, 0)), Role.IMPLIED)


class Tables:
    """Follows the table that a log is printing, across any messages between its rows."""

    def __init__(self) -> None:
        self.is_interrupted = True
        self._header: tuple[Row, str] | None = None
        self._table: _Table | None = None

    def fields(self, line: str, row: Row) -> list[Field]:
        """The values in a line, if it is a row of a table."""
        header, self._header = (None if self.is_interrupted else self._header), None
        if row.is_header:
            self._header, self.is_interrupted = (row, line), False
            return []
        fields = self._start(_Table(*header), line, row) if header else []
        fields = fields or self._continue(line, row, is_adjacent=not header and not self.is_interrupted)
        self.is_interrupted = not fields
        return fields or _two_cells(line, row)

    def _start(self, table: _Table, line: str, row: Row) -> list[Field]:
        if fields := table.fields(line, row):
            self._table, table.has_fractions = table, row.has_fractions
        return fields

    def _continue(self, line: str, row: Row, *, is_adjacent: bool) -> list[Field]:
        """Read a further row. After a message, skip integers under a table of fractions, such as a confusion matrix."""
        if self._table and (is_adjacent or row.has_fractions == self._table.has_fractions):
            return self._table.fields(line, row)
        return []


def _two_cells(line: str, row: Row) -> list[Field]:
    """`| val_loss | 0.3 |` and `val_loss,0.3` need no header."""
    cells = row.cells(2) if row.delimiter != " " else []
    if cells and not cells[0].number and cells[1].number:
        return [Field(line[slice(*cells[0].text)], *cells[1].number)]
    return []
