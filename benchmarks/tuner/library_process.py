"""The tuner, with scikit-learn's Gaussian process in place of its own. It gets the same targets, kernel and priors."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from autolab.climbs.tuning import gaussian_process as own
from autolab.climbs.tuning.gaussian_process import Array
from autolab.research.tuner import search
from benchmarks.tuner.searchers import tuner
from benchmarks.tuner.task import Task


@dataclass(frozen=True)
class LibraryProcess:
    points: Array
    regressor: GaussianProcessRegressor

    @classmethod
    def fit(cls, points: Array, losses: Array, runs: Array, rng: np.random.Generator) -> Self:
        shape = Matern(np.full(points.shape[1], own.PRIOR_LENGTH), nu=2.5)
        kernel = ConstantKernel(own.PRIOR_VARIANCE, "fixed") * shape + WhiteKernel(own.PRIOR_NOISE)
        regressor = GaussianProcessRegressor(kernel, alpha=1e-4, optimizer=_with_prior)
        with warnings.catch_warnings(action="ignore"):
            return cls(points, regressor.fit(points, own._targets(losses) - own.PRIOR_LOSS))

    def expected(self, at: Array) -> Array:
        return self.regressor.predict(at)

    def standard_deviation(self, at: Array, pending: Array) -> Array:
        known, kernel = np.vstack([self.points, pending]), self.regressor.kernel_
        fitted = GaussianProcessRegressor(kernel.k1, alpha=kernel.k2.noise_level + 1e-4, optimizer=None)
        return fitted.fit(known, np.zeros(len(known))).predict(at, return_std=True)[1]


def _with_prior(misfit: Callable[[Array], tuple[float, Array]], prior: Array, bounds: Array) -> tuple[Array, float]:
    def penalized(logs: Array) -> tuple[float, Array]:
        value, gradient = misfit(logs)
        return value + np.sum((logs - prior) ** 2) / 2, gradient + logs - prior

    found = minimize(penalized, prior, jac=True, bounds=bounds, tol=1e-3)
    return found.x, found.fun


def tuner_with_library_process(task: Task, trials: list[search.Trial], seed: int) -> search.Values | None:
    with patch.object(search, "GaussianProcess", LibraryProcess):
        return tuner(task, trials, seed)
