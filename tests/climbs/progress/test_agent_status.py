from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.progress.rules.agent_status import Agent, Facts, agent_status

words = st.sampled_from(["", "Some words."])
facts = st.builds(
    Facts,
    status=st.sampled_from(["setting_up", "active", "stopped", "completed"]),
    attention=words,
    stranded=words,
    running=st.integers(0, 2),
    ready=st.integers(0, 2),
    steps=st.lists(st.sampled_from(["advance", "plan", "code"])).map(tuple),
    postponed=words,
    has_model=st.booleans(),
    uncoded=st.integers(0, 2),
    autogen=st.booleans(),
    can_tune=st.booleans(),
)


@given(facts)
def test_every_status_has_a_one_line_reason_and_stopped_comes_first(facts):
    agent, reason = agent_status(facts)
    assert reason.endswith(".")
    assert "\n" not in reason
    assert (agent in (Agent.STOPPED, Agent.STOPPING)) == (facts.status != "active")
    if facts.status == "active" and facts.attention:
        assert agent is Agent.NEEDS_ATTENTION


def test_stop_now_is_offered_only_where_it_would_end_something():
    assert "--now" in agent_status(Facts("stopped", running=1))[1]
    assert "--now" not in agent_status(Facts("stopped", steps=("analyze",)))[1]


def test_no_results_are_said_to_be_weighed_before_there_is_a_baseline():
    assert agent_status(Facts("active", steps=("advance",), has_baseline=False))[1] == "Preparing the baseline."
