import asyncio

from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.fleet.api.long_poll import Waiter, WaitingRoom
from autolab.climbs.fleet.rules.placement import Demand, Offer, place

cards = st.dictionaries(st.sampled_from("01234567"), st.sampled_from(["A100", "H100"]))


def offer(free_gpus=None, names=("box",)):
    return Offer(frozenset(["climb"]), frozenset(names), "CPU", free_gpus is not None, free_gpus or {})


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
