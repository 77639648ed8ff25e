"""What the rule can ask for. The caller carries a decision out, and asks again with a new snapshot."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    LOSS = "loss"
    """The experiment is discarded."""
    NEAR_MISS = "near_miss"
    """The experiment ends inconclusive, and may be combined later."""
    PROMISING = "promising"


@dataclass(frozen=True)
class Evidence:
    """The numbers behind a verdict, in the metric's own units."""

    scores: tuple[float, ...]
    base_scores: tuple[float, ...]
    gain: float
    """Positive is better, whatever the direction."""
    interval: tuple[float, float] | None
    """A 90% interval for the gain. None where the noise is unknown or there is none."""
    noise: float | None
    one_seed_only: bool = False
    remark: str = ""
    """One sentence for people, where something other than the size of the gain decided."""


@dataclass(frozen=True)
class MeasureMain:
    runs: int


@dataclass(frozen=True)
class MeasureBase:
    """Run an experiment's base on the hardware class that screened it."""

    experiment: str
    runs: int


@dataclass(frozen=True)
class Classify:
    """Say what an unscreened experiment's run showed."""

    experiment: str
    outcome: Outcome
    evidence: Evidence


@dataclass(frozen=True)
class Drop:
    """End a waiting experiment without confirming it."""

    experiment: str
    outcome: Outcome
    evidence: Evidence


@dataclass(frozen=True)
class MergeOutright:
    """Merge a waiting experiment on its one run on current main. Only `--repeats 1` does this."""

    experiment: str
    evidence: Evidence


@dataclass(frozen=True)
class Open:
    """Open a confirmation of these waiting experiments and near misses, best first. One that conflicts is left out."""

    members: tuple[str, ...]


@dataclass(frozen=True)
class Repeat:
    """Run the open confirmation again."""

    runs: int


@dataclass(frozen=True)
class Accept:
    """Merge the open confirmation. Its runs that have not started are dropped; the others become main's."""

    evidence: Evidence


@dataclass(frozen=True)
class Reject:
    """Close the open confirmation, and cancel its runs.

    A lone waiting experiment ends with `outcome`. The members of a combination go back to where they came from.
    Either way, each member's `tries` goes up by one.
    """

    outcome: Outcome
    evidence: Evidence


Decision = MeasureMain | MeasureBase | Classify | Drop | MergeOutright | Open | Repeat | Accept | Reject
