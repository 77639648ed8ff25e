"""When main, or the base of an experiment, needs more runs."""

import math

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Yardstick
from autolab.climbs.verdicts.decisions import MeasureBase, MeasureMain
from autolab.climbs.verdicts.policy import allowed_runs, baseline_is_measured, is_cheaper
from autolab.climbs.verdicts.samples import repeats, started_since
from autolab.climbs.verdicts.snapshot import Purpose, Snapshot


def can_judge(stick: Yardstick) -> bool:
    """Verdicts wait for the baseline, and for any runs of main that will settle a question of drift.

    A later main needs only one run, since the noise is known by then.
    """
    main, drift = stick.snapshot.main, stick.drift
    is_in_question = drift.wants_run or (drift.is_suspected and not drift.is_ongoing)
    return _has_baseline(stick) and bool(main.readings) and not (is_in_question and main.pending)


def measure_drift(stick: Yardstick) -> MeasureMain | None:
    """Run main to settle a question of drift, or to give a screening run its match while the score drifts."""
    snapshot = stick.snapshot
    if snapshot.main.pending or stick.policy.repeats == 1:
        return None
    if stick.drift.is_ongoing and any(each.base_is_main and not each.base.readings for each in snapshot.unscreened):
        return MeasureMain(1)
    if is_cheaper(stick.policy) and not snapshot.confirmation:
        return None
    # One at a time: runs that start together find the same state, and would agree however it drifts.
    return MeasureMain(1) if stick.drift.wants_run or _screens_agree_on_another_score(stick) else None


def _screens_agree_on_another_score(stick: Yardstick) -> bool:
    """Different ideas seldom have the same large effect. More likely the score has moved since main last ran."""
    latest = [each for each in stick.snapshot.latest_screened if each.base_is_main and each.base.readings]
    if len(latest) < thresholds.LATEST_SCREENS or stick.noise is None:
        return False
    if started_since(stick.all_runs_of_main.readings, min(each.screen.ended_s for each in latest)):
        return False
    gains = [stick.screened_gain(each) for each in latest]
    agree = max(gains) - min(gains) <= thresholds.OTHER_SCORE_SDS * stick.sd
    return agree and min(map(abs, gains)) > thresholds.OTHER_SCORE_SDS * stick.sd


def measure_main(stick: Yardstick, least_repeats: int = 0) -> MeasureMain | None:
    main = stick.snapshot.main
    runs = allowed_runs(stick.policy, _wanted_runs(stick, least_repeats)) - len(main.readings) - main.pending
    return MeasureMain(runs) if runs > 0 else None


def measure_base(snapshot: Snapshot) -> MeasureBase | None:
    for experiment in *snapshot.unscreened, *snapshot.waiting:
        if not (experiment.base.readings or experiment.base.pending or experiment.base_is_main):
            return MeasureBase(experiment.id, runs=1)
    return None


def _has_baseline(stick: Yardstick) -> bool:
    return bool(stick.drift.changes_s) or any(baseline_is_measured(stick.policy, sample) for sample in stick.history)


def _wanted_runs(stick: Yardstick, least_repeats: int) -> int:
    if stick.drift.is_ongoing:
        return 1  # More would be out of date before they were used.
    noises = [noise for noise in (stick.noise, *stick.limits.noises.values()) if noise and noise.sd]
    if not noises:
        return 1 if _has_baseline(stick) else thresholds.VERDICT_RUNS
    known = _has_baseline(stick) and all(noise.degrees_of_freedom >= thresholds.BASELINE_RUNS - 1 for noise in noises)
    unconfirmed = not repeats(stick.snapshot.main)  # Its one run selected it, and may have been a fluke.
    before_merge = sum(reading.purpose is not Purpose.REPEAT for reading in stick.snapshot.main.readings)
    for_use = int(thresholds.MAIN_REPEATS_PER_ROOT_SCREEN * math.sqrt(stick.snapshot.screened_on_main))
    return max(1 if known else thresholds.BASELINE_RUNS, before_merge + max(for_use, least_repeats, int(unconfirmed)))
