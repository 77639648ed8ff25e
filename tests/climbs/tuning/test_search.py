import itertools
import math
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.climbs.tuning.ranges import Range
from autolab.common.direction import Direction
from autolab.research.tuner.search import Trial, propose

pytestmark = pytest.mark.filterwarnings("error")


def search(bounds, start, score, count, direction=Direction.MINIMIZE):
    """The values proposed, one after another. A score of None is a failure."""
    ranges = [Range.parse(f"arg:x{index}={text}") for index, text in enumerate(bounds)]
    main = {range_.key: value for range_, value in zip(ranges, start, strict=True)}
    trials = [Trial(main, (score(*start),))]
    while len(trials) <= count and (values := propose(ranges, main, trials, direction, seed=1)):
        result = score(*values.values())
        trials.append(Trial(values, () if result is None else (result,), failed=result is None))
    return [tuple(trial.values.values()) for trial in trials[1:]]


@pytest.mark.parametrize(("direction", "sign"), [(Direction.MINIMIZE, 1), (Direction.MAXIMIZE, -1)])
def test_the_search_closes_in_on_the_best_values(direction, sign):
    def distance(rate, size):
        return math.hypot(math.log10(rate / 0.1) / 4, (size - 70) / 100)

    found = search(["1e-4..1:log", "1..100"], [0.001, 20], lambda *x: sign * distance(*x), 30, direction)
    assert statistics.median(distance(*values) for values in found[-10:]) < 0.1


def test_the_search_backs_away_from_values_that_diverge():
    found = search(["0..1", "0..1"], [0.1, 0.5], lambda x, y: None if x > 0.3 else (x - 0.2) ** 2 + y**2, 30)
    assert sum(x > 0.3 for x, _ in found[10:]) <= 7  # Random search would average 14.


def test_a_small_whole_space_is_tried_once_each_and_then_ends():
    found = search(["1..3", "2..5:log"], [2, 2], lambda x, y: x + y, 100)
    assert sorted([*found, (2, 2)]) == list(itertools.product([1, 2, 3], [2, 3, 4, 5]))


def test_the_search_settles_on_the_best_option_and_the_rate_that_suits_it():
    def loss(optimizer, decay, rate):
        return {"a": 1, "b": 1, "c": 0, "d": 1}[optimizer] + 0.5 * decay + abs(math.log10(rate / 0.1)) / 4

    found = search(["a,b,c,d", "true,false", "1e-4..1:log"], ["a", True, 0.001], loss, 30)
    assert sum(values[:2] == ("c", False) for values in found[15:]) >= 7  # Random search would average 2.
    assert min(loss(*values) for values in found) < 0.05


def test_every_mix_of_options_is_tried_once_even_if_main_has_none_of_them():
    found = search(["adam,sgd,null", "true,false", "16,64"], ["lion", True, 32], lambda *x: len(str(x)), 100)
    every_mix = itertools.product(["adam", "sgd", "null"], [True, False], [16, 64])
    assert sorted(found, key=str) == sorted(every_mix, key=str)


def test_values_have_three_digits_unless_the_range_is_too_narrow_for_that():
    found = search(["1e-5..1:log", "1000..90000", "0.999..0.9999"], [0.1, 5000, 0.999], lambda *x: sum(x), 12)
    assert all(float(f"{rate:.3g}") == rate and float(f"{steps:.3g}") == steps for rate, steps, _ in found)
    assert len({beta for _, _, beta in found}) > 3


def test_a_range_of_fractions_never_runs_out():
    ranges = [Range.parse("arg:x=1.0..2.0")]
    trials = [Trial({"arg:x": step / 100}, (1.0,)) for step in range(100, 201)]
    value = propose(ranges, {"arg:x": 1.0}, trials, Direction.MINIMIZE, seed=1)["arg:x"]
    assert 1 < value < 2
    assert value != round(value, 2)


def test_the_first_trials_are_near_mains_values():
    ranges = [Range.parse("arg:x=0..1")]
    firsts = [propose(ranges, {"arg:x": 0.9}, [], Direction.MINIMIZE, seed)["arg:x"] for seed in range(30)]
    assert statistics.median(firsts) == pytest.approx(0.9, abs=0.1)


def test_a_trial_from_before_a_range_was_added_still_counts_as_tried():
    ranges = [Range.parse("arg:x=1..2"), Range.parse("arg:y=1..2")]
    trials = [Trial({"arg:x": 2}, (1.0,)), Trial({"arg:x": 1, "arg:y": 2}, ()), Trial({"arg:x": 2, "arg:y": 2}, ())]
    assert propose(ranges, {"arg:x": 1, "arg:y": 1}, trials, Direction.MINIMIZE, seed=1) is None


@settings(max_examples=40)
@given(
    st.fixed_dictionaries({"arg:a": st.floats(-1, 5), "arg:b": st.integers(-5, 500), "arg:c": st.floats(-9, 9)}),
    st.lists(st.tuples(st.lists(st.floats(-1e30, 1e30), max_size=2), st.booleans()), max_size=12),
    st.integers(),
)
def test_whatever_happened_a_proposal_is_new_in_range_of_the_right_type_and_repeatable(start, outcomes, seed):
    ranges = [Range.parse(spec) for spec in ("arg:a=1e-5..1:log", "arg:b=1..64:log", "arg:c=-2.5..3")]
    trials = []
    for scores, failed in outcomes:
        values = propose(ranges, start, trials, Direction.MAXIMIZE, seed)
        assert values == propose(ranges, start, trials, Direction.MAXIMIZE, seed)
        assert values not in [start, *(trial.values for trial in trials)]
        assert all(range_.low <= values[range_.key] <= range_.high for range_ in ranges)
        assert [type(value) for value in values.values()] == [float, int, float]
        trials.append(Trial(values, tuple(scores), failed))


def test_first_trials_spread_over_a_range_that_main_lies_outside():
    ranges = [Range.parse("c.py:LR=0.02..0.25:log")]
    firsts = [propose(ranges, {"c.py:LR": 0.01}, [], Direction.MINIMIZE, seed)["c.py:LR"] for seed in range(20)]
    assert sum(value > 0.07 for value in firsts) >= 5
