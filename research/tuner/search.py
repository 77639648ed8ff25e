"""Choosing the next values to try: a pure function of the trials so far.

The first few trials are random steps from main's values. After that, a Gaussian process picks among steps of several
lengths from the best values known. In a long search, some trials look for a better optimum far from the present one.
"""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from autolab.climbs.tuning.axes import Axis
from autolab.climbs.tuning.gaussian_process import Array, GaussianProcess
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import Value
from autolab.common.direction import Direction

STEP = 0.2  # STEP, VALLEY_RADIUS and OPTION_DISTANCE are fractions of a range.
STEP_SCALES = (0.25, 0.5, 1, 2)
OPTION_DISTANCE = 0.5
REDRAW_OPTION = 0.3  # The chance that a step draws a choice's option afresh.
OPTIMISM = 2  # In standard deviations.
WIDE_EVERY = 4
LOOK_ELSEWHERE_AFTER = 20
VALLEY_RADIUS = 0.25
CANDIDATES = 400
FEWEST_MODELLED = 4
MOST_MODELLED = 120

Values = Mapping[str, Value]


@dataclass(frozen=True)
class Trial:
    """Values that were tried. With no scores and no failure, the trial is still pending.

    `failed` marks any trial that was too poor to get a score, whether it crashed or was stopped early.
    """

    values: Values
    scores: tuple[float, ...]
    failed: bool = False

    @property
    def is_pending(self) -> bool:
        return not self.scores and not self.failed


def propose(
    ranges: Sequence[Range], start: Values, trials: Sequence[Trial], direction: Direction, seed: int
) -> dict[str, Value] | None:
    """Untried values by key, or None if none are left. `start` is main's values, and fills any that a trial lacks."""
    if not ranges:
        return None
    axes = [Axis.of(range_, start[range_.key]) for range_ in ranges]
    tried = {_in_order(axes, start, values) for values in (start, *(trial.values for trial in trials))}
    rng = np.random.default_rng([abs(seed), len(trials)])
    candidates = _candidates(axes, _History.of(axes, start, trials, direction), rng)
    found = next((values for values in candidates if values not in tried), None)
    return None if found is None else {range_.key: value for range_, value in zip(ranges, found, strict=True)}


@dataclass(frozen=True)
class _History:
    """The trials as points in the unit cube. Finished ones come best first, and a failure's loss is infinite."""

    axes: list[Axis]
    start: Array
    points: Array
    losses: Array
    runs: Array
    pending: Array

    @classmethod
    def of(cls, axes: list[Axis], start: Values, trials: Sequence[Trial], direction: Direction) -> Self:
        def points(of: Iterable[Values]) -> Array:
            rows = [list(map(Axis.position, axes, _in_order(axes, start, values))) for values in of]
            return np.array(rows, float).reshape(-1, len(axes))

        finished = sorted((trial for trial in trials if not trial.is_pending), key=lambda t: _loss(t, direction))
        return cls(
            axes=axes,
            start=points([start])[0],
            points=points(trial.values for trial in finished),
            losses=np.array([_loss(trial, direction) for trial in finished]),
            runs=np.array([max(len(trial.scores), 1) for trial in finished], float),
            pending=points(trial.values for trial in trials if trial.is_pending),
        )

    def __len__(self) -> int:
        return len(self.points) + len(self.pending)

    @property
    def best(self) -> Array:
        return np.asarray(self.points[0]) if np.isfinite(self.losses).any() else self.start

    def features(self, points: Array) -> Array:
        """The points as the Gaussian process sees them: any two options of a choice are equally far apart."""
        columns = [
            (np.floor(column * count) == np.arange(count)) * OPTION_DISTANCE / math.sqrt(2) if count else column
            for column, count in zip(points.T[:, :, None], (axis.categories for axis in self.axes), strict=True)
        ]
        return np.hstack(columns)

    def distances_from_best(self, points: Array) -> Array:
        """The root mean square over the settings."""
        offsets = self.features(points) - self.features(self.best[None])
        return np.asarray(np.linalg.norm(offsets, axis=1) / math.sqrt(len(self.axes)))


