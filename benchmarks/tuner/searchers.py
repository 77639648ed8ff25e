"""The tuner and its peers. Each is told main's values and score, and proposes one trial at a time."""

import math
import statistics
from collections.abc import Callable

import numpy as np
import optuna
from cmaes import CatCMAwM
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from autolab.climbs.tuning.axes import Axis
from autolab.common.direction import Direction
from autolab.research.tuner.search import Trial, Values, propose
from benchmarks.tuner.task import Task

Searcher = Callable[[Task, list[Trial], int], Values | None]

TPE_RANDOM_TRIALS = 10
CMA_STEP = 0.3
CMA_POPULATION = None


def tuner(task: Task, trials: list[Trial], seed: int) -> Values | None:
    return propose(task.ranges, task.start, trials, Direction.MINIMIZE, seed)


def random_search(task: Task, trials: list[Trial], seed: int) -> Values:
    rng = np.random.default_rng([seed, len(trials), 1])
    return {key: axis.value(rng.random()) for key, axis in task.axes.items()}


class Tpe:
    """Optuna's TPE, for one search. It is multivariate, and keeps away from pending trials."""

    def __init__(self) -> None:
        self.study: optuna.Study | None = None
        self.pending: list[optuna.Trial] = []

    def __call__(self, task: Task, trials: list[Trial], seed: int) -> Values:
        space = {key: _distribution(axis) for key, axis in task.axes.items()}
        main, *others = trials
        if self.study is None:
            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=TPE_RANDOM_TRIALS, multivariate=True, constant_liar=True
            )
            self.study = optuna.create_study(sampler=sampler)
            self.study.add_trial(optuna.trial.create_trial(params=main.values, distributions=space, value=_loss(main)))
        for trial in others[len(others) - len(self.pending) :]:
            if not trial.is_pending:
                self.study.tell(self.pending.pop(0), _loss(trial))
        self.pending.append(self.study.ask(space))
        return self.pending[-1].params


class Cma:
    """CMA-ES for mixed settings, for one search. It starts at main, and learns from each full generation."""

    def __init__(self) -> None:
        self.optimizer: CatCMAwM | None = None
        self.untold: list[CatCMAwM.Solution] = []

    def __call__(self, task: Task, trials: list[Trial], seed: int) -> Values:
        ordered = {key: axis for key, axis in task.axes.items() if not axis.categories}
        choices = {key: axis.range.options for key, axis in task.axes.items() if axis.categories}
        self.optimizer = self.optimizer or CatCMAwM(
            x_space=[[0, 1]] * len(ordered),
            c_space=[len(options) for options in choices.values()] or None,
            mean=np.array([axis.position(task.start[key]) for key, axis in ordered.items()]).clip(0, 1),
            sigma=CMA_STEP,
            cov=np.eye(len(ordered)),
            population_size=CMA_POPULATION,
            seed=seed,
        )
        size = self.optimizer.population_size
        generation = trials[len(trials) - len(self.untold) :][:size]
        if sum(not trial.is_pending for trial in generation) == size:
            self.optimizer.tell([(self.untold.pop(0), min(_loss(trial), 1e6)) for trial in generation])
        self.untold.append(solution := self.optimizer.ask())
        numbers = {key: axis.value(solution.x[index].item()) for index, (key, axis) in enumerate(ordered.items())}
        return numbers | {key: choices[key][solution.c[index].argmax()] for index, key in enumerate(choices)}


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.range.options:
        return CategoricalDistribution(axis.range.options)
    return (IntDistribution if axis.is_whole else FloatDistribution)(axis.range.low, axis.range.high, axis.range.log)


def _loss(trial: Trial) -> float:
    """A diverged run is given as the worst loss, since both libraries would learn nothing from a missing one."""
    return math.inf if trial.failed else statistics.fmean(trial.scores)
