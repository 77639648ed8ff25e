"""A climb's main chart: each experiment in the order of its verdict, around main's score."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from autolab.climbs.queries.progress import Level, Tried
from autolab.common.direction import Direction
from autolab.common.figures import figure
from autolab.site.charts import labels
from autolab.site.charts.scales import Scale, Tick, polyline, scale_for

MOST_LINKED = 400
"""With more experiments than this in view, each is a speck, and a click zooms in."""
MOST_ZONES = 40
MOST_NUMBERED = 60
UNSCORED_Y = 106
"""In a strip below the scale."""


class Point(NamedTuple):
    job: str
    shape: str
    x: float
    y: float
    title: str
    number: int = 0
    """Of a merge."""


class Zone(NamedTuple):
    first: int
    last: int
    x: float
    width: float


@dataclass
class ProgressChart:
    experiments: Sequence[Tried]
    levels: Sequence[Level]
    direction: Direction
    noise: float
    gains_elsewhere: Mapping[str, float] = field(default_factory=dict)
    first: int = 1
    last: int = 10**9
    """The numbers of the experiments in view."""

    def __post_init__(self) -> None:
        self.last = min(self.last, len(self.experiments))
        self.first = max(1, min(self.first, self.last))
        self.numbers = range(self.first, self.last + 1)
        width = max(len(self.numbers), 8)
        self.across = Scale(self.first - 1, self.first - 1 + width * 1.02)

    @property
    def is_zoomed(self) -> bool:
        return len(self.numbers) < len(self.experiments)

    @property
    def is_dense(self) -> bool:
        return len(self.numbers) > MOST_LINKED

    @cached_property
    def _starts(self) -> list[int]:
        """The number of the experiment at which each level begins."""
        ends = [experiment.ended_at for experiment in self.experiments]
        numbers = {experiment.id: number for number, experiment in enumerate(self.experiments, 1)}
        starts = (
            numbers.get(level.merge.id if level.merge else "") or bisect_left(ends, level.since)
            for level in self.levels[1:]
        )
        return [0, *starts]

    @cached_property
    def _shown_levels(self) -> range:
        return range(bisect_left(self._starts, self.first) - 1, bisect_left(self._starts, self.last + 1))

    @cached_property
    def _scores(self) -> dict[int, float | None]:
        return {number: self._score_of(number) for number in self.numbers}

    def _score_of(self, number: int) -> float | None:
        experiment = self.experiments[number - 1]
        if experiment.score is None or (gain := self.gains_elsewhere.get(experiment.id)) is None:
            return experiment.score
        main = self.levels[bisect_left(self._starts, number) - 1].score
        return main - gain if self.direction is Direction.MINIMIZE else main + gain

    @cached_property
    def up(self) -> Scale:
        scores = [score for score in self._scores.values() if score is not None]
        return scale_for([self.levels[place].score for place in self._shown_levels], self.noise, scores)

    @cached_property
    def y_ticks(self) -> list[Tick]:
        return self.up.y_ticks(6)

    @property
    def x_ticks(self) -> list[Tick]:
        return self.across.x_ticks(8, finest=1)

    def _corners(self, shift: float = 0) -> list[tuple[float, float]]:
        edges = [*map(self.across.x, self._starts), 100]
        heights = {place: self.up.y(self.levels[place].score + shift) for place in self._shown_levels}
        return [(x, y) for place, y in heights.items() for x in edges[place : place + 2]]

    @property
    def line(self) -> str:
        return polyline(self._corners())

    @property
    def band(self) -> str:
        return polyline([*self._corners(self.noise), *reversed(self._corners(-self.noise))]) if self.noise else ""

    @cached_property
    def merges(self) -> list[Point]:
        """They sit on main's line, whose score rests on more runs than their verdict did."""
        merged = [(place, level.merge) for place, level in enumerate(self.levels) if level.merge]
        return [
            Point(
                job.id,
                "merge",
                self.across.x(self._starts[place]),
                self.up.y(self.levels[place].score),
                f"{job.name}: merged, main is {figure(self.levels[place].score, 5)}",
                number,
            )
            for number, (place, job) in enumerate(merged, 1)
            if self._starts[place] in self.numbers
        ]

    @property
    def numbers_its_merges(self) -> bool:
        return len(self.merges) <= MOST_NUMBERED

    @property
    def labels(self) -> list[labels.Label]:
        """The largest gains come first."""
        steps = {
            level.merge.id: (abs(level.score - before.score), level.merge.name)
            for before, level in pairwise(self.levels)
            if level.merge
        }
        by_gain = sorted(self.merges, key=lambda point: steps[point.job], reverse=True)
        names = [(steps[point.job][1], (point.x, point.y)) for point in by_gain]
        points = [(point.x, point.y) for point in self.points]
        return labels.place(names, self._corners(), points, below=self.direction is Direction.MINIMIZE)

    @cached_property
    def _places(self) -> list[tuple[Tried, str, float, float]]:
        """Of all but the merges."""
        merges, places = {point.job for point in self.merges}, []
        for number, score in self._scores.items():
            experiment, x = self.experiments[number - 1], self.across.x(number)
            if experiment.id not in merges:
                places.append((experiment, experiment.status, x, UNSCORED_Y if score is None else self.up.y(score)))
        return places

    @property
    def points(self) -> list[Point]:
        if self.is_dense:
            return []
        edges = {0.0: "above", 100.0: "below"}
        return [Point(job.id, edges.get(y, shape), x, y, _title(job, y in edges)) for job, shape, x, y in self._places]

    @property
    def specks(self) -> dict[str, str]:
        """A path for each verdict. Those that fall on one spot are drawn once, which bounds its length."""
        spots: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for _, shape, x, y in self._places if self.is_dense else ():
            spots[shape].add((round(x * 4), round(y * 2)))
        return {shape: "".join(f"M{x} {y}h0" for x, y in sorted(spots[shape])) for shape in sorted(spots)}

    @property
    def zones(self) -> list[Zone]:
        if not self.is_dense:
            return []
        size = MOST_LINKED // 2 * math.ceil(len(self.numbers) / MOST_ZONES / MOST_LINKED * 2)
        spans = ((first, min(first + size - 1, self.last)) for first in self.numbers[::size])
        x = self.across.x
        return [Zone(first, last, x(first - 1), round(x(last) - x(first - 1), 2)) for first, last in spans]

    @property
    def has_unscored(self) -> bool:
        return None in self._scores.values()

    @property
    def off_scale(self) -> int:
        return sum(y in (0, 100) for *_, y in self._places)


def _title(experiment: Tried, is_off_scale: bool) -> str:
    score = "no score" if experiment.score is None else figure(experiment.score, 5)
    return f"{experiment.name}: {experiment.status}, {score}{' (off the scale)' * is_off_scale}"


def sparkline(levels: Sequence[Level]) -> str:
    """One step for each main."""
    up, width = Scale.around(level.score for level in levels), 100 / max(1, len(levels))
    return polyline(
        (round((place + end) * width, 1), up.y(level.score)) for place, level in enumerate(levels) for end in (0, 1)
    )
