"""A Gaussian process over the unit cube: what loss to expect at untried points, given a few noisy ones.

It is scikit-learn's, with priors that suit a few dozen trials. That library is large and slow to import, and most
processes never tune, so it is imported on first use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Kernel

Array = NDArray[np.float64]

FITTING_STEPS = 24
PRIOR_LENGTH = 0.6
PRIOR_NOISE = 0.05
PRIOR_VARIANCE = 2.0
PRIOR_LOSS = 0.25  # In standard deviations: a point far from every trial is probably worse than their average.
LEAST_NOISE = 1e-4


@dataclass(frozen=True)
class GaussianProcess:
    points: Array
    targets: Array
    runs: Array  # How many runs each target is the mean of.
    log_scales: Array  # The log of each axis's length scale and, last, of the noise, as offsets from their priors.

    @classmethod
    def fit(cls, points: Array, losses: Array, runs: Array, rng: np.random.Generator | None = None) -> Self:
        """Fit the length scales and the noise. An infinite loss is a failed trial. The fit draws nothing from `rng`."""
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import WhiteKernel

        targets = _targets(losses) - PRIOR_LOSS
        prior = _kernel(np.zeros(points.shape[1])) + WhiteKernel(PRIOR_NOISE)
        fitted = GaussianProcessRegressor(prior, alpha=LEAST_NOISE, optimizer=_most_probable).fit(points, targets)
        return cls(points, targets, runs, fitted.kernel_.theta - prior.theta)

    def expected(self, at: Array) -> Array:
        return np.asarray(self._given(self.points, self.targets, self.runs).predict(at))

    def standard_deviation(self, at: Array, pending: Array) -> Array:
        """The standard deviation that will be left once the pending points have been run too, whatever they score."""
        known = np.vstack([self.points, pending])
        runs = np.concatenate([self.runs, np.ones(len(pending))])
        return np.asarray(self._given(known, np.zeros(len(known)), runs).predict(at, return_std=True)[1])

    def _given(self, points: Array, targets: Array, runs: Array) -> "GaussianProcessRegressor":
        from sklearn.gaussian_process import GaussianProcessRegressor

        noise = PRIOR_NOISE * np.exp(self.log_scales[-1]) / runs + LEAST_NOISE
        return GaussianProcessRegressor(_kernel(self.log_scales[:-1]), alpha=noise, optimizer=None).fit(points, targets)


def _kernel(log_lengths: Array) -> "Kernel":
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    return ConstantKernel(PRIOR_VARIANCE, "fixed") * Matern(PRIOR_LENGTH * np.exp(log_lengths), nu=2.5)


def _most_probable(misfit: Callable[[Array], tuple[float, Array]], prior: Array, bounds: Array) -> tuple[Array, float]:
    """scikit-learn would maximize the likelihood alone, which overfits a few trials. This adds a log-normal prior."""
    from scipy.optimize import minimize

    def with_prior(logs: Array) -> tuple[float, Array]:
        value, gradient = misfit(logs)
        return value + np.sum((logs - prior) ** 2) / 2, gradient + logs - prior

    found = minimize(with_prior, prior, jac=True, bounds=bounds, tol=1e-3, options={"maxiter": FITTING_STEPS})
    return found.x, found.fun


def _targets(losses: Array) -> Array:
    """What the process is fitted to: how far each loss is above the best one, on a log scale, and standardized.

    The log keeps a few diverged runs from flattening the differences between the good ones.
    """
    finished = losses[np.isfinite(losses)]
    excess = losses - finished.min(initial=np.finfo(float).max)
    behind = excess[np.isfinite(excess) & (excess > 0)]
    typical = np.median(behind) if len(behind) else 1.0
    worst = np.clip(behind.max(initial=0) / typical, 2, 30)
    targets = np.log(np.minimum(excess / typical, worst) + 0.3)
    return np.asarray((targets - targets.mean()) / max(targets.std(), 1e-9))
