"""A table of results, whatever kind of file it came from."""

from dataclasses import dataclass, field
from typing import Self

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.text import plain

MAX_ROWS = 5000
MAX_COLUMNS = 1000
# Drops byte-order marks and zero-width spaces, and maps full-width characters to ASCII.
_PLAIN_FORMS = {0xFEFF: None, 0x200B: None} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class Row:
    place: str
    """Where the row is in its file, for messages. For example "Line 4"."""
    cells: dict[str, str]
    """The cells that are not empty, by header."""
    number: int = 0
    """The number in `place`, by which a person names the row."""
    follows_gap: bool = False


@dataclass(frozen=True)
class Omission:
    """A row that is left out, or whose score is."""

    number: int
    place: str
    text: str
    reason: str

    @classmethod
    def of(cls, row: Row, reason: str) -> Self:
        return cls(row.number, row.place, tidy(", ".join(row.cells.values())[:80]), reason)


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[Row]
    delimiter: str = ""
    directions: dict[str, Direction | None] = field(default_factory=dict)
    """The metrics that the file itself names as its score, with the direction if it gives one."""
    warnings: list[str] = field(default_factory=list)
    left_out: list[Omission] = field(default_factory=list)


def check_size(rows: int, columns: int) -> None:
    for noun, number, limit in (("rows", rows, MAX_ROWS), ("columns", columns, MAX_COLUMNS)):
        if number > limit:
            raise Refused(f"It has more than {limit:,} {noun}. Export only those that matter.")


def tidy(cell: str) -> str:
    return " ".join(plain(cell).translate(_PLAIN_FORMS).split())
