"""Drift: the score of unchanged code trends or jumps, as when each run resumes the last one's checkpoint."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import pairwise, takewhile
from typing import NamedTuple

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.samples import drop_outlier, in_order, repeats
from autolab.climbs.verdicts.snapshot import Drift, Purpose, Sample
from autolab.climbs.verdicts.trends import Point, find_movement, noise_around_trend


class _Scan(NamedTuple):
    """What one revision's runs show."""

    starts: tuple[int, ...] = ()
    """For each trend or jump, the index of the first run at the new level."""
    suspicious_runs: int = 0
    """How many of the latest runs in a row have hinted at a further trend or jump."""
    noise: Noise | None = None
    """The noise of the runs since the last trend or jump, pooled with that of earlier revisions."""


def find_drift(history: Iterable[Sample], main: Sample) -> Drift:
    """Read the runs of every revision that is or was main, in the order in which they ran."""
    of_main = _points(main)
    series = sorted(filter(None, {of_main, *map(_points, history)}))
    changes: list[tuple[float, tuple[Point, ...]]] = []
    scan = main_scan = _Scan()
    for points in series:
        scan = _scan(points, scan.noise)
        changes += [(points[start].time_s, points) for start in scan.starts]
        main_scan = scan if points == of_main else main_scan
    hints = main_scan.suspicious_runs
    has_fresh_hint = 0 < hints <= thresholds.DRIFT_CHECK_RUNS
    noise = scan.noise or Noise(0.0, 0)
    if not changes:
        return Drift(
            is_suspected=bool(hints) or _is_short_baseline_monotonic(main),
            wants_run=has_fresh_hint,
            noise_sd=noise.sd,
            noise_degrees_of_freedom=noise.degrees_of_freedom,
        )
    since_s, drifted = max(changes)
    is_steady = _agreements_since(series, since_s) >= thresholds.STEADY_DEGREES_OF_FREEDOM[len(changes) > 1]
    is_ongoing = not is_steady or bool(hints)
    if is_ongoing:
        noise = noise_around_trend(series, thresholds.DRIFT_NOISE_RUNS)
    # Only the first change has main measured again at once. If every one did, a lasting trend would take all the runs.
    wants_run = has_fresh_hint if is_steady else len(changes) == 1
    return Drift(
        changes_s=tuple(sorted(time_s for time_s, _ in changes)),
        first_and_last=(drifted[0].score, drifted[-1].score),
        is_ongoing=is_ongoing,
        is_suspected=bool(hints),
        wants_run=wants_run,
        noise_sd=noise.sd,
        noise_degrees_of_freedom=noise.degrees_of_freedom,
    )


class Drifts:
    """The `changes_s` of `find_drift` for a long history, testing only the runs that follow what `earlier` saw."""

    def __init__(self, history: Mapping[int, Sample], earlier: "Drifts | None" = None) -> None:
        seen, points = (earlier._history, earlier._points) if earlier else ({}, {})
        self._history: Mapping[int, Sample] = history
        self._points: dict[int, tuple[Point, ...]] = points | {
            key: _points(sample) for key, sample in history.items() if seen.get(key) is not sample
        }
        self._series: list[tuple[Point, ...]] = sorted(filter(None, map(self._points.get, history)))
        same = len(list(takewhile(bool, map(operator.is_, self._series, earlier._series)))) if earlier else 0
        self._scans: list[_Scan] = earlier._scans[:same] if earlier else []
        for each in self._series[same:]:
            self._scans.append(_scan(each, self._scans[-1].noise if self._scans else None))
        scanned = zip(self._series, self._scans, strict=True)
        self.changes_s = tuple(sorted(each[start].time_s for each, scan in scanned for start in scan.starts))


def noise_under(drift: Drift) -> Noise:
    return Noise(drift.noise_sd, drift.noise_degrees_of_freedom)


def _points(sample: Sample) -> tuple[Point, ...]:
    """The runs to test for drift, without screening runs, which were selected for being lucky.

    A candidate that was never main has none: its runs may differ only because it is noisier.
    """
    if not any(reading.purpose is Purpose.REPEAT for reading in sample.readings):
        return ()
    timed = [run for run in in_order(repeats(sample)) if run.ended_s]
    return tuple([Point(run.started_s, run.number, run.score, run.resolution) for run in timed])


@lru_cache(maxsize=1024)
def _scan(points: tuple[Point, ...], known: Noise | None) -> _Scan:
    """Test for drift after each run in turn. Once a trend or jump is proved, start again from the new level."""
    starts: list[int] = []
    start, suspicious_runs, was_clear = 0, 0, False
    for end in range(2, len(points) + 1):
        runs = points[start:end]
        movement, is_enough = find_movement(runs, known), len(runs) >= thresholds.BASELINE_RUNS
        is_baseline = known is None and not starts and is_enough
        is_unlikely = movement.p < (thresholds.BASELINE_SUSPECTED_P if is_baseline else thresholds.DRIFT_SUSPECTED_P)
        suspicious_runs = suspicious_runs + 1 if is_unlikely or (is_enough and _is_monotonic(runs)) else 0
        is_clear = movement.p < thresholds.DRIFT_P
        if is_clear and is_enough and (was_clear or not movement.is_last_run_alone):
            starts.append(start := start + movement.start)
            suspicious_runs, is_clear = 0, False
        was_clear = is_clear
    return _Scan(tuple(starts), suspicious_runs, _with_noise_of(points[start:], known))


def _with_noise_of(points: Sequence[Point], known: Noise | None) -> Noise | None:
    if len(points) < 2:
        return known
    pooled = reduce(Noise.pooled_with, filter(None, [Noise.of(drop_outlier([point.score for point in points])), known]))
    return Noise(pooled.sd, min(pooled.degrees_of_freedom, thresholds.MEMORY_DEGREES_OF_FREEDOM))


def _agreements_since(series: Sequence[Sequence[Point]], since_s: float) -> int:
    """How many runs since the last change repeat an earlier one. Each revision's first has none to agree with."""
    runs_since = [sum(point.time_s >= since_s for point in points) for points in series]
    return sum(runs - 1 for runs in runs_since if runs)


def _is_short_baseline_monotonic(main: Sample) -> bool:
    """Whether a baseline's three or four runs only rise or only fall. So few can hint at a trend, but not prove it."""
    if any(reading.purpose is not Purpose.REPEAT for reading in main.readings):
        return False
    points = _points(main)
    return thresholds.VERDICT_RUNS <= len(points) < thresholds.BASELINE_RUNS and _is_monotonic(points)


def _is_monotonic(points: Sequence[Point]) -> bool:
    steps = [later.score - earlier.score for earlier, later in pairwise(points)]
    return min(steps) > 0 or max(steps) < 0
