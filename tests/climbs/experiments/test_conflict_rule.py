from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.experiments.rules.conflicts import Contest, Settlement, settle

shares = st.floats(0, 1)
contests = st.builds(Contest, st.floats(-9, 9), shares, shares, shares, st.lists(shares, min_size=1).map(tuple))


@given(contests)
def test_only_the_worse_side_is_given_up_and_only_if_most_of_it_is_rewritten(contest):
    settlement = settle(contest)
    if settlement is Settlement.DROP:
        assert contest.lead <= contest.min_gain
        assert contest.share_overwritten > 0.5
    if settlement is Settlement.CONFIRM_WHOLE:
        assert contest.lead > max(contest.noise, contest.min_gain)
        assert all(share > 0.5 for share in contest.shares_overwriting)
