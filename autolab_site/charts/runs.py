"""An experiment's runs beside main's: their scores, and their curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from autolab.site.charts.scales import Scale, Tick, polyline

MOST_CURVES = 4
SETTLED = 0.1
"""The y axis ignores this first fraction of a curve, since a loss begins far above where two runs differ."""
_COUNTERS = {"step", "steps", "iter", "iteration", "epoch", "batch"}

Series = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Strip:
    name: str
    style: str
    y: int
    dots: list[float]

    @property
    def mean(self) -> float:
        return round(fmean(self.dots), 2)


@dataclass(frozen=True)
class Spread:
    strips: list[Strip]
    ticks: list[Tick]


def spread(scores: Sequence[float], base_scores: Sequence[float]) -> Spread:
    scale = Scale.around([*scores, *base_scores])
    own, main = (list(map(scale.x, values)) for values in (scores, base_scores))
    strips = [Strip("This", "this", 25, own), Strip("Main", "other", 75, main)]
    return Spread(strips, scale.x_ticks(6))


@dataclass(frozen=True)
class Curve:
    name: str
    line: str
    main_line: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def curves(metric: str, own: Mapping[str, Series], main: Mapping[str, Series]) -> list[Curve]:
    """The training curves of a run and of main, with the metric's first."""
    drawn = {name: drawn_together([own[name], main.get(name, ())]) for name in worth_drawing(metric, own)}
    return [Curve(name, lines[0], lines[1], x_ticks, y_ticks) for name, (lines, x_ticks, y_ticks) in drawn.items()]


def worth_drawing(metric: str, own: Mapping[str, Series]) -> list[str]:
    names = [name for name, series in own.items() if len({value for _, value in series}) > 1 and len(series) > 2]
    names = [name for name in names if name.lower() not in _COUNTERS]
    names.sort(key=lambda name: (name != metric, "loss" not in name))
    return names[:MOST_CURVES]


def drawn_together(runs: Sequence[Series]) -> tuple[list[str], list[Tick], list[Tick]]:
    """A line for each run, and the ticks of the two axes that they share."""
    across = Scale(0, max(1, *(position for series in runs for position, _ in series)))
    up = Scale.around(value for series in runs for _, value in series[int(len(series) * SETTLED) :])
    # Three times as tall, so that a curve that leaves the chart is cut off at its true slope.
    reach = up.high - up.low
    beyond = Scale(up.low - reach, up.high + reach)
    lines = (polyline((across.x(x), round(3 * beyond.y(y) - 100, 2)) for x, y in series) for series in runs)
    return list(lines), across.x_ticks(5, finest=1), up.y_ticks(5)
