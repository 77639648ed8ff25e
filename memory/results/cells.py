"""Parsing a cell: a score in any locale's number format, or how a run ended."""

import math
import re
from collections.abc import Iterable

from autolab.common.errors import Refused
from autolab.memory.results.table import Row, Table

_UNFINISHED = re.compile(
    r"(?i)fail|crash|error|oom\b|out.of.memory|time.?out|timed.out|kill|prun|running|waiting|schedul|pending|queued"
    r"|cancel|abort|diverg|\bnan\b|preempt|invalid|incomplete|stopped|interrupt|skipped|coding|\bready|dnf"
)
_MISSING = re.compile(r"(?i)[-\u2013\u2014?]*|[-+]?(?:nan|inf|infinity|∞)|n/?a|<na>|none|null|tbd|#.*")
_AMOUNT = re.compile(
    r"(?P<digits>[-+]?(?:\d[\d.,' ]{0,40}|[.,]\d{1,40})(?:[eE][-+]?\d{1,3})?) ?(?P<unit>%|[a-zA-Zµ/]{1,12})?"
    r"(?: ?(?:±|\+/?-) ?[\d.,]+ ?%?)?"
)
_GROUPED = {separator: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+") for separator in ".,"}


def is_unfinished(status: str) -> bool:
    return bool(_UNFINISHED.search(status))


def is_blank(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def scores_in(table: Table, column: str, rows: list[Row]) -> list[float | None]:
    """Parse a column's scores. The decimal separator is inferred from its own numbers, or else from other columns."""
    cells = [row.cells.get(column, "") for row in rows]
    if len(units := {amount["unit"] for amount in map(_amount, cells) if amount and amount["unit"]}) > 1:
        raise Refused(f"{column} is given in several units: {', '.join(sorted(units)[:5])}. Use one.")
    separators = _separators(cells) or _separators(cell for row in table.rows for cell in row.cells.values())
    return [_score(row, column, separators or ({","} if table.delimiter == ";" else set())) for row in rows]


def canonical(cell: str) -> str:
    """Normalize a value, so that it compares equal however a spreadsheet saved it."""
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return cell.casefold()


def _amount(cell: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(cell.strip("*`'").replace("\u2212", "-"))


def _separators(cells: Iterable[str]) -> set[str]:
    return {
        separator
        for amount in map(_amount, cells)
        if amount and (separator := _unambiguous_separator(amount["digits"].strip()))
    }


def _unambiguous_separator(digits: str) -> str:
    """The decimal separator, or "" if there is none or the number is ambiguous, as 1,234 is."""
    found = re.findall("[.,]", digits)
    if len(set(found)) == 2:
        return str(found[-1])
    return str(found[0]) if len(found) == 1 and not _GROUPED[found[0]].fullmatch(digits) else ""


def _score(row: Row, column: str, separators: set[str]) -> float | None:
    cell = row.cells.get(column, "")
    amount = _amount(cell)
    if not amount and (is_blank(cell) or is_unfinished(cell)):
        return None
    try:
        value = _value(amount["digits"].strip() if amount else "", separators)
    except ValueError as error:
        advice = "Write it as 1234.5, or leave it empty"
        raise Refused(f"{row.place}: {column} is {cell[:40]!r}, which is not clearly a number. {advice}.") from error
    return value if math.isfinite(value) else None


def _value(digits: str, separators: set[str]) -> float:
    separator = _unambiguous_separator(digits) or ("," if separators == {","} or digits.count(".") > 1 else ".")
    if digits.count(",") == 1 and not _unambiguous_separator(digits) and len(separators) != 1:
        raise ValueError("a decimal comma, or thousands")
    whole, _, fraction = digits.partition(separator)
    if re.search("[.,' ]", whole) and not re.fullmatch(r"[-+]?\d{1,3}(?:[.,' ]\d{3})+", whole):
        raise ValueError("not grouped in thousands")
    return float(re.sub("[.,' ]", "", whole) + (f".{fraction}" if fraction else ""))