def _in_order(axes: list[Axis], start: Values, values: Values) -> tuple[Value, ...]:
    return tuple(values.get(axis.range.key, start[axis.range.key]) for axis in axes)


def _loss(trial: Trial, direction: Direction) -> float:
    if trial.failed or not all(map(math.isfinite, trial.scores)):
        return math.inf
    return -direction.gain(statistics.fmean(trial.scores), over=0)


def _candidates(axes: list[Axis], history: _History, rng: np.random.Generator) -> Iterator[tuple[Value, ...]]:
    """Values to try, most promising first. They can be exhausted only if every range is of integers or options."""
    for point in itertools.chain(_promising_points(history, rng), rng.random((CANDIDATES, len(axes)))):
        yield tuple(map(Axis.value, axes, point.tolist()))
    if all(axis.is_whole for axis in axes):
        yield from itertools.product(*(axis.whole_values()[: len(history) + 2] for axis in axes))
    else:
        for point in rng.random((CANDIDATES, len(axes))):
            yield tuple(axis.value(position, digits=8) for axis, position in zip(axes, point.tolist(), strict=True))


def _promising_points(history: _History, rng: np.random.Generator) -> Array:
    """Points in the order of their lower confidence bound, once there are enough trials to estimate that.

    Those whose nearest trial failed come last, since the process cannot know that a failure is a cliff.
    """
    if len(history.points) < FEWEST_MODELLED:
        is_outside = ((history.start < 0) | (history.start > 1)).all()  # Then main's values are no place to start.
        return history.start[:0] if is_outside else _steps(history.axes, history.best[None], [1], rng)
    features = history.features
    modelled = _modelled(history, rng)
    points = history.points[modelled]
    process = GaussianProcess.fit(features(points), history.losses[modelled], history.runs[modelled])
    best_points = points[np.argsort(process.expected(process.points))[:3]]
    looks_elsewhere = len(history) >= LOOK_ELSEWHERE_AFTER and len(history) % WIDE_EVERY == 0
    candidates = _far_points(history, rng) if looks_elsewhere else _steps(history.axes, best_points, STEP_SCALES, rng)
    at, pending = features(candidates), features(history.pending[-MOST_MODELLED:])
    bounds = process.expected(at) - OPTIMISM * process.standard_deviation(at, pending)
    nearest = np.linalg.norm(at[:, None] - process.points, axis=2).argmin(axis=1)
    order: NDArray[np.intp] = np.lexsort([bounds, np.isinf(history.losses[modelled][nearest])])
    return candidates[order]


def _modelled(history: _History, rng: np.random.Generator) -> NDArray[np.intp]:
    """Which trials to fit, since the cost grows with their cube: those nearest the best, and a sample of the rest."""
    near, far = np.split(np.argsort(history.distances_from_best(history.points)), [MOST_MODELLED // 2])
    return np.concatenate([near, rng.permutation(far)])[:MOST_MODELLED]


def _steps(axes: list[Axis], origins: Array, scales: Sequence[float], rng: np.random.Generator) -> Array:
    """Random points near the origins. A choice has no nearby option, so it is either kept or drawn afresh."""
    shape = (CANDIDATES, len(axes))
    starts = rng.choice(origins, CANDIDATES)
    moved = starts.clip(0, 1) + rng.choice(scales, (CANDIDATES, 1)) * rng.normal(0, STEP, shape)
    redrawn = np.where((rng.random(shape) < REDRAW_OPTION) | (starts < 0), rng.random(shape), starts)
    return np.where([axis.categories for axis in axes], redrawn, moved.clip(0, 1))


def _far_points(history: _History, rng: np.random.Generator) -> Array:
    """Random points outside the valley of the best values or, if it leaves no room, the farthest ones."""
    points = rng.random((CANDIDATES, len(history.axes)))
    distances = history.distances_from_best(points)
    return np.compress(distances >= min(VALLEY_RADIUS, distances.max()), points, axis=0)
