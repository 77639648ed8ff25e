"""Turning a table of old results into a person's memories, and previewing what that would do."""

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
from autolab.memory.earlier_imports import EarlierImport, earlier_import, title_for
from autolab.memory.models import Memory
from autolab.memory.prompt_budget import fit_of
from autolab.memory.results.attempts import Attempt, History
from autolab.memory.results.corrections import Corrections, Doubt
from autolab.memory.results.goal import Goal
from autolab.memory.results.history import history_in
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
    history: History | None = None
    earlier: EarlierImport | None = None
    """What this file corrects, whether or not it was replaced."""
    replaced: bool = False


def import_results(
    user: User,
    climb: Climb,
    text: str,
    name: str,
    metric: str = "",
    direction: str = "",
    corrections: Corrections | None = None,
    *,
    replace: bool = False,
    preview: bool = False,
) -> Imported:
    """With `replace`, an earlier import of the table is deleted first. With `preview`, nothing is changed."""
    require_role(user, climb, Role.RESEARCHER)
    name = " ".join(plain(name).split())[:MAX_NAME_CHARACTERS]
    history = _read(climb, text, name, metric, Direction(direction) if direction else None, corrections)
    with locked(climb.id):
        earlier = earlier_import(user, climb, name, history)
        going = earlier.memories if earlier and replace else []
        new = _not_in_memory(climb, history, going)
        parts = list(parts_of(history, new, name, MAX_CHARACTERS - ROOM_TO_EDIT))
        memories = _save(user, climb, name, parts, going) if (parts or going) and not preview else []
    change = _change(len(new), len(history.attempts), replaced=bool(going), preview=preview)
    offer = [Doubt(earlier.offer, "replace", "To replace it, give --replace.")] if earlier and not replace else []
    in_vain = ["No earlier import differs from this file, so none is replaced."] if replace and not earlier else []
    return Imported(
        rows=len(history.attempts),
        failed=history.failed,
        added=len(new),
        best=history.best.score if history.best else None,
        metric=history.goal.metric,
        direction=history.goal.direction,
        memories=memories,
        message=f"{name} has {outcome_of(history)} {change}",
        warnings=[*history.warnings, *offer, *in_vain, *fit_of(climb).warnings],
        history=history,
        earlier=earlier,
        replaced=bool(going) and not preview,
    )


def _read(
    climb: Climb, text: str, name: str, metric: str, direction: Direction | None, corrections: Corrections | None
) -> History:
    if len(text) > MAX_TABLE_BYTES:
        raise too_large(name, MAX_TABLE_BYTES)
    try:
        return history_in(text, Goal(climb.metric, Direction(climb.direction)), metric, direction, corrections)
    except Refused as error:
        error.args = (f"Nothing was imported from {name}. {error}",)
        raise


def _not_in_memory(climb: Climb, history: History, going: list[Memory]) -> list[Attempt]:
    staying = climb.memories.exclude(pk__in=[memory.pk for memory in going])
    known = {mark for marks in staying.values_list("fingerprints", flat=True) for mark in marks}
    return [attempt for attempt in history.attempts if attempt.fingerprint not in known]


def _save(user: User, climb: Climb, name: str, parts: list[Part], going: list[Memory]) -> list[Memory]:
    with changing(user, climb, f"Imported {name}" + " in place of an earlier import" * bool(going)):
        climb.memories.filter(pk__in=[memory.pk for memory in going]).delete()
        return [
            Memory.objects.create(
                climb=climb,
                by=Memory.By.PEOPLE,
                author=user,
                title=title_for(name) + (f", part {number} of {len(parts)}" if len(parts) > 1 else ""),
                text=part.text,
                fingerprints=[attempt.fingerprint for attempt in part.attempts],
            )
            for number, part in enumerate(parts, 1)
        ]


def _change(new: int, rows: int, *, replaced: bool, preview: bool) -> str:
    if preview:
        added = f"Importing it would add {count(new, 'attempt')}" + ", in place of the earlier import" * replaced
        return f"{added}." if new or replaced else "All were imported before, so nothing would be added."
    if replaced:
        return "All are now in memory, in place of the earlier import."
    if not new:
        return "All were imported before, so nothing was added."
    return "All are now in memory." if new == rows else f"Added the {count(new, 'attempt')} not imported before."
