"""What the rule is given: the recorded runs of one climb, within one evaluation version."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from autolab.climbs.verdicts import thresholds
from autolab.common.direction import Direction
from autolab.scores.conditions import Condition


class Purpose(StrEnum):
    """Why a run was made, which decides how far its score can be trusted."""

    SCREEN = "screen"
    """An experiment's first run. Only good ones get further, so its score is biased in the experiment's favour."""
    CONFIRM = "confirm"
    REPEAT = "repeat"
    """A run of the baseline, or of a revision that is or was main. It selected nothing, so it is unbiased."""
    CHECK = "check"
    """A run for `autolab check`. The rule never sees one."""
    SHORT = "short"
    """A run of the `--screen` command. Only `short_runs.py` sees one."""


@dataclass(frozen=True)
class Reading:
    """One scored run."""

    score: float
    purpose: Purpose
    resolution: float = 0.0
    """The unit of the score's last printed digit."""
    limited: Mapping[str, float] = field(default_factory=dict)
    """The value of each name in `Policy.limits`."""
    is_count: bool = False
    """The score was printed as a whole number, so nothing was rounded away."""
    started_s: float = 0.0
    ended_s: float = 0.0
    """Both times are by the server's clock. Where they are left out, drift is not looked for."""
    number: int = 0
    """The run's position among all the climb's runs. Trends are fitted to this, since time also counts idle hours."""


@dataclass(frozen=True)
class Sample:
    """The runs of one revision on one hardware class, oldest first."""

    readings: tuple[Reading, ...] = ()
    pending: int = 0
    """Runs that are queued or running."""
    outdated: int = 0
    """How many earlier runs are left out of `readings`, because the score has drifted since."""


@dataclass(frozen=True)
class Policy:
    direction: Direction
    repeats: int | None = None
    """The most runs to spend on the baseline, or on one experiment. None leaves it to the rule."""
    min_gain: float = 0.0
    """A gain no larger than this never merges."""
    limits: tuple[Condition, ...] = ()
    """The noisy conditions. A run that fails any other kind never reaches the rule."""


@dataclass(frozen=True)
class Experiment:
    """An experiment with a scored screening run."""

    id: str
    screen: Reading
    base: Sample
    """The runs of the revision that the experiment is compared with, on the hardware class that screened it."""
    base_is_main: bool
    """Whether `base` is `Snapshot.main`: current main, on the reference class."""
    ran_on_main: bool
    """Whether the screened revision is current main plus this change, on the reference class."""
    is_trial: bool = False
    """Tuner trials set the same values, so they exclude one another."""
    tries: int = 0
    """How many failed confirmations the experiment has been part of."""


@dataclass(frozen=True)
class Confirmation:
    """The open confirmation: one experiment, or several combined, on current main and the reference class."""

    sample: Sample
    """The candidate's runs.

    The screening run is among them only if it ran this same revision on the reference class.
    """
    members: tuple[Experiment, ...]


@dataclass(frozen=True)
class Drift:
    """What repeats of main show about scores that move with no change of code. `drift.find_drift` works it out."""

    changes_s: tuple[float, ...] = ()
    """For each trend or jump that was found, oldest first, the start time of the first run at the new level."""
    first_and_last: tuple[float, float] | None = None
    """The earliest and the latest score of the revision that drifted last."""
    is_ongoing: bool = False
    """Drift was found, and too few runs have agreed since to say that it is over."""
    is_suspected: bool = False
    """Main's latest runs hint at drift, and do not prove it."""
    wants_run: bool = False
    """Another run of main would settle a suspicion, or help to measure a new level."""
    noise_sd: float = 0.0
    """The standard deviation of main's runs, with any drift removed."""
    noise_degrees_of_freedom: int = 0

    @property
    def since_s(self) -> float:
        """Runs that started earlier than this do not compare with today's."""
        return self.changes_s[-1] if self.changes_s else -math.inf


@dataclass(frozen=True)
class Snapshot:
    """The rule's input. The samples hold every run, and the rule itself drops those that `drift` has outdated."""

    policy: Policy
    main: Sample
    """Current main on the reference class."""
    history: tuple[Sample, ...]
    """Every sample on the reference class with two readings or more, oldest first. The noise is learned from it."""
    unscreened: tuple[Experiment, ...] = ()
    waiting: tuple[Experiment, ...] = ()
    """Promising, past review, and not in the open confirmation."""
    near_misses: tuple[Experiment, ...] = ()
    """Recent inconclusive experiments that could still be combined, and are not in the open confirmation."""
    confirmation: Confirmation | None = None
    slots: int = 1
    """Slots of the reference class that are online."""
    idle_slots: int = thresholds.BASELINE_RUNS
    """How many of them no run is running on or waiting for."""
    screened_on_main: int = 0
    """How many experiments have been screened since main last moved."""
    closing: bool = False
    """No more experiments are coming, so there is no point in waiting for near misses to gather."""
    has_spare_slots: bool = False
    """Nothing else is queued or will be proposed, so an extra run delays no other experiment."""
    main_is_held: bool = False
    """A person's merge or revert is being run, so nothing may be confirmed or merged."""
    drift: Drift = Drift()
    latest_screened: tuple[Experiment, ...] = ()
    """The last few experiments screened on the reference class, whatever their verdict. They can hint at drift."""
    runs_leave_files: bool = False
    """Runs write files outside their own folder, through which one could affect the next."""
