"""Finding the table in a file: delimited text, a Markdown table, JSON lines or a JSON list."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.text import plain
from autolab.memory.results.columns import Role, role_of
from autolab.scores.numbers import is_number

MAX_ROWS = 5000
MAX_COLUMNS = 1000
MAX_NESTING = 3
ROWS_SAMPLED = 200
_DIRECTIONS = {
    "low": Direction.MINIMIZE,
    "min": Direction.MINIMIZE,
    "hig": Direction.MAXIMIZE,
    "max": Direction.MAXIMIZE,
}
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")
_PLAIN_FORMS = {0xFEFF: None, 0x200B: None} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # Full-width ones.
_COMMENT = re.compile(r"(?m)^[ \t]*(?://|#|```).*")

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    place: str
    """As in "Line 4"."""
    cells: dict[str, str]
    """Those that are not empty, by header."""


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[Row]
    delimiter: str = ""
    directions: dict[str, Direction | None] = field(default_factory=dict)
    """The metrics that the file itself names as its score, with the direction if it gives one."""
    warnings: list[str] = field(default_factory=list)


def table_in(text: str) -> Table:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    uncommented = _COMMENT.sub("", text)
    is_json = re.match(r'\s*(?:\{\s*["\'}]|\[\s*[{\]])', uncommented)
    table = _from_json(uncommented) if is_json else _from_delimited(text)
    if not table.rows:
        raise Refused("It has no rows of results.")
    _check_size(len(table.rows), len(table.headers))
    return table


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise Refused(f"It has more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Export only those that matter.")


def _tidy(cell: str) -> str:
    return " ".join(plain(cell).translate(_PLAIN_FORMS).split())


def _from_delimited(text: str) -> Table:
    readings = [(delimiter, is_quoted) for delimiter in "\t;,|" for is_quoted in (True, False)]
    delimiter, is_quoted = max(readings, key=lambda reading: _evenness(text, *reading))
    try:
        lines = list(islice(_lines(text, delimiter, is_quoted), MAX_ROWS + ROWS_SAMPLED))
    except csv.Error as error:
        raise Refused(f"It cannot be read as a table: {error}.") from error
    start = _header_at(lines)
    header = lines[start][1]
    _check_size(len(lines) - ROWS_SAMPLED + 1, len(header))
    _check_distinct(header)
    body = [(number, cells) for number, cells in lines[start + 1 :] if cells != header]
    asides = {number for number, cells in body if _is_aside(cells, header)}
    asides |= {number for number, cells in body[:1] if _are_units(cells)}
    rows = [_row(header, line) for line in body if line[0] not in asides]
    warnings = [f"These lines are not attempts, and were left out: {', '.join(map(str, sorted(asides)[:20]))}."]
    return Table([name for name in header if name], rows, delimiter, warnings=warnings if asides else [])


def _lines(text: str, delimiter: str, is_quoted: bool) -> Iterator[Line]:
    """Those that hold something. A script that prints tabs quotes nothing, so its quotation marks are text."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quotechar='"' if is_quoted else None, skipinitialspace=True
    )
    number = 1
    for raw in reader:
        if reader.line_num > number and any(_holds_a_row(cell, delimiter, len(raw)) for cell in raw):
            raise csv.Error(f"line {number} opens a quotation mark that takes in the rows below it")
        cells = [_tidy(cell if is_quoted else re.sub(r'^"([^"]*)"$', r"\1", cell)) for cell in raw]
        if "".join(cells).strip("-:=+ "):
            yield number, cells
        number = reader.line_num + 1


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    """Whether a later line of a quoted cell has a cell for each column, or tabs, and a number among them."""
    rows = (line.split(mark) for line in cell.split("\n")[1:] for mark in {delimiter, "\t"})
    return any(len(row) >= max(3, width - 1) and any(map(is_number, row)) for row in rows)


def _evenness(text: str, delimiter: str, is_quoted: bool) -> int:
    """How many rows have the commonest width. An unclosed quotation mark swallows rows, and so loses."""
    if delimiter not in text:
        return 0
    try:
        lines = islice(_lines(text, delimiter, is_quoted), MAX_ROWS + ROWS_SAMPLED)
        widths = Counter(len(cells) for _, cells in lines if len(cells) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0)


def _header_at(lines: list[Line]) -> int:
    """Titles and notes may stand above it."""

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


def _is_aside(cells: list[str], header: list[str]) -> bool:
    """A note, or a row of totals."""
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


def _from_json(text: str) -> Table:
    """A row of the type `config` names the metric of the rows after it."""
    rows: list[Row] = []
    directions: dict[str, Direction | None] = {}
    metric = "metric"
    for place, record in _records(text):
        if record.get("type") == "config":
            metric = _tidy(str(record.get("metricName") or metric))
            directions[metric] = _DIRECTIONS.get(str(record.get("bestDirection"))[:3].lower())
        elif record.get("type") != "hook" and (cells := dict(_flat(record))):
            rows.append(Row(place, {metric if name == "metric" else name: cell for name, cell in cells.items()}))
            _check_size(len(rows), len(cells))
    return Table(list(dict.fromkeys(name for row in rows for name in row.cells)), rows, directions=directions)


def _records(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    decoder, at, line, gap = json.JSONDecoder(parse_float=str, parse_int=str), 0, 1, re.compile(r"[\s,\ufeff]*")
    while (start := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise Refused(f"Line {getattr(error, 'lineno', line)} is not valid JSON. Mend or remove it.") from error
        for index, record in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"Item {index}" if isinstance(value, list) else f"Line {line}"
            if not isinstance(record, dict):
                raise Refused(f"{place} is not a JSON object, as each attempt must be.")
            yield place, record
        line += text.count("\n", start, at)


def _flat(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.", depth + 1) if depth < MAX_NESTING else ()
        elif value not in (None, "", []):
            yield _tidy(f"{prefix}{name}"), _tidy(", ".join(map(str, value)) if isinstance(value, list) else str(value))
