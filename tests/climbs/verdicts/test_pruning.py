"""Whether main needs a change. The noise is 1."""

import math
import random
from collections import Counter

import pytest

from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.pruning import Need, SeedPair, judge
from autolab.climbs.verdicts.snapshot import Purpose
from tests.climbs.verdicts.cast import LOSS_LIMIT, MAIN, policy, reading, sample, snapshot


def pair(without, main):
    return SeedPair(reading(without, Purpose.CONFIRM), reading(main, Purpose.REPEAT))


def need(worth, shared, rng):
    comparator, pairs = Comparator(snapshot(earlier=[sample(9, 9, 10, 11, 11, screen=n) for n in range(4)])), []
    while not (verdict := judge(comparator, pairs)):
        luck, own = math.sqrt(shared) * rng.gauss(0, 1), math.sqrt(1 - shared)
        pairs.append(pair(10 - worth + luck + rng.gauss(0, own), 10 + luck + rng.gauss(0, own)))
    return verdict[0]


@pytest.mark.parametrize(
    ("worth", "shared", "least", "most"),
    [(-2, 0, 0.95, 1), (0, 0, 0.5, 1), (0, 0.99, 0.8, 1), (1, 0, 0, 0.2), (2, 0, 0, 0.02), (2, 0.99, 0, 0)],
)
def test_the_share_of_changes_that_are_dropped(worth, shared, least, most):
    rng = random.Random(0)
    assert least <= Counter(need(worth, shared, rng) for _ in range(200))[Need.NOT_NEEDED] / 200 <= most


@pytest.mark.parametrize(("without", "verdict"), [(10, Need.NOT_NEEDED), (9.999, Need.NEEDED)])
def test_with_no_noise_any_loss_keeps_the_change(without, verdict):
    assert judge(Comparator(snapshot(sample(10, 10, 10))), [pair(without, 10)] * 2)[0] is verdict


def test_a_change_that_keeps_a_condition_met_is_needed_whatever_the_score():
    main = sample(*((each.score, 3.2 + each.score / 1000) for each in MAIN.readings))
    comparator = Comparator(snapshot(main, policy=policy(limits=(LOSS_LIMIT,))))
    verdict, evidence = judge(comparator, [pair((20, 3.4), (10, 3.21))] * 2)
    assert (verdict, "breaks val_loss<=3.28" in evidence.remark) == (Need.NEEDED, True)
