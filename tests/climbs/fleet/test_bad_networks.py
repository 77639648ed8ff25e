from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.fleet.actions import node_health
from autolab.climbs.fleet.queries.runs import log_tail
from autolab.climbs.fleet.rules.silence import patience_s
from autolab.climbs.models import Attachment, Node, Run
from autolab.common.protocol import VANISHED
from tests.support.lab import ok

NO_GIT = {"ending": "machine_fault", "detail": "git fetch failed: fatal: unable to access the server."}
SCORED = {"ending": "scored", "measurement": {"score": 9.0}}
ANNOUNCEMENT = "[The node is still sending the rest of this log. It ends as follows.]"


def pass_time(seconds):
    Attachment.objects.update(checked_at=F("checked_at") - timedelta(seconds=seconds))
    node_health.check_again()


def test_an_old_node_that_passes_checks_but_cannot_fetch_never_fails_the_idea(lab, job, box):
    for _ in range(40):
        run = box.claim()
        ok(box.finish(run, **(NO_GIT if run["job"] else {})))
        pass_time(0)
    assert lab.settle().job(job)["status"] == "discarded"


def test_a_run_that_healthy_nodes_cannot_start_is_held_back_with_no_verdict(lab, job, box):
    while run := box.claim():
        fault = {"ending": "machine_fault", "detail": "File name too long.", "began": False}
        ok(box.finish(run, **(fault if run["job"] else {})))
        pass_time(0)
    (held,) = lab.job(job)["runs"]
    assert (held["status"], "held back" in held["problem"], "File name too long" in held["problem"]) == (
        "ready",
        True,
        True,
    )


def test_a_node_that_is_set_aside_is_checked_soon_and_then_less_often(lab, job, box):
    def is_checked_after(seconds):
        Attachment.objects.update(checked_at=timezone.now())
        pass_time(seconds)
        run = box.claim()
        return bool(run and run["is_check"] and box.finish(run, **NO_GIT, began=False).status_code == 204)

    while run := box.claim():
        ok(box.finish(run, **NO_GIT, began=False))
    assert [is_checked_after(seconds) for seconds in (11, 16, 23, 34, 51, 76)] == [True] * 6
    assert not is_checked_after(60)
    assert all(is_checked_after(601) for _ in range(10))
    assert not is_checked_after(500)
    pass_time(600)
    assert lab.settle().job(job)["status"] == "discarded"


def test_a_person_can_check_a_node_that_is_set_aside_and_a_score_brings_it_back(lab, job, box):
    while run := box.claim():
        ok(box.finish(run, **NO_GIT, began=False))
    assert Attachment.objects.get().set_aside_for
    ok(lab.post("checks/"))
    ok(box.finish(box.claim()))
    assert box.claim()["job"] == job["id"]


def test_a_result_can_go_ahead_of_its_log_and_artifacts(lab, job, box):
    run = box.claim()
    ok(box.log(run, 0, b"first\n"))
    ok(box.finish(run, **SCORED, log_end="last\n"))
    assert lab.settle().job(job)["status"] == "discarded"
    assert log_tail(Run.objects.get(pk=run["run"]), 500).split("\n")[::2] == ["first", ANNOUNCEMENT, ""]

    ok(box.log(run, 6, b"middle\nlast\n"))
    ok(box.upload(run, "plot.png", b"png"))
    ok(box.finish(run, ending="crashed", dropped=[{"path": "big.pt", "size_bytes": 9, "note": "Too large."}]))
    stored = Run.objects.get(pk=run["run"])
    assert (stored.score, stored.log_end, log_tail(stored, 500)) == (9.0, None, "first\nmiddle\nlast\n")
    assert dict(stored.artifacts.values_list("path", "place")) == {"big.pt": "dropped", "plot.png": "server"}
    assert (ok(box.log(run, 18, b"more"))["offset"], box.upload(run, "late", b"x").status_code) == (18, 409)


def test_nodes_shows_an_upload_that_is_behind(lab, box):
    for backlog, shown in (("2 MB wait.", "It is behind with its uploads: 2 MB wait."), ("", "")):
        ok(box.api.post("/api/v1/node/heartbeat/", {"attempts": {}, "backlog": backlog}))
        (node,) = ok(lab.api.get(f"{lab.route}nodes/"))
        assert (node["state"], node["problem"]) == ("online", shown)


@pytest.mark.parametrize(
    ("ran_s", "silent_s", "other", "status"),
    [
        (10, 25, "free", "running"),
        (10, 31, "free", "ready"),
        (10, 31, "silent too", "running"),
        (10, 31, "drained", "running"),
        (10, 31, None, "running"),
        (10, 61, None, "ready"),
        (3600, 300, "free", "running"),
        (3600, 370, "free", "ready"),
        (86400, 910, "free", "ready"),
    ],
)
def test_how_long_a_silent_node_keeps_its_run(lab, job, box, ran_s, silent_s, other, status):
    run = box.claim()
    heard_at = timezone.now() - timedelta(seconds=silent_s)
    if other:
        lab.attach(name="other")
        Attachment.objects.filter(node__name="other").update(is_drained=other == "drained")
    Node.objects.filter(name__in=["box", "other" * (other == "silent too")]).update(seen_at=heard_at)
    times = {"claimed_at": heard_at - timedelta(seconds=ran_s), "lease_expires_at": heard_at + timedelta(seconds=60)}
    Run.objects.filter(pk=run["run"]).update(**times)
    sweep()
    assert lab.job(job)["status"] == status


@settings(derandomize=True)
@given(st.floats(0, 1e7), st.floats(0, 1e7), st.booleans())
def test_more_work_never_means_less_patience_and_patience_is_bounded(ran_s, more_s, has_replacement):
    shorter, longer = (patience_s(each, 60, has_replacement=has_replacement) for each in (ran_s, ran_s + more_s))
    assert 30 <= shorter <= longer <= 900


def test_a_machine_that_keeps_restarting_under_a_run_never_fails_the_idea(lab, job, box):
    while run := box.claim():
        ok(box.finish(run, **({"ending": "machine_fault", "detail": VANISHED, "began": True} if run["job"] else {})))
        pass_time(0)
    assert "held back" in lab.job(job)["runs"][0]["problem"]
