from autolab.climbs.verdicts.estimate import compare, estimate
from autolab.climbs.verdicts.policy import baseline_is_measured, tradeoff
from tests.climbs.verdicts.cast import policy, sample, snapshot


def test_the_score_shown_comes_from_the_runs_that_least_chose_it():
    assert estimate(sample(10, 12, screen=20, confirms=(15,))) == 11
    assert estimate(sample(screen=20, confirms=(15,))) == 15
    assert estimate(sample(screen=20)) == 20
    assert estimate(sample(pending=1)) is None


def test_any_sample_can_be_compared_with_main():
    assert compare(snapshot(), sample(screen=8)).gain == -2
    assert compare(snapshot(sample(10)), sample(screen=8)).interval is None
    assert compare(snapshot(), sample()) is None
    assert compare(snapshot(sample()), sample(8)) is None


def test_the_baseline_is_measured_after_three_runs_or_all_that_are_allowed():
    assert not baseline_is_measured(policy(), sample(1, 2, pending=3))
    assert baseline_is_measured(policy(repeats=9), sample(1, 2, 3))
    assert baseline_is_measured(policy(repeats=1), sample(1))


def test_only_a_cheaper_rule_has_a_tradeoff():
    assert tradeoff(policy()) == ""
    assert "luck" in tradeoff(policy(repeats=1))
    assert "0.002" in tradeoff(policy(min_gain=0.002))
