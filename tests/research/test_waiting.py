"""The planner may wait for results or say that nothing is left, and is then asked only when something is new."""

import itertools

import pytest
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.experiments.queries import planner
from autolab.climbs.models import Job, Step
from tests.compute.test_pools import Pool
from tests.support.lab import Lab, ok
from tests.support.model import Raw, call
from tests.support.pages import Visitor, words

REASON = "The program meets its lower bound."
WAIT = [call("wait_for_results", reason="The next idea depends on this one.")]
NOTHING = [call("report_nothing_left", reason=REASON)]
_numbers = itertools.count()


def propose(*names, **options):
    ideas = [{"name": name, "idea": f"Try {name}."} for name in names]
    return [call("propose_experiments", experiments=ideas, **options)]


def plans(lab, model):
    """How many turns the planner has had, once everything that is due has been done."""
    sweep()
    lab.work()
    return len(model.asked("plan"))


def begin(lab, model, *replies, **settings):
    model.functions["code"] = lambda _: [
        call("write_file", path=f"n{next(_numbers)}.py", content="LOSS = 1.0"),
        call("finish"),
    ]
    model.will("plan", *replies)
    ok(lab.change(autogen=True, **settings))
    lab.work()


@pytest.fixture
def exhausted(lab, model):
    model.functions["plan"] = NOTHING
    begin(lab, model)
    assert plans(lab, model) == 2
    return lab


def test_a_planner_that_proposed_enough_for_the_slots_is_not_asked_until_the_result(lab, model):
    begin(lab, model, propose("one"), propose("two"))
    run = lab.machines[0].claim()
    assert plans(lab, model) == 1
    ok(lab.machines[0].finish(run))
    assert plans(lab, model) == 2


@pytest.mark.parametrize(
    ("replies", "turns"),
    [([propose("one"), WAIT], 2), ([propose("one"), propose()], 2), ([propose("one", then_wait=True)], 1)],
)
def test_slots_stand_idle_only_if_the_planner_says_so_and_a_new_machine_is_news(lab, model, replies, turns):
    lab.attach(name="second")
    begin(lab, model, *replies, propose("two", "three", "four"))
    lab.machines[0].claim()
    assert plans(lab, model) == turns
    assert "The planner is waiting for results." in lab.status()["reason"]
    lab.attach(name="third")
    assert plans(lab, model) == turns + 1


@pytest.mark.parametrize("reply", [WAIT, propose()])
def test_the_planner_cannot_wait_for_nothing_and_is_told_so_beforehand(lab, model, reply):
    begin(lab, model, reply, propose("one"))
    first, second = model.asked("plan")
    assert "no result to wait for" in first.last
    assert "no result to wait for" in second.last
    assert len(lab.jobs(origin="agent")) == 1


def test_a_result_that_arrives_while_the_planner_decides_to_wait_is_not_missed(lab, model):
    lab.submit({"a.py": "LOSS = 1.0\n"})
    busy = Raw(503, {"error": {"message": "Busy."}}, {"Retry-After": "600"})
    begin(lab, model, [call("list_files")], busy, WAIT, propose("one"))
    assert lab.settle().jobs(origin="person")[0]["status"] == "discarded"
    Step.objects.filter(kind="plan").update(due_at=timezone.now())
    assert plans(lab, model) == 4
    assert "Error" not in model.asked("plan")[-1].last


@pytest.mark.parametrize(("slots", "turns"), [(1, 1), (3, 2)])
def test_a_promising_first_run_is_news_only_where_a_slot_is_free_to_use_it(owner, model, slots, turns):
    lab = Lab(owner, noise=0)
    lab.attach(slots=slots)
    job = lab.start().submit({"a.py": "LOSS = -2.0\n"})
    begin(lab, model, WAIT, WAIT)
    lab.run_one()
    assert (plans(lab, model), lab.job(job)["status"]) == (turns, "confirming")


def test_lost_trials_are_not_news_and_the_end_of_the_search_is(lab, model):
    lab.attach(name="second")
    hand_over = call("hand_to_tuner", ranges=["train.py:LOSS=6.0..9.0"], trials=4)
    begin(lab, model, [hand_over, *WAIT], propose("one", "two", "three"))
    assert len(lab.jobs(origin="tuner", status="ready")) >= 2  # It has the planner's share of the slots too.
    lab.settle(until=lambda: len(lab.jobs(origin="tuner", status="discarded")) == 3)
    assert plans(lab, model) == 1
    lab.run_one()
    assert plans(lab, model) == 2


