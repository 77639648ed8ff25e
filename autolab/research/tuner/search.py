"""Choosing the next values to try. A pure function of the trials so far: the study is rebuilt on every call."""

import itertools
import math
import random
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autolab.climbs.tuning.numbers import Number
from autolab.climbs.tuning.ranges import Range
from autolab.common.direction import Direction

Values = Mapping[str, Number]


@dataclass(frozen=True)
class Trial:
    """Values that were tried. With no scores and no failure, the trial is still pending."""

    values: Values
    scores: tuple[float, ...]
    failed: bool = False


def propose(
    ranges: Sequence[Range], start: Values, trials: Sequence[Trial], direction: Direction, seed: int
) -> dict[str, Number] | None:
    """New values by key, or None when every combination has been tried."""
    tried = {tuple(values.get(r.key) for r in ranges) for values in (start, *(trial.values for trial in trials))}
    for values in itertools.islice(_suggestions(ranges, start, trials, direction, seed), 200):
        if tuple(values.values()) not in tried:
            return values
    return None


def _suggestions(
    ranges: Sequence[Range], start: Values, trials: Sequence[Trial], direction: Direction, seed: int
) -> Iterator[dict[str, Number]]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, optuna.distributions.BaseDistribution] = {
        r.key: optuna.distributions.IntDistribution(int(r.low), int(r.high), log=r.log)
        if r.is_whole(start[r.key])
        else optuna.distributions.FloatDistribution(r.low, r.high, log=r.log)
        for r in ranges
    }
    sampler = optuna.samplers.TPESampler(
        seed=random.Random(f"{seed} {len(trials)}").getrandbits(32), n_startup_trials=5
    )
    study = optuna.create_study(sampler=sampler)
    for trial in trials:
        if (trial.scores or trial.failed) and all(r.low <= trial.values.get(r.key, math.nan) <= r.high for r in ranges):
            loss = math.inf if trial.failed else -direction.gain(statistics.fmean(trial.scores), 0)
            params = {key: trial.values[key] for key in space}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=loss))
    while True:
        params = study.ask(space).params
        yield {r.key: _rounded(r, params[r.key]) for r in ranges}


def _rounded(range_: Range, value: Number) -> Number:
    return value if isinstance(value, int) else float(min(max(float(f"{value:.3g}"), range_.low), range_.high))
