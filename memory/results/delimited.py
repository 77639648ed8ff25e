"""The table in CSV, TSV or Markdown."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from autolab.common.errors import Refused
from autolab.memory.results.columns import Role, role_of
from autolab.memory.results.table import MAX_COLUMNS, MAX_ROWS, Row, Table, check_size, tidy
from autolab.scores.numbers import is_number

ROWS_SAMPLED = 200
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")

Line = tuple[int, list[str]]


def from_delimited(text: str) -> Table:
    dialects = [(delimiter, is_quoted) for delimiter in "\t;,|" for is_quoted in (True, False)]
    delimiter, is_quoted = max(dialects, key=lambda dialect: _consistent_rows(text, *dialect))
    try:
        lines = list(islice(_lines(text, delimiter, is_quoted), MAX_ROWS + ROWS_SAMPLED))
    except csv.Error as error:
        raise Refused(f"It cannot be read as a table: {error}.") from error
    start = _header_at(lines)
    header = lines[start][1]
    check_size(len(lines) - ROWS_SAMPLED + 1, len(header))
    _check_distinct(header)
    body = [(number, cells) for number, cells in lines[start + 1 :] if cells != header]
    skipped = {number for number, cells in body if _is_note_or_total(cells, header)}
    skipped |= {number for number, cells in body[:1] if _are_units(cells)}
    rows = [_row(header, line) for line in body if line[0] not in skipped]
    warnings = [f"These lines are not attempts, and were left out: {', '.join(map(str, sorted(skipped)[:20]))}."]
    return Table([name for name in header if name], rows, delimiter, warnings=warnings if skipped else [])


def _lines(text: str, delimiter: str, is_quoted: bool) -> Iterator[Line]:
    """The lines that are not empty, with their numbers.

    Without `is_quoted`, quotation marks are ordinary text, as they are from a script that just prints tabs.
    """
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quotechar='"' if is_quoted else None, skipinitialspace=True
    )
    number = 1
    for raw in reader:
        if reader.line_num > number and any(_holds_a_row(cell, delimiter, len(raw)) for cell in raw):
            raise csv.Error(f"line {number} opens a quotation mark that takes in the rows below it")
        cells = [tidy(cell if is_quoted else re.sub(r'^"([^"]*)"$', r"\1", cell)) for cell in raw]
        if "".join(cells).strip("-:=+ "):
            yield number, cells
        number = reader.line_num + 1


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    """Whether a multi-line cell seems to have swallowed a data row, because of an unclosed quotation mark.

    Such a row has a number, and about one cell for each column when split on the delimiter or on tabs.
    """
    rows = (line.split(mark) for line in cell.split("\n")[1:] for mark in {delimiter, "\t"})
    return any(len(row) >= max(3, width - 1) and any(map(is_number, row)) for row in rows)


def _consistent_rows(text: str, delimiter: str, is_quoted: bool) -> int:
    """How many rows have the commonest width. A dialect in which an unclosed quote swallows rows scores lower."""
    if delimiter not in text:
        return 0
    try:
        lines = islice(_lines(text, delimiter, is_quoted), MAX_ROWS + ROWS_SAMPLED)
        widths = Counter(len(cells) for _, cells in lines if len(cells) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0)


def _header_at(lines: list[Line]) -> int:
    """The index of the header row. Titles and notes may come before it."""

    def likeness(index: int) -> tuple[int, int]:
        names = [cell for cell in lines[index][1][:MAX_COLUMNS] if cell]
        if len(names) < 2 or sum(map(is_number, names)):
            return 0, 0
        return len(names), sum(role_of(name) is not Role.SETTING for name in names)

    start = max(range(min(len(lines), 30)), key=likeness, default=None)
    if start is None or likeness(start) == (0, 0):
        advice = "It must name the columns, with tabs, commas or semicolons between."
        raise Refused(f"No header row was found. {advice}" if lines else "It is empty.")
    return start


def _check_distinct(header: list[str]) -> None:
    for name, times in Counter(filter(None, header)).items():
        if times > 1:
            raise Refused(f"Two columns are named {name[:60]}. Rename one.")


def _is_note_or_total(cells: list[str], header: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    is_note = len(filled) == 1 and (len(cells) == 1 or len(list(filter(None, header))) > 3)
    return is_note or filled[0].startswith("# ") or bool(_TOTAL.fullmatch(filled[0]))


def _are_units(cells: list[str]) -> bool:
    return all(re.fullmatch(r"|-|%|[(\[]\D*[)\]]|(?i:[kmg]i?b|m?s|min|h)", cell) for cell in cells)


def _row(header: list[str], line: Line) -> Row:
    number, cells = line
    if any(cells[len(header) :]):
        raise Refused(
            f"Line {number} has {len(cells)} cells, and the header has {len(header)}. "
            "Put double quotes around any cell that holds the separator."
        )
    return Row(f"Line {number}", {name: cell for name, cell in zip(header, cells, strict=False) if name and cell})
