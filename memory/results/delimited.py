"""The table in CSV, TSV or Markdown."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from autolab.common.errors import Refused
from autolab.memory.results.columns import UNNAMED, Role, role_of
from autolab.memory.results.quoting import Record, records_in
from autolab.memory.results.table import MAX_COLUMNS, MAX_ROWS, Omission, Row, Table, check_size
from autolab.scores.numbers import is_number

ROWS_SAMPLED = 200


def from_delimited(text: str) -> Table:
    dialects = [(delimiter, is_quoted) for delimiter in "\t;,|" for is_quoted in (True, False)]
    delimiter, is_quoted = max(dialects, key=lambda dialect: _fit(text, *dialect))
    try:
        records = _records(text, delimiter, is_quoted)
    except csv.Error as error:
        raise Refused(f"It cannot be read as a table: {error}.") from error
    _check_no_cell_holds_rows(text, delimiter)
    start = _header_at(records)
    header = records[start].cells
    check_size(len(records) - ROWS_SAMPLED + 1, len(header))
    _check_distinct(header)
    body = [record for record in records[start + 1 :] if record.cells != header]
    reasons = {record.number: "it is a note" for record in body if _is_note(record.cells, header)}
    reasons |= {record.number: "it gives units" for record in body[:1] if _are_units(record.cells)}
    kept = [record for record in body if record.number not in reasons]
    header = _with_first_column_named(header, kept)
    left_out = [
        Omission.of(Row(f"Line {record.number}", {"": " ".join(record.cells)}, record.number), reasons[record.number])
        for record in body
        if record.number in reasons
    ]
    strays = [str(record.number) for record in kept if record.stray_quote is not None]
    warning = f"A quotation mark that is not closed was read as text, on line {', '.join(strays[:20])}."
    rows = [_row(header, record, delimiter) for record in kept]
    return Table(list(filter(None, header)), rows, delimiter, warnings=[warning] if strays else [], left_out=left_out)


def _records(text: str, delimiter: str, is_quoted: bool) -> list[Record]:
    return list(islice(records_in(text, delimiter, is_quoted), MAX_ROWS + ROWS_SAMPLED))


def _fit(text: str, delimiter: str, is_quoted: bool) -> tuple[int, bool]:
    """How many rows have the commonest width, and then whether every quotation mark is closed."""
    if delimiter not in text or not (is_quoted or '"' in text):
        return 0, False
    try:
        records = [record for record in _records(text, delimiter, is_quoted) if len(record.cells) > 1]
    except csv.Error:
        return 0, False
    widths = Counter(len(record.cells) for record in records if record.stray_quote is None)
    ((width, regular),) = widths.most_common(1) or [(0, 0)]
    strays = [record for record in records if record.stray_quote is not None]
    return regular + sum(len(record.cells) >= width for record in strays), not strays


def _check_no_cell_holds_rows(text: str, delimiter: str) -> None:
    with suppress(csv.Error):  # A cell too long for the csv module is read with its quotation marks as text.
        for record in _records(text, delimiter, is_quoted=True) if '"' in text else []:
            if record.holds_rows:
                raise Refused(
                    f"Line {record.number} has a quoted cell that holds other rows, as happens when a spreadsheet "
                    "opens a file with an unclosed quotation mark. Import the original file, or mend that cell."
                )


def _header_at(records: list[Record]) -> int:
    """The index of the header row. Titles and notes may come before it, and one of its columns may have no name."""

    top = [record.cells[:MAX_COLUMNS] for record in records[:30]]
    used = {at for cells in top for at, cell in enumerate(cells) if cell}

    def likeness(index: int) -> tuple[int, int]:
        cells = [cell for at, cell in enumerate(top[index]) if at in used]
        names = [cell for cell in cells if cell]
        known = sum(role_of(name) is not Role.SETTING for name in names)
        if len(names) + bool(known and not cells[0]) < 2 or any(map(is_number, names)):
            return 0, 0
        return len(names) + ("" in (cells if known else cells[:1])), known

    start = max(range(len(top)), key=likeness, default=None)
    if start is None or likeness(start) == (0, 0):
        advice = "It must name the columns, with tabs, commas or semicolons between."
        raise Refused(f"No header row was found. {advice}" if records else "It is empty.")
    return start


def _with_first_column_named(header: list[str], body: list[Record]) -> list[str]:
    """An unnamed first column holds the runs' names, unless it only numbers the rows."""
    at = int(not any(record.cells[0] for record in body))  # A Markdown row starts with its delimiter.
    cells = [record.cells[at] for record in body if len(record.cells) > at]
    if header[at] or all(cell.isdigit() for cell in cells if cell):
        return header
    return [*header[:at], UNNAMED, *header[at + 1 :]]


def _check_distinct(header: list[str]) -> None:
    for name, times in Counter(filter(None, header)).items():
        if times > 1:
            raise Refused(f"Two columns are named {name[:60]}. Rename one.")


def _is_note(cells: list[str], header: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    is_alone = len(filled) == 1 and (len(cells) == 1 or len(list(filter(None, header))) > 3)
    return is_alone or filled[0].startswith("# ")


def _are_units(cells: list[str]) -> bool:
    return all(re.fullmatch(r"|-|%|[(\[]\D*[)\]]|(?i:[kmg]i?b|m?s|min|h)", cell) for cell in cells)


def _row(header: list[str], record: Record, delimiter: str) -> Row:
    cells, at = record.cells, record.stray_quote
    if at is not None and (end := at + 1 + len(cells) - len(header)) > at + 1:
        cells = [*cells[:at], f"{delimiter} ".join(cells[at:end]), *cells[end:]]
    if any(cells[len(header) :]):
        raise Refused(
            f"Line {record.number} has {len(cells)} cells, and the header has {len(header)}. "
            "Put double quotes around any cell that holds the separator."
        )
    filled = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
    return Row(f"Line {record.number}", filled, record.number, record.follows_gap)
