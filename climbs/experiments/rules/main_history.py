"""Every change of main in order, and which jobs' changes are in main as a result. All views of main derive from this.

A job's change is in main (`MainHistory.held`) from its merge until it is reverted, or replaced by a rewrite that
conflicted with it. It stays in main if a later experiment merely edits the same lines again.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import dropwhile
from typing import NamedTuple


class Kind(StrEnum):
    BASELINE = "baseline"
    """The climb's initial code, a push before its start, or a baseline that was written or fixed."""
    MERGE = "merge"
    MANUAL_MERGE = "manual_merge"
    REVERT = "revert"
    COMMANDS = "commands"


_Code = tuple[str, tuple[str, str]]
"""A tree, with its run and prep commands."""
_KIND_OF_ORIGIN = {"baseline": Kind.BASELINE, "merge": Kind.MANUAL_MERGE, "revert": Kind.REVERT, "prune": Kind.REVERT}


class Change(NamedTuple):
    """The fields of a job that main's history needs."""

    id: str
    name: str
    origin: str
    contains: Sequence[str] = ()
    removes: Sequence[str] = ()
    sources: Sequence[str] = ()

    @property
    def has_own_edits(self) -> bool:
        """False for a combination, retry, manual merge or revert, which only adds or removes other jobs' changes."""
        return not any(source in self.contains or source in self.removes for source in self.sources)


class Main(NamedTuple):
    """One of the revisions that main has been."""

    revision: int
    since: datetime
    job: str | None
    tree: str
    commands: tuple[str, str]


@dataclass(frozen=True)
class Move:
    place: int
    kind: Kind
    before: Main | None
    after: Main
    job: Change | None
    number: int
    """The merge's number, counted from 1, or 0 if this move is not a merge."""
    added: tuple[str, ...]
    """The jobs whose changes this move added to main, starting with its own job."""
    removed: tuple[str, ...]


@dataclass(frozen=True)
class Revert:
    """What reverting a job has to undo."""

    move: Move
    is_whole_move: bool
    """False if the job was merged together with other changes, which stay in main."""
    built_on: tuple[str, ...]
    """Members of the same combination that the job contains. They were merged in their own right, and stay."""
    removes: tuple[str, ...]
    restores: tuple[str, ...]


