from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Pulse, Run
from tests.support.lab import Lab, ok, refusal

SCORED = {"ending": "scored", "measurement": {"score": 9.0}}


def let_leases_run_out():
    sweep()
    Run.objects.filter(status="running").update(lease_expires_at=timezone.now() - timedelta(seconds=1))


def test_a_run_goes_to_one_node_only(lab, job, box):
    assert box.claim()["commit"] == job["commit"]
    assert lab.attach(name="other").claim() is None
    assert lab.job(job)["status"] == "running"


def test_a_repeated_finish_succeeds_and_changes_nothing(lab, job, box):
    run = box.claim()
    ok(box.finish(run, **SCORED))
    ok(box.finish(run, ending="scored", measurement={"score": 1.0}))
    ok(box.finish(run, ending="machine_fault"))
    assert [(run["status"], run["score"]) for run in lab.job(job)["runs"]] == [("succeeded", 9.0)]


def test_a_node_that_returns_late_takes_its_run_back(lab, job, box):
    run = box.claim()
    let_leases_run_out()
    sweep()
    assert lab.job(job)["status"] == "ready"
    assert box.claim() is None
    assert box.heartbeat(run) == []
    assert (lab.job(job)["status"], lab.attach(name="other").claim()) == ("running", None)


def test_a_late_result_is_refused_once_a_replacement_has_started(lab, job, box):
    late = box.claim()
    let_leases_run_out()
    sweep()
    other = lab.attach(name="other")
    replacement = other.claim()
    assert (replacement["run"], replacement["attempt"]) == (late["run"], 2)
    assert box.heartbeat(late) == [late["run"]]
    assert [box.log(late, 0, b"late").status_code, box.finish(late, **SCORED).status_code] == [409, 409]
    ok(other.finish(replacement, **SCORED))
    assert lab.job(job)["runs"][0]["node"] == "other"


def test_after_an_outage_a_full_lease_passes_before_anything_expires(lab, job, box):
    box.claim()
    let_leases_run_out()
    Pulse.objects.update(at=timezone.now() - timedelta(hours=8))
    sweep()
    sweep()
    assert lab.job(job)["status"] == "running"


def test_a_claim_whose_reply_was_lost_is_made_again_at_once(job, box):
    lost = box.claim()
    box.holding.clear()
    again = box.claim()
    assert (again["run"], again["attempt"]) == (lost["run"], 2)


def test_log_chunks_may_repeat_and_overlap_but_never_leave_a_gap(lab, job, box):
    run = box.claim()
    offsets = [ok(box.log(run, *piece))["offset"] for piece in [(0, b"abc"), (0, b"abc"), (2, b"cde"), (9, b"x")]]
    ok(box.finish(run, **SCORED))
    box.log(run, 5, b"after the end")
    assert offsets == [3, 3, 5, 5]
    assert lab.api.get(f"{lab.route}runs/{run['run']}/log/?offset=1").content == b"bcde"


def test_a_score_must_be_finite_and_only_a_scored_run_has_one(lab, job, box):
    run = box.claim()
    assert "score" in refusal(box.finish(run, ending="scored", measurement={"score": "NaN"}))
    ok(box.finish(run, ending="timed_out", measurement={"score": 1.0}))
    assert lab.job(job)["runs"][0]["score"] is None


def test_another_node_cannot_write_to_the_run(lab, job, box):
    assert lab.attach(name="other").finish(box.claim(), **SCORED).status_code == 409


def test_a_job_waits_for_the_node_that_it_names_and_says_why(lab, box):
    job = lab.outcome({"a.py": "LOSS = 4.0\n"}, node="big")
    assert job["status"] == "ready"
    assert "name or label big" in lab.status()["reason"]
    assert lab.attach(name="other", labels=["big"]).claim()["job"] == job["id"]


def test_gpus_are_exclusive_and_make_the_hardware_class(owner):
    lab = Lab(owner, gpus=2)
    box = lab.attach(slots=5, gpus={"0": "A100", "1": "H100", "2": "H100", "3": "H100", "4": "H100"})
    ok(lab.post("start/"))
    lab.work()
    first, second = box.claim(), box.claim()
    assert (first["gpus"], second["gpus"], box.claim()) == (["1", "2"], ["3", "4"], None)
    ok(box.finish(first))
    lab.work()
    assert lab.status()["hardware"] == "2 x H100"


@pytest.mark.parametrize(("baseline_s", "timeout_s"), [(5, 600), (3600, 10_800)])
def test_the_time_limit_is_three_baselines_and_at_least_ten_minutes(lab, job, box, baseline_s, timeout_s):
    now = timezone.now()
    Run.objects.filter(status="succeeded").update(started_at=now - timedelta(seconds=baseline_s), finished_at=now)
    assert box.claim()["timeout_s"] == timeout_s


def test_a_second_machine_cannot_take_the_name_of_one_that_is_online(lab):
    facts = {"protocol": 1, "projects": [lab.project], "name": "box", "slots": 1, "cpu": "c", "gpus": {}, "labels": []}
    assert "--name" in refusal(lab.api.post("/api/v1/nodes/", facts | {"identity": "another"}))
