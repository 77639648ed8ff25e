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
from autolab.climbs.tuning.numbers import Number
from autolab.climbs.tuning.ranges import Range
from autolab.common.direction import Direction

WIDE_EVERY = 4
LOOK_ELSEWHERE_AFTER = 20
STEP = 0.2  # STEP and VALLEY_RADIUS are fractions of each range.
VALLEY_RADIUS = 0.25
CANDIDATES = 400
FEWEST_MODELLED = 4
MOST_MODELLED = 120

Values = Mapping[str, Number]


@dataclass(frozen=True)
class Trial:
    """Values that were tried. With no scores and no failure, the trial is still pending."""

    values: Values
    scores: tuple[float, ...]
    failed: bool = False

    @property
    def is_pending(self) -> bool:
        return not self.scores and not self.failed


def propose(
    ranges: Sequence[Range], start: Values, trials: Sequence[Trial], direction: Direction, seed: int
) -> dict[str, Number] | None:
    """Untried values by key, or None if none are left. `start` is main's values, and fills any that a trial lacks."""
    if not ranges:
        return None
    axes = [Axis(range_, range_.is_whole(start[range_.key])) for range_ in ranges]
    tried = {_in_order(axes, start, values) for values in (start, *(trial.values for trial in trials))}
    rng = np.random.default_rng([abs(seed), len(trials)])
    candidates = _candidates(axes, _History.of(axes, start, trials, direction), rng)
    found = next((values for values in candidates if values not in tried), None)
    return None if found is None else {range_.key: value for range_, value in zip(ranges, found, strict=True)}


@dataclass(frozen=True)
class _History:
    """The trials as points in the unit cube. Finished ones come best first, and a failure's loss is infinite."""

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


def _in_order(axes: list[Axis], start: Values, values: Values) -> tuple[Number, ...]:
    return tuple(values.get(axis.range.key, start[axis.range.key]) for axis in axes)


def _loss(trial: Trial, direction: Direction) -> float:
    if trial.failed or not all(map(math.isfinite, trial.scores)):
        return math.inf
    return -direction.gain(statistics.fmean(trial.scores), over=0)


def _candidates(axes: list[Axis], history: _History, rng: np.random.Generator) -> Iterator[tuple[Number, ...]]:
    """Values to try, most promising first. They can be exhausted only if every range is of integers."""
    # If main's values are outside every range they give no starting point, so begin with a global search.
    is_outside = len(history) < WIDE_EVERY and ((history.start < 0) | (history.start > 1)).all()
    global_points = (
        [_global_point(history, rng)] if is_outside or (len(history) and len(history) % WIDE_EVERY == 0) else []
    )
    for point in itertools.chain(global_points, _local_points(history, rng), rng.random((CANDIDATES, len(axes)))):
        yield tuple(map(Axis.value, axes, point.tolist()))
    if all(axis.is_whole for axis in axes):
        yield from itertools.product(*(_whole_numbers(axis.range)[: len(history) + 2] for axis in axes))
    else:
        for point in rng.random((CANDIDATES, len(axes))):
            yield tuple(axis.value(position, digits=8) for axis, position in zip(axes, point.tolist(), strict=True))


def _whole_numbers(range_: Range) -> range:
    return range(int(range_.low), int(range_.high) + 1)


def _local_points(history: _History, rng: np.random.Generator) -> Iterator[Array]:
    """Random steps from the best points, ordered by their lower confidence bound (mean minus standard deviation)."""
    steps = rng.normal(0, STEP, (CANDIDATES, len(history.start)))
    if len(history.points) < FEWEST_MODELLED:
        yield from history.best.clip(0, 1) + steps
        return
    nearest = np.argsort(np.linalg.norm(history.points - history.best, axis=1))[:MOST_MODELLED]
    process = GaussianProcess.fit(history.points[nearest], history.losses[nearest], history.runs[nearest], rng)
    best_points = process.points[np.argsort(process.expected(process.points))[:3]].clip(0, 1)
    candidates = (rng.choice(best_points, CANDIDATES) + rng.choice([0.25, 0.5, 1], (CANDIDATES, 1)) * steps).clip(0, 1)
    lower_bounds = process.expected(candidates) - process.standard_deviation(
        candidates, history.pending[-MOST_MODELLED:]
    )
    yield from candidates[np.argsort(lower_bounds)]


def _global_point(history: _History, rng: np.random.Generator) -> Array:
    """TPE's choice, from a study rebuilt in memory. Pending trials count as failures, which keeps it away from them."""
    import optuna  # Slow to import, and most processes never tune.

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, optuna.distributions.BaseDistribution] = {
        str(index): optuna.distributions.FloatDistribution(0, 1) for index in range(len(history.start))
    }
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)), multivariate=True)
    study = optuna.create_study(sampler=sampler)
    points = np.vstack([history.points, history.pending]).clip(0, 1).tolist()
    losses = [*_losses_for_tpe(history).tolist(), *[math.inf] * len(history.pending)]
    for point, loss in zip(points, losses, strict=True):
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
