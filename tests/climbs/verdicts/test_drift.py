"""Higher is better. Run number n starts at time n, and ends before the next."""

import math
import random
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.climbs.verdicts.decisions import Accept, Classify, MeasureBase, MeasureMain, Outcome, Reject, Repeat
from autolab.climbs.verdicts.drift import Drifts, find_drift
from autolab.climbs.verdicts.outdated import still_counting
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Purpose, Reading, Sample
from benchmarks.verdicts.clock import Clock
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.worlds import DRIFTS, World
from tests.climbs.verdicts.cast import policy, snapshot

PURPOSES = {"main": Purpose.REPEAT, "screen": Purpose.SCREEN, "confirm": Purpose.CONFIRM, "other": Purpose.SCREEN}
STEADY = (10, 11, 9, 11, 9)
RISING = (10, 20.2, 29.9, 40.1, 50, 59.8, 70.1, 80, 90.2)


def runs_of(**scores):
    """Runs in the order given, by who made them: `main_again=[1]` is a later run of main."""
    numbers, runs = count(1), {who: [] for who in PURPOSES}
    for name, each in scores.items():
        who = name.partition("_")[0]
        for score, number in zip(each, numbers, strict=False):
            runs[who].append(Reading(score, PURPOSES[who], started_s=number, ended_s=number + 0.5, number=number))
    return runs


def main_of(*scores):
    return Sample(tuple(runs_of(main=scores)["main"]))


def climb(runs, **fields):
    """The screened experiment is being confirmed once it has a confirming run."""
    main = Sample(tuple(runs["main"]))
    screened, others = ([Experiment("a", run, main, True, True) for run in runs[who]] for who in ("screen", "other"))
    if runs["confirm"]:
        fields["confirmation"] = Confirmation(Sample((*runs["screen"], *runs["confirm"])), tuple(screened))
    else:
        fields["unscreened"] = tuple(screened)
    return snapshot(main, drift=find_drift([], main), latest_screened=tuple(others), **fields)


def next_after(**scores):
    return decide(climb(runs_of(**scores)))


