"""A run that keeps being lost with its node is counted, held back and asked about, and never judged."""

from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Climb, Node, Pulse, Run
from tests.climbs.fleet.test_leases import SCORED, let_leases_run_out
from tests.compute.test_pools import Pool
from tests.support.lab import ok


def go_silent(box):
    box.holding.clear()
    let_leases_run_out()
    sweep()


def lose_state(box):
    box.holding.clear()


def attempts_until_held_back(box, lose=go_silent):
    attempts = []
    while len(attempts) < 20 and (run := box.claim()):
        attempts.append(run)
        lose(box)
    return attempts


def row(job):
    return Run.objects.get(job=job["id"])


@pytest.mark.parametrize(("lose", "cause"), [(go_silent, "went silent"), (lose_state, "no longer had it")])
def test_it_is_held_back_with_a_reason_and_a_way_out(lab, job, box, lose, cause):
    assert len(attempts_until_held_back(box, lose)) == row(job).faults == Run.MAX_LOSSES
    status, shown = lab.settle().status(), lab.job(job)
    assert (status["agent"], shown["status"]) == ("needs_attention", "ready")
    for words in (f"Node box {cause}", "`autolab start`", f"`autolab cancel {job['id'][:8]}`"):
        assert words in status["reason"]
    assert shown["runs"][0]["problem"] == status["reason"]


def test_people_are_told_once(lab, job, box):
    attempts_until_held_back(box)
    Climb.objects.update(alarms={f"run {row(job).id}": "2000-01-01T00:00:00+00:00"})
    sweep()
    sweep()
    assert lab.climb.events.filter(kind="needs_attention", text__contains="is held back").count() == 1


def test_other_work_goes_on_and_start_tries_it_again(lab, job, box):
    attempts_until_held_back(box)
    assert lab.outcome({"b.py": "LOSS = 3.0\n"})["status"] == "discarded"
    assert lab.start().job(job)["status"] == "discarded"
    assert lab.status()["agent"] != "needs_attention"


def test_cancelling_it_ends_the_call_for_help(lab, job, box):
    attempts_until_held_back(box)
    ok(lab.act("cancel", job))
    assert lab.status()["agent"] != "needs_attention"


def test_a_node_that_comes_back_keeps_even_a_run_that_was_held_back(lab, job, box):
    last = attempts_until_held_back(box)[-1]
    assert box.heartbeat(last) == []
    assert lab.status()["agent"] == "running"
    ok(box.finish(last, **SCORED))
    assert row(job).score == 9.0


def test_silences_that_a_node_comes_back_from_are_no_faults(job, box):
    run = box.claim()
    for _ in range(Run.MAX_LOSSES + 1):
        go_silent(box)
        assert (row(job).faults, box.heartbeat(run), row(job).faults) == (1, [], 0)


def test_an_outage_of_the_server_is_no_fault(job, box):
    box.claim()
    let_leases_run_out()
    Pulse.objects.update(at=timezone.now() - timedelta(hours=8))
    sweep()
    assert row(job).faults == 0


def test_the_end_of_an_allocation_is_no_fault(job, box):
    box.claim()
    Node.objects.update(ends_at=timezone.now())
    go_silent(box)
    assert (row(job).status, row(job).faults) == ("ready", 0)


def test_a_machine_that_the_provider_took_back_is_no_fault(lab, job):
    ok(lab.machines.pop().api.post("/api/v1/node/goodbye/"))
    pool = Pool(lab)
    order, rented = pool.serving()
    rented.claim()
    go_silent(rented)
    assert row(job).faults == 1
    pool.see(order, "gone", "Slurm ended it as PREEMPTED.")
    assert row(job).faults == 0


def test_losses_never_turn_a_later_machine_fault_into_a_crash(job, box):
    for _ in range(Run.MAX_LOSSES - 1):
        box.claim()
        go_silent(box)
    ok(box.finish(box.claim(), ending="machine_fault"))
    assert row(job).status == "ready"


def test_a_run_that_one_node_keeps_losing_is_left_to_another(lab, job, box):
    other = lab.attach(name="other")
    assert len(attempts_until_held_back(box)) == 2
    assert other.claim()["job"] == job["id"]


def test_a_check_that_keeps_being_lost_ends_as_the_machines_fault(lab, box):
    check = ok(lab.post("checks/"))
    attempts_until_held_back(box)
    assert "could not be executed" in ok(lab.api.get(f"{lab.route}runs/{check['id']}/"))["problem"]
