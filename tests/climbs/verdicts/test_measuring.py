import pytest

from autolab.climbs.verdicts.decisions import Classify, MeasureBase, MeasureMain
from autolab.climbs.verdicts.rule import decide
from tests.climbs.verdicts.cast import MAIN, experiment, policy, sample, screening, snapshot


def test_the_baseline_gets_three_runs_and_two_more_if_they_differ():
    assert decide(snapshot(sample())) == MeasureMain(3)
    assert decide(snapshot(sample(9, 10, 11))) == MeasureMain(2)
    assert decide(snapshot(MAIN)) is None


def test_identical_runs_end_the_measuring_of_main():
    assert decide(snapshot(sample(1, 1, 1), screened_on_main=100, closing=True)) is None


def test_verdicts_wait_for_three_runs():
    assert decide(screening(20, sample(9, 11, pending=3))) is None
    assert isinstance(decide(screening(20, sample(9, 10, 11, pending=2))), Classify)


@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_repeats_caps_the_runs_of_main(repeats):
    capped = policy(repeats=repeats)
    assert decide(snapshot(sample(), policy=capped)) == MeasureMain(repeats)
    assert decide(snapshot(sample(*range(repeats)), policy=capped, screened_on_main=100)) is None


def test_a_merged_main_is_used_at_once_and_repeated_as_it_is_used():
    merged = sample(screen=30, confirms=(30.5,))
    assert isinstance(decide(screening(31, merged, earlier=[MAIN])), Classify)
    assert decide(snapshot(merged, earlier=[MAIN], screened_on_main=9)) == MeasureMain(1)
    assert decide(snapshot(merged, earlier=[MAIN], screened_on_main=100)) == MeasureMain(3)


def test_a_main_that_was_merged_by_hand_on_one_run_is_repeated_at_once():
    assert decide(snapshot(sample(screen=30), earlier=[MAIN])) == MeasureMain(1)


def test_the_last_main_is_repeated_for_the_best_score():
    assert decide(snapshot(sample(confirms=(30,)), earlier=[MAIN], closing=True)) == MeasureMain(2)


def test_a_history_that_has_lost_its_baseline_does_not_stall_verdicts():
    pairs = [sample(n, n + 1) for n in range(6)]
    assert decide(screening(31, sample(screen=30), earlier=pairs)) == MeasureMain(4)


def test_another_hardware_class_runs_the_base_once():
    assert decide(snapshot(unscreened=(experiment(20, base=sample(), stale=True),))) == MeasureBase("a", 1)
    assert decide(snapshot(unscreened=(experiment(20, base=sample(pending=1), stale=True),))) is None
