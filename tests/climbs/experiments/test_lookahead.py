from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.experiments.rules import lookahead


@given(st.integers(1, 100), st.none() | st.floats(0.1, 1000), st.none() | st.floats(0, 10**5))
def test_the_planner_works_ahead_of_every_slot_but_never_far(slots, lead_s, run_s):
    assert slots < lookahead.depth(slots, lead_s, run_s) <= 6 * slots


def test_it_works_further_ahead_when_runs_are_quick_beside_the_model():
    assert [lookahead.depth(2, lead_s=8, run_s=run_s) for run_s in (3600, 8, 2)] == [3, 4, 10]
