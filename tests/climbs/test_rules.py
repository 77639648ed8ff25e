import asyncio

from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.experiments.rules import lookahead
from autolab.climbs.fleet.api.long_poll import Waiter, WaitingRoom
from autolab.climbs.fleet.rules.placement import Demand, Offer, place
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
cards = st.dictionaries(st.sampled_from("01234567"), st.sampled_from(["A100", "H100"]))


def offer(free_gpus=None, names=("box",)):
    return Offer(frozenset(["climb"]), frozenset(names), "CPU", free_gpus is not None, free_gpus or {})


@given(facts)
def test_every_status_has_a_one_line_reason_and_stopped_comes_first(facts):
    agent, reason = agent_status(facts)
    assert reason.endswith(".")
    assert "\n" not in reason
    assert (agent in (Agent.STOPPED, Agent.STOPPING)) == (facts.status != "active")
    if facts.status == "active" and facts.attention:
        assert agent is Agent.NEEDS_ATTENTION


@given(cards, st.integers(1, 8))
def test_a_run_gets_exactly_its_gpus_all_free_and_of_one_model(free, wanted):
    placement = place(Demand("climb", wanted), offer(free))
    enough = any(list(free.values()).count(model) >= wanted for model in free.values())
    assert (placement is not None) == enough
    if placement:
        assert len(set(placement.gpus)) == wanted
        assert {f"{wanted} x {free[gpu]}" for gpu in placement.gpus} == {placement.hardware_class}


def test_with_no_count_set_a_run_takes_one_gpu_where_there_are_any_and_waits_for_it():
    assert place(Demand("climb", None), offer()).hardware_class == "CPU"
    assert place(Demand("climb", None), offer({"3": "H100"})).gpus == ("3",)
    assert place(Demand("climb", None), offer({})) is None
    assert place(Demand("another", None), offer()) is None


def test_each_ready_run_wakes_one_fitting_node_and_never_all():
    room = WaitingRoom()
    waiters = [Waiter(name, offer(names=[name]), asyncio.Event()) for name in "abcd"]
    room._waiters = {waiter.node_id: waiter for waiter in waiters}
    for _ in range(2):
        room.wake_for({"any": Demand("climb", 0), "picky": Demand("climb", 0, node="d")})
    assert [waiter.woken.is_set() for waiter in waiters] == [True, False, False, True]


@given(st.integers(1, 100), st.none() | st.floats(0.1, 1000), st.none() | st.floats(0, 10**5))
def test_the_planner_works_ahead_of_every_slot_but_never_far(slots, lead_s, run_s):
    assert slots < lookahead.depth(slots, lead_s, run_s) <= 6 * slots


def test_it_works_further_ahead_when_runs_are_quick_beside_the_model():
    assert [lookahead.depth(2, lead_s=8, run_s=run_s) for run_s in (3600, 8, 2)] == [3, 4, 10]


def test_stop_now_is_offered_only_where_it_would_end_something():
    assert "--now" in agent_status(Facts("stopped", running=1))[1]
    assert "--now" not in agent_status(Facts("stopped", steps=("analyze",)))[1]


def test_no_results_are_said_to_be_weighed_before_there_is_a_baseline():
    assert agent_status(Facts("active", steps=("advance",), has_baseline=False))[1] == "Preparing the baseline."
