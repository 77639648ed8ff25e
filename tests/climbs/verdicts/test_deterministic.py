import pytest

from autolab.climbs.verdicts.decisions import Accept, MeasureMain, Open, Outcome, Repeat
from autolab.climbs.verdicts.rule import decide
from tests.climbs.verdicts.cast import confirming, sample, screening, waiting

FIXED = {"main": sample(0.912, 0.912, 0.912, digit=0.001), "digit": 0.001}


def test_even_a_huge_gain_is_repeated_once():
    assert decide(waiting(0.99, **FIXED)) == Open(("a",))
    assert decide(confirming(0.99, slots=8, **FIXED)) == Repeat(1)


def test_an_identical_repeat_merges_on_one_seed_only():
    decision = decide(confirming(0.914, 0.914, **FIXED))
    assert isinstance(decision, Accept)
    assert decision.evidence.one_seed_only
    assert decision.evidence.interval is None


@pytest.mark.parametrize(("score", "outcome"), [(0.912, Outcome.LOSS), (0.913, Outcome.NEAR_MISS)])
def test_a_gain_lost_in_rounding_says_so(score, outcome):
    decision = decide(screening(score, **FIXED))
    assert decision.outcome is outcome
    assert "steps of 0.001" in decision.evidence.remark


def test_a_score_printed_in_full_is_not_blamed_on_rounding():
    assert not decide(screening(1 / 3, sample(*[1 / 3] * 3, digit=1e-16), digit=1e-16)).evidence.remark


def test_a_dropped_trailing_zero_is_not_coarse_printing():
    assert decide(screening(0.92, FIXED["main"], digit=0.01)).outcome is Outcome.PROMISING


def test_a_repeat_that_differs_resumes_the_baseline():
    assert decide(confirming(0.93, 0.92, **FIXED)) == MeasureMain(2)
