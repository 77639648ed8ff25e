"""Stopping a run from its curve."""

import math
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.verdicts.stopping import Finished, MainCurve, stop_line
from autolab.common.direction import Direction
from autolab.scores.measurement import StepCurve
from benchmarks import stopping as benchmark

DOWN, UP = Direction.MINIMIZE, Direction.MAXIMIZE
SAMPLE = Path(__file__).parents[4] / "shared/samples/nanogpt-curves.json"


def usual(progress):
    return 3 + (1 - progress) ** 3


def curve(value=usual, steps=1000, points=20, prints_total=True):
    values = [(steps * at / points, value(at / points)) for at in range(1, points + 1)]
    return StepCurve("step", values, steps if prints_total else 0)


def stopped_at(run, main=None, finished=(), direction=DOWN, is_audit=False, best_counts=False):
    """The share of the run after which it is stopped. It takes as long as main."""
    main = MainCurve([main or curve()], direction)
    line = stop_line(main, 1, [Finished(each, main) for each in finished], is_audit=is_audit)
    for end in range(1, len(run.points) + 1):
        so_far, share = StepCurve("step", run.points[:end], run.total), end / len(run.points)
        if line and line.why_stop(so_far, share, direction, best_counts=best_counts):
            return share
    return None


@pytest.mark.parametrize("value", [11, math.inf, math.nan])
def test_a_run_that_diverges_at_once_is_stopped_at_its_second_value(value):
    assert stopped_at(curve(lambda _: value)) == 0.1


def test_an_accuracy_that_stays_at_chance_is_stopped():
    assert stopped_at(curve(lambda _: 0.1), curve(lambda at: 0.9 - 0.5 * (1 - at) ** 6), direction=UP) <= 0.25


def test_one_spike_stops_nothing_nor_does_a_collapse_after_a_best_value_that_counts():
    assert stopped_at(curve(lambda at: 11 if at == 0.5 else usual(at))) is None
    collapse = curve(lambda at: 3.1 if at < 0.5 else 11)
    assert [stopped_at(collapse), stopped_at(collapse, best_counts=True)] == [0.55, None]


def test_finished_runs_tighten_the_line_until_one_of_them_makes_a_comeback():
    behind, level = curve(lambda at: usual(at) + 0.2), [curve()] * 30
    comeback = curve(lambda at: usual(at) + 0.3 * (at < 0.9))
    assert stopped_at(behind) is None
    assert stopped_at(behind, finished=level) <= 0.4
    assert stopped_at(behind, finished=level, is_audit=True) is None
    assert stopped_at(behind, finished=[*level, comeback]) is None


def test_a_score_that_only_grows_worse_stops_nothing():
    assert stopped_at(curve(lambda at: 900 * at), curve(lambda at: 100 * at)) is None


@given(st.sampled_from([250, 1000, 8000]), st.integers(4, 60), st.booleans(), st.sampled_from([1, -1]))
def test_a_run_like_main_goes_on_whatever_its_steps_and_however_often_it_prints(steps, points, prints_total, sign):
    main, run = curve(lambda at: sign * usual(at)), curve(lambda at: sign * usual(at), steps, points, prints_total)
    assert stopped_at(run, main, [main] * 40, DOWN if sign > 0 else UP) is None


@pytest.mark.skipif(not SAMPLE.exists(), reason="the sample curves are not here")
def test_real_methods_that_end_level_are_not_stopped():
    methods, history = benchmark.read_methods(SAMPLE)[6:13], benchmark.HISTORIES["10 changes that do nothing"]
    assert fmean(benchmark.level_runs_stopped(methods, history, prints_total=True)) <= benchmark.MOST_WRONG
