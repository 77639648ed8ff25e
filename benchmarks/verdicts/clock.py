"""Runs a simulated climb in time: slots, runs that take a while, and reviews."""

from collections import deque
from dataclasses import dataclass
from itertools import count

from autolab.climbs.verdicts.snapshot import Purpose
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.record import Change, Revision, Timing

RUN_TIME = (0.8, 1.2)
REVIEW_TIME = 0.1
FIRST_RUNS = (Purpose.SCREEN, Purpose.SHORT)


@dataclass(eq=False)
class Run:
    when: Timing
    revision: Revision
    purpose: Purpose


class Clock:
    """Every run counts against `runs`, whatever its purpose and even if it is cancelled. A short one counts in part."""

    def __init__(self, lab: Lab, runs: int) -> None:
        self.lab, self.runs_left, self.now = lab, float(runs), 0.0
        self.coded = deque(lab.code() for _ in range(lab.slots))
        self.numbers = count(1)
        self.running: list[Run] = []
        self.reviews: deque[tuple[float, Change]] = deque()

    def play(self) -> None:
        self._settle()
        while self.running or self.reviews:
            run = min(self.running, key=lambda run: run.when.ends, default=None)
            if run and not (self.reviews and self.reviews[0][0] < run.when.ends):
                self._finish(run)
            else:
                self.now, change = self.reviews.popleft()
                self.lab.waiting[change.id] = change
            self._settle()

    def _finish(self, run: Run) -> None:
        self.now = run.when.ends
        self.running.remove(run)
        self.lab.finished_runs += 1
        self._fill_slots()  # The slot does not wait to hear what its last run showed.
        self.lab.record(run.revision, run.purpose, run.when)

    def _settle(self) -> None:
        self.lab.closing = self._winding_down() and not any(run.purpose in FIRST_RUNS for run in self.running)
        self.lab.settle()
        self.lab.note_inflation()
        while self.lab.in_review:
            self.reviews.append((self.now + REVIEW_TIME, self.lab.in_review.pop(0)))
        while self.lab.cancelled:
            self._cancel(self.lab.cancelled.pop())
        self._fill_slots()
        if self.runs_left >= 1 and not self.running and not self.reviews:
            self._start(*self._next_screen())  # The rule had no use for the last runs.

    def _cancel(self, revision: Revision) -> None:
        revision.expect(-sum(run.revision is revision for run in self.running))
        self.running = [run for run in self.running if run.revision is not revision]

    def _winding_down(self) -> bool:
        """A climb's experiment limit lets open confirmations finish, so the last few runs are kept for them."""
        return self.runs_left <= 4 + self.lab.slots // 2

    def _fill_slots(self) -> None:
        while self.runs_left >= 1 and len(self.running) < self.lab.slots:
            if self._winding_down() and not self.lab.asked:
                return
            self._start(*(self.lab.asked.popleft() if self.lab.asked else self._next_screen()))

    def _start(self, revision: Revision, purpose: Purpose) -> None:
        share = self.lab.begin(revision, purpose)
        ends = self.now + share * self.lab.rng.uniform(*RUN_TIME)
        when = Timing(self.now, ends, next(self.numbers), self.lab.drift_now)
        self.running.append(Run(when, revision, purpose))
        self.runs_left -= share

    def _next_screen(self) -> tuple[Revision, Purpose]:
        self.coded.append(self.lab.code())
        return self.lab.first_run(self.coded.popleft())
