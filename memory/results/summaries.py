"""Rows that sum up the others, such as a mean or a standard deviation.

There are three signs: the row is named for a statistic, its score is one of the other rows' statistics, and it is laid
out unlike them. One sign is seldom enough, since a run may be called "max" and may tie with the mean.
"""

import math
import re
import statistics
from decimal import Decimal

from autolab.memory.results import cells, columns
from autolab.memory.results.table import Row, Table
from autolab.scores.numbers import is_number

MAX_SUMMARY_ROWS = 12
_SURELY = r"(?:grand |sub ?)?totals?|average|mean|sum|st(?:d|andard)?[. _]*(?:dev|err)[\w.]*|std|sd|variance"
_PERHAPS = r"avg|median|min(?:imum)?|max(?:imum)?|best|worst|count|range|var|sem|overall|\d\d%"


def summary_rows(table: Table, column: str, rows: list[Row]) -> dict[int, str]:
    """Why each is taken for a summary, by the row's number."""
    named = {row.number for row in rows if _is_named(row, column, f"{_SURELY}|{_PERHAPS}")}
    runs = [row for row in rows if row.number not in named]
    if not runs:
        return {}
    marks = {amount.decimal_mark for row in rows if (amount := cells.amount_in(row.cells.get(column, "")))} - {""}
    numbers = {row.number: number for row in rows if (number := _number(row.cells.get(column, ""), marks)) is not None}
    footer = _footer(table, rows, numbers, named)
    runs = [row for row in runs if row.number not in footer]
    filled = [header for header in table.headers if header != column and all(header in row.cells for row in runs)]
    required = [header for header in filled if columns.role_of(header) is not columns.Role.DESCRIPTION]
    of_all, group, found = _statistics(runs, numbers), list[Row](), dict[int, str]()
    of_group, layout = of_all, _Layout(table, runs)
    for row in rows:
        if row.number not in named and row.number not in footer:
            group.append(row)
            continue
        of_group, group = _statistics(group, numbers) if group else of_group, []
        statistic = _matching(numbers.get(row.number), of_all) or _matching(numbers.get(row.number), of_group)
        is_unlike = layout.sets_apart(row) or any(header not in row.cells for header in required)
        if statistic or is_unlike or row.number in footer:
            found[row.number] = f"it is the {statistic or 'summary'} of other rows"
    if len(named - found.keys()) == 1 and rows[-1].number not in found and _is_named(rows[-1], column, _SURELY):
        found[rows[-1].number] = "it is the summary of other rows"
    return found


class _Layout:
    """How the runs are laid out: whether empty lines part them, and what their first column holds."""

    def __init__(self, table: Table, runs: list[Row]) -> None:
        self._first = table.headers[0]
        labels = [row.cells.get(self._first, "") for row in runs]
        self._are_labelled, self._are_numbered = all(labels), all(map(is_number, labels))
        self._has_gaps = len(runs) < 2 or any(row.follows_gap for row in runs[1:])
        self._end = runs[-1].number

    def sets_apart(self, row: Row) -> bool:
        label = row.cells.get(self._first, "")
        is_after_gap = row.follows_gap and not self._has_gaps and row.number > self._end
        return is_after_gap or (self._are_labelled and not label) or (self._are_numbered and not is_number(label))


def _footer(table: Table, rows: list[Row], numbers: dict[int, Decimal], named: set[int]) -> set[int]:
    """The last rows, if they are set apart and each is a statistic of the runs, in whatever language it says so."""
    for start in range(max(2, len(rows) - MAX_SUMMARY_ROWS), len(rows)):
        runs = [row for row in rows[:start] if row.number not in named]
        if len(runs) < 2 or not _Layout(table, runs).sets_apart(rows[start]):
            continue
        of_runs = _statistics(runs, numbers)
        matches = {row.number: _matching(numbers.get(row.number), of_runs) for row in rows[start:]}
        # A last run that repeats an earlier one ties with it, so a minimum or maximum alone shows nothing.
        scored = {numbers.get(row.number) for row in runs}
        is_computed = any(match and numbers[number] not in scored for number, match in matches.items())
        if is_computed and all(match or number in named for number, match in matches.items()):
            return set(matches)
    return set()


def _is_named(row: Row, column: str, names: str) -> bool:
    label = next((cell for header, cell in row.cells.items() if header != column and not cell.isdigit()), "")
    metric = re.escape(columns.shown(column))
    return bool(re.fullmatch(rf"(?i)(?:{names})\.?(?: (?:{metric}|of .*|\(.*\)|± ?\w+))?:?", label.strip("*_")))


def _number(cell: str, marks: set[str]) -> Decimal | None:
    amount = cells.amount_in(cell)
    number = amount and amount.written_plainly(max(marks, default=amount.unclear_mark or "."))
    return Decimal(number) if number and abs(float(number)) < 1e100 else None


def _statistics(runs: list[Row], numbers: dict[int, Decimal]) -> list[tuple[str, float]]:
    values = [float(numbers[row.number]) for row in runs if row.number in numbers]
    if len(values) < 2:
        return []
    deviation, of_population = statistics.stdev(values), statistics.pstdev(values)
    return [
        ("mean", statistics.fmean(values)),
        ("minimum", min(values)),
        ("maximum", max(values)),
        ("median", statistics.median(values)),
        ("sum", math.fsum(values)),
        ("standard deviation", deviation),
        ("standard deviation", of_population),
        ("standard error", deviation / math.sqrt(len(values))),
        ("variance", deviation**2),
        ("range", max(values) - min(values)),
    ]


def _matching(number: Decimal | None, known: list[tuple[str, float]]) -> str:
    """The statistic that rounds to this number."""
    if not number:
        return ""
    rounding = max(10.0 ** int(number.as_tuple().exponent) * 0.501, abs(float(number)) * 1e-12)
    return next((name for name, value in known if abs(value - float(number)) <= rounding), "")
