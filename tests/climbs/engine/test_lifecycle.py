from datetime import timedelta

from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Climb
from tests.support.lab import Lab, ok, refusal

GAIN, LOSS = {"a.py": "LOSS = -2.0\n"}, {"b.py": "LOSS = 2.0\n"}


def test_stop_lets_a_running_experiment_finish_and_keeps_the_queue(lab):
    running, queued, (box,) = lab.submit(LOSS), lab.submit(GAIN), lab.machines
    run = box.claim()
    assert ok(lab.post("stop/"))["agent"] == "stopping"
    ok(box.finish(run))
    lab.settle()
    assert [lab.job(running)["status"], lab.job(queued)["status"]] == ["discarded", "ready"]
    assert (lab.status()["status"], lab.status()["agent"]) == ("stopped", "stopped")
    assert lab.start().job(queued)["status"] == "merged"


def test_an_experiment_that_needs_more_runs_stays_confirming_until_the_climb_resumes(lab):
    job, (box,) = lab.submit(GAIN), lab.machines
    run = box.claim()
    ok(lab.post("stop/"))
    ok(box.finish(run, **lab.scoring(noises_better=5)))
    assert (lab.settle().job(job)["status"], lab.status()["agent"]) == ("confirming", "stopped")
    assert lab.start().job(job)["status"] == "merged"


def test_stop_now_cancels_what_runs_and_nothing_else(lab):
    running, queued, (box,) = lab.submit(LOSS), lab.submit(GAIN), lab.machines
    run = box.claim()
    assert ok(lab.post("stop/", now=True))["agent"] == "stopped"
    assert box.heartbeat(run) == [run["run"]]
    assert [lab.job(running)["status"], lab.job(queued)["status"]] == ["cancelled", "ready"]


def test_with_no_node_the_climb_says_how_to_attach_one(owner):
    lab = Lab(owner)
    ok(lab.post("start/"))
    lab.work()
    assert lab.status()["agent"] == "needs_attention"
    assert "autolab serve --project owner/test-climb" in lab.status()["reason"]


def test_a_climb_completes_at_its_experiment_limit_and_resumes_once_that_is_raised(owner):
    lab = Lab(owner, max_experiments=1).start()
    assert lab.outcome(GAIN)["status"] == "merged"
    assert (lab.status()["status"], lab.status()["reason"]) == (
        "completed",
        "The climb reached its limit of 1 experiment.",
    )
    assert "Raise" in refusal(lab.post("start/"))
    assert "Raise" in refusal(lab.try_to_submit(LOSS))
    ok(lab.change(max_experiments=None))
    assert lab.start().status()["status"] == "active"


def test_a_climb_completes_on_its_target(owner):
    lab = Lab(owner, target=4).start()
    assert lab.status()["status"] == "active"
    job = lab.outcome(GAIN)
    assert lab.status()["status"] == "completed"
    assert "the target was 4" in lab.status()["reason"]
    revert = ok(lab.act("revert", job))
    assert (lab.start().job(revert)["status"], lab.status()["status"]) == ("merged", "active")


def test_an_idea_that_no_model_can_code_does_not_keep_a_climb_from_completing(owner):
    lab = Lab(owner, max_experiments=1).start()
    ok(lab.post("jobs/", idea="Something."))
    assert lab.settle().status()["status"] == "completed"


def test_a_climb_completes_when_its_hours_are_up(owner):
    lab = Lab(owner, max_hours=2).start()
    Climb.objects.update(started_at=timezone.now() - timedelta(hours=3))
    sweep()
    assert lab.settle().status()["reason"] == "The climb reached its limit of 2 hours."


def test_a_check_runs_before_the_start_and_counts_for_nothing(owner):
    lab = Lab(owner)
    assert "autolab serve" in refusal(lab.post("checks/"))
    lab.attach()
    check = ok(lab.post("checks/"))
    assert ok(lab.settle().api.get(f"{lab.route}runs/{check['id']}/"))["score_line"].startswith("loss: ")
    assert (lab.status()["best"], lab.jobs()) == (None, [])
