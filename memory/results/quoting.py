"""Splitting delimited text into cells, so that a quotation mark that is never closed takes in no other row."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autolab.memory.results.table import tidy
from autolab.scores.numbers import is_number


@dataclass(frozen=True)
class Record:
    number: int
    """The line that it starts on."""
    cells: list[str]
    length: int = 1
    """In lines."""
    follows_gap: bool = False
    stray_quote: int | None = None
    """The index of the cell that opens a quotation mark and does not close it."""
    holds_rows: bool = False
    """Whether a cell took in other rows before the file was last saved, so that they no longer fit its columns."""


def records_in(text: str, delimiter: str, is_quoted: bool) -> Iterator[Record]:
    """The records that are not empty.

    Without `is_quoted`, quotation marks are ordinary text, as they are from a script that just prints tabs.
    """
    lines, at, follows_gap = text.split("\n"), 0, False
    while at < len(lines):
        line = lines[at]
        if not line.strip():
            at, follows_gap = at + 1, True
            continue
        record = _quoted(lines, at, delimiter) if is_quoted and '"' in line else _unquoted(line, at, delimiter)
        cells = list(map(tidy, record.cells))
        is_empty = not "".join(cells).strip("-:=+ ")
        if not is_empty:
            yield replace(record, cells=cells, follows_gap=follows_gap)
        at, follows_gap = at + record.length, is_empty


def _unquoted(line: str, at: int, delimiter: str) -> Record:
    cells = line.split(delimiter)
    return Record(at + 1, [re.sub(r'^ *"([^"]*)"$', r"\1", cell) for cell in cells] if '"' in line else cells)


def _quoted(lines: list[str], at: int, delimiter: str) -> Record:
    *closed, last = alone = next(csv.reader([lines[at] + "\n"], delimiter=delimiter, skipinitialspace=True))
    if not last.endswith("\n"):
        return Record(at + 1, alone)
    stray = Record(at + 1, [*closed, *f'"{last}'.split(delimiter)], stray_quote=len(closed))
    following = (lines[index] + "\n" for index in range(at, len(lines)))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        whole = next(reader)
    except csv.Error:
        return stray
    width = len(whole)
    if width > 1 and all(_is_row(line, delimiter, width, width) for line in lines[at : at + reader.line_num] if line):
        return stray  # Two quotation marks that do not pair, on different rows.
    inner = [line for cell in whole for line in cell.split("\n")[1:]]
    marks = {mark for mark in (delimiter, "\t") if any(_is_row(line, mark, max(3, width - 1)) for line in inner)}
    if marks == {delimiter} and not any(whole[len(stray.cells) :]):
        return stray
    return Record(at + 1, whole, reader.line_num, holds_rows=bool(marks))


def _is_row(line: str, delimiter: str, fewest: int, most: float = math.inf) -> bool:
    cells = line.split(delimiter)
    return fewest <= len(cells) <= most and any(is_number(cell.strip()) for cell in cells)
