import random
from dataclasses import astuple, replace

from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.climbs.verdicts.decisions import Accept, MergeOutright, Open
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Confirmation
from autolab.common.direction import Direction
from benchmarks.verdicts.clock import Clock
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.worlds import HARDER, PLACEBO, World
from tests.climbs.verdicts.cast import LOSS_LIMIT, experiment, policy, sample, snapshot

MODEST = st.integers(-12, 12)
REPEATS = st.sampled_from([None, None, 1, 2, 3, 9])


@st.composite
def stories(draw, scores=MODEST):
    """A function from a way of writing scores to a snapshot, so that one story can be told in two ways."""
    main, fresh = draw(st.lists(scores, min_size=5, max_size=7)), draw(st.lists(scores, max_size=4))
    cast = draw(st.lists(st.tuples(scores, st.booleans(), st.integers(0, 2)), min_size=1, max_size=5))
    place = draw(st.sampled_from(["unscreened", "waiting", "near_misses", "confirmation"]))
    closing = draw(st.booleans())

    def tell(policy, write=lambda score: score):
        base = sample(*map(write, main))
        members = tuple(
            experiment(write(score), str(number), base=base, is_trial=is_trial, tries=tries)
            for number, (score, is_trial, tries) in enumerate(cast)
        )
        held = Confirmation(sample(confirms=map(write, fresh)), members) if place == "confirmation" else members
        return snapshot(base, policy=policy, closing=closing, **{place: held})

    return tell


def gist(decision):
    return decision and (type(decision), [part for part in astuple(decision) if isinstance(part, str | int)])


@given(stories(), REPEATS)
def test_direction_and_units_do_not_change_a_decision(tell, repeats):
    mirrored = tell(policy(Direction.MINIMIZE, repeats=repeats), lambda score: -score / 1024)
    assert gist(decide(mirrored)) == gist(decide(tell(policy(repeats=repeats))))


@given(stories(), REPEATS, st.integers(0, 5))
def test_a_merge_beats_the_minimum_and_its_interval_excludes_zero(tell, repeats, min_gain):
    decision = decide(tell(policy(repeats=repeats, min_gain=min_gain)))
    if isinstance(decision, Accept | MergeOutright):
        assert decision.evidence.gain > min_gain
        assert decision.evidence.interval is None or decision.evidence.interval[0] > 0


@given(stories(st.tuples(MODEST, st.sampled_from([3.2, 3.279, 3.28, 3.281, 3.4]))), REPEATS)
def test_nothing_is_accepted_whose_mean_breaks_a_limit(tell, repeats):
    told = tell(policy(repeats=repeats, limits=(LOSS_LIMIT,)))
    if isinstance(decide(told), Accept):
        losses = [reading.limited["val_loss"] for reading in told.confirmation.sample.readings]
        assert sum(losses) / len(losses) <= 3.28 + 1e-12


@given(stories(st.floats(-1e300, 1e300)), REPEATS)
def test_a_held_main_never_moves_whatever_the_scores(tell, repeats):
    told = tell(policy(repeats=repeats))
    decide(told)
    assert not isinstance(decide(replace(told, main_is_held=True)), Accept | MergeOutright | Open)


def play(world, effects, slots, runs, seed, **settings):
    lab = Lab(world, effects, policy(**settings), slots, random.Random(seed))
    clock = Clock(lab, runs)
    clock.play()
    return lab, clock


@settings(max_examples=25)
@given(st.sampled_from(HARDER), st.sampled_from([1, 4]), REPEATS, st.integers(0, 1000))
def test_a_climb_spends_its_runs_and_judges_every_experiment(world, slots, repeats, seed):
    rng = random.Random(seed)
    lab, clock = play(world, iter(lambda: rng.gauss(0, 3), None), slots, 40, seed, repeats=repeats)
    assert clock.runs_left == 0
    assert not lab.unscreened
    assert lab.candidate or not lab.waiting


def test_changes_that_do_nothing_seldom_merge():
    def merges(**settings):
        climbs = [play(PLACEBO, iter(lambda: 0.0, None), 1, 100, seed, **settings)[0] for seed in range(15)]
        return sum(len(lab.merged_gains) for lab in climbs)

    assert merges() < merges(repeats=1) / 5


def test_large_gains_are_found_among_losses():
    effects = iter([-3, 8, -2, 0, 8, -1] + [0] * 50)
    lab, _ = play(World("two gains", "steady"), effects, slots=1, runs=40, seed=0)
    assert lab.main.true_score == 16
