"""Reading a file of old results, from its text to its attempts."""

from dataclasses import replace

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.memory.results import checks, columns
from autolab.memory.results.attempts import History, attempts_in, fingerprinted, why_unscored, without_false_zeros
from autolab.memory.results.corrections import Corrections, Unclear
from autolab.memory.results.goal import Goal, direction_for, score_column
from autolab.memory.results.reading import table_in
from autolab.memory.results.scores import notation_of, scores_in
from autolab.memory.results.statuses import status_columns, status_of, statuses_in
from autolab.memory.results.summaries import summary_rows
from autolab.memory.results.table import Omission, Row, Table


def history_in(
    text: str, climb: Goal, metric: str = "", direction: Direction | None = None, corrections: Corrections | None = None
) -> History:
    table, corrections = table_in(text), corrections or Corrections()
    column = score_column(table, metric, climb)
    direction, of_direction = direction_for(table, column, direction, climb)
    rows, left_out = _runs(table, column, corrections)
    headers = status_columns(replace(table, rows=rows), column, corrections.status_column)
    statuses = statuses_in(rows, headers, corrections)
    failures = {status.status for status in statuses.values() if not status.counts}
    unfinished = {row.number for row in rows if status_of(row, headers) in failures} - {*corrections.keep}
    finished = [replace(row, cells={}) if row.number in unfinished else row for row in rows]
    notation = notation_of(table, column, finished, corrections)
    attempts = attempts_in(table, column, headers, rows, scores_in(table, column, finished, notation))
    attempts, of_zeros = without_false_zeros(attempts, direction, corrections)
    goal = Goal(columns.shown(column), direction)
    unscored = [
        Omission.of(
            row, f"its status is {attempt.status[:80]}" if row.number in unfinished else why_unscored(row, column)
        )
        for row, attempt in zip(rows, attempts, strict=True)
        if attempt.score is None
    ]
    history = History(
        goal,
        fingerprinted(attempts, goal),
        [],
        column,
        notation.decimal,
        headers,
        [*statuses.values()],
        left_out,
        unscored,
    )
    checks.refuse_second_table(table, history, corrections)
    warnings = [*table.warnings, *of_direction, *notation.warnings, *of_zeros, *checks.of_words(history, finished)]
    for check in checks.of_statuses, checks.of_best, checks.of_omissions:
        warnings += check(history, corrections)
    return replace(history, warnings=warnings)


def _runs(table: Table, column: str, corrections: Corrections) -> tuple[list[Row], list[Omission]]:
    """The rows that are attempts, and those that are not."""
    leave_out, keep = {*corrections.leave_out}, {*corrections.keep}
    numbers = {row.number for row in table.rows}
    for setting, unknown in ("leave_out", leave_out - {row.number for row in table.left_out}), ("keep", keep):
        if unknown := unknown - numbers:
            advice = f"--{setting.replace('_', '-')} takes the numbers that --preview shows."
            raise Unclear(f"No row of results has the number {min(unknown)}.", setting, advice)
    reasons = summary_rows(table, column, [row for row in table.rows if row.number not in leave_out])
    reasons = {number: reason for number, reason in reasons.items() if number not in keep}
    reasons |= dict.fromkeys(leave_out, "you asked for that")
    if not (rows := [row for row in table.rows if row.number not in reasons]):
        raise Refused("Every row is left out.")
    left_out = [Omission.of(row, reasons[row.number]) for row in table.rows if row.number in reasons]
    return rows, sorted([*table.left_out, *left_out], key=lambda omission: omission.number)
