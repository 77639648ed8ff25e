"""Reading tables, whose names are in one line and whose values are in others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from autolab.scores.numbers import NUMBER
from autolab.scores.pairs import Field, Role, Span

_MAX_COLUMNS = 64
_MAX_KEPT_ROWS = 256
_BAR = re.compile(r": ++\d++%(?:\|| [━─╸])")
_DELIMITED = re.compile(r"[|│┃║]")
_CELLS = {
    "|": re.compile(r"(?:^|(?<=[|│┃║]))[ *`]*+((?:[ *`]*+[^|│┃║ *`]++)*+)[ *`]*+(?:[|│┃║]|$)"),
    ",": re.compile(r"(?:^|(?<=[,;]))([^,;]*+)"),
    "wide": re.compile(r"(\S++(?: \S++)*+)"),
    "narrow": re.compile(r"(\S++)"),
}
_NUMBER_CELL = re.compile(rf"({NUMBER})(?:/\d++|(?<=\d) ?(?:%|[a-zA-Z]{{1,3}})|\.)?(?: ?(?:±|\+/-) ?[\d.]++%?)?")
_NAME_CELL = re.compile(r"(?!.*[:=]|.*\d\.\d).{0,60}")
_COUNTER = re.compile(r"(?i)(?:epoch|step|iter|iteration|round)s?\b|.*\w_\w")
_WHOLE = {"all", "overall", "total"}
_VALUE_COLUMNS = {"value", "values", "score", "result", "mean"}


class Cell(NamedTuple):
    text: Span
    number: Span | None


@dataclass(frozen=True, eq=False)
class Row:
    """A line's shape cut into cells. Spaces can be cut in two ways, since a cell may hold one."""

    delimiter: str
    cuts: tuple[tuple[Cell, ...], ...]
    is_header: bool
    kinds: str
    """A letter for each cell: f for a fraction, i for another number, w for a word."""


def row_of(shape: str) -> Row | None:
    """The line as a table's header or row, if it could be one."""
    shape = shape[: bar.start()] if (bar := _BAR.search(shape)) else shape
    if "=" in shape or ": " in shape:
        return None
    delimiter = "|" if _DELIMITED.search(shape) else "," if re.fullmatch(r"[^\s,;]*+[,;]\S++", shape) else " "
    styles = ("wide", "narrow") if delimiter == " " else (delimiter,)
    cuts = [cut for style in styles if 2 <= len(cut := _cut(shape, style)) <= _MAX_COLUMNS]
    cuts = [cut for cut in cuts if all(cell.number or _NAME_CELL.fullmatch(shape[slice(*cell.text)]) for cell in cut)]
    if not cuts:
        return None
    kinds = "".join(_kind(shape, cell) for cell in cuts[-1])
    if is_header := set(kinds) == {"w"}:
        is_prose = delimiter == " " and len(cuts) == 1 and not _COUNTER.match(shape.lstrip())
        return None if is_prose else Row(delimiter, tuple(cuts), is_header, kinds)
    return Row(delimiter, tuple(cuts), is_header, kinds)


def _cut(shape: str, style: str) -> tuple[Cell, ...]:
    if style == "narrow" and len(shape.split()) > _MAX_COLUMNS:
        return ()
    start, end = len(shape) - len(shape.lstrip()), len(shape.rstrip())
    spans = [match.span(1) for match in _CELLS[style].finditer(shape, 0, end)]
    if style == "|":
        spans = [span for span in spans if start < span[1] and span[0] < end]
    if len(spans) > _MAX_COLUMNS:
        return ()
    return tuple(
        Cell(span, number.span(1) if (number := _NUMBER_CELL.fullmatch(shape, *span)) else None) for span in spans
    )


def _kind(shape: str, cell: Cell) -> str:
    if not cell.number:
        return "w"
    return "i" if shape[slice(*cell.number)].lstrip("-").isdigit() else "f"


