"""When main, or the base of an experiment, needs more runs."""

import math

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import MeasureBase, MeasureMain
from autolab.climbs.verdicts.policy import allowed_runs, baseline_is_measured, is_cheaper
from autolab.climbs.verdicts.samples import repeats, started_since
from autolab.climbs.verdicts.screening import loses_plainly
from autolab.climbs.verdicts.snapshot import Experiment, Purpose, Snapshot


def can_judge(comparator: Comparator) -> bool:
    """Whether verdicts can be given: they wait for the baseline, and for runs of main that check for drift.

    A later main needs only one run, since the noise is known by then.
    """
    main, drift = comparator.snapshot.main, comparator.drift
    is_in_question = drift.wants_run or (drift.is_suspected and not drift.is_ongoing)
    return _has_baseline(comparator) and bool(main.readings) and not (is_in_question and main.pending)


def measure_drift(comparator: Comparator) -> MeasureMain | None:
    """Run main to check for drift or, while the score drifts, to give a screening run a recent one to compare with."""
    snapshot = comparator.snapshot
    if snapshot.main.pending or comparator.policy.repeats == 1:
        return None
    if comparator.drift.is_ongoing and any(
        each.base_is_main and not each.base.readings for each in snapshot.unscreened
    ):
        return MeasureMain(1)
    if is_cheaper(comparator.policy) and not snapshot.confirmation:
        return None
    # One at a time: runs that start together find the same state, and would agree however it drifts.
    return MeasureMain(1) if comparator.drift.wants_run or _screens_agree_on_another_score(comparator) else None


def _screens_agree_on_another_score(comparator: Comparator) -> bool:
    """Whether the latest experiments all differ from main by about the same large amount.

    Different ideas seldom have the same large effect. More likely the score has drifted since main last ran.
    """
    latest = [each for each in comparator.snapshot.latest_screened if each.base_is_main and each.base.readings]
    if len(latest) < thresholds.LATEST_SCREENS or comparator.noise is None:
        return False
    if started_since(comparator.all_runs_of_main.readings, min(each.screen.ended_s for each in latest)):
        return False
    gains = [comparator.screened_gain(each) for each in latest]
    agree = max(gains) - min(gains) <= thresholds.OTHER_SCORE_SDS * comparator.sd
    return agree and min(map(abs, gains)) > thresholds.OTHER_SCORE_SDS * comparator.sd


def measure_main(comparator: Comparator, least_repeats: int = 0) -> MeasureMain | None:
    main = comparator.snapshot.main
    runs = allowed_runs(comparator.policy, _wanted_runs(comparator, least_repeats)) - len(main.readings) - main.pending
    return MeasureMain(runs) if runs > 0 else None


def measure_base(snapshot: Snapshot) -> MeasureBase | None:
    for experiment in *snapshot.unscreened, *snapshot.waiting:
        if not (experiment.base.readings or experiment.base.pending or experiment.base_is_main):
            return MeasureBase(experiment.id, runs=1)
    return None


def _has_baseline(comparator: Comparator) -> bool:
    return bool(comparator.drift.changes_s) or any(
        baseline_is_measured(comparator.policy, sample) for sample in comparator.history
    )


def _wanted_runs(comparator: Comparator, least_repeats: int) -> int:
    if comparator.drift.is_ongoing:
        return 1  # More would be out of date before they were used.
    noises = [noise for noise in (comparator.noise, *comparator.limits.noises.values()) if noise and noise.sd]
    if not noises:
        return 1 if _has_baseline(comparator) else _for_noise(comparator, thresholds.VERDICT_RUNS)
    known = _has_baseline(comparator) and all(
        noise.degrees_of_freedom >= thresholds.BASELINE_RUNS - 1 for noise in noises
    )
    unconfirmed = not repeats(comparator.snapshot.main)  # Its one run selected it, and may have been a fluke.
    before_merge = sum(reading.purpose is not Purpose.REPEAT for reading in comparator.snapshot.main.readings)
    for_use = int(thresholds.MAIN_REPEATS_PER_ROOT_SCREEN * math.sqrt(comparator.snapshot.screened_on_main))
    for_noise = 1 if known else _for_noise(comparator, thresholds.BASELINE_RUNS)
    return max(for_noise, before_merge + max(for_use, least_repeats, int(unconfirmed)))


def _for_noise(comparator: Comparator, wanted: int) -> int:
    """Runs that only teach the noise wait for a verdict that needs them, or for a slot with nothing else to run."""
    snapshot = comparator.snapshot
    members = snapshot.confirmation.members if snapshot.confirmation else ()
    at_stake = [
        each for each in (*snapshot.unscreened, *snapshot.waiting, *members) if not loses_plainly(comparator, each)
    ]
    if not _has_baseline(comparator):
        needed = (
            thresholds.VERDICT_RUNS if at_stake or snapshot.screened_on_main >= thresholds.SCREENS_ON_ONE_RUN else 1
        )
    else:
        needed = wanted if any(not _wins_plainly(comparator, each) for each in at_stake) else 1
    return min(wanted, max(needed, len(snapshot.main.readings) + snapshot.main.pending + snapshot.idle_slots))


def _wins_plainly(comparator: Comparator, experiment: Experiment) -> bool:
    is_comparable = bool(experiment.base.readings) and not comparator.policy.limits
    return is_comparable and comparator.screened_gain(experiment) > thresholds.UNMISTAKABLE_SDS * comparator.sd
