"""Plays the server's part: keeps the record, asks the rule and carries out what it decides."""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

from autolab.climbs.verdicts import decisions as d
from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.drift import find_drift
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.outdated import still_counting
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation, Drift, Experiment, Policy, Purpose, Reading, Snapshot
from benchmarks.verdicts.record import UNTIMED, Change, Revision, Timing
from benchmarks.verdicts.worlds import World

RECENT_NEAR_MISSES = 40


class Lab:
    def __init__(self, world: World, effects: Iterator[float], policy: Policy, slots: int, rng: random.Random) -> None:
        self.world, self.effects, self.policy, self.slots, self.rng = world, effects, policy, slots, rng
        self.main = Revision(0.0, world.draw_sd(0.0, rng))
        self.repeated: list[Revision] = []
        self.ids = map(str, count(1))
        self.asked: deque[tuple[Revision, Purpose]] = deque()
        self.unscreened: dict[str, Change] = {}
        self.in_review: list[Change] = []
        self.waiting: dict[str, Change] = {}
        self.near_misses: dict[str, Change] = {}
        self.candidate: Revision | None = None
        self.members: list[tuple[Change, dict[str, Change]]] = []
        self.cancelled: list[Revision] = []
        self.screened_on_main = 0
        self.closing = False
        self.merged_gains: list[float] = []
        self.inflations: list[float] = []
        self.finished_runs = 0
        self.latest_screened: deque[Change] = deque(maxlen=thresholds.LATEST_SCREENS)
        self.drift = Drift()

    @property
    def drift_now(self) -> float:
        return self.world.drift(self.finished_runs)

    def code(self) -> Change:
        """Write the next idea on the main of the moment."""
        change = Change(next(self.ids), next(self.effects), self.main)
        change.revision = self._build([change])
        return change

    def first_run(self, change: Change) -> tuple[Revision, Purpose]:
        change.revision.expect(1)
        return change.revision, Purpose.SCREEN

    def begin(self, revision: Revision, purpose: Purpose) -> float:
        """The share of a full run's time that this one will take."""
        return 1

    def score_of(self, revision: Revision, when: Timing) -> float:
        return revision.true_score + when.drift + revision.sd * self.world.luck(self.rng)

    def record(self, revision: Revision, purpose: Purpose, when: Timing = UNTIMED) -> None:
        score = self.score_of(revision, when)
        revision.record(Reading(score, purpose, started_s=when.starts, ended_s=when.ends, number=when.number))
        if len(revision.sample.readings) > 1 and revision not in self.repeated:
            self.repeated.append(revision)
        if purpose is Purpose.SCREEN:
            self.unscreened[revision.changes[-1].id] = revision.changes[-1]
            self.screened_on_main += 1
            self.latest_screened.append(revision.changes[-1])
        elif purpose is Purpose.REPEAT or revision is self.main:
            self._look_for_drift()

    def settle(self) -> None:
        while decision := decide(self._snapshot()):
            self._carry_out(decision)

    def note_inflation(self) -> None:
        """How far the best score on show is above the truth."""
        if (shown := estimate(still_counting(self.main.sample, self.drift))) is not None:
            self.inflations.append(shown - self.main.true_score - self.drift_now)

    def _look_for_drift(self) -> None:
        self.drift = find_drift([revision.sample for revision in self.repeated], self.main.sample)

    def _snapshot(self) -> Snapshot:
        members = self._seen([change for change, _ in self.members])
        return Snapshot(
            policy=self.policy,
            main=self.main.sample,
            history=tuple([revision.sample for revision in self.repeated]),
            unscreened=self._seen([*self.unscreened.values()]),
            waiting=self._seen([*self.waiting.values()]),
            near_misses=self._seen([*self.near_misses.values()][-RECENT_NEAR_MISSES:]),
            confirmation=Confirmation(self.candidate.sample, members) if self.candidate else None,
            slots=self.slots,
            # Ideas are always at hand, except at the very start.
            idle_slots=0 if self.finished_runs else max(self.slots - self.main.sample.pending, 0),
            screened_on_main=self.screened_on_main,
            closing=self.closing,
            drift=self.drift,
            latest_screened=self._seen([*self.latest_screened]),
        )

    def _seen(self, changes: Sequence[Change]) -> tuple[Experiment, ...]:
        return tuple([change.seen_from(self.main) for change in changes])

    def _carry_out(self, decision: d.Decision) -> None:
        match decision:
            case d.MeasureMain(runs):
                self._ask(self.main, Purpose.REPEAT, runs)
            case d.MeasureBase(name, runs):
                self._ask(self.unscreened[name].base, Purpose.REPEAT, runs)
            case d.Classify(name, outcome):
                self._file(self.unscreened.pop(name), outcome)
            case d.Drop(name, outcome):
                self._file(self.waiting.pop(name), outcome)
            case d.MergeOutright(name):
                self._merge(self.waiting.pop(name).revision)
            case d.Open(names):
                self._open(names)
            case d.Repeat(runs) if self.candidate:
                self._ask(self.candidate, Purpose.CONFIRM, runs)
            case d.Accept() if self.candidate:
                self._merge(self._close(self.candidate))
            case d.Reject(outcome) if self.candidate:
                self._reject(self.candidate, outcome)
            case _:
                raise ValueError(f"The rule asked for something impossible: {decision}")

    def _ask(self, revision: Revision, purpose: Purpose, runs: int) -> None:
        revision.expect(runs)
        self.asked.extend([(revision, purpose)] * runs)

    def _file(self, change: Change, outcome: d.Outcome) -> None:
        if outcome is d.Outcome.PROMISING:
            self.in_review.append(change)
        elif outcome is d.Outcome.NEAR_MISS:
            self.near_misses[change.id] = change

    def _open(self, names: Sequence[str]) -> None:
        homes = [self.waiting if name in self.waiting else self.near_misses for name in names]
        self.members = [(home.pop(name), home) for name, home in zip(names, homes, strict=True)]
        first, *others = changes = [change for change, _ in self.members]
        self.candidate = first.revision if first.base is self.main and not others else self._build(changes)

    def _reject(self, candidate: Revision, outcome: d.Outcome) -> None:
        for change, home in self.members:
            change.tries += 1
            if len(self.members) > 1:
                home[change.id] = change
            else:
                self._file(change, outcome)
        self.cancelled.append(self._close(candidate))

    def _close(self, candidate: Revision) -> Revision:
        kept = deque(run for run in self.asked if run[0] is not candidate)
        candidate.expect(len(kept) - len(self.asked))
        self.asked, self.candidate, self.members = kept, None, []
        return candidate

    def _merge(self, revision: Revision) -> None:
        self.merged_gains.append(revision.true_score - self.main.true_score)
        self.main, self.screened_on_main = revision, 0
        self._look_for_drift()

    def _build(self, changes: Sequence[Change]) -> Revision:
        """Put changes on main. Each may clash with any that its author could not see."""
        score, present = self.main.true_score, self.main.changes
        for change in changes:
            unseen = present[len(change.base.changes) :] if self.world.clash_share else ()
            score += change.effect - sum(self._clash(change, other) for other in unseen)
            present += (change,)
        return Revision(score, self.world.draw_sd(score, self.rng), present)

    def _clash(self, change: Change, other: Change) -> float:
        if other.id not in change.clashes:
            loss = self.world.draw_clash(change.effect, other.effect, self.rng)
            change.clashes[other.id] = other.clashes[change.id] = loss
        return change.clashes[other.id]
