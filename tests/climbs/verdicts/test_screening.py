import pytest

from autolab.climbs.verdicts.decisions import MergeOutright, Open, Outcome
from autolab.climbs.verdicts.rule import decide
from autolab.common.direction import Direction
from tests.climbs.verdicts.cast import experiment, policy, sample, screening, snapshot, waiting


@pytest.mark.parametrize(
    ("score", "outcome"), [(5, Outcome.LOSS), (10.5, Outcome.LOSS), (12, Outcome.NEAR_MISS), (14, Outcome.PROMISING)]
)
def test_a_screen_is_graded_against_the_noise(score, outcome):
    assert decide(screening(score)).outcome is outcome


def test_evidence_gives_the_gain_and_its_t_interval():
    evidence = decide(screening(6, policy=policy(Direction.MINIMIZE))).evidence
    reach = 2.1318 * 1.2**0.5
    assert (evidence.scores, evidence.base_scores, evidence.gain) == ((6,), (9, 9, 10, 11, 11), 4)
    assert evidence.interval == pytest.approx((4 - reach, 4 + reach), abs=1e-3)
    assert evidence.noise == pytest.approx(1)


def test_a_stale_experiment_competes_with_its_own_base():
    stale = experiment(15, stale=True)
    assert decide(snapshot(sample(30), earlier=[stale.base], unscreened=(stale,))).evidence.gain == 5


def test_one_diverged_run_of_main_does_not_hide_a_gain():
    decision = decide(screening(15, sample(9, 10, 11, 10, -1e6)))
    assert (decision.outcome, decision.evidence.gain) == (Outcome.PROMISING, 5)


@pytest.mark.parametrize("repeats", [None, 2, 3, 9])
@pytest.mark.parametrize("score", [18, 22, 1e9])
def test_no_gain_is_large_enough_to_merge_on_one_run(score, repeats):
    assert decide(waiting(score, policy=policy(repeats=repeats))) == Open(("a",))


def test_a_gain_no_larger_than_the_minimum_is_a_loss_that_says_so():
    decision = decide(screening(15, policy=policy(min_gain=5)))
    assert decision.outcome is Outcome.LOSS
    assert "minimum of 5" in decision.evidence.remark


def test_one_repeat_keeps_whatever_is_better_by_the_minimum():
    main, cheap = sample(1.0), policy(repeats=1, min_gain=0.1)
    assert decide(screening(1.1, main, policy=cheap)).outcome is Outcome.LOSS
    merge = decide(waiting(1.11, main, policy=cheap))
    assert isinstance(merge, MergeOutright)
    assert (merge.evidence.interval, merge.evidence.one_seed_only) == (None, False)
