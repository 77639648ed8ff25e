"""Choosing the next values to try: a pure function of the trials so far.

Most trials are a local step from the best known values, picked by a Gaussian process. That makes the most of a few
dozen noisy runs, but stays near main's local optimum. So every fourth trial comes from Optuna's TPE sampler, which
searches the whole ranges.
"""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from autolab.climbs.tuning.axes import Axis
from autolab.climbs.tuning.gaussian_process import Array, GaussianProcess
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import Value
from autolab.common.direction import Direction

WIDE_EVERY = 4
LOOK_ELSEWHERE_AFTER = 20
STEP = 0.2  # STEP and VALLEY_RADIUS are fractions of each range.
VALLEY_RADIUS = 0.25
OPTION_DISTANCE = 0.5
REDRAW_OPTION = 0.3
FIRST_STEP = 1
SCALES = (0.25, 0.5, 1)
OPTIMISM = 1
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


def _in_order(axes: list[Axis], start: Values, values: Values) -> tuple[Value, ...]:
    return tuple(values.get(axis.range.key, start[axis.range.key]) for axis in axes)


def _loss(trial: Trial, direction: Direction) -> float:
    if trial.failed or not all(map(math.isfinite, trial.scores)):
        return math.inf
    return -direction.gain(statistics.fmean(trial.scores), over=0)


def _candidates(axes: list[Axis], history: _History, rng: np.random.Generator) -> Iterator[tuple[Value, ...]]:
    """Values to try, most promising first. They can be exhausted only if every range is of integers or options."""
    # If main's values are outside every range they give no starting point, so begin with a global search.
    is_outside = len(history) < WIDE_EVERY and ((history.start < 0) | (history.start > 1)).all()
    global_points = (
        [_global_point(history, rng)] if is_outside or (len(history) and len(history) % WIDE_EVERY == 0) else []
    )
    for point in itertools.chain(global_points, _local_points(history, rng), rng.random((CANDIDATES, len(axes)))):
        yield tuple(map(Axis.value, axes, point.tolist()))
    if all(axis.is_whole for axis in axes):
        yield from itertools.product(*(axis.whole_values()[: len(history) + 2] for axis in axes))
    else:
        for point in rng.random((CANDIDATES, len(axes))):
            yield tuple(axis.value(position, digits=8) for axis, position in zip(axes, point.tolist(), strict=True))


def _local_points(history: _History, rng: np.random.Generator) -> Iterator[Array]:
    """Random steps from the best points, ordered by their lower confidence bound (mean minus standard deviation)."""
    if len(history.points) < FEWEST_MODELLED:
        yield from _steps(history.axes, history.best[None], [FIRST_STEP], rng)
        return
    features = history.features
    nearest = np.argsort(np.linalg.norm(features(history.points) - features(history.best[None]), axis=1))
    points, losses, runs = (known[nearest[:MOST_MODELLED]] for known in (history.points, history.losses, history.runs))
    process = GaussianProcess.fit(features(points), losses, runs, rng)
    candidates = _steps(history.axes, points[np.argsort(process.expected(process.points))[:3]], SCALES, rng)
    at, pending = features(candidates), features(history.pending[-MOST_MODELLED:])
    yield from candidates[np.argsort(process.expected(at) - OPTIMISM * process.standard_deviation(at, pending))]


def _steps(axes: list[Axis], origins: Array, scales: Sequence[float], rng: np.random.Generator) -> Array:
    """Random points near the origins. A choice has no nearby option, so it is either kept or drawn afresh."""
    shape = (CANDIDATES, len(axes))
    starts = rng.choice(origins, CANDIDATES)
    moved = starts.clip(0, 1) + rng.choice(scales, (CANDIDATES, 1)) * rng.normal(0, STEP, shape)
    redrawn = np.where((rng.random(shape) < REDRAW_OPTION) | (starts < 0), rng.random(shape), starts)
    return np.where([axis.categories for axis in axes], redrawn, moved.clip(0, 1))


def _global_point(history: _History, rng: np.random.Generator) -> Array:
    """TPE's choice, from a study rebuilt in memory. Pending trials count as failures, which keeps it away from them."""
    import optuna  # Slow to import, and most processes never tune.
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    options = [[axis.position(option) for option in axis.range.options[: axis.categories]] for axis in history.axes]
    space = {
        str(index): CategoricalDistribution(positions) if positions else FloatDistribution(0, 1)
        for index, positions in enumerate(options)
    }
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)), multivariate=True)
    study = optuna.create_study(sampler=sampler)
    points = np.vstack([history.points, history.pending]).clip(0, 1).tolist()
    losses = [*_losses_for_tpe(history).tolist(), *[math.inf] * len(history.pending)]
    for point, loss in zip(points, losses, strict=True):
        if all(position in allowed for position, allowed in zip(point, options, strict=True) if allowed):
            params = dict(zip(space, point, strict=True))
            study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=loss))
    chosen = study.ask(space).params
    return np.array([chosen[name] for name in space])


def _losses_for_tpe(history: _History) -> Array:
    """After enough trials, points near the best one count as failures, so that TPE explores the next best region."""
    if len(history) < LOOK_ELSEWHERE_AFTER:
        return history.losses
    distances = np.sqrt(((history.points - history.best) ** 2).mean(axis=1))
    return np.where(distances < VALLEY_RADIUS, math.inf, history.losses)
