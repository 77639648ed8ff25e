"""Charts of several experiments: their curves overlaid, and the score against a secondary goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autolab.site.charts.runs import Series, drawn_together, worth_drawing
from autolab.site.charts.scales import Scale, Tick, polyline, scale_for


@dataclass(frozen=True)
class Overlay:
    name: str
    lines: list[str]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def overlays(metric: str, runs: Sequence[Mapping[str, Series]]) -> list[Overlay]:
    names = worth_drawing(metric, {name: series for run in runs for name, series in run.items()})
    return [Overlay(name, *drawn_together([run.get(name, ()) for run in runs])) for name in names]


class Point(NamedTuple):
    x: float
    y: float
    name: str


@dataclass(frozen=True)
class TradeOff:
    goal: str
    tried: list[Point]
    mains: list[Point]
    line: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def trade_off(goal: str, tried: Sequence[Point], mains: Sequence[Point], noise: float) -> TradeOff:
    """Points come in the metrics' units, and leave in percent. Experiments that are far off the scale are left out."""
    up = scale_for([point.y for point in mains], noise, [point.y for point in tried])
    near = [point for point in tried if up.holds(point.y)]
    across = Scale.around(point.x for point in (*near, *mains))
    dots, path = ([each._replace(x=across.x(each.x), y=up.y(each.y)) for each in points] for points in (near, mains))
    return TradeOff(goal, dots, path, polyline(point[:2] for point in path), across.x_ticks(6), up.y_ticks(5))
