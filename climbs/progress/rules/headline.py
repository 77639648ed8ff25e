"""Baseline against best, as a page or a report leads with it."""

from dataclasses import dataclass

from autolab.common.direction import Direction
from autolab.common.figures import figure, figures


@dataclass(frozen=True)
class Headline:
    baseline: float
    best: float
    direction: Direction

    @property
    def gain(self) -> float:
        return self.direction.gain(self.best, over=self.baseline)

    @property
    def scores(self) -> tuple[str, str]:
        return figures(self.baseline, self.best)

    @property
    def change(self) -> str:
        """As in "better by 0.12 (3.5%)". A share of a score that is not positive would mean nothing."""
        if not self.gain:
            return "no change"
        share = 100 * abs(self.gain) / self.baseline if min(self.baseline, self.best) > 0 else 0
        words = f"{'better' if self.gain > 0 else 'worse'} by {figure(abs(self.gain), digits=3)}"
        return f"{words} ({figure(share, digits=2)}%)" if 0.01 <= share < 10_000 else words


def headline(baseline: float | None, best: float | None, direction: str) -> Headline | None:
    return None if best is None else Headline(best if baseline is None else baseline, best, Direction(direction))
