"""Rows that sum up the others, such as a mean or a standard deviation.

There are three signs: the row is named for a statistic, its score is that statistic of other rows, and it is laid out
unlike them. One sign is seldom enough, since a run may be called "max" and may tie with the mean.
"""

import math
import re
import statistics
from decimal import Decimal
from itertools import takewhile

from autolab.memory.results import cells, columns
from autolab.memory.results.table import Row, Table
from autolab.scores.numbers import is_number

MAX_FOOTER_ROWS = 12
_NEVER_A_RUN = r"(?:grand |sub ?)totals?|st(?:d|andard)?[. _]*(?:dev|err)[\w.]*"
_SELDOM_A_RUN = r"totals?|sum|average|mean"
_NAMES = {
    "mean": r"mean|average|avg|overall",
    "minimum": r"min(?:imum)?|best|worst",
    "maximum": r"max(?:imum)?|best|worst",
    "median": r"median",
    "sum": r"(?:grand |sub ?)?totals?|sum|overall",
    "standard deviation": r"std|sd|st(?:d|andard)?[. _]*dev[\w.]*",
    "standard error": r"sem|st(?:d|andard)?[. _]*err[\w.]*",
    "variance": r"var(?:iance)?",
    "range": r"range",
    "count": r"count",
}
_SPREADS = {"standard deviation", "standard error", "variance"}

Statistics = list[tuple[str, float]]


def summary_rows(table: Table, column: str, rows: list[Row]) -> dict[int, str]:
    """Why each is taken for a summary, by the row's number."""
    finder = _Finder(table, column, rows)
    found = finder.footer()
    runs = [row for row in rows if row.number not in finder.named and row.number not in found]
    if runs:
        found = finder.named_summaries(runs, found) | found
    return {number: f"it is {f'the {name}' if name else 'a summary'} of other rows" for number, name in found.items()}


class _Layout:
    """How the runs are laid out: whether empty lines part them, and which columns they all fill."""

    def __init__(self, table: Table, column: str, runs: list[Row]) -> None:
        self._first, self._end = table.headers[0], runs[-1].number
        self._filled = [name for name in table.headers if name != column and all(name in row.cells for row in runs)]
        self._are_numbered = self._first != column and all(is_number(row.cells.get(self._first, "")) for row in runs)
        self._has_gaps = len(runs) < 2 or any(row.follows_gap for row in runs[1:])

    def is_numbered(self, row: Row) -> bool:
        return self._are_numbered and is_number(row.cells.get(self._first, ""))

    def breaks_first_column(self, row: Row) -> bool:
        is_unlabelled = self._first in self._filled and self._first not in row.cells
        return is_unlabelled or (self._are_numbered and not self.is_numbered(row))

    def is_after_gap(self, row: Row) -> bool:
        return row.follows_gap and not self._has_gaps and row.number > self._end

    def sets_apart(self, row: Row) -> bool:
        return self.is_after_gap(row) or self.breaks_first_column(row)

    def lacks_cells(self, row: Row) -> bool:
        """A run may well lack a description."""
        required = (name for name in self._filled if columns.role_of(name) is not columns.Role.DESCRIPTION)
        return any(name not in row.cells for name in required)

    def is_bare(self, row: Row) -> bool:
        """Whether the row has neither a run's label nor any of the other cells that every run has."""
        others = [name for name in self._filled if name != self._first]
        return self.breaks_first_column(row) and bool(others) and row.cells.keys().isdisjoint(others)


