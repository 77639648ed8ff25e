"""What a short run shows, and when short runs are trusted. Higher is better."""

import math
import random

import pytest

from autolab.climbs.verdicts.short_runs import Pair, Record, Step
from autolab.common.direction import Direction

UP, MAIN = Direction.MAXIMIZE, {1: 9.0, 2: 10.0, 3: 11.0}


def pairs(slope, number, seed=0):
    rng = random.Random(seed)
    return [Pair(short := rng.gauss(0, 2), slope * short + rng.gauss(0, 1)) for _ in range(number)]


@pytest.mark.parametrize(("score", "step"), [(13, Step.FULL_RUN), (10.5, Step.REJECT), (9.0, Step.FULL_RUN)])
def test_a_clear_gain_runs_in_full_and_so_does_a_change_that_the_short_run_cannot_see(score, step):
    assert Record([MAIN]).step_after(score, MAIN, UP) is step


@pytest.mark.parametrize(("seen", "audits"), [([], 25), (pairs(1, 20), 3)])
def test_losers_are_audited_less_often_once_short_runs_have_predicted_well(seen, audits):
    steps = []
    for _ in range(75):
        steps.append(Record([MAIN], seen, steps[-60:]).step_after(5, MAIN, UP))
    assert steps.count(Step.AUDIT) == audits


@pytest.mark.parametrize(("slope", "number", "least", "most"), [(1, 8, 95, 100), (0, 40, 0, 15), (-1, 8, 0, 5)])
def test_trust_follows_how_well_they_predict(slope, number, least, most):
    assert least <= sum(Record(pairs=pairs(slope, number, seed)).is_trusted for seed in range(100)) <= most


def test_while_they_are_not_trusted_nothing_is_rejected():
    stopped_though_they_passed = [Pair(5, -math.inf)] * 4 + [Pair(-5, 1)] * 4
    assert Record([MAIN], stopped_though_they_passed).step_after(0, MAIN, UP) is Step.FULL_RUN


@pytest.mark.parametrize("shared", [0, 0.9])
def test_a_seeds_luck_is_taken_out_only_as_far_as_mains_have_shared_it(shared):
    rng = random.Random(1)
    of_seed = {1: -1.0, 2: 0.0, 3: 1.0}
    mains = [
        {seed: math.sqrt(shared) * luck + rng.gauss(0, math.sqrt(1 - shared)) for seed, luck in of_seed.items()}
        for _ in range(30)
    ]
    assert Record(mains[:1]).seed_correlation == 0
    assert Record(mains).seed_correlation == pytest.approx(shared, abs=0.15)
    assert Record(mains).gain(10, MAIN, UP) == pytest.approx(shared, abs=0.15)
