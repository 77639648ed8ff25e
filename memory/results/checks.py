"""What is doubtful in a table once it has been read. Each check returns warnings, or refuses."""

import shlex
import statistics
from collections import Counter

from autolab.common.figures import some
from autolab.memory.results import cells, columns
from autolab.memory.results.attempts import History
from autolab.memory.results.corrections import Corrections, Doubt, Unclear
from autolab.memory.results.statuses import Ending
from autolab.memory.results.table import Row, Table
from autolab.scores.names import SPLITS

_OPINIONS = ("verdict", "decision", "outcome")
"""Headers of a status that judges the idea, and does not say whether its run finished."""
FAR_APART = 5
"""How many times the runner-up's lead over the median the best score must lead by, to be doubted."""


def refuse_second_table(table: Table, history: History, corrections: Corrections) -> None:
    """The rows below another header would be read under the first one, with their values in the wrong columns."""
    last = max((attempt.number for attempt in history.attempts if attempt.score is not None), default=0)
    decided, names = {*corrections.leave_out, *corrections.keep}, set(map(columns.name_of, table.headers))
    for row in table.rows:
        if row.number < last and row.number not in decided and _is_other_header(row, history.score_column, names):
            cause = f"{row.place} is the header of another table, with other columns. Import each table on its own."
            raise Unclear(cause, "leave_out", f"Or give --leave-out {row.number}-{table.rows[-1].number}.")


def _is_other_header(row: Row, score_column: str, names: set[str]) -> bool:
    if len(row.cells) < 2 or any(map(cells.amount_in, row.cells.values())):
        return False
    found = {header: columns.name_of(cell) for header, cell in row.cells.items()}
    if all(name == columns.name_of(header) for header, name in found.items()):
        return False
    *before, last = found.get(score_column, "").split("_")
    names_a_metric = SPLITS.issuperset(before) and columns.is_quality(last) and not cells.is_unfinished(last)
    return names_a_metric or 2 * sum(name in names for name in found.values()) >= len(found)


def of_best(history: History, corrections: Corrections) -> list[str]:
    """A difference, a -1 for a crash or a cell that slipped a column is often far better than any real score."""
    best = history.best
    others = [attempt.score for attempt in history.attempts if attempt.score is not None and attempt is not best]
    if best is None or best.score is None or best.number in corrections.keep or len(others) < 2:
        return []
    nearest = min(others) if best.score <= min(others) else max(others)
    lead = abs(best.score - nearest)
    if lead <= max(abs(best.score), abs(nearest)) / 2 or lead <= FAR_APART * abs(nearest - statistics.median(others)):
        return []
    cause = f"The best score, {best.score:g}, is far from the next, {nearest:g}. Check that it is a run's score."
    return [Doubt(cause, "leave_out", f"If it is not, give --leave-out {best.number}.")]


def of_words(history: History, rows: list[Row]) -> list[str]:
    """A word in place of a score costs one row its score. A column of nothing else is the wrong column."""
    held = ((row, row.cells.get(history.score_column, "")) for row in rows)
    words = [
        (row, cell)
        for row, cell in held
        if not (cells.amount_in(cell) or cells.is_blank(cell) or cells.is_unfinished(cell))
    ]
    if words and history.best is None:
        cause = f"{history.goal.metric} holds no numbers, but words such as {words[0][1][:40]!r}."
        raise Unclear(cause, "metric", "Give --metric the column with the score.")
    places = some([f"{row.place.lower()} ({cell[:40]})" for row, cell in words])
    return [f"{history.goal.metric} is not a number on {places}, so it has no score there."] if words else []


def of_statuses(history: History, corrections: Corrections) -> list[str]:
    """A status that we do not know counts. But the best score may not rest on one that sets its run apart."""
    scored = Counter(a.status for a in history.attempts if a.score is not None and a.number not in corrections.keep)
    endings = {status.status: status.ending for status in history.statuses}
    unknown = [status for status in scored if endings.get(status) is Ending.UNKNOWN]
    asked = [status.lower() for status in (*corrections.succeeded, *corrections.failed)]
    absent = [word for word in asked if not any(f", {word}, " in f", {status}, " for status in endings)]
    warnings = [f"No row has the status {some(absent)}."] if absent else []
    if (
        not unknown
        or history.best is None
        or all(columns.name_of(name) in _OPINIONS for name in history.status_columns)
    ):
        return warnings
    best = history.best.status
    finished = {"", *(status for status, ending in endings.items() if ending is Ending.FINISHED)}
    usual = [status for status in scored if status in finished or scored[status] > scored[best]]
    if best in unknown and usual:
        cause = f"The best score has the status {best[:80]!r}, and it is not clear whether that run finished."
        word = shlex.quote(best[:200])
        raise Unclear(cause, "statuses", f"Give --succeeded {word} or --failed {word}.")
    cause = f"Runs with these statuses were taken to have finished: {some([status[:40] for status in unknown])}."
    return [*warnings, Doubt(cause, "statuses", "If one means a failure, give it to --failed.")]


def of_omissions(history: History, corrections: Corrections) -> list[str]:
    numbers = [str(row.number) for row in history.left_out if row.number not in corrections.leave_out]
    return [f"These lines are not attempts, and were left out: {', '.join(numbers[:20])}."] if numbers else []
