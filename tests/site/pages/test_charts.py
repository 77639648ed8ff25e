import random
import re

from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.progress.queries.score_history import Level, Merge, Tried
from autolab.common.direction import Direction
from autolab.site.charts import labels, runs
from autolab.site.charts.progress import ProgressChart
from autolab.site.charts.scales import Scale
from autolab.site.charts.view import View

finite = st.floats(allow_nan=False, allow_infinity=False)


def chart_of(scores, merges=(), baseline=5.0, noise=0.01, elsewhere=None, **zoom):
    """`merges` are the numbers, from 1, of the experiments that merged."""

    def tried(number):
        score = scores[number - 1]
        status = "merged" if number in merges else "failed" if score is None else "discarded"
        return Tried(number, str(number), f"Idea {number}", status, score, (elsewhere or {}).get(number))

    view = View(len(scores), **zoom)
    levels = [Level(None, baseline, None), *(Level(None, scores[n - 1], Merge(str(n), f"Idea {n}")) for n in merges)]
    return ProgressChart(view, list(map(tried, view.drawn)), levels, [0, *merges], Direction.MINIMIZE, noise)


def test_main_steps_at_each_merge_and_every_other_experiment_is_a_point():
    chart = chart_of([5.1, 4.5, None, 4.0, 4.2], merges=[2, 4])
    corners = [tuple(map(float, corner.split(","))) for corner in chart.line.split()]
    assert [(point.x, point.y) for point in chart.merges] == [corners[2], corners[4]]
    assert corners[0][1] < corners[2][1] < corners[4][1]
    assert [(point.job, point.shape) for point in chart.points] == [
        ("1", "discarded"),
        ("3", "failed"),
        ("5", "discarded"),
    ]
    assert {label.text for label in chart.labels} == {"Idea 2", "Idea 4"}


def test_one_wild_score_does_not_flatten_the_chart():
    calm, wild = (chart_of([5.1, 4.5, score, 4.0, 4.2], merges=[2, 4]) for score in (4.6, 1e9))
    assert wild.up == calm.up
    assert [point.title for point in wild.points if point.shape == "above"] == [
        "Idea 3: discarded, 1,000,000,000 (off the scale)"
    ]


def test_nor_does_a_wild_baseline():
    assert chart_of([5.0, 4.5, 4.0], merges=[1, 2, 3], baseline=900.0).up.high < 6


def test_a_score_from_other_hardware_is_drawn_at_its_gain():
    here, elsewhere = chart_of([4.9, 20.0], elsewhere={2: 0.1}).points
    assert here.y == elsewhere.y


def test_ten_thousand_experiments_are_sampled_and_each_is_one_zoom_away():
    draw = random.Random(0)
    scores = [5 - number / 10_000 + draw.expovariate(5) for number in range(10_000)]
    chart = chart_of(scores, merges=range(500, 10_000, 500))
    assert (chart.points, len(chart.merges), chart.dense_points["discarded"].count("M")) == ([], 19, 500)
    zones = chart.view.zones
    assert [number for zone in zones for number in range(zone.first, zone.last + 1)] == list(range(1, 10_001))
    zone = zones[7]
    near = chart_of(scores, merges=range(500, 10_000, 500), first=zone.first, last=zone.last)
    assert sorted(int(point.job) for point in near.points + near.merges) == list(range(zone.first, zone.last + 1))


def test_of_very_many_merges_the_largest_are_marked_and_the_line_still_ends_at_main():
    scores = [5 - number / 10_000 - (number >= 7000) for number in range(1, 10_001)]
    chart = chart_of(scores, merges=range(10, 10_001, 10))
    assert (len(chart.merges), chart.labels[0].text) == (labels.MOST, "Idea 7000")
    corners = chart.line.split()
    assert (corners[0], corners[-1]) == (f"0,{chart.up.y(5):g}", f"100,{chart.up.y(scores[-1]):g}")
    assert len(corners) <= 400


@given(st.lists(finite, max_size=12), finite, st.floats(0, 1e308), st.integers(0, 20), st.integers(0, 20))
def test_any_scores_and_any_view_give_a_chart_within_its_frame(scores, baseline, noise, first, last):
    chart = chart_of(scores, range(2, len(scores) + 1, 3), baseline, noise, first=first, last=last)
    places = [float(number) for number in re.split("[ ,]", f"{chart.line} {chart.band}".strip())]
    places += [place for point in chart.points + chart.merges for place in (point.x, point.y)]
    assert all(0 <= place <= 100 for place in places + [tick.at for tick in chart.y_ticks + chart.x_ticks])
    boxes = [label.box for label in chart.labels]
    assert all(sum(map(box.meets, boxes)) == 1 and box.right <= labels.WIDTH for box in boxes)


@given(st.lists(finite, min_size=3, max_size=8))
def test_any_series_can_be_drawn(values):
    drawn = runs.curves("loss", {"loss": list(enumerate(values))}, {})
    assert len(drawn) == (len(set(values)) > 1)
    assert not any(re.search("nan|inf", curve.line) for curve in drawn)


def test_ticks_are_round_and_alike():
    assert [tick.label for tick in Scale(3.07, 3.33).x_ticks(6)] == ["3.10", "3.15", "3.20", "3.25", "3.30"]
    assert [tick.label for tick in Scale(0, 10_200).x_ticks(3)] == ["0", "5,000", "10,000"]
