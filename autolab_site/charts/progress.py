"""A climb's main chart: each experiment in the order of its verdict, around main's score."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from autolab.climbs.progress.queries.score_history import Level, Merge, Tried
from autolab.common.direction import Direction
from autolab.common.figures import figure
from autolab.site.charts import labels
from autolab.site.charts.scales import Scale, Tick, polyline, scale_for
from autolab.site.charts.view import View

MOST_NUMBERED = 60
MOST_STEPS = 100
"""In a sparkline, where more would be narrower than a pixel or two."""
UNSCORED_Y = 106
"""In a strip below the scale."""


class Point(NamedTuple):
    job: str
    shape: str
    x: float
    y: float
    title: str
    number: int = 0
    """The merge's number, or 0 for any other point."""
    is_reverted: bool = False


class _Step(NamedTuple):
    """A merge, as a step in main's line."""

    size: float
    number: int
    merge: Merge
    place: int
    """Its index in `levels`."""


@dataclass
class ProgressChart:
    view: View
    experiments: Sequence[Tried]
    """The experiments that the view draws."""
    levels: Sequence[Level]
    starts: Sequence[int]
    """The number of the experiment at which each level begins."""
    direction: Direction
    noise: float

    @cached_property
    def _shown_levels(self) -> range:
        return range(bisect_left(self.starts, self.view.first) - 1, bisect_left(self.starts, self.view.last + 1))

    @cached_property
    def _scores(self) -> list[float | None]:
        return list(map(self._score_of, self.experiments))

    def _score_of(self, experiment: Tried) -> float | None:
        if experiment.score is None or (gain := experiment.gain_elsewhere) is None:
            return experiment.score
        main = self.levels[bisect_left(self.starts, experiment.number) - 1].score
        return main - gain if self.direction is Direction.MINIMIZE else main + gain

    @cached_property
    def up(self) -> Scale:
        scores = [score for score in self._scores if score is not None]
        return scale_for([self.levels[place].score for place in self._shown_levels], self.noise, scores)

    @property
    def y_ticks(self) -> list[Tick]:
        return self.up.y_ticks(6)

    @property
    def x_ticks(self) -> list[Tick]:
        return self.view.across.x_ticks(8, finest=1)

    @cached_property
    def _segments(self) -> list[tuple[float, float, float]]:
        """Main's line as (score, start x, end x). A dense view merges levels that begin within half a percent."""
        shown, x = self._shown_levels, self.view.across.x
        per_column = (self.view.across.high - self.view.across.low) / 200
        last_in_column = {self.starts[place] // per_column: place for place in shown[1:]}
        places = [shown[0], *(last_in_column.values() if self.view.is_dense else shown[1:])]
        edges = [*(x(self.starts[place]) for place in places), 100]
        return [(self.levels[place].score, *span) for place, span in zip(places, pairwise(edges), strict=True)]

    def _corners(self, shift: float = 0) -> list[tuple[float, float]]:
        heights = ((self.up.y(score + shift), span) for score, *span in self._segments)
        return [(x, y) for y, span in heights for x in span]

    @property
    def line(self) -> str:
        return polyline(self._corners())

    @property
    def band(self) -> str:
        return polyline([*self._corners(self.noise), *reversed(self._corners(-self.noise))]) if self.noise else ""

    @cached_property
    def _merges_in_view(self) -> list[tuple[int, int]]:
        """Each one's count from the first merge, and its index in `levels`."""
        places = (place for place, level in enumerate(self.levels) if level.merge)
        starts, numbers = self.starts, self.view.numbers
        return [(number, place) for number, place in enumerate(places, 1) if starts[place] in numbers]

    @cached_property
    def _steps(self) -> list[_Step]:
        """The merges to mark, the largest score change first."""
        levels = self.levels
        sizes = ((abs(levels[at].score - levels[max(0, at - 1)].score), n, at) for n, at in self._merges_in_view)
        largest = nlargest(len(levels) if self.marks_every_merge else labels.MOST, sizes)
        return [_Step(size, merge.number or n, merge, at) for size, n, at in largest if (merge := levels[at].merge)]

    @property
    def numbers_its_merges(self) -> bool:
        return len(self._merges_in_view) <= MOST_NUMBERED

    @property
    def marks_every_merge(self) -> bool:
        return self.numbers_its_merges or not self.view.is_dense

    @cached_property
    def merges(self) -> list[Point]:
        """Merges are drawn on main's line, whose score is from more runs than their verdict had."""
        return sorted(map(self._mark, self._steps), key=lambda point: point.number)

    def _mark(self, step: _Step) -> Point:
        score = self.levels[step.place].score
        title = f"{step.merge.name}: merged, main is {figure(score, 5)}{'. Reverted later.' * step.merge.is_reverted}"
        x = self.view.across.x(self.starts[step.place])
        return Point(step.merge.id, "merge", x, self.up.y(score), title, step.number, step.merge.is_reverted)

    @cached_property
    def reverts(self) -> list[Point]:
        """Reverts are drawn on main's line too, since they change main's score."""
        return [
            Point(
                level.revert.id,
                "revert",
                self.view.across.x(start),
                self.up.y(level.score),
                f"{level.revert.name}: main is {figure(level.score, 5)}",
            )
            for level, start in zip(self.levels, self.starts, strict=True)
            if level.revert and start in self.view.numbers
        ]

    @property
    def labels(self) -> list[labels.Label]:
        at = {point.job: (point.x, point.y) for point in self.merges}
        names = [(step.merge.name, at[step.merge.id]) for step in self._steps if step.merge.id in at]
        points = [(point.x, point.y) for point in self.points]
        return labels.place(names, self._corners(), points, below=self.direction is Direction.MINIMIZE)

    @cached_property
    def _positions(self) -> list[tuple[Tried, float, float]]:
        """The position of each experiment, except the marked merges and the reverts."""
        merges = {point.job for point in (*self.merges, *self.reverts)}
        return [
            (experiment, self.view.across.x(experiment.number), UNSCORED_Y if score is None else self.up.y(score))
            for experiment, score in zip(self.experiments, self._scores, strict=True)
            if experiment.id not in merges
        ]

    @cached_property
    def points(self) -> list[Point]:
        if self.view.is_dense:
            return []
        edges = {0.0: "above", 100.0: "below"}
        return [Point(job.id, edges.get(y, job.status), x, y, _title(job, y in edges)) for job, x, y in self._positions]

    @property
    def dense_points(self) -> dict[str, str]:
        """The dots of a dense view: one SVG path for each verdict, in a box of 400 by 200."""
        paths: dict[str, str] = defaultdict(str)
        for experiment, x, y in self._positions if self.view.is_dense else ():
            paths[experiment.status] += f"M{round(x * 4)} {round(y * 2)}h0"
        return dict(sorted(paths.items()))

    @property
    def has_unscored(self) -> bool:
        return None in self._scores

    @property
    def has_other_hardware(self) -> bool:
        return any(experiment.gain_elsewhere is not None for experiment in self.experiments)

    @cached_property
    def off_scale(self) -> int:
        return sum(y in (0, 100) for *_, y in self._positions)


def _title(experiment: Tried, is_off_scale: bool) -> str:
    score = "no score" if experiment.score is None else figure(experiment.score, 5)
    return f"{experiment.name}: {experiment.status}, {score}{' (off the scale)' * is_off_scale}"


def sparkline(levels: Sequence[Level]) -> str:
    """A small line of main's score, with a step for each revision of main, or for an evenly spaced few of many."""
    if len(levels) > MOST_STEPS:
        levels = [levels[round(step * (len(levels) - 1) / (MOST_STEPS - 1))] for step in range(MOST_STEPS)]
    up, width = Scale.around(level.score for level in levels), 100 / max(1, len(levels))
    return polyline(
        (round((place + end) * width, 1), up.y(level.score)) for place, level in enumerate(levels) for end in (0, 1)
    )
