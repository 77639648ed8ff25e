"""A column's scores. How its numbers are written is inferred from the whole column, and never from one cell."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from autolab.common.errors import Refused
from autolab.memory.results import cells, columns
from autolab.memory.results.cells import OTHER_MARK, Amount
from autolab.memory.results.corrections import DECIMAL_MARKS, Corrections, Doubt, Unclear
from autolab.memory.results.table import Row, Table

_MARK_NAMES = {mark: name for name, mark in DECIMAL_MARKS.items()}
_MULTIPLES = {"k", "K", "M"}
_VERSION = re.compile(r"[1-9]\d?\.\d\d?")


@dataclass(frozen=True)
class Notation:
    decimal_mark: str
    has_fractions: bool
    """Whether a number of at most 1 with no % sign is multiplied by 100, to compare with the percentages."""
    warnings: list[str]

    @property
    def decimal(self) -> str:
        return _MARK_NAMES[self.decimal_mark]


def notation_of(table: Table, column: str, rows: list[Row], corrections: Corrections) -> Notation:
    amounts = _amounts(rows, column)
    _check_units(column, amounts)
    asked = DECIMAL_MARKS.get(corrections.decimal)
    mark, of_mark = (asked, []) if asked else _decimal_mark(table, column, amounts)
    scale = corrections.scale
    has_fractions, of_scale = (scale == "fraction", []) if scale else _has_fractions(column, amounts, mark)
    return Notation(mark, has_fractions, [*of_mark, *of_scale])


def scores_in(table: Table, column: str, rows: list[Row], notation: Notation | None = None) -> list[float | None]:
    notation = notation or notation_of(table, column, rows, Corrections())
    return [_score(row, column, notation) for row in rows]


def _amounts(rows: list[Row], column: str) -> list[Amount]:
    return [amount for row in rows if (amount := cells.amount_in(row.cells.get(column, "")))]


def _check_units(column: str, amounts: list[Amount]) -> None:
    units = {amount.unit for amount in amounts}
    if len(units - {""}) > 1 or (len(units) > 1 and units & _MULTIPLES):
        listed = ", ".join(sorted(unit or "none" for unit in units)[:5])
        raise Refused(f"{column} is given in several units: {listed}. Use one.")


def _decimal_mark(table: Table, column: str, amounts: list[Amount]) -> tuple[str, list[str]]:
    own = {amount.decimal_mark for amount in amounts} - {""}
    unclear = {amount.unclear_mark: amount for amount in reversed(amounts) if amount.unclear_mark}
    if not unclear or own == unclear.keys() != {".", ","}:
        return max(own, default="."), []
    mark, example = next(iter(unclear.items()))
    readings = (f"{example.value(OTHER_MARK[mark]):.0f}", f"{example.value(mark):g}")
    if len(unclear) == 1 and (found := _mark_by_context(table, column, amounts, mark, own)):
        cause = f"In {column}, {example.digits} was read as {readings[0]}, and not as {readings[1]}."
        is_proved = found == mark or any(mark in amount.digits for amount in amounts if amount.decimal_mark)
        return found, [] if is_proved else [Doubt(cause, "decimal", f"If not, give --decimal {_MARK_NAMES[mark]}.")]
    if len(own) == 1 < len(unclear):
        return own.pop(), []
    cause = f"In {column}, {example.digits} is not clearly a number: it may be {readings[0]} or {readings[1]}."
    raise Unclear(cause, "decimal", "Give --decimal point or --decimal comma.")


def _mark_by_context(table: Table, column: str, amounts: list[Amount], mark: str, own: set[str]) -> str:
    """The decimal mark of a column in which `mark` stands before exactly three digits, or "" if nothing shows it."""
    other, is_quality = OTHER_MARK[mark], columns.is_quality(column)
    if own:
        # Programs write points, so 2.913 beside 3,1 is as likely to have been pasted in as to mean thousands.
        is_small = all(abs(amount.value(other) or 0) < 100 for amount in amounts if not amount.unclear_mark)
        return "" if len(own) > 1 or (mark == "." and is_small) else other
    elsewhere = _marks_elsewhere(table, column)
    if elsewhere == {other}:
        return "" if is_quality else other  # A loss or an accuracy is seldom in the thousands.
    if elsewhere == {mark}:
        return mark
    if table.delimiter == ";":  # Where spreadsheets write semicolons, they also write decimal commas.
        return mark if mark == "," or is_quality else ""
    return "." if mark == "." else ""


def _marks_elsewhere(table: Table, column: str) -> set[str]:
    """A setting such as 2.1 may be a version, which has a point in every locale."""
    measures = {header for header in table.headers if columns.role_of(header) is columns.Role.MEASURE}
    return {
        amount.decimal_mark
        for row in table.rows
        for header, cell in row.cells.items()
        if header != column and (header in measures or table.delimiter != ";" or not _VERSION.fullmatch(cell))
        if (amount := cells.amount_in(cell)) and amount.decimal_mark and amount.value(".") is not None
    }


def _has_fractions(column: str, amounts: list[Amount], mark: str) -> tuple[bool, list[str]]:
    """Beside percentages, 0.95 is taken as 95% or as 0.95% if just one of these is near them."""
    values = [(amount, value) for amount in amounts if (value := amount.value(mark))]
    small = [value for amount, value in values if _may_be_fraction(amount, value)]
    percents = [value for amount, value in values if amount.unit == "%"]
    if small and not percents and columns.is_share(column) and any(10 < value <= 100 for _, value in values):
        cause = f"{column} may mix fractions and percentages. {max(small):g} was read as it is, and not as a fraction."
        return False, [Doubt(cause, "scale", "If it is one, give --scale fraction.")]
    if not small or not percents:
        return False, []
    low, high = min(map(abs, percents)), max(map(abs, percents))
    signs = {percent > 0 for percent in percents}
    as_fractions = all(low / 2 <= abs(value) * 100 <= high * 2 and (value > 0) in signs for value in small)
    as_percents = any(abs(value) >= low / 10 for value in small)
    mixed = f"{column} mixes percentages, such as {percents[0]:g}%, with numbers such as {small[0]:g}"
    if as_fractions == as_percents:
        cause = f"{mixed}, which may be {small[0] * 100:g}% or {small[0]:g}%."
        raise Unclear(cause, "scale", "Give --scale fraction or --scale percent.")
    cause = f"{mixed}, which was read as {small[0] * (100 if as_fractions else 1):g}%."
    return as_fractions, [Doubt(cause, "scale", f"If not, give --scale {'percent' if as_fractions else 'fraction'}.")]


def _may_be_fraction(amount: Amount, value: float) -> bool:
    return not amount.unit and abs(value) <= 1


def _score(row: Row, column: str, notation: Notation) -> float | None:
    """A cell with no digit holds no score, whatever it says. One with digits may, so it is not passed over."""
    cell = row.cells.get(column, "")
    amount = cells.amount_in(cell)
    value = amount.value(notation.decimal_mark) if amount else None
    if amount and value is not None:
        if notation.has_fractions and _may_be_fraction(amount, value):
            return float(Decimal(repr(value)) * 100)
        return value if math.isfinite(value) else None
    if cells.is_blank(cell) or cells.is_unfinished(cell) or not re.search(r"\d", cell):
        return None
    cause = f"{row.place}: {column} is {cell[:40]!r}, which is not clearly a number. Write it as 1234.5."
    raise Unclear(cause, "leave_out", f"Or give --leave-out {row.number}.")
