"""Telling a candidate's gain from drift, before it merges."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.policy import is_cheaper
from autolab.climbs.verdicts.samples import in_order, just_after, just_before, mean, repeats, resolution, started_since
from autolab.climbs.verdicts.screening import promising_screens
from autolab.climbs.verdicts.snapshot import Confirmation, Drift, Reading, Sample
from autolab.common.direction import Direction


class Finding(Enum):
    NONE = auto()
    RUN_MAIN = auto()
    """Main's earlier runs may be out of date, and another run would show it."""
    MAIN_CAUGHT_UP = auto()
    KEEPS_IMPROVING = auto()
    """The candidate's own runs keep improving, while main's stay level."""


class Bracket(NamedTuple):
    """A candidate's runs, with the run of main just before each and the one just after."""

    runs: Sequence[Reading]
    before: Sample
    after: Sample


def between_runs_of_main(fresh: Sequence[Reading], main: Sample) -> Bracket | None:
    """Pair each run with main's runs before and after it. None until main has run after them all.

    Of several runs between the same two runs of main, the last is used.
    """
    rows = {}
    for run in in_order(fresh):
        if (after := just_after(main.readings, run)) is None:
            return None
        rows[after.started_s] = run, just_before(main.readings, run) or in_order(main.readings)[0], after
    runs, befores, afters = zip(*rows.values(), strict=True)
    return Bracket(runs, Sample(befores), Sample(afters))


def check_for_drift(comparator: Comparator, confirmation: Confirmation) -> Finding:
    """Check a candidate that has beaten main, in a climb whose score is not known to be drifting now."""
    runs, main = (
        started_since(confirmation.sample.readings, comparator.drift.since_s),
        comparator.snapshot.main.readings,
    )
    fresh = in_order(repeats(Sample(tuple(runs))))
    if keeps_improving(runs, comparator.policy.direction, comparator.drift):
        return Finding.KEEPS_IMPROVING if started_since(main, fresh[0].ended_s) else Finding.RUN_MAIN
    if later := started_since(main, max(run.ended_s for run in fresh)):
        return _compare_with_later_runs(comparator, fresh, later)
    if comparator.drift.is_suspected or comparator.drift.changes_s or comparator.snapshot.runs_leave_files:
        return Finding.RUN_MAIN
    if is_cheaper(comparator.policy) or (
        not comparator.snapshot.has_spare_slots and _others_score_like_main(comparator, confirmation, fresh)
    ):
        return Finding.NONE
    return Finding.RUN_MAIN


def keeps_improving(runs: Sequence[Reading], direction: Direction, drift: Drift) -> bool:
    """Whether each of a candidate's runs beat the one before, by more than main's noise explains."""
    sd = max(drift.noise_sd, resolution(runs) / 2)
    steps = [direction.gain(later.score, over=earlier.score) for earlier, later in pairwise(in_order(runs))]
    return bool(steps) and min(steps) > 0 and steps[-1] > sd and sum(steps) > thresholds.OTHER_SCORE_SDS * sd


def _compare_with_later_runs(comparator: Comparator, fresh: Sequence[Reading], later: Sequence[Reading]) -> Finding:
    """Main's later runs must be nearer to its earlier ones than to the candidate's, or else clearly lose to those.

    Where drift has come back before, it may well be going on too slowly to see, so they must clearly lose.
    """
    earlier = tuple(run for run in comparator.snapshot.main.readings if run not in later)
    margin = comparator.margin(fresh, Sample(tuple(later)))
    has_held = not earlier or margin.size > comparator.gain(fresh, Sample(earlier)) / 2
    if margin.z > thresholds.CLEAR_Z or (has_held and len(comparator.drift.changes_s) < 2):
        return Finding.NONE
    return Finding.RUN_MAIN if len(later) < thresholds.DRIFT_CHECK_RUNS else Finding.MAIN_CAUGHT_UP


def _others_score_like_main(comparator: Comparator, confirmation: Confirmation, fresh: Sequence[Reading]) -> bool:
    """Whether other runs since the gain was first seen scored as main used to. That saves a run of main.

    Drift would have improved their scores too. Experiments that are clearly worse show nothing either way.
    """
    main, screens = comparator.snapshot.main, promising_screens(comparator, confirmation)
    since_s = max(screen.ended_s for screen in screens) if screens else fresh[0].started_s
    others = [each for each in comparator.snapshot.latest_screened if each.screen.started_s >= since_s]
    gains = [comparator.screened_gain(each) for each in others if each.base.readings]
    gains += [comparator.gain([run], main) for run in started_since(main.readings, since_s)]
    near = thresholds.SAME_SCORE_SDS * comparator.sd
    unharmed = [gain for gain in gains if gain >= -near]
    return bool(unharmed) and mean(unharmed) <= min(near, comparator.gain(fresh, main) / 2)
