"""What is doubtful in a table once it has been read. Each check returns warnings, or refuses."""

import shlex
from collections import Counter

from autolab.common.figures import some
from autolab.memory.results import cells, columns
from autolab.memory.results.attempts import History
from autolab.memory.results.corrections import Corrections, Doubt, Unclear
from autolab.memory.results.statuses import Ending
from autolab.memory.results.table import Row

_OPINIONS = ("verdict", "decision", "outcome")
"""Headers of a status that judges the idea, and does not say whether its run finished."""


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
