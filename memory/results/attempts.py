"""A table's rows as attempts: what changed, what it scored and how it ended."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from autolab.common.direction import Direction
from autolab.common.figures import count
from autolab.memory.results import cells, columns
from autolab.memory.results.columns import Role
from autolab.memory.results.corrections import Corrections, Doubt
from autolab.memory.results.goal import Goal
from autolab.memory.results.statuses import Status, status_of
from autolab.memory.results.table import Omission, Row, Table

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
    number: int = 0
    """That of its row."""


@dataclass(frozen=True)
class History:
    goal: Goal
    attempts: list[Attempt]
    warnings: list[str]
    score_column: str = ""
    decimal: str = "point"
    status_columns: list[str] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)
    left_out: list[Omission] = field(default_factory=list)
    """The rows that are not attempts."""
    unscored: list[Omission] = field(default_factory=list)
    """The attempts that have no usable score."""

    @property
    def best(self) -> Attempt | None:
        return max(self._scored, key=self._gain, default=None)

    @property
    def worst(self) -> Attempt | None:
        return min(self._scored, key=self._gain, default=None)

    @property
    def failed(self) -> int:
        return len(self.attempts) - len(self._scored)

    @property
    def _scored(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.score is not None]

    def _gain(self, attempt: Attempt) -> float:
        return self.goal.direction.gain(attempt.score or 0, 0)


def attempts_in(
    table: Table, column: str, status_headers: list[str], rows: list[Row], scores: list[float | None]
) -> list[Attempt]:
    others = [name for name in table.headers if name != column and name not in status_headers]
    by_role = {role: [name for name in others if columns.role_of(name) is role] for role in Role}
    by_role[Role.LABEL].sort(key=columns.label_rank)
    by_role[Role.SETTING] += by_role[Role.STATUS]

    def filled(row: Row, role: Role) -> dict[str, str]:
        return {name: row.cells[name] for name in by_role[role] if row.cells.get(name, "-") != "-"}

    return [
        Attempt(
            label=next((_label(name, cell) for name, cell in filled(row, Role.LABEL).items()), ""),
            description="; ".join(filled(row, Role.DESCRIPTION).values()),
            status=_status(status_of(row, status_headers), row.cells.get(column, "")),
            score=score,
            settings=filled(row, Role.SETTING),
            measures={} if score is None else filled(row, Role.MEASURE),
            number=row.number,
        )
        for row, score in zip(rows, scores, strict=True)
    ]


def _status(status: str, score: str) -> str:
    """The row's status. The score's cell may hold it instead of a number, as in "OOM" or "crashed"."""
    return f"it gave {score}" if cells.is_unfinished(score) and not cells.is_unfinished(status) else status


def _label(header: str, cell: str) -> str:
    return f"run {cell}" if cell.isdigit() and columns.name_of(header) != "commit" else cell


def why_unscored(row: Row, column: str) -> str:
    cell, name = row.cells.get(column, ""), columns.shown(column)
    if (amount := cells.amount_in(cell)) and amount.value(".") == 0:
        return "a score of exactly 0 is taken for a crash"
    return f"its {name} reads {cell[:40]}" if cell else f"its {name} is empty"


def without_false_zeros(
    attempts: list[Attempt], direction: Direction, corrections: Corrections
) -> tuple[list[Attempt], list[str]]:
    """Scripts store a crash as 0. So a 0 that would be the best needs a status that says the run went well."""
    others = [attempt.score for attempt in attempts if attempt.score]
    if not others or any(direction.gain(score, 0) > 0 for score in others):
        return attempts, []
    succeeded = {status.lower() for status in corrections.succeeded}
    zeros = (a for a in attempts if a.score == 0 and not _SUCCEEDED.fullmatch(a.status) and a.status not in succeeded)
    if not (false := {attempt.number for attempt in zeros} - {*corrections.keep}):
        return attempts, []
    cause = f"A score of exactly 0 was taken for a crash in {count(len(false), 'row')}."
    corrected = [replace(a, score=None, measures={}) if a.number in false else a for a in attempts]
    return corrected, [Doubt(cause, "keep", f"If it is real, give --keep {min(false)}.")]


def fingerprinted(attempts: list[Attempt], goal: Goal) -> list[Attempt]:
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
