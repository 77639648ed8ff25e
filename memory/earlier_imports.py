"""Finding the earlier import that a table of old results corrects."""

from dataclasses import dataclass

from autolab.climbs.models import Climb, Role, User
from autolab.common.direction import Direction
from autolab.common.figures import count, some
from autolab.memory.models import Memory
from autolab.memory.results.attempts import History
from autolab.memory.results.goal import Goal
from autolab.memory.results.wording import best_is, opening_for


@dataclass(frozen=True)
class EarlierImport:
    memories: list[Memory]
    outdated_rows: int
    """How many of its attempts the new table lacks, or gives differently."""

    @property
    def ids(self) -> list[str]:
        return [memory.pk for memory in self.memories]

    @property
    def offer(self) -> str:
        titles = some([f'"{memory}"' + " (edited since)" * bool(memory.edited_at) for memory in self.memories])
        rows = f"has {count(self.outdated_rows, 'attempt')} that this file lacks or gives differently"
        return f"An earlier import, {titles}, {rows if self.outdated_rows else 'ranks the scores the other way'}."


def title_for(name: str) -> str:
    return f"Old results from {name}"


def earlier_import(user: User, climb: Climb, name: str, history: History) -> EarlierImport | None:
    """The memories of the same table that the user may delete, if they disagree with it.

    A table is the same if it has most of a memory's rows, or if the same person imported it under the same name.
    """
    marks = {attempt.fingerprint for attempt in history.attempts}
    is_admin = user.is_superuser or climb.memberships.filter(user=user, role__in=Role.ADMIN.and_above()).exists()
    deletable = climb.memories.all() if is_admin else climb.memories.filter(author=user)
    memories = [
        memory
        for memory in deletable.filter(by=Memory.By.PEOPLE)
        if memory.fingerprints
        if len(marks.intersection(memory.fingerprints)) * 2 > len(memory.fingerprints)
        or (memory.author_id == user.id and _is_named(memory, name))
    ]
    outdated = {mark for memory in memories for mark in memory.fingerprints} - marks
    opposite = Goal(history.goal.metric, next(way for way in Direction if way is not history.goal.direction))
    is_reversed = any(best_is(opposite) in memory.text for memory in memories)
    return EarlierImport(memories, len(outdated)) if outdated or is_reversed else None


def _is_named(memory: Memory, name: str) -> bool:
    """Its author may have edited the title or the text."""
    return memory.title.partition(", part ")[0] == title_for(name) or memory.text.startswith(opening_for(name))