class MainHistory:
    def __init__(self, mains: Iterable[Main], changes: Mapping[str, Change]) -> None:
        self.changes = changes
        self.moves: list[Move] = []
        self.merges: list[Move] = []
        self.reverts: list[Move] = []
        self.held: set[str] = set()
        self._merged_by: dict[str, Move] = {}
        self._moves_of: dict[str, tuple[Move, ...]] = {}
        self._code_of: dict[int | None, _Code] = {}
        self._with_code: dict[_Code | None, tuple[int, ...]] = {}
        for main in mains:
            self.append(main)

    def followed_by(self, mains: Iterable[Main], changes: Mapping[str, Change]) -> "MainHistory":
        """A new history with these later mains. This one stays as it is."""
        later = MainHistory((), {})
        vars(later).update({name: copy(part) for name, part in vars(self).items()})
        later.changes = {**self.changes, **changes}
        for main in mains:
            later.append(main)
        return later

    @property
    def ever_held(self) -> Collection[str]:
        return self._merged_by.keys()

    def merged_in(self, job: str) -> str | None:
        """The job that last merged this job's change, unless that was the job itself."""
        move = self._merged_by.get(job)
        return move.job.id if move and move.job and move.job.id != job else None

    def reverted_in(self, job: str) -> str | None:
        """The job that took this one's change out of main, if it is still out."""
        return self._moves_of[job][-1].after.job if job in self._merged_by and job not in self.held else None

    def has_code_of(self, revision: int | None) -> set[int]:
        """The ids of the revisions of main that have the same files and commands as this one, itself included."""
        return set(self._with_code.get(self._code_of.get(revision), ()))

    def moves_since(self, revision: int | None) -> list[Move]:
        """The moves after this revision became main. Empty if it never was."""
        return list(dropwhile(lambda move: move.after.revision != revision, self.moves))[1:]

    def held_without(self, merges: Collection[str]) -> set[str]:
        """What main would hold if the moves that these jobs made had been skipped."""
        held: set[str] = set()
        for move in self.moves:
            if move.after.job not in merges:
                held = held.union(move.added).difference(move.removed)
        return held

    def commands_for(self, revision: int) -> tuple[str, str]:
        """An earlier main's run and prep commands, updated with changes that people have since made in the settings.

        A command that came with a later merge is not applied, since it may need that merge's code.
        """
        first, *later = dropwhile(lambda move: move.after.revision != revision, self.moves)
        run, prep = first.after.commands
        for move in later:
            if move.kind is Kind.COMMANDS and move.before:
                (old_run, old_prep), (new_run, new_prep) = move.before.commands, move.after.commands
                run, prep = new_run if run == old_run else run, new_prep if prep == old_prep else prep
        return run, prep

    def append(self, main: Main) -> Move:
        before = self.moves[-1].after if self.moves else None
        job = self.changes[main.job] if main.job else None
        if job:
            kind = _KIND_OF_ORIGIN.get(job.origin, Kind.MERGE)
        else:
            kind = Kind.COMMANDS if before and before.tree == main.tree else Kind.BASELINE
        added, removed = self._apply(job) if job else ((), ())
        number = len(self.merges) + 1 if kind in (Kind.MERGE, Kind.MANUAL_MERGE) else 0
        move = Move(len(self.moves), kind, before, main, job, number, added, removed)
        self.moves.append(move)
        self.merges += [move] if number else []
        self.reverts += [move] if kind is Kind.REVERT else []
        code = self._code_of[main.revision] = main.tree, main.commands
        self._with_code[code] = (*self._with_code.get(code, ()), main.revision)
        for each in (*added, *removed):
            self._moves_of[each] = (*self._moves_of.get(each, ()), move)
        for each in added:
            # A change that a revert restores stays credited to its original merge.
            if kind is not Kind.REVERT or each not in self._merged_by:
                self._merged_by[each] = move
        return move

    def _apply(self, job: Change) -> tuple[tuple[str, ...], tuple[str, ...]]:
        added = [each for each in job.contains if each not in self.held]
        removed = [each for each in job.removes if each in self.held]
        if not (job.has_own_edits or self._with_own_edits([*added, *removed])):
            # The job reapplies a change that is already in main, as when a person restores an earlier trial's values.
            added += [each for each in job.contains if each in job.sources and each not in added]
        self.held.update([job.id, *added])
        self.held.difference_update(removed)
        if removed or any(each in self._merged_by for each in added):
            without_effect = [
                each for each in self.held if each != job.id and self._has_no_effect_left(self.changes[each])
            ]
            self.held.difference_update(without_effect)
            removed += sorted(each for each in without_effect if each not in added)
        return (job.id, *(each for each in added if each in self.held)), tuple(removed)

    def _has_no_effect_left(self, job: Change) -> bool:
        """True for a combination whose members have all been reverted, or a revert whose target is back in main."""
        return not (
            job.has_own_edits
            or self._with_own_edits(job.contains) & self.held
            or self._with_own_edits(job.removes) - self.held
        )

    def _with_own_edits(self, jobs: Iterable[str]) -> set[str]:
        return {job for job in jobs if job in self.changes and self.changes[job].has_own_edits}

    def _held_before(self, job: str, move: Move) -> bool:
        earlier = [each for each in self._moves_of.get(job, ()) if each.place < move.place]
        return bool(earlier) and job in earlier[-1].added

    def revert_of(self, job_id: str) -> Revert:
        """Plan the revert of a job whose change is in main."""
        job, move = self.changes[job_id], self._merged_by[job_id]
        assert move.job
        built_on = tuple(each for each in job.contains if each in move.job.sources) if job != move.job else ()
        staying = {each for member in built_on for each in (member, *self.changes[member].contains)}
        part = [job_id, *(each for each in job.contains if each not in staying and not self._held_before(each, move))]
        restored = [each for each in move.removed if each in job.removes]
        is_whole = job == move.job or self._with_own_edits([*move.added, *move.removed]) <= {*part, *restored}
        removes, restores = (move.added, move.removed) if is_whole else (part, restored)
        return Revert(
            move,
            is_whole,
            built_on,
            removes=tuple(each for each in removes if each in self.held),
            restores=tuple(each for each in restores if each not in self.held),
        )
