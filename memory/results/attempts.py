"""A table's rows as attempts: what changed, what it scored and how it ended."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace

from autolab.common.direction import Direction
from autolab.common.figures import count
from autolab.memory.results import cells, columns
from autolab.memory.results.columns import Role
from autolab.memory.results.goal import Goal, direction_for, score_column
from autolab.memory.results.reading import table_in
from autolab.memory.results.table import Row, Table

_SUCCEEDED = re.compile(r"(?i)ke(?:ep|pt)|merged|completed?|finished|success\w*|succeeded|done|ok")


@dataclass(frozen=True)
class Attempt:
    label: str
    description: str
    status: str
    score: float | None
    settings: dict[str, str]
    measures: dict[str, str]
    fingerprint: str = ""


@dataclass(frozen=True)
class History:
    goal: Goal
    attempts: list[Attempt]
    warnings: list[str]

    @property
    def best(self) -> Attempt | None:
        scored = [attempt for attempt in self.attempts if attempt.score is not None]
        return max(scored, key=lambda attempt: self.goal.direction.gain(attempt.score or 0, 0), default=None)

    @property
    def failed(self) -> int:
        return sum(attempt.score is None for attempt in self.attempts)


def history_in(text: str, climb: Goal, metric: str = "", direction: Direction | None = None) -> History:
    table = table_in(text)
    column = score_column(table, metric, climb)
    direction, warnings = direction_for(table, column, direction, climb)
    goal = Goal(columns.shown(column), direction)
    attempts, zeros = _without_false_zeros(_attempts(table, column), direction)
    return History(goal, _fingerprinted(attempts, goal), [*table.warnings, *warnings, *zeros])


def _attempts(table: Table, column: str) -> list[Attempt]:
    """A run that did not finish has no score, whatever number it left behind."""
    by_role = {
        role: [name for name in table.headers if name != column and columns.role_of(name) is role] for role in Role
    }
    by_role[Role.LABEL].sort(key=columns.label_rank)

    def filled(row: Row, role: Role) -> dict[str, str]:
        return {name: row.cells[name] for name in by_role[role] if row.cells.get(name, "-") != "-"}

    statuses = [_status(filled(row, Role.STATUS), row.cells.get(column, "")) for row in table.rows]
    finished = [
        replace(row, cells={}) if cells.is_unfinished(status) else row
        for row, status in zip(table.rows, statuses, strict=True)
    ]
    return [
        Attempt(
            label=next((_label(name, cell) for name, cell in filled(row, Role.LABEL).items()), ""),
            description="; ".join(filled(row, Role.DESCRIPTION).values()),
            status=status,
            score=score,
            settings=filled(row, Role.SETTING),
            measures={} if score is None else filled(row, Role.MEASURE),
        )
        for row, status, score in zip(table.rows, statuses, cells.scores_in(table, column, finished), strict=True)
    ]


def _status(statuses: dict[str, str], score: str) -> str:
    """The row's status. The score's cell may hold it instead of a number, as in "OOM" or "crashed"."""
    status = ", ".join(statuses.values()).lower()
    return f"it gave {score}" if cells.is_unfinished(score) and not cells.is_unfinished(status) else status


def _label(header: str, cell: str) -> str:
    return f"run {cell}" if cell.isdigit() and columns.name_of(header) != "commit" else cell


def _without_false_zeros(attempts: list[Attempt], direction: Direction) -> tuple[list[Attempt], list[str]]:
    """Scripts store a crash as 0. So a 0 that would be the best needs a status that says the run went well."""
    others = [attempt.score for attempt in attempts if attempt.score]
    if not others or any(direction.gain(score, 0) > 0 for score in others):
        return attempts, []
    false = [attempt.score == 0 and not _SUCCEEDED.fullmatch(attempt.status) for attempt in attempts]
    corrected = [
        replace(a, score=None, measures={}) if is_false else a for a, is_false in zip(attempts, false, strict=True)
    ]
    warning = (
        f"A score of exactly 0 was taken for a crash in {count(sum(false), 'row')}. To keep one, give it the status ok."
    )
    return corrected, [warning] if any(false) else []


def _fingerprinted(attempts: list[Attempt], goal: Goal) -> list[Attempt]:
    """Hash each row, so that it is recognized when the file has grown or been saved again.

    Identical rows are told apart by their occurrence number.
    """
    seen: Counter[str] = Counter()
    marked = []
    for attempt in attempts:
        values = [columns.name_of(goal.metric), attempt.label, attempt.description, attempt.status, str(attempt.score)]
        settings = sorted((columns.name_of(name), cells.canonical(cell)) for name, cell in attempt.settings.items())
        content = repr([*map(cells.canonical, values), *settings])
        seen[content] += 1
        marked.append(
            replace(attempt, fingerprint=hashlib.sha256(f"{content}{seen[content]}".encode()).hexdigest()[:16])
        )
    return marked