@dataclass
class _Table:
    delimiter: str
    headers: list[list[str]]
    kinds: str = ""
    first_label: str | None = None
    known_rows: dict[Row, list[Field]] = field(default_factory=dict)

    def columns(self, row: Row) -> list[tuple[str, Cell]]:
        """Each cell of the row with its name. A row may start with an index or label that has none."""
        if row.delimiter == self.delimiter:
            for extra in (0, 1) if row.delimiter == " " else (0,):
                for names in self.headers:
                    for cells in row.cuts:
                        if len(cells) == len(names) + extra and _are_values(cells, row.delimiter):
                            return list(zip([""] * extra + names, cells, strict=True))
        return []

    def fields(self, line: str, row: Row) -> list[Field]:
        if known := self.known_rows.get(row):
            return known
        if not (columns := self.columns(row)):
            return []
        (first_name, first), values = (
            columns[0],
            [(name, cell.number) for name, cell in columns if name and cell.number],
        )
        if not first.number:
            return list(self._labelled(line[slice(*first.text)], values))
        fields = [Field(name, *span, Role.STATED if first_name else Role.LISTED) for name, span in values]
        if len(self.known_rows) < _MAX_KEPT_ROWS:
            self.known_rows[row] = fields
        return fields

    def _labelled(self, label: str, values: list[tuple[str, Span]]) -> Iterator[Field]:
        """A row about one class, model or metric. A column's name alone is ambiguous once there are two of them."""
        self.first_label = label if self.first_label is None else self.first_label
        for name, span in values:
            if label.casefold() in _WHOLE:
                yield Field(name, *span)
            elif name.casefold() in _VALUE_COLUMNS or len(values) == 1:
                yield Field(label, *span)
            else:
                yield Field(f"{label} {name}", *span, Role.APART)
            yield Field(name, *(span if label == self.first_label else (0, 0)), Role.IMPLIED)


def _are_values(cells: tuple[Cell, ...], delimiter: str) -> bool:
    numbers = sum(cell.number is not None for cell in cells[1:])
    if delimiter == " " and not cells[0].number:  # Or `step 10 loss 0.2` would pass for a row.
        return numbers == len(cells) - 1
    return numbers > 0 and (delimiter != " " or 2 * numbers >= len(cells) - 1)


class Tables:
    """Follows the table that a log is printing, across any messages between its rows."""

    def __init__(self) -> None:
        self.is_interrupted = True
        self._header: tuple[str, Row] | None = None
        self._table: _Table | None = None

    def fields(self, line: str, row: Row) -> list[Field]:
        """The values in a line, if it is a row of a table."""
        header, self._header = (None if self.is_interrupted else self._header), None
        if row.is_header:
            self._header, self.is_interrupted = (line, row), False
            return []
        fields = (header and self._start(*header, line, row)) or self._continue(line, row, adjacent=header is None)
        self.is_interrupted = not fields
        return fields or _two_cells(line, row)

    def _start(self, header_line: str, header: Row, line: str, row: Row) -> list[Field]:
        names = [[header_line[slice(*cell.text)] for cell in cut] for cut in header.cuts]
        table = _Table(header.delimiter, names, row.kinds)
        if fields := table.fields(line, row):
            self._table = table
        return fields

    def _continue(self, line: str, row: Row, *, adjacent: bool) -> list[Field]:
        if self._table is None:
            return []
        resumes = row.kinds == self._table.kinds and row.kinds[0] != "w"
        fields = self._table.fields(line, row) if resumes or (adjacent and not self.is_interrupted) else []
        if fields:
            self._table.kinds = row.kinds
        return fields


def _two_cells(line: str, row: Row) -> list[Field]:
    """`| val_loss | 0.3 |` and `val_loss,0.3` need no header."""
    if row.delimiter == " " or row.kinds.rstrip("w") not in ("wf", "wi"):
        return []
    name, value = row.cuts[0][:2]
    return [Field(line[slice(*name.text)], *value.number)] if value.number else []
