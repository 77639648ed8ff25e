"""The baseline score against the best score, shown at the top of a page or report."""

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
        """As in "better by 0.12 (3.5%)". The percentage is left out unless both scores are positive."""
        if not self.gain:
            return "no change"
        percent = 100 * abs(self.gain) / self.baseline if min(self.baseline, self.best) > 0 else 0
        words = f"{'better' if self.gain > 0 else 'worse'} by {figure(abs(self.gain), digits=3)}"
        return f"{words} ({figure(percent, digits=2)}%)" if 0.01 <= percent < 10_000 else words


def headline(baseline: float | None, best: float | None, direction: str) -> Headline | None:
    return None if best is None else Headline(best if baseline is None else baseline, best, Direction(direction))