class _Finder:
    """Its methods return the statistic that each summary is, or "" if that is not known, by the row's number."""

    def __init__(self, table: Table, column: str, rows: list[Row]) -> None:
        self._table, self._column, self._rows = table, column, rows
        amounts = {row.number: amount for row in rows if (amount := cells.amount_in(row.cells.get(column, "")))}
        marks = {amount.decimal_mark for amount in amounts.values()} - {""}
        plain = {n: each.written_plainly(max(marks, default=each.unclear_mark or ".")) for n, each in amounts.items()}
        self._scores = {number: Decimal(text) for number, text in plain.items() if text and 0 < abs(float(text)) < 1e99}
        any_name = "|".join(_NAMES.values())
        self.named = {row.number for row in rows if self._is_called(row, any_name)}

    def footer(self) -> dict[int, str]:
        """The last rows, if their values or their layout show that they are no runs, whatever they are called."""
        for start in range(max(2, len(self._rows) - MAX_FOOTER_ROWS), len(self._rows)):
            runs, rest = [row for row in self._rows[:start] if row.number not in self.named], self._rows[start:]
            if len(runs) < 2:
                continue
            layout, known = _Layout(self._table, self._column, runs), self._statistics(runs)
            matches = {row.number: next(iter(self._matches(row, known)), "") for row in rest}
            if not all(matches[row.number] or row.number in self.named or layout.is_bare(row) for row in rest):
                continue
            # A last run that repeats an earlier one ties with it, so a minimum or a maximum shows nothing.
            scored = {self._scores.get(row.number) for row in runs}
            computed = [row for row in rest if matches[row.number] and self._scores[row.number] not in scored]
            is_bare = layout.is_bare(rest[0]) and (layout.is_after_gap(rest[0]) or rest[0].number in self.named)
            has_spread = any(matches[row.number] in _SPREADS and self._is_outlier(row, known) for row in computed)
            is_unnumbered_spread = has_spread and rest[0] in computed and not layout.is_numbered(rest[0])
            if is_bare or is_unnumbered_spread or (computed and layout.sets_apart(rest[0])):
                return matches
        return {}

    def named_summaries(self, runs: list[Row], footer: dict[int, str]) -> dict[int, str]:
        layout, of_all = _Layout(self._table, self._column, runs), self._statistics(runs)
        last = {row.number for row in takewhile(lambda row: row.number > runs[-1].number, reversed(self._rows))}
        found, doubtful, group, of_group = dict[int, str](), list[Row](), list[Row](), of_all
        for row in self._rows:
            if row.number not in self.named:
                group.append(row)
                continue
            of_group, group = self._statistics(group) if group else of_group, []
            agreeing = (name for name in self._matches(row, of_all + of_group) if self._is_called(row, _NAMES[name]))
            name = next(agreeing, "") if row.number in last or not layout.is_numbered(row) else ""
            if name or layout.sets_apart(row) or self._is_called(row, _NEVER_A_RUN):
                found[row.number] = name
            else:
                doubtful.append(row)
        if not last.isdisjoint(found | footer):
            found = dict.fromkeys(last, "") | found
        doubtful = [row for row in doubtful if row.number not in found]
        # If one of these is a run, then such words are settings here, and all of them are runs.
        if all(self._is_likely_summary(row, layout, is_last=row.number in last) for row in doubtful):
            found |= {row.number: "" for row in doubtful}
        return found

    def _is_likely_summary(self, row: Row, layout: _Layout, *, is_last: bool) -> bool:
        is_seldom_a_run = self._is_called(row, _SELDOM_A_RUN)
        return not layout.is_numbered(row) and is_last + is_seldom_a_run + layout.lacks_cells(row) >= 2

    def _is_called(self, row: Row, names: str) -> bool:
        labels = (cell for name, cell in row.cells.items() if name != self._column and not cell.isdigit())
        metric = re.escape(columns.shown(self._column))
        pattern = rf"(?i)(?:{names})\.?(?: (?:{metric}|of (?:all|the|runs).*|\(.*\)|± ?\w+))?:?"
        return bool(re.fullmatch(pattern, next(labels, "")[:200].strip("*_")))

    def _is_outlier(self, row: Row, known: Statistics) -> bool:
        """Whether its score is far below every run's, and has too many digits to match a statistic by chance."""
        score = self._scores[row.number]
        return len(score.as_tuple().digits) > 1 and score * 3 < dict(known)["minimum"]

    def _statistics(self, runs: list[Row]) -> Statistics:
        values = [float(self._scores[row.number]) for row in runs if row.number in self._scores]
        if len(values) < 2:
            return []
        deviation = statistics.stdev(values)
        return [
            ("mean", statistics.fmean(values)),
            ("minimum", min(values)),
            ("maximum", max(values)),
            ("median", statistics.median(values)),
            ("sum", math.fsum(values)),
            ("standard deviation", deviation),
            ("standard deviation", statistics.pstdev(values)),
            ("standard error", deviation / math.sqrt(len(values))),
            ("variance", deviation**2),
            ("range", max(values) - min(values)),
            ("count", len(runs)),
        ]

    def _matches(self, row: Row, known: Statistics) -> list[str]:
        """The statistics that round to the row's score."""
        if (score := self._scores.get(row.number)) is None:
            return []
        rounding = max(10.0 ** int(score.as_tuple().exponent) * 0.501, abs(float(score)) * 1e-12)
        return [name for name, value in known if abs(value - float(score)) <= rounding]