@pytest.mark.parametrize(
    ("scores", "counted"),
    [
        ((1, 2.01, 2.99, 4, 5.01), (5.01,)),
        ((1.5, 1.354, 1.289, 1.25, 1.224, 1.204), None),
        ((50, 10.1, 9.9, 10, 10.1), (10.1, 9.9, 10, 10.1)),
        ((*STEADY, 30, 31), (30, 31)),
        ((1, 1, 1, 1.001, 1.001), (1.001, 1.001)),
    ],
    ids=["a line", "levels off", "a cold first run", "a jump", "a jump without noise"],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_after_a_trend_or_a_jump_the_earlier_runs_stop_counting(scores, counted, sign):
    main = main_of(*(sign * score for score in scores))
    left = [sign * run.score for run in still_counting(main, find_drift([], main)).readings]
    assert left == list(counted) if counted else len(left) <= 2


def test_runs_are_read_in_the_order_in_which_they_started():
    runs = main_of(*RISING[:5]).readings
    assert find_drift([], Sample(tuple(runs[place] for place in (2, 4, 0, 3, 1)))).is_ongoing


def test_one_odd_run_buys_another_and_is_then_forgotten():
    assert next_after(main=(*STEADY, 40)) == MeasureMain(1)
    assert next_after(main=(*STEADY, 40, 10)) is None
    assert not find_drift([], main_of(*STEADY, 40, 10)).changes_s


def test_after_a_jump_main_is_measured_again_and_is_then_steady():
    assert next_after(main=(*STEADY, 30, 31)) == next_after(main=(*STEADY, 30, 31, 29, 30)) == MeasureMain(1)
    drift = find_drift([], main_of(*STEADY, 30, 31, 29, 30, 31))
    assert (drift.is_ongoing, drift.wants_run, len(drift.changes_s)) == (False, False, 1)


def test_a_trend_is_not_taken_for_noise():
    assert find_drift([], main_of(*RISING)).noise_sd < 0.3


@pytest.mark.parametrize("score_of", [float, math.sqrt, lambda n: 1 / n, lambda n: 10.0**n, lambda n: n // 4])
def test_an_idle_climb_stops_running_main_however_it_drifts(score_of):
    scores = []
    while (decision := next_after(main=scores)) and len(scores) < 50:
        scores += [score_of(len(scores) + 1 + extra) for extra in range(decision.runs)]
    assert len(scores) <= 16


def test_main_is_run_once_more_before_a_merge():
    assert next_after(main=STEADY, screen=[20], confirm=[20]) == MeasureMain(1)
    assert isinstance(next_after(main=STEADY, screen=[20], confirm=[20], main_again=[10]), Accept)
    assert next_after(main=STEADY, screen=[20], confirm=[20], main_again=[20]) == MeasureMain(1)


def test_another_experiment_that_scores_like_main_saves_that_run_unless_there_is_a_sign_of_danger():
    runs = runs_of(main=STEADY, screen=[20], other=[10], confirm=[20])
    assert isinstance(decide(climb(runs)), Accept)
    assert decide(climb(runs, runs_leave_files=True)) == MeasureMain(1)
    assert next_after(main=STEADY, screen=[20], other=[20], confirm=[20]) == MeasureMain(1)
    assert next_after(main=STEADY, other=[10], screen=[20], confirm=[20]) == MeasureMain(1)


def test_a_cheaper_rule_runs_main_before_a_merge_only_on_a_sign_of_danger():
    def with_three_repeats(*baseline):
        return decide(climb(runs_of(main=baseline, screen=[20], confirm=[20]), policy=policy(repeats=3)))

    assert isinstance(with_three_repeats(10, 9, 11), Accept)
    assert with_three_repeats(9, 10, 11.5) == MeasureMain(1)


def test_verdicts_wait_for_the_rest_of_a_baseline_whose_first_runs_are_in_order():
    def with_two_to_come(*baseline):
        told = climb(runs_of(main=baseline, screen=[20]))
        return decide(replace(told, main=replace(told.main, pending=2)))

    assert with_two_to_come(9, 10, 11.5) is None
    assert isinstance(with_two_to_come(10, 9, 11), Classify)


def test_three_experiments_with_the_same_large_loss_have_main_run_again():
    assert next_after(main=STEADY, other=[0, 1, 0]) == MeasureMain(1)
    assert next_after(main=STEADY, other=[0, 1, 0], main_again=[10]) is None
    assert next_after(main=STEADY, other=[0, -20, 4]) is None


def test_under_drift_a_screen_is_compared_with_the_runs_of_its_base_around_it():
    told = climb(runs_of(main=RISING, screen=[100]))
    assert decide(told) == MeasureMain(1)
    stale = replace(told.unscreened[0], base_is_main=False, ran_on_main=False)
    assert decide(replace(told, unscreened=(stale,))) == MeasureBase("a", 1)
    decision = next_after(main=RISING, screen=[100], main_again=[110])
    assert (decision.outcome, decision.evidence.base_scores) == (Outcome.LOSS, (110,))


@pytest.mark.parametrize("sign", [1, -1])
def test_under_drift_a_candidate_must_beat_main_both_before_and_after(sign):
    def with_gain(gain, *after):
        main, again = [sign * score for score in RISING], [sign * score for score in after]
        candidate = {"screen": [sign * 100 + gain], "main_2": [sign * 110], "confirm": [sign * 120 + gain]}
        return next_after(main=main, **candidate, main_3=again)

    assert with_gain(15) == MeasureMain(1)
    assert isinstance(with_gain(15, 130), Accept)
    assert isinstance(with_gain(0, 130), Reject)


def test_a_candidate_that_ran_before_a_jump_runs_again():
    before = {"main": STEADY, "screen": [20], "confirm": [20], "main_2": [40, 41, 39, 40, 41]}
    assert next_after(**before) == Repeat(1)
    assert isinstance(next_after(**before, confirm_2=[50], main_3=[40]), Accept)
    assert isinstance(next_after(**before, confirm_2=[40], main_3=[40]), Reject)


@pytest.mark.parametrize("level", [-20, 40])
def test_a_screen_next_to_a_jump_gets_the_benefit_of_the_doubt(level):
    decision = next_after(
        main=STEADY, screen=[min(10, level) + 8], main_again=[level + step for step in (0, 1, -1, 0, 1)]
    )
    assert decision.outcome is Outcome.PROMISING


def test_a_candidate_whose_runs_keep_improving_runs_until_they_stop():
    def after(*confirms):
        return next_after(main=STEADY, screen=[20], confirm=[26], main_again=[10], confirm_2=confirms, main_3=[10])

    assert after() == after(30) == Repeat(1)
    assert isinstance(after(26), Accept)
    assert "share state" in after(30, 33, 36).evidence.remark


def test_near_misses_do_not_merge_on_one_run_of_their_combination():
    def after(*confirms):
        told = climb(runs_of(main=STEADY, screen=[12, 12], confirm=confirms, main_again=[10]))
        fresh = Sample(told.confirmation.sample.readings[2:])
        return decide(replace(told, confirmation=replace(told.confirmation, sample=fresh)))

    assert after(50) == Repeat(1)
    assert isinstance(after(14, 14), Accept)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=12))
def test_whatever_the_scores_the_latest_run_counts_and_the_rule_decides(scores):
    main = main_of(*scores)
    counted = still_counting(main, find_drift([], main))
    assert counted.readings == main.readings[counted.outdated :] != ()
    assert not isinstance(next_after(main=scores, screen=[scores[0]]), Accept)


@given(st.lists(st.integers(-50, 50), min_size=5, max_size=12))
def test_direction_and_units_do_not_change_whether_there_is_drift(scores):
    mirrored = main_of(*(-score / 1024 for score in scores))
    assert find_drift([], mirrored).changes_s == find_drift([], main_of(*scores)).changes_s


def test_honest_noise_is_seldom_taken_for_drift():
    rng = random.Random(0)
    found = [find_drift([], main_of(*(rng.gauss(0, 1) for _ in range(8)))) for _ in range(1000)]
    assert sum(bool(drift.changes_s) for drift in found) <= 10
    assert sum(drift.wants_run for drift in found) <= 70


def play(drift, effects, slots, seed):
    lab = Lab(World("drifting", "steady", drift=drift), effects, policy(), slots, random.Random(seed))
    Clock(lab, 60).play()
    return lab


@settings(max_examples=30, derandomize=True)
@given(st.sampled_from([5, 30, -5]), st.sampled_from([1, 2, 8]), st.integers(0, 1000))
def test_a_trend_larger_than_the_noise_merges_no_change_that_does_nothing(step, slots, seed):
    lab = play(lambda runs: step * runs, iter(lambda: 0.0, None), slots, seed)
    assert lab.merged_gains == []
    assert lab.drift.is_ongoing


@pytest.mark.parametrize("slots", [1, 4])
@pytest.mark.parametrize("kind", DRIFTS)
def test_a_large_gain_merges_under_every_kind_of_drift(kind, slots):
    lab = play(DRIFTS[kind], iter([0] * 12 + [60] + [0] * 99), slots, seed=0)
    assert lab.main.true_score == 60


def test_a_score_that_levels_off_is_found_though_experiments_ran_between_the_runs_of_main():
    numbers = (1, 2, 6, 8, 9, 11, 12, 13)
    runs = (Reading(-0.5 / math.sqrt(n), Purpose.REPEAT, started_s=n, ended_s=n + 0.5, number=n) for n in numbers)
    main = Sample(tuple(runs))
    assert find_drift([main], main).changes_s


def test_drifts_that_are_found_bit_by_bit_are_those_of_the_whole_history():
    chance, history, drifts, found = random.Random(1), {}, None, set()
    for number in range(1, 150):
        revision = chance.choice([number // 12] * 5 + [*history])
        score = 10 + 5 * (number // 30) + chance.gauss(0, 0.1)
        run = Reading(score, Purpose.REPEAT, 0.0, started_s=number, ended_s=number + 0.5, number=number)
        history = history | {revision: Sample((*history.get(revision, Sample()).readings, run))}
        drifts = Drifts(history, drifts)
        assert drifts.changes_s == find_drift(history.values(), Sample()).changes_s
        found.add(drifts.changes_s)
    assert len(found) > 2
