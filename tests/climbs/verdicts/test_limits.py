"""Least train_time with val_loss<=3.28. Each run is (train_time, val_loss)."""

import pytest

from autolab.climbs.verdicts.decisions import Accept, MeasureMain, Open, Outcome, Reject, Repeat
from autolab.climbs.verdicts.rule import decide
from autolab.common.direction import Direction
from tests.climbs.verdicts.cast import LOSS_LIMIT, confirming, policy, sample, screening, snapshot, waiting

SPEEDRUN = policy(Direction.MINIMIZE, limits=(LOSS_LIMIT,))
TIMES = (99, 99, 100, 101, 101)
LOSSES = (3.268, 3.272, 3.27, 3.268, 3.272)


def climb(times=TIMES, losses=LOSSES):
    return {"main": sample(*zip(times, losses, strict=True)), "policy": SPEEDRUN}


BROKEN = climb(losses=[loss + 0.1 for loss in LOSSES])


def test_a_clear_violation_is_a_loss_that_names_the_condition():
    decision = decide(screening((50, 3.4), **climb()))
    assert decision.outcome is Outcome.LOSS
    assert decision.evidence.remark == "val_loss was 3.4, which breaks val_loss<=3.28."


def test_a_missing_name_breaks_the_condition():
    assert decide(screening(50, **climb())).outcome is Outcome.LOSS


@pytest.mark.parametrize("loss", [3.279, 3.281])
def test_near_the_bound_even_an_unmistakable_gain_is_confirmed(loss):
    assert decide(screening((50, loss), **climb())).outcome is Outcome.PROMISING
    assert decide(waiting((50, loss), **climb())) == Open(("a",))


def test_far_from_the_bound_one_confirming_run_is_enough():
    assert isinstance(decide(confirming((50, 3.25), (50, 3.25), **climb())), Accept)


def test_near_the_bound_the_mean_of_every_allowed_run_decides():
    def after(*losses):
        return decide(confirming((50, 3.279), *[(50 + n % 2, loss) for n, loss in enumerate(losses)], **climb()))

    assert after(3.279) == after(3.281) == Repeat(1)
    assert isinstance(after(3.281, 3.278, 3.279, 3.279), Accept)
    assert isinstance(after(3.279, 3.282, 3.281, 3.281), Reject)


def test_a_deterministic_score_still_learns_the_noise_of_its_limit():
    assert decide(snapshot(**climb([100] * 3, LOSSES[:3]))) == MeasureMain(2)
    assert decide(confirming((90, 3.279), (90, 3.279), **climb([100] * 5))) == Repeat(1)
    assert isinstance(decide(confirming((90, 3.27), (90, 3.271), **climb([100] * 5))), Accept)


def test_a_deterministic_limit_is_judged_exactly():
    exact = climb(losses=[3.27] * 5)
    assert decide(screening((50, 3.2801), **exact)).outcome is Outcome.LOSS
    assert isinstance(decide(confirming((95, 3.28), (95, 3.28), **exact)), Accept)


def test_a_slower_change_merges_if_it_mends_main():
    assert decide(waiting((150, 3.26), **BROKEN)) == Open(("a",))
    decision = decide(confirming((150, 3.26), (150, 3.261), **BROKEN))
    assert isinstance(decision, Accept)
    assert "main does not" in decision.evidence.remark


def test_a_faster_change_that_leaves_main_broken_is_a_loss():
    assert decide(screening((50, 3.37), **BROKEN)).outcome is Outcome.LOSS


def test_a_main_that_only_grazes_its_bound_is_not_replaced_by_a_slower_change():
    grazing = climb(losses=[loss + 0.011 for loss in LOSSES])
    assert decide(screening((150, 3.26), **grazing)).outcome is Outcome.LOSS
