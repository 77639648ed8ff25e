"""The record of a simulated climb: what the server would store, and the truth that it would not know."""

from dataclasses import dataclass, field
from typing import NamedTuple

from autolab.climbs.verdicts.snapshot import Experiment, Reading, Sample


class Timing(NamedTuple):
    starts: float
    ends: float
    number: int
    drift: float
    """What the runs that had finished when it started add to its score."""


UNTIMED = Timing(0, 0, 0, 0)


@dataclass(eq=False)
class Revision:
    true_score: float
    sd: float
    changes: tuple["Change", ...] = ()
    """Every change since the baseline."""
    sample: Sample = field(default_factory=Sample)

    def expect(self, runs: int) -> None:
        self.sample = Sample(self.sample.readings, self.sample.pending + runs)

    def record(self, reading: Reading) -> None:
        self.sample = Sample((*self.sample.readings, reading), self.sample.pending - 1)


@dataclass(eq=False)
class Change:
    id: str
    effect: float
    base: Revision
    revision: Revision = field(init=False)
    tries: int = 0
    clashes: dict[str, float] = field(default_factory=dict)

    def seen_from(self, main: Revision) -> Experiment:
        current = self.base is main
        screen = self.revision.sample.readings[0]
        return Experiment(self.id, screen, self.base.sample, current, current, tries=self.tries)
