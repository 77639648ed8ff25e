"""Whether runs of the same code trend or jump by more than noise explains."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from autolab.climbs.verdicts.distributions import t_tails
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.samples import mean

_FLOAT_SLACK = 1e-9
_JUMP_MEDIANS = 10


class Point(NamedTuple):
    time_s: float
    number: int
    score: float
    resolution: float = 0.0


class Movement(NamedTuple):
    """The trend or jump that fits some runs best."""

    p: float
    """The p-value: how often noise alone would give a fit this good."""
    start: int
    """The first run at the score's present level: the one after a jump, or the last of a trend."""
    is_last_run_alone: bool = False
    """Whether it is a jump at the last run, which a single outlier would also look like."""


def find_movement(points: Sequence[Point], known: Noise | None = None) -> Movement:
    """Fit a jump after each run, a line and a curve that levels off, and test the best fit with Student's t.

    The points are in the order in which they ran. `known` is the noise of other revisions.
    """
    centre, count = mean([point.score for point in points]), len(points)
    scale = max(abs(point.score - centre) for point in points)
    if not 0 < scale < math.inf:
        return Movement(1.0, 0)
    scores = [(point.score - centre) / scale for point in points]  # So that a diverged run's square cannot overflow.
    explained, start, is_jump = max(_fits(scores, [point.number for point in points]))
    residual = max(sum(score * score for score in scores) - explained, 0.0)
    own = Noise(scale * math.sqrt(residual / max(count - 2, 1)), count - 2)
    least_sd = max(min(point.resolution for point in points) / 2, _FLOAT_SLACK * max(abs(centre), scale))
    size = scale * math.sqrt(explained)
    p_values = [t_tails(size / max(noise.sd, least_sd), noise.degrees_of_freedom) for noise in _noises(own, known)]
    fits_tried = count if count > 2 else 1
    return Movement(min(1.0, min(p_values, default=1.0) * fits_tried), start, is_jump and start == count - 1)


def _fits(scores: Sequence[float], numbers: Sequence[int]) -> Iterator[tuple[float, int, bool]]:
    """For each shape: the sum of squares that it explains, `Movement.start`, and whether it is a jump."""
    count = len(scores)
    for start, total in enumerate(accumulate(scores[:-1]), start=1):
        yield total * total * count / (start * (count - start)), start, True
    if count > 2:
        for clock in numbers, range(1, count + 1):  # The score may move with all of the climb's runs, or with these.
            for shape in clock, [math.log(max(number, 1)) for number in clock]:
                yield _explained_by(list(shape), scores), count - 1, False


def _explained_by(shape: Sequence[float], scores: Sequence[float]) -> float:
    centre = mean(shape)
    spread = sum((x - centre) ** 2 for x in shape)
    return sum((x - centre) * y for x, y in zip(shape, scores, strict=True)) ** 2 / spread if spread else 0.0


def _noises(own: Noise, known: Noise | None) -> Iterator[Noise]:
    """The noise estimates to test against: the fit's residuals, and those pooled with `known`.

    The runs' plain standard deviation would not do, since a strong trend inflates it.
    """
    if own.degrees_of_freedom:
        yield own
    if known and (own.sd <= 2 * known.sd or not own.degrees_of_freedom):
        pooled = known.pooled_with(own)
        yield Noise(max(pooled.sd, own.sd), pooled.degrees_of_freedom)


def noise_around_trend(series: Sequence[Sequence[Point]], most: int) -> Noise:
    """The noise of runs whose level moves: how far each lies from the line between its neighbours.

    Each series is one revision's runs, and only the last `most` distances count. The score may move with the
    revision's own runs or with all of the climb's, so the line is drawn both ways and the better fit is used.
    """
    triples = [triple for points in series for triple in zip(points, points[1:], points[2:], strict=False)][-most:]
    by_own = _robust_rms([_distance_from_line(*triple, share=0.5) for triple in triples])
    by_all = _robust_rms([_distance_from_line(*triple, share=_share_of_runs(*triple)) for triple in triples])
    rounding = min(point.resolution for triple in triples for point in triple) / math.sqrt(12)
    # Neighbouring distances share runs, so each is worth about half a degree of freedom.
    return Noise(max(min(by_own, by_all), rounding), max(len(triples) // 2, 2))


def _robust_rms(distances: Sequence[float]) -> float:
    """The root mean square, without the few distances that span a jump."""
    limit = _JUMP_MEDIANS * statistics.median(distances)
    usual = [distance for distance in distances if distance <= limit]
    return math.hypot(*usual) / math.sqrt(len(usual))


def _share_of_runs(before: Point, point: Point, after: Point) -> float:
    span = after.number - before.number
    return (point.number - before.number) / span if span else 0.5


def _distance_from_line(before: Point, point: Point, after: Point, share: float) -> float:
    """A run's distance from the line between its neighbours, scaled to have one run's standard deviation."""
    return abs(point.score - before.score - share * (after.score - before.score)) / math.hypot(1, share, 1 - share)
