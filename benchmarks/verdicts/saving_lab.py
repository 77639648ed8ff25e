"""A simulated climb on one slot that spends less on losers, by the product's rules for short runs and stopping."""

import math
import random
from collections.abc import Iterator
from itertools import count

from autolab.climbs.verdicts import short_runs, stopping, thresholds
from autolab.climbs.verdicts.short_runs import SHARED_SEED, Pair, Scores, Step
from autolab.climbs.verdicts.snapshot import Policy, Purpose
from autolab.common.direction import Direction
from autolab.scores.measurement import StepCurve
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.record import UNTIMED, Change, Revision, Timing
from benchmarks.verdicts.tasks import SHORT_COST, Idea, Task
from benchmarks.verdicts.worlds import World

UP = Direction.MAXIMIZE


class SavingLab(Lab):
    def __init__(self, task: Task, seed: int, *, screens: bool, stops: bool = True) -> None:
        self._task, self._screens, self._stops = task, screens, stops
        self._ideas: list[Idea] = []
        super().__init__(World("", ""), self._effects(), Policy(UP), 1, random.Random(seed))
        self._numbers = count(seed)
        self._begun: list[list[float] | None] = []
        """The scores of full runs that have not been recorded yet, or None for one that is stopped."""
        self._score = math.nan
        self._curves: dict[Revision, list[StepCurve]] = {}
        self._finished: list[tuple[StepCurve, Revision]] = []
        self._short_of_mains: dict[Revision, dict[int, float]] = {}
        self._short_gains: dict[Revision, float] = {}
        self._short_scores: dict[Revision, float] = {}
        self._twins: list[tuple[Scores, Scores]] = []
        self._pairs: list[Pair] = []
        self._steps: list[Step] = []
        self.first_runs: list[tuple[float, bool]] = []
        """For each first full run, the idea's true effect and whether the run was stopped."""

    def _effects(self) -> Iterator[float]:
        while True:
            self._ideas.append(self._task.next_idea())
            yield self._ideas[-1].effect

    def _ideas_in(self, revision: Revision) -> list[Idea]:
        return [self._ideas[int(change.id) - 1] for change in revision.changes]

    @property
    def shorts(self) -> short_runs.Record:
        mains, remembered = list(self._short_of_mains.values())[-10:], thresholds.PAIRS_REMEMBERED
        return short_runs.Record(mains, self._pairs[-remembered:], self._steps[-remembered:], self._twins)

    def first_run(self, change: Change) -> tuple[Revision, Purpose]:
        if self._screens and (self.shorts.is_trusted or short_runs.is_rechecked(int(change.id))):
            return change.revision, Purpose.SHORT
        return super().first_run(change)

    def begin(self, revision: Revision, purpose: Purpose) -> float:
        if purpose is Purpose.SHORT:
            return SHORT_COST * (self._measure_short(revision.changes[-1].base) + self._run_short(revision))
        scores = self._task.full_run(self._ideas_in(revision))
        stop = self._stop_in(scores, revision.changes[-1].base) if purpose is Purpose.SCREEN and self._stops else None
        self._begun.append(None if stop else scores)
        return stop or 1

    def _run_short(self, revision: Revision) -> int:
        """Make an experiment's short runs, and return how many that took."""
        main, ideas = self._short_of_mains[revision.changes[-1].base], self._ideas_in(revision)
        score = self._short_scores[revision] = self._task.short_run(ideas, SHARED_SEED)
        if not self.shorts.wants_other_seeds(score, main):
            return 1
        others = {seed: self._task.short_run(ideas, seed) for seed in main if seed != SHARED_SEED}
        self._twins.append((others | {SHARED_SEED: score}, main))
        return len(main)

    def _measure_short(self, main: Revision) -> int:
        """Make main's missing short runs, and return how many that took."""
        wanted, scores = self.shorts.runs_wanted(), self._short_of_mains.setdefault(main, {})
        seeds = range(SHARED_SEED + len(scores), SHARED_SEED + wanted)
        scores |= {seed: self._task.short_run(self._ideas_in(main), seed) for seed in seeds}
        return len(seeds)

    def _stop_in(self, scores: list[float], base: Revision) -> float | None:
        if len(scores) == 1 or base not in self._curves:
            return None
        remembered = self._finished[-thresholds.CURVES_REMEMBERED :]
        mains = {main: stopping.MainCurve(self._curves[main][-5:], UP) for main in {base, *(b for _, b in remembered)}}
        finished = [stopping.Finished(curve, mains[main]) for curve, main in remembered]
        line = stopping.stop_line(mains[base], 1, finished, is_audit=stopping.is_audit(next(self._numbers)))
        for step in range(1, len(scores)):
            if line and line.why_stop(_curve(scores, step), step / len(scores), UP, best_counts=False):
                return step / len(scores)
        return None

    def score_of(self, revision: Revision, when: Timing) -> float:
        return self._score

    def record(self, revision: Revision, purpose: Purpose, when: Timing = UNTIMED) -> None:
        if purpose is Purpose.SHORT:
            self._judge_short(revision)
            return
        scores = self._begun.pop(0)
        if purpose is Purpose.SCREEN:
            self._note_first_run(revision, scores)
        if scores is None:
            revision.expect(-1)
            return
        self._score = scores[-1]
        self._curves.setdefault(revision, []).append(_curve(scores))
        super().record(revision, purpose, when)

    def _note_first_run(self, revision: Revision, scores: list[float] | None) -> None:
        change = revision.changes[-1]
        base = [reading.score for reading in change.base.sample.readings]
        self.first_runs.append((change.effect, scores is None))
        if scores and change.base in self._curves:
            self._finished.append((_curve(scores), change.base))
        if revision in self._short_gains and base:
            gain = scores[-1] - sum(base) / len(base) if scores else -math.inf
            self._pairs.append(Pair(self._short_gains[revision], gain))

    def _judge_short(self, revision: Revision) -> None:
        score, known = self._short_scores.pop(revision), self.shorts
        main = self._short_of_mains[revision.changes[-1].base]
        self._short_gains[revision] = known.gain(score, main, UP)
        self._steps.append(known.step_after(score, main, UP))
        if self._steps[-1] is not Step.REJECT:
            self._ask(revision, Purpose.SCREEN, 1)


def _curve(scores: list[float], until: int | None = None) -> StepCurve:
    """The language model prints its total steps."""
    return StepCurve("step", list(enumerate(scores[:until], 1)), len(scores))
