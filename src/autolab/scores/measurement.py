"""What to read from a run, and what was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from autolab.common.direction import Direction
from autolab.scores.conditions import Condition


@dataclass(frozen=True)
class Scoring:
    metric: str
    direction: Direction
    pick: Literal["last", "best"] = "last"
    regex: str = ""
    """If set, its one group is the metric's value, and the metric's name is not looked for."""
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, metric: str, direction: str, pick: Literal["last", "best"], regex: str, require: list[str]) -> Self:
        """Build from a climb's settings, in the API's format."""
        return cls(metric, Direction(direction), pick, regex, tuple(map(Condition.parse, require)))


@dataclass(frozen=True)
class StepCurve:
    """The score by training step."""

    counter: str
    """`step`, `iter` or `epoch`."""
    points: Sequence[tuple[float, float]]
    total: float = 0
    """The number of steps that the run says it will take, or 0."""


@dataclass(frozen=True)
class Measurement:
    """The score and metrics of one run. Every number is finite, so that it can be sent as JSON."""

    score: float | None = None
    problem: Literal["", "no_metric", "not_finite"] = ""
    """Why there is no score."""
    line: str = ""
    """The line that the score, or the value that was not finite, came from."""
    resolution: float = 0.0
    """The unit of the score's last printed digit: 0.001 for 3.280."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The last value of every name seen."""
    series: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Each name's values with their position in its sequence, thinned evenly when there are many."""
    limited: dict[str, float] = field(default_factory=dict)
    """The value of each metric that has an inequality condition, keyed by its name in that condition."""
    unmet: list[str] = field(default_factory=list)
    """One short phrase for each condition whose name is missing or not finite, or whose == or != failed."""
    by_step: StepCurve | None = None
