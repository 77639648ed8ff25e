from autolab.climbs.verdicts.decisions import Drop, Open, Outcome, Repeat
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation, Sample
from tests.climbs.verdicts.cast import confirming, experiment, snapshot, waiting


def group(*scores, **fields):
    return tuple(experiment(score, name, **fields) for score, name in zip(scores, "abcdefg", strict=False))


def test_whatever_has_gathered_is_confirmed_as_one_best_first():
    assert decide(snapshot(waiting=group(14, 16, 15))) == Open(("b", "c", "a"))


def test_after_a_failed_combination_the_best_goes_alone():
    assert decide(snapshot(waiting=group(14, 16, 15, tries=1))) == Open(("b",))


def test_an_experiment_is_not_tried_for_ever():
    assert isinstance(decide(snapshot(waiting=group(16, tries=2))), Drop)


def test_trials_are_never_combined_with_one_another():
    assert decide(snapshot(waiting=(*group(14, 16, is_trial=True), experiment(15, "z")))) == Open(("b", "z"))
    assert decide(snapshot(near_misses=group(12, 12, is_trial=True), closing=True)) is None


def test_when_three_trials_are_near_misses_the_best_is_confirmed_alone():
    assert decide(snapshot(near_misses=group(11.5, 12, 11, is_trial=True))) == Open(("b",))
    assert decide(snapshot(near_misses=group(11.5, 12, 11, is_trial=True, tries=1))) is None
    assert decide(snapshot(confirmation=Confirmation(Sample(), group(12, is_trial=True)))) == Repeat(1)


def test_a_trial_that_main_has_overtaken_is_dropped():
    decision = decide(snapshot(waiting=group(9, is_trial=True, ran_on_main=False)))
    assert (type(decision), decision.outcome) == (Drop, Outcome.LOSS)


def test_near_misses_wait_until_enough_have_gathered():
    assert decide(snapshot(near_misses=group(12, 12, 12))) is None
    assert decide(snapshot(near_misses=group(12, 12, 13, 12, 9, 12))) == Open(("c", "a", "b", "d", "f"))


def test_near_misses_do_not_wait_when_no_more_are_coming():
    assert decide(snapshot(near_misses=group(12, 12), closing=True)) == Open(("a", "b"))


def test_only_a_strong_near_miss_gets_a_second_try():
    assert decide(snapshot(near_misses=group(12, 13, 12, 12, tries=1))) == Open(("b",))
    assert decide(snapshot(near_misses=group(12, 12, 12, 12, 12, tries=1))) is None
    assert decide(snapshot(near_misses=group(13, tries=2))) is None


def test_main_holds_still_for_a_confirmation_or_a_person():
    assert decide(confirming(15, pending=1, waiting=(experiment(50, "z"),))) is None
    assert decide(waiting(50, main_is_held=True)) is None
