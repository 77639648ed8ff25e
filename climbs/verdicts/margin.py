"""A measured difference, and how sure it is."""

import math
from dataclasses import dataclass

from autolab.climbs.verdicts.distributions import t_as_normal, t_quantile


@dataclass(frozen=True)
class Margin:
    """Positive is good: a gain over main, or room under a limit."""

    size: float
    error: float = 0.0
    """The standard error. Zero where there is no noise, or none is known."""
    degrees_of_freedom: float = 1.0

    @property
    def z(self) -> float:
        """Student's t as the normal score that is equally rare, so that one bar serves however little is known."""
        if not self.error:
            return math.copysign(math.inf, self.size) if self.size else 0.0
        return math.copysign(t_as_normal(self.size / self.error, self.degrees_of_freedom), self.size)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 90% interval."""
        if not self.error:
            return None
        reach = t_quantile(0.95, self.degrees_of_freedom) * self.error
        return self.size - reach, self.size + reach
