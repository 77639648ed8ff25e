import pytest

from autolab.climbs.verdicts.decisions import Accept, Outcome, Reject, Repeat
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation
from tests.climbs.verdicts.cast import confirming, experiment, policy, sample, snapshot


def combination(screens, *confirms, **fields):
    members = tuple(experiment(score, str(number)) for number, score in enumerate(screens))
    return snapshot(confirmation=Confirmation(sample(confirms=confirms), members), **fields)


def test_runs_come_one_at_a_time_or_in_pairs_on_many_slots():
    assert decide(confirming(15)) == Repeat(1)
    assert decide(confirming(15, slots=8)) == Repeat(2)
    assert decide(confirming(15, slots=8, policy=policy(repeats=2))) == Repeat(1)


def test_a_gain_that_repeats_merges_on_its_fresh_runs_alone():
    decision = decide(confirming(15, 14))
    assert isinstance(decision, Accept)
    assert (decision.evidence.scores, decision.evidence.gain) == ((14,), 4)
    assert decision.evidence.interval[0] > 0


def test_a_lucky_screen_is_rejected_after_one_run():
    decision = decide(confirming(15, 9.5))
    assert (type(decision), decision.outcome) == (Reject, Outcome.LOSS)


def test_an_unclear_gain_runs_again_and_ends_as_a_near_miss():
    assert decide(confirming(14, 11.2)) == Repeat(1)
    assert decide(confirming(14, 11, 11.5, 10.5, 11)).outcome is Outcome.NEAR_MISS


def test_the_first_run_to_finish_does_not_decide_for_its_pair():
    assert decide(confirming(15, 15, pending=1)) is None


def test_an_erratic_candidate_is_judged_by_its_own_noise():
    assert isinstance(decide(confirming(14, 13.5, 14.5)), Accept)
    assert decide(confirming(14, 4, 24)).outcome is Outcome.NEAR_MISS
    assert decide(confirming(25, 14)) == Repeat(1)


def test_a_confirmed_gain_must_still_exceed_the_minimum():
    assert isinstance(decide(confirming(16, 14, policy=policy(min_gain=4))), Reject)


@pytest.mark.parametrize("repeats", [2, 3, 4])
def test_repeats_counts_the_screening_run(repeats):
    unclear = [11.2, 10.4, 11.8][: repeats - 1]
    assert decide(confirming(14, *unclear)) == Repeat(1)
    assert isinstance(decide(confirming(14, *unclear, policy=policy(repeats=repeats))), Reject)


def test_a_combination_that_wastes_its_best_member_is_rejected():
    assert isinstance(decide(combination([19, 15], 22)), Accept)
    assert "less than the best" in decide(combination([19, 15], 14)).evidence.remark


def test_a_weak_near_miss_left_alone_by_conflicts_gets_no_runs():
    assert isinstance(decide(combination([12])), Reject)
    assert decide(combination([12, 12])) == Repeat(1)


def test_one_repeat_still_runs_a_stale_change_on_current_main():
    def stale(*confirms):
        confirmation = Confirmation(sample(confirms=confirms), (experiment(2, base=sample(1), stale=True),))
        return snapshot(sample(screen=5), confirmation=confirmation, policy=policy(repeats=1))

    assert decide(stale()) == Repeat(1)
    assert isinstance(decide(stale(5.1)), Accept)
    assert isinstance(decide(stale(5)), Reject)
