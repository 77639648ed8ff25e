"""A Gaussian process over the unit cube: what loss to expect at untried points, given a few noisy ones.

Optuna has one too, but it needs torch.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FITTING_STEPS = 24
PRIOR_LENGTH = 0.6
PRIOR_NOISE = 0.05
PRIOR_VARIANCE = 2.0
PRIOR_LOSS = 0.5  # In standard deviations: a point far from every trial is probably worse than their average.


@dataclass(frozen=True)
class GaussianProcess:
    points: Array
    targets: Array
    runs: Array  # How many runs each target is the mean of.
    log_scales: Array  # The log of each axis's length scale and, last, of the noise, as offsets from their priors.

    @classmethod
    def fit(cls, points: Array, losses: Array, runs: Array, rng: np.random.Generator) -> Self:
        """Fit the length scales and the noise by a short random hill climb. An infinite loss is a failed trial."""
        best = cls(points, _targets(losses) - PRIOR_LOSS, runs, np.zeros(points.shape[1] + 1))
        best_fit = best._log_posterior()
        for step in rng.normal(0, 0.5, (FITTING_STEPS, len(best.log_scales))):
            other = replace(best, log_scales=best.log_scales + step)
            if (fit := other._log_posterior()) > best_fit:
                best, best_fit = other, fit
        return best

    def expected(self, at: Array) -> Array:
        weights = np.linalg.solve(self._noisy_covariance(self.points, self.runs), self.targets)
        return self._covariance(at, self.points) @ weights

    def standard_deviation(self, at: Array, pending: Array) -> Array:
        """The standard deviation that will be left once the pending points have been run too."""
        known = np.vstack([self.points, pending])
        runs = np.concatenate([self.runs, np.ones(len(pending))])
        between = self._covariance(known, at)
        explained = (between * np.linalg.solve(self._noisy_covariance(known, runs), between)).sum(axis=0)
        return np.asarray(np.sqrt(np.maximum(PRIOR_VARIANCE - explained, 0)))

    def _log_posterior(self) -> float:
        covariance = self._noisy_covariance(self.points, self.runs)
        misfit = self.targets @ np.linalg.solve(covariance, self.targets)
        return float(-(misfit + np.linalg.slogdet(covariance).logabsdet + self.log_scales @ self.log_scales) / 2)

    def _noisy_covariance(self, points: Array, runs: Array) -> Array:
        noise = PRIOR_NOISE * np.exp(self.log_scales[-1]) / runs + 1e-4
        return self._covariance(points, points) + np.diag(noise)

    def _covariance(self, a: Array, b: Array) -> Array:
        """The Matérn 5/2 kernel."""
        lengths = PRIOR_LENGTH * np.exp(self.log_scales[:-1])
        a, b = a / lengths, b / lengths
        distance = np.sqrt(5 * np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0))
        return np.asarray(PRIOR_VARIANCE * (1 + distance + distance**2 / 3) * np.exp(-distance))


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
