import statistics

import pytest

from autolab.climbs.verdicts.decisions import Outcome
from autolab.climbs.verdicts.noise import Noise, learn_noise
from autolab.climbs.verdicts.rule import decide
from tests.climbs.verdicts.cast import MAIN, sample, screening


def test_nothing_is_known_until_a_revision_has_run_twice():
    assert learn_noise([]) is None
    assert learn_noise([sample(1)]) is None


def test_variance_is_pooled_over_revisions():
    noise = learn_noise([MAIN, sample(20, 22, 24)])
    assert noise.sd == pytest.approx(((4 * 1 + 2 * 4) / 6) ** 0.5)
    assert noise.degrees_of_freedom == 6


def test_the_screening_run_is_left_out():
    assert learn_noise([sample(screen=50, confirms=(9, 10, 11))]) == Noise(pytest.approx(1), 2)


def test_three_identical_repeats_are_deterministic_and_two_are_not_yet():
    assert learn_noise([sample(0.1, 0.1, 0.1)]) == Noise(0, 2, deterministic=True)
    assert not learn_noise([sample(0.1, 0.1)]).deterministic


def test_a_repeat_that_differs_from_its_screen_ends_determinism():
    noise = learn_noise([sample(1, 1, 1), sample(screen=2, confirms=(2.1,))])
    assert not noise.deterministic
    assert noise.sd > 0


def test_an_old_difference_is_not_forgotten_for_many_identical_runs():
    assert not learn_noise([sample(1, 1.1), *[sample(n, n, n) for n in range(40)]]).deterministic


@pytest.mark.parametrize("factor", [0.1, 10])
def test_old_noise_is_dropped_once_it_has_plainly_changed(factor):
    now = sample(*(factor * reading.score for reading in MAIN.readings))
    assert learn_noise([MAIN, MAIN, MAIN, now]).sd == pytest.approx(factor)


def test_an_erratic_candidate_says_nothing_about_main():
    assert learn_noise([MAIN, sample(confirms=(0, 1e200))]).sd == pytest.approx(1)


def test_one_diverged_run_of_main_is_left_out():
    assert learn_noise([sample(9, 10, 11, 10, 1e6)]).sd == pytest.approx(statistics.stdev([9, 10, 11, 10]))


def test_noise_is_never_taken_for_less_than_the_rounding():
    assert learn_noise([sample(*[0.91] * 30, 0.92, digit=0.01)]).sd == pytest.approx(0.01 / 12**0.5)


def test_each_limited_name_has_its_own_noise():
    history = [sample((5, 3.1), (5, 3.2), (5, 3.3))]
    assert learn_noise(history).deterministic
    assert learn_noise(history, "val_loss").sd == pytest.approx(0.1)


BASELINE = sample(0.7001, 0.6998, 0.7003, 0.6999, 0.7002, digit=0.0001)
SHORT_MAIN = sample(confirms=(0.75,), digit=0.01)
"""Printed by `round(score, 4)`, as the baseline was."""


@pytest.mark.parametrize("main", [SHORT_MAIN, sample(0.8, 0.8, digit=0.1)])
def test_a_main_whose_scores_lost_their_zeros_does_not_raise_the_noise(main):
    assert learn_noise([BASELINE, main]).sd == pytest.approx(0.0002, rel=0.1)


@pytest.mark.parametrize(("score", "digit"), [(0.7521, 0.0001), (0.76, 0.01)])
def test_a_clear_gain_over_such_a_main_is_confirmed(score, digit):
    assert decide(screening(score, SHORT_MAIN, earlier=[BASELINE], digit=digit)).outcome is Outcome.PROMISING


def test_three_different_scores_show_that_main_now_prints_fewer_digits():
    main = sample(*[0.91] * 60, 0.9, 0.92, digit=0.01)
    assert learn_noise([BASELINE, main]).sd == pytest.approx(0.01 / 12**0.5)


def test_the_digits_of_a_change_that_never_merged_say_nothing_of_main():
    rejected, main = sample(confirms=(0.9141, 0.9143), digit=0.0001), sample(*[0.91] * 5, digit=0.01)
    assert decide(screening(0.92, main, earlier=[rejected], digit=0.01)).outcome is Outcome.NEAR_MISS


def test_an_erratic_candidate_is_told_from_the_present_main_even_if_an_early_main_was_as_noisy():
    early, previous = sample(0.44, 0.89, 0.61, 0.52, 0.78), sample(0.081, 0.092, 0.078, 0.089, 0.084)
    erratic, present = sample(screen=0.05, confirms=(0.096, 0.208)), sample(0.058, 0.067)
    assert learn_noise([early, previous, erratic, present]) == learn_noise([previous, present])
