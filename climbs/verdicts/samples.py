"""Plain arithmetic on the runs of one revision."""

import math
from collections.abc import Sequence

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.snapshot import Purpose, Reading, Sample


def values(readings: Sequence[Reading], name: str | None = None) -> list[float]:
    """The scores, or the values of the metric `name` in a condition."""
    if name is None:
        return [reading.score for reading in readings]
    return [reading.limited[name] for reading in readings if name in reading.limited]


def repeats(sample: Sample) -> list[Reading]:
    """The readings without the screening run, which was picked for being good."""
    return [reading for reading in sample.readings if reading.purpose is not Purpose.SCREEN]


def mean(numbers: Sequence[float]) -> float:
    """The mean, computed so that identical numbers give exactly that number, which `sum / len` may not."""
    first = numbers[0]
    return first + sum([number - first for number in numbers]) / len(numbers)


def sd(numbers: Sequence[float]) -> float:
    """The standard deviation of two numbers or more. A diverged run's huge score does not overflow it."""
    return math.dist(numbers, [mean(numbers)] * len(numbers)) / math.sqrt(len(numbers) - 1)


def resolution(readings: Sequence[Reading]) -> float:
    """The unit of the last printed digit. The smallest is used, since many scripts leave out trailing zeros."""
    return min([reading.resolution for reading in readings], default=0.0)


def usual_resolution(history: Sequence[Sample]) -> float:
    """The resolution of the newest sample. Earlier mains count too, until enough different scores show it.

    A single 0.75 may be 0.7500 without its zeros.
    """
    readings = list(history[-1].readings)
    for sample in reversed(history[:-1]):
        if len(set(values(readings))) >= thresholds.SCORES_TO_SHOW_DIGITS:
            break
        readings += [reading for reading in sample.readings if reading.purpose is Purpose.REPEAT]
    return resolution(readings)


def rounding(readings: Sequence[Reading]) -> float:
    """The step to which the scores were rounded. Zero for a count."""
    return 0.0 if all(reading.is_count for reading in readings) else resolution(readings)


def drop_outlier(numbers: list[float]) -> list[float]:
    """Drop one extreme outlier, such as a diverged run, if enough other runs agree to show that it is one."""
    if len(numbers) < thresholds.BASELINE_RUNS:
        return numbers
    centre = mean(numbers)
    rest = list(numbers)
    rest.remove(furthest := max(numbers, key=lambda number: abs(number - centre)))
    return rest if abs(furthest - mean(rest)) > thresholds.WILD_SDS * sd(rest) > 0 else numbers


def in_order(readings: Sequence[Reading]) -> list[Reading]:
    """The readings sorted by start time, which need not be the order of their seeds."""
    return sorted(readings, key=_start)


def started_since(readings: Sequence[Reading], time_s: float) -> list[Reading]:
    return [reading for reading in readings if reading.started_s >= time_s]


def just_before(readings: Sequence[Reading], run: Reading) -> Reading | None:
    """The last of the readings that had ended when `run` started."""
    return max((each for each in readings if each.ended_s <= run.started_s), key=_start, default=None)


def just_after(readings: Sequence[Reading], run: Reading) -> Reading | None:
    """The first of the readings that started once `run` had ended."""
    return min(started_since(readings, run.ended_s), key=_start, default=None)


def _start(reading: Reading) -> float:
    return reading.started_s
