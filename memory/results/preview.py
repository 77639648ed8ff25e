"""What was understood of a table, in the words that the command and the page both show."""

from autolab.common.direction import Direction
from autolab.common.figures import count
from autolab.memory.results.attempts import History
from autolab.memory.results.wording import line_of

MAX_STATUSES_LISTED = 20


def understood(history: History) -> list[tuple[str, str]]:
    """Labels and their values."""
    way = "lower" if history.goal.direction is Direction.MINIMIZE else "higher"
    scored = len(history.attempts) - history.failed
    pairs = [
        ("Rows", f"{count(len(history.attempts), 'attempt')}, {scored:,} with a score"),
        ("Score", f"{history.goal.metric}, {way} is better" + ", with decimal commas" * (history.decimal == "comma")),
        ("Status", _statuses(history)),
        ("Best", line_of(history.best, history)),
        ("Worst", line_of(history.worst, history)),
    ]
    return [(label, value) for label, value in pairs if value]


def _statuses(history: History) -> str:
    if not history.status_columns:
        return "No column, so every score counts"
    statuses = history.statuses[:MAX_STATUSES_LISTED]
    counted, others = ([f"{s.status[:40]} ({s.rows:,})" for s in statuses if s.counts is way] for way in (True, False))
    parts = [f"{label}: {'; '.join(names)}" for label, names in (("Counted", counted), ("No score", others)) if names]
    return ". ".join([", ".join(history.status_columns), *parts])
