"""Turning a table of old results into a person's memories."""

from dataclasses import dataclass

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked
from autolab.climbs.models import Climb, Role, User
from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.saved_text import MAX_TABLE_BYTES, too_large
from autolab.common.text import plain
from autolab.memory.actions import MAX_CHARACTERS, changing
from autolab.memory.models import Memory
from autolab.memory.prompt_budget import fit_of
from autolab.memory.results.attempts import History, history_in
from autolab.memory.results.goal import Goal
from autolab.memory.results.wording import Part, outcome_of, parts_of

MAX_NAME_CHARACTERS = 80
ROOM_TO_EDIT = 500


@dataclass(frozen=True)
class Imported:
    rows: int
    failed: int
    added: int
    best: float | None
    metric: str
    direction: Direction
    memories: list[Memory]
    message: str
    warnings: list[str]


def import_results(user: User, climb: Climb, text: str, name: str, metric: str = "", direction: str = "") -> Imported:
    require_role(user, climb, Role.RESEARCHER)
    name = " ".join(plain(name).split())[:MAX_NAME_CHARACTERS]
    history = _read(climb, text, name, metric, Direction(direction) if direction else None)
    with locked(climb.id):
        known = {mark for marks in climb.memories.values_list("fingerprints", flat=True) for mark in marks}
        new = [attempt for attempt in history.attempts if attempt.fingerprint not in known]
        parts = list(parts_of(history, new, name, MAX_CHARACTERS - ROOM_TO_EDIT))
        memories = _save(user, climb, name, parts) if parts else []
    return Imported(
        rows=len(history.attempts),
        failed=history.failed,
        added=len(new),
        best=history.best.score if history.best else None,
        metric=history.goal.metric,
        direction=history.goal.direction,
        memories=memories,
        message=f"{name} has {outcome_of(history)} {_what_was_added(len(new), len(history.attempts))}",
        warnings=[*history.warnings, *fit_of(climb).warnings],
    )


def _read(climb: Climb, text: str, name: str, metric: str, direction: Direction | None) -> History:
    if len(text) > MAX_TABLE_BYTES:
        raise too_large(name, MAX_TABLE_BYTES)
    try:
        return history_in(text, Goal(climb.metric, Direction(climb.direction)), metric, direction)
    except Refused as error:
        raise Refused(f"Nothing was imported from {name}. {error}") from error


def _save(user: User, climb: Climb, name: str, parts: list[Part]) -> list[Memory]:
    with changing(user, climb, f"Imported {name}"):
        return [
            Memory.objects.create(
                climb=climb,
                by=Memory.By.PEOPLE,
                author=user,
                title=f"Old results from {name}" + (f", part {number} of {len(parts)}" if len(parts) > 1 else ""),
                text=part.text,
                fingerprints=[attempt.fingerprint for attempt in part.attempts],
            )
            for number, part in enumerate(parts, 1)
        ]


def _what_was_added(new: int, rows: int) -> str:
    if not new:
        return "All were imported before, so nothing was added."
    return "All are now in memory." if new == rows else f"Added the {count(new, 'attempt')} not imported before."
