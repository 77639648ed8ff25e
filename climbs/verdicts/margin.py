"""A measured difference, with its standard error."""

import math
from dataclasses import dataclass

from autolab.climbs.verdicts.distributions import t_as_normal, t_quantile


@dataclass(frozen=True)
class Margin:
    """A gain over main, or the distance to a condition's bound. Positive is good."""

    size: float
    error: float = 0.0
    """The standard error. Zero where there is no noise, or none is known."""
    degrees_of_freedom: float = 1.0

    @property
    def z(self) -> float:
        """Student's t converted to a z-score, so that one threshold works for any degrees of freedom."""
        if not self.error:
            return math.copysign(math.inf, self.size) if self.size else 0.0
        return math.copysign(t_as_normal(self.size / self.error, self.degrees_of_freedom), self.size)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 90% interval."""
        if not self.error:
            return None
        half_width = t_quantile(0.95, self.degrees_of_freedom) * self.error
        return self.size - half_width, self.size + half_width
