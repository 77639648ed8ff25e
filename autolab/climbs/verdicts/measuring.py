"""When main, or the base of an experiment, needs more runs."""

import math

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts.decisions import MeasureBase, MeasureMain
from autolab.climbs.verdicts.policy import allowed_runs, baseline_is_measured
from autolab.climbs.verdicts.samples import repeats
from autolab.climbs.verdicts.snapshot import Purpose, Snapshot
from autolab.climbs.verdicts.yardstick import Yardstick


def can_judge(stick: Yardstick) -> bool:
    """Verdicts wait for the baseline. A later main needs only one run, since the noise is known by then."""
    return _has_baseline(stick) and bool(stick.snapshot.main.readings)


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
    return any(baseline_is_measured(stick.policy, sample) for sample in stick.history)


def _wanted_runs(stick: Yardstick, least_repeats: int) -> int:
    noises = [noise for noise in (stick.noise, *stick.limits.noises.values()) if noise and noise.sd]
    if not noises:
        return 1 if _has_baseline(stick) else bars.VERDICT_RUNS
    known = _has_baseline(stick) and all(noise.degrees_of_freedom >= bars.BASELINE_RUNS - 1 for noise in noises)
    unconfirmed = not repeats(stick.snapshot.main)  # Its one run selected it, and may have been a fluke.
    before_merge = sum(reading.purpose is not Purpose.REPEAT for reading in stick.snapshot.main.readings)
    for_use = int(bars.MAIN_REPEATS_PER_ROOT_SCREEN * math.sqrt(stick.snapshot.screened_on_main))
    return max(1 if known else bars.BASELINE_RUNS, before_merge + max(for_use, least_repeats, int(unconfirmed)))
