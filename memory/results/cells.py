"""What a cell says: a score in anyone's way of writing numbers, or how a run ended."""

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
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}


def is_unfinished(status: str) -> bool:
    return bool(_UNFINISHED.search(status))


def is_blank(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def scores_in(table: Table, column: str, rows: list[Row]) -> list[float | None]:
    """The column's own numbers show which mark is the decimal one. Failing that, the other columns' do."""
    cells = [row.cells.get(column, "") for row in rows]
    if len(units := {amount["unit"] for amount in map(_amount, cells) if amount and amount["unit"]}) > 1:
        raise Refused(f"{column} is given in several units: {', '.join(sorted(units)[:5])}. Use one.")
    marks = _marks(cells) or _marks(cell for row in table.rows for cell in row.cells.values())
    return [_score(row, column, marks or ({","} if table.delimiter == ";" else set())) for row in rows]


def canonical(cell: str) -> str:
    """The same for a value however a spreadsheet has saved it."""
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return cell.casefold()


def _amount(cell: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(cell.strip("*`'").replace("\u2212", "-"))


def _marks(cells: Iterable[str]) -> set[str]:
    return {mark for amount in map(_amount, cells) if amount and (mark := _sure_mark(amount["digits"].strip()))}


def _sure_mark(digits: str) -> str:
    """The decimal mark, in a number that can be read only one way. 1,234 cannot."""
    found = re.findall("[.,]", digits)
    if len(set(found)) == 2:
        return str(found[-1])
    return str(found[0]) if len(found) == 1 and not _GROUPED[found[0]].fullmatch(digits) else ""


def _score(row: Row, column: str, marks: set[str]) -> float | None:
    cell = row.cells.get(column, "")
    amount = _amount(cell)
    if not amount and (is_blank(cell) or is_unfinished(cell)):
        return None
    try:
        value = _value(amount["digits"].strip() if amount else "", marks)
    except ValueError as error:
        advice = "Write it as 1234.5, or leave it empty"
        raise Refused(f"{row.place}: {column} is {cell[:40]!r}, which is not clearly a number. {advice}.") from error
    return value if math.isfinite(value) else None


def _value(digits: str, marks: set[str]) -> float:
    mark = _sure_mark(digits) or ("," if marks == {","} or digits.count(".") > 1 else ".")
    if digits.count(",") == 1 and not _sure_mark(digits) and len(marks) != 1:
        raise ValueError("a decimal comma, or thousands")
    whole, _, fraction = digits.partition(mark)
    if re.search("[.,' ]", whole) and not re.fullmatch(r"[-+]?\d{1,3}(?:[.,' ]\d{3})+", whole):
        raise ValueError("not grouped in thousands")
    return float(re.sub("[.,' ]", "", whole) + (f".{fraction}" if fraction else ""))
