"""Cutting a line's shape into the cells of a table."""

import re
from typing import NamedTuple

from autolab.scores.names import has_grammar
from autolab.scores.numbers import NUMBER
from autolab.scores.pairs import Span

_MAX_COLUMNS = 64
_PROGRESS_BAR = re.compile(r": ++\d++%(?:\|| [━─╸])")
_DELIMITER = re.compile(r"[|│┃║]")
_CELLS = {
    "|": re.compile(r"(?>(?:^[ \t]*+[|│┃║]|^)?)(?!\s*+$)[ *`]*+((?>(?:[ *`]*+[^|│┃║ *`]++)*))[ *`]*+(?:[|│┃║]|$)"),
    ",": re.compile(r'(?:^|,)[ "]*+((?>(?:[ "]*+[^, "]++)*))'),
    ";": re.compile(r'(?:^|;)[ "]*+((?>(?:[ "]*+[^; "]++)*))'),
    "wide": re.compile(r"(\S++(?>(?: \S++)*))"),
    "narrow": re.compile(r"(\S++)"),
}
_NUMBER_CELL = re.compile(rf"({NUMBER})(?:/\d++|(?<=\d) ?(?:%|[a-zA-Z]{{1,3}})|\.)?(?: ?(?:±|\+/-) ?[\d.]++%?)?")
_NAME_CELL = re.compile(r"(?!.*[:=]|.*\d\.\d).{0,60}")
_GAP = re.compile(r"[-\u2013\u2014]{1,3}|(?i:n/?a|none|null)")
_ANY_NUMBER = re.compile(r'(?<![^\s|│┃║,;*`"])[-+\u2212.]?(?:0|(?i:nan|inf)\b)')
_SPACED_VALUES = re.compile(r"\t|  |0 [^,;]|[^,;] -?0")
_FRACTION = re.compile(r"0[.,]0|0e-|(?i:nan|inf)\b")
_LIKELY_HEADER = re.compile(r"(?i)\s*+(?:epoch|step|iter|iteration|round)s?\b|.*\w_\w")


class Cell(NamedTuple):
    text: Span
    number: Span | None
    is_gap: bool = False
    """Whether it stands for a missing value, as `-` does."""


class Row:
    """A line that may be part of a table.

    A cell may contain a space, so a row with no other delimiter is split in two ways: "wide" at tabs and runs of
    spaces, and "narrow" at every space.
    """

    def __init__(self, shape: str, delimiter: str) -> None:
        self.shape = shape
        self.delimiter = delimiter
        self.is_header = not _ANY_NUMBER.search(shape)
        self.widths = {style: width for style, width in self._widths().items() if 2 <= width <= _MAX_COLUMNS}
        """The number of cells for each way of splitting."""

    def _widths(self) -> dict[str, int]:
        if self.delimiter != " ":
            return {self.delimiter: len(_CELLS[self.delimiter].findall(self.shape))}
        is_wide = "  " in self.shape.lstrip() or "\t" in self.shape
        return {"wide": len(_CELLS["wide"].findall(self.shape)) if is_wide else 1, "narrow": len(self.shape.split())}

    @property
    def has_fractions(self) -> bool:
        return _FRACTION.search(self.shape) is not None

    def cut(self, style: str) -> list[Cell]:
        return [self._cell(match.span(1)) for match in _CELLS[style].finditer(self.shape)]

    def cells(self, width: int) -> list[Cell]:
        """The cells, if there can be that many and each is a number or a name."""
        for style in self.widths:
            cells = self.cut(style) if self.widths[style] == width else []
            if cells and all(cell.number or _NAME_CELL.fullmatch(self.shape[slice(*cell.text)]) for cell in cells):
                return cells
        return []

    def _cell(self, span: Span) -> Cell:
        number = _NUMBER_CELL.fullmatch(self.shape, *span)
        return Cell(span, number.span(1) if number else None, bool(_GAP.fullmatch(self.shape, *span)))


def row_of(shape: str) -> Row | None:
    """The line as a table's header or row, if it could be one."""
    if ": " in shape:
        shape = shape[: bar.start()] if (bar := _PROGRESS_BAR.search(shape)) else "="
    if "=" in shape:
        return None
    shape = shape.rstrip()
    row = Row(shape, _delimiter(shape))
    return row if row.widths and not _is_sentence(row) else None


def _delimiter(shape: str) -> str:
    if _DELIMITER.search(shape):
        return "|"
    if ("," not in shape and ";" not in shape) or _SPACED_VALUES.search(shape):
        return " "
    return ";" if ";" in shape else ","


def _is_sentence(row: Row) -> bool:
    if row.delimiter != " " or "wide" in row.widths:
        return False
    if row.is_header:
        return has_grammar(row.shape) or not _LIKELY_HEADER.match(row.shape)
    return not _ANY_NUMBER.match(row.shape.lstrip()) and row.widths["narrow"] > len(_ANY_NUMBER.findall(row.shape)) + 1
