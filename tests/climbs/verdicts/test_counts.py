import random
from dataclasses import replace

import pytest

from autolab.climbs.verdicts.counts import is_count
from autolab.climbs.verdicts.decisions import Accept, Outcome
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Purpose, Reading, Sample
from tests.climbs.verdicts.cast import snapshot
from tests.scores.reading import read


def reads_as_count(log):
    found = read(log, "size")
    assert found.score is not None
    return is_count(found.score, found.resolution, found.line)


@pytest.mark.parametrize(
    "printed", ["61", "0", "-3", "1,234", "1_000_000", "61 gates", "61 bytes", "61 (61%)", "61, took 61.5 s", "61."]
)
def test_a_whole_number_is_a_count(printed):
    assert reads_as_count(f"size: {printed}\n")


@pytest.mark.parametrize(
    "printed", ["0.61", "61.0", "61%", "61 %", "61ms", "61 s", "61 seconds", "61 MiB", "1:01", "6.1e1", "6e1"]
)
def test_a_fraction_a_share_a_time_or_a_multiple_is_rounded(printed):
    assert not reads_as_count(f"size: {printed}\n")


def test_a_fraction_that_happens_to_be_whole_is_no_count():
    assert not reads_as_count("size: 61.25\nsize: 61\n")


def counts(purpose, *scores):
    return tuple(Reading(score, purpose, 1, is_count=True) for score in scores)


def confirmation_of(main, screen, *confirms):
    base, (first,) = Sample(counts(Purpose.REPEAT, *main)), counts(Purpose.SCREEN, screen)
    runs = Sample((first, *counts(Purpose.CONFIRM, *confirms)))
    return snapshot(base, confirmation=Confirmation(runs, (Experiment("a", first, base, True, True),)))


def test_a_noisy_count_is_judged_by_its_noise():
    assert isinstance(decide(confirmation_of([61, 60, 61, 61, 61], 62, 62, 62)), Accept)
    assert not isinstance(decide(confirmation_of([61, 59, 63, 62, 60], 62, 62, 62)), Accept)


def test_a_change_that_does_nothing_to_a_noisy_count_is_seldom_confirmed():
    rng = random.Random(0)

    def draws(number):
        return [round(rng.gauss(61, 0.5)) for _ in range(number)]

    decisions = [decide(confirmation_of(draws(5), 62, *draws(4))) for _ in range(400)]
    assert sum(isinstance(decision, Accept) for decision in decisions) <= 0.05 * 400


def test_one_whole_number_among_rounded_scores_does_not_make_them_counts():
    base = Sample(tuple(replace(each, resolution=0.1, is_count=False) for each in counts(Purpose.REPEAT, *[60.9] * 3)))
    (screen,) = counts(Purpose.SCREEN, 61)
    assert decide(snapshot(base, unscreened=(Experiment("a", screen, base, True, True),))).outcome is Outcome.NEAR_MISS