def test_a_search_that_never_ends_does_not_keep_the_planner_waiting_for_ever(lab, model, monkeypatch):
    monkeypatch.setattr(planner, "TRIALS_WORTH_A_PLAN", 2)
    begin(lab, model, WAIT, WAIT, tune=["train.py:LOSS=6.0..9.0"])
    lab.run_one()
    assert plans(lab, model) == 1
    lab.run_one()
    assert plans(lab, model) == 2


def test_nothing_left_is_questioned_once_and_then_shown_with_its_reason(exhausted, model, owner):
    assert "different in kind" in model.asked("plan")[1].last
    status = exhausted.status()
    assert (status["status"], status["agent"], status["nothing_left"]) == ("active", "idle", REASON)
    assert REASON in status["reason"]
    assert REASON in words(Visitor(owner, exhausted.climb.get_absolute_url()).page().get_element_by_id("agent"))
    assert REASON in exhausted.climb.events.get(kind="nothing_left").text


def test_saying_it_twice_in_one_reply_is_no_attempt_and_one_attempt_is_enough(lab, model):
    begin(lab, model, NOTHING * 2, propose("bold"), NOTHING)
    lab.settle()
    assert (plans(lab, model), lab.status()["nothing_left"]) == (3, REASON)


def test_nothing_left_means_waiting_while_an_experiment_is_open(lab, model):
    lab.submit({"a.py": "LOSS = 1.0\n"})
    begin(lab, model, NOTHING)
    assert (plans(lab, model), lab.status()["nothing_left"]) == (1, None)
    assert not lab.climb.events.filter(kind="nothing_left")


@pytest.mark.parametrize(
    ("act", "turns"),
    [
        (lambda lab: ok(lab.post("say/", text="Try a table.")), 1),
        (lambda lab: ok(lab.post("memories/", text="Tables work.")), 1),
        (lambda lab: lab.outcome({"a.py": "LOSS = 1.0\n"}), 1),
        (lambda lab: lab.outcome({"a.py": "LOSS = -1.0\n"}), 2),
        (lambda lab: ok(lab.change(timeout_s=99)), 2),
        (lambda lab: ok(lab.post("start/")), 2),
        (lambda lab: lab.attach(name="second"), 0),
    ],
    ids=["message", "memory", "loss", "merge", "settings", "start", "node"],
)
def test_what_is_new_to_a_planner_with_nothing_left(exhausted, model, act, turns):
    """It takes two turns where it is questioned again: on new code, or after a person has it try again."""
    act(exhausted)
    assert (plans(exhausted, model), exhausted.status()["nothing_left"]) == (2 + turns, REASON)


def test_status_drops_nothing_left_as_soon_as_there_is_news(exhausted):
    assert ok(exhausted.post("start/"))["nothing_left"] is None


def test_the_tuner_goes_on_when_the_planner_has_nothing_left(lab, model):
    begin(lab, model, NOTHING, NOTHING, tune=["train.py:LOSS=6.0..9.0"], max_experiments=3)
    assert (lab.status()["agent"], REASON in lab.status()["reason"]) == ("running", True)
    assert (lab.settle().status()["status"], len(lab.jobs(origin="tuner")), plans(lab, model)) == ("completed", 3, 2)


def test_rented_machines_are_released_when_nothing_is_left_and_none_is_missed(lab, model):
    ok(lab.machines.pop().api.post("/api/v1/node/goodbye/"))
    pool = Pool(lab, max_machines=1)
    begin(lab, model, propose("one"), NOTHING, NOTHING)
    order, _ = pool.serving()
    assert pool.ask()["keep"] == [order["name"]]
    lab.settle()
    assert pool.ask()["release"] == [order["name"]]
    ok(lab.post(f"pools/{pool.id}/stop/"))
    assert lab.status()["agent"] == "idle"


def test_an_idea_that_the_coder_gives_up_does_not_use_up_the_limit(lab, model):
    model.will("code", [call("give_up", reason="It is already there.")])
    begin(lab, model, propose("one"), propose("two"), max_experiments=1)
    assert "0 experiments have ended" in model.asked("plan")[1].last
    assert [job["status"] for job in lab.settle().jobs(origin="agent")] == ["failed", "discarded"]
    assert lab.status()["status"] == "completed"


def test_a_withdrawal_that_comes_too_late_does_not_cost_the_proposals_beside_it(lab, model):
    begin(lab, model, propose("one", "two"))
    run = lab.machines[0].claim()
    model.will("plan", [call("withdraw", id=run["job"], reason="Overtaken."), *propose("three")])
    assert plans(lab, model) == 2
    assert Job.objects.filter(name="three").exists()
