"""Several nodes, several climbs, and machines that are not well."""

from datetime import timedelta

import pytest
from django.db.models import F

from autolab.climbs.fleet.actions import node_health
from autolab.climbs.models import Attachment, Event, Node, Run
from autolab.common import protocol
from tests.support.lab import Lab, client_of, client_with, ok, refusal

NO_TORCH = {"ending": "crashed", "exit_code": 1, "detail": "ModuleNotFoundError: No module named 'torch'"}
FULL = {"ending": "machine_fault", "detail": "No space left on device."}
FOUR_GPUS = dict.fromkeys("0123", "H100")


def queue(lab, number):
    return [lab.submit({"a.py": f"LOSS = {n + 2}.0\n"}) for n in range(number)]


def node(lab, name):
    return next(node for node in lab.status()["nodes"] if node["name"] == name)


def test_a_broken_node_is_set_aside_and_no_idea_is_blamed(lab):
    broken, jobs = lab.attach(name="broken"), queue(lab, 5)
    while run := broken.claim():
        ok(broken.finish(run, **NO_TORCH))
    lab.machines.remove(broken)
    lab.settle()
    assert [lab.job(job)["status"] for job in jobs] == ["discarded"] * 5
    assert node(lab, "broken")["state"] == "set_aside"
    assert "works on box. ModuleNotFoundError" in node(lab, "broken")["problem"]
    assert Event.objects.filter(kind="node_set_aside").count() == 1
    lab.submit({"b.py": "LOSS = 1.0\n"})
    assert broken.claim() is None


def test_an_idea_that_crashes_everywhere_fails_and_no_node_is_blamed(lab):
    lab.machines.insert(0, lab.attach(name="new"))
    job = lab.outcome({"a.py": "CRASH"})
    assert (job["status"], job["runs"][0]["attempt"], job["runs"][0]["node"]) == ("failed", 2, "box")
    assert {node["state"] for node in lab.status()["nodes"]} == {"online"}


def test_a_run_that_waits_for_a_second_opinion_is_not_stranded_when_that_node_leaves(lab):
    new, job = lab.attach(name="new"), lab.submit({"a.py": "CRASH"})
    ok(new.finish(new.claim()))
    assert new.claim() is None
    ok(lab.machines.pop(0).api.post("/api/v1/node/goodbye/"))
    assert lab.settle().job(job)["status"] == "failed"


def test_an_only_node_that_breaks_is_tried_on_main_and_keeps_the_queue_until_it_is_mended(lab):
    (box,), jobs = lab.machines, queue(lab, 6)
    while run := box.claim():
        ok(box.finish(run, **NO_TORCH))
        lab.work()
    assert [lab.job(job)["status"] for job in jobs] == ["failed"] * 3 + ["ready"] * 3
    assert lab.status()["agent"] == "needs_attention"
    assert "Main, which has worked before, fails on it" in lab.job(jobs[-1])["runs"][0]["problem"]

    node_health.check_again()
    assert box.claim() is None
    Attachment.objects.update(checked_at=F("checked_at") - timedelta(minutes=11))
    node_health.check_again()
    assert lab.settle().job(jobs[-1])["status"] == "discarded"


def test_a_machine_fault_requeues_the_run_and_is_never_a_verdict(lab):
    (box,), (job,) = lab.machines, queue(lab, 1)
    while run := box.claim():
        ok(box.finish(run, **FULL))
        ok(box.finish(run, **FULL))
        assert box.heartbeat(run) == [run["run"]]
    assert (lab.job(job)["status"], Run.objects.get(job=job["id"]).faults) == ("ready", 3)
    assert "Node box is set aside. It cannot execute runs: No space left on device." in lab.status()["reason"]
    ok(lab.post(f"nodes/{node(lab, 'box')['id']}/resume/"))
    assert lab.settle().job(job)["status"] == "discarded"


def test_a_run_that_brings_down_a_sound_machine_each_time_fails_in_the_end(lab):
    (box,), (job,) = lab.machines, queue(lab, 1)
    while run := box.claim():
        ok(box.finish(run, **(FULL if run["job"] else {})))
        node_health.check_again()
    assert "No space left" in lab.settle().job(job)["result"]
    assert (lab.job(job)["status"], node(lab, "box")["state"]) == ("failed", "online")


def second_climb(lab, owner, **settings):
    other = Lab(owner, name="Other", **settings)
    ok(other.post("nodes/", name="box"))
    other.machines = lab.machines
    return other


def finish_after(box, run, seconds):
    Run.objects.filter(pk=run["run"]).update(claimed_at=F("claimed_at") - timedelta(seconds=seconds))
    ok(box.finish(run, ending="scored", measurement={"score": 9}))


def test_climbs_share_a_node_by_time_and_bank_none_while_they_have_no_work(lab, owner):
    (box,), other = lab.machines, second_climb(lab, owner)
    queue(lab, 12)
    for _ in range(3):
        finish_after(box, box.claim(), 300)
    queue(other, 9)
    ok(other.post("start/"))
    turns = []
    for _ in range(9):
        turns.append((run := box.claim())["project"] == lab.project)
        finish_after(box, run, 300 if turns[-1] else 110)
    assert turns == [False] * 3 + [True] + [False] * 3 + [True, False]


def test_a_run_that_needs_every_gpu_is_not_starved_and_only_one_node_waits_for_it(owner):
    small = Lab(owner)
    box, spare = (small.attach(name=name, slots=4, gpus=FOUR_GPUS) for name in ("box", "spare"))
    queue(small, 12)
    ok(small.post("start/"))
    held = [box.claim() for _ in range(4)]
    assert sorted(run["gpus"] for run in held) == [["0"], ["1"], ["2"], ["3"]]
    spare.claim()

    large = second_climb(small, owner, gpus=4)
    ok(large.post("nodes/", name="spare"))
    ok(large.post("checks/"))
    for run in held:
        assert box.claim() is None
        finish_after(box, run, 1)
    assert spare.claim()["project"] == small.project
    assert box.claim()["gpus"] == list("0123")


def test_a_run_takes_one_mig_slice_and_never_two(owner):
    slices = dict.fromkeys(["MIG-a", "MIG-b"], "H100 MIG 1g.10gb")
    lab = Lab(owner, gpus=2)
    box = lab.attach(slots=2, gpus=slices)
    assert "No online node has 2 GPUs" in lab.start().status()["reason"]
    ok(lab.change(gpus=1))
    lab.work()
    assert [box.claim()["gpus"] for _ in slices] == [["MIG-a"], ["MIG-b"]]


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ({"taken_gpus": ["0"]}, "Node box leaves GPU 0 alone, since someone else is using it."),
        ({"problem": "The disk has only 3 KB left."}, "Node box takes no runs. The disk has only 3 KB left."),
    ],
)
def test_a_node_that_holds_back_says_why(owner, condition, reason):
    lab = Lab(owner)
    box = lab.attach(gpus={"0": "H100"})
    ok(lab.post("start/"))
    lab.work()
    assert ok(box.api.post("/api/v1/node/claim/", {"free_gpus": ["0"], "holding": [], **condition})) is None
    assert lab.status()["reason"].startswith(reason)
    assert box.claim()


def test_a_job_that_no_node_fits_says_why_it_waits_and_holds_no_other_up(lab):
    picky = lab.submit({"b.py": "LOSS = 1.0\n"}, node="a100")
    assert lab.outcome({"a.py": "LOSS = 1.0\n"})["status"] == "discarded"
    assert "a node with the name or label a100" in lab.job(picky)["runs"][0]["problem"]
    lab.attach(name="big", labels=["a100"])
    assert lab.settle().job(picky)["runs"][0]["node"] == "big"


def test_a_drained_node_finishes_its_run_and_stays_drained_when_it_starts_again(lab):
    (box,), _ = lab.machines, queue(lab, 2)
    run, route = box.claim(), f"nodes/{node(lab, 'box')['id']}/"
    ok(lab.post(f"{route}drain/"))
    assert box.heartbeat(run) == []
    ok(box.finish(run))
    box = lab.attach()
    assert box.claim() is None
    assert "autolab nodes resume box" in lab.status()["reason"]
    ok(lab.post(f"{route}resume/"))
    assert box.claim()


def test_a_node_that_is_removed_loses_its_run_and_with_its_last_climb_its_token(lab, owner):
    (box,), (job,), other = lab.machines, queue(lab, 1), second_climb(lab, owner)
    run, route = box.claim(), f"nodes/{node(lab, 'box')['id']}/"
    ok(lab.api.delete(lab.route + route))
    assert (box.heartbeat(run), lab.job(job)["status"]) == ([run["run"]], "ready")
    ok(other.api.delete(other.route + route))
    assert box.finish(run).status_code == 401
    assert lab.jobs()[0]["runs"][0]["node"] == "box"


def test_only_what_was_attached_by_name_outlasts_a_serve_for_another_climb(lab, owner):
    other, third = second_climb(lab, owner), Lab(owner, name="Third")
    third.attach()
    assert [len(each.status()["nodes"]) for each in (lab, other, third)] == [0, 1, 1]


def test_nobody_attaches_anothers_node_and_an_admin_drains_it_only_for_their_climb(lab, owner, teammate):
    other, theirs = second_climb(lab, owner), client_of(teammate)
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "admin"}))
    assert "You have no node box" in refusal(theirs.post(f"{lab.route}nodes/", {"name": "box"}), 404)
    ok(theirs.post(f"{lab.route}nodes/{node(lab, 'box')['id']}/drain/"))
    assert (node(lab, "box")["state"], node(other, "box")["state"]) == ("drained", "online")


def test_a_join_token_makes_one_node_and_then_works_only_on_that_machine(lab, client):
    token = ok(lab.post("join-tokens/"))["join_token"]

    def join(**changes):
        facts = {"protocol": 1, "name": "far", "identity": "m", "slots": 1, "cpu": "c", "gpus": {}, "labels": []}
        body = facts | changes | {"join_token": token}
        return client.post("/api/v1/nodes/join/", body, "application/json", SERVER_NAME="localhost")

    assert ok(join())["projects"] == {lab.project: []}
    assert [join(**changes).status_code for changes in ({"identity": "n"}, {"name": "near"}, {})] == [400, 400, 201]
    assert client_with(token).get("/api/v1/me/").status_code == 401
    ok(lab.api.delete(f"{lab.route}nodes/{node(lab, 'far')['id']}/"))
    assert "autolab nodes add" in refusal(join())


def test_a_node_that_is_too_old_is_told_so_and_may_still_report(lab, monkeypatch):
    (box,), _ = lab.machines, queue(lab, 1)
    run = box.claim()
    monkeypatch.setattr(protocol, "OLDEST_VERSION", Node.objects.get().protocol + 1)
    assert "too old" in refusal(box.api.post("/api/v1/node/claim/", {"free_gpus": [], "holding": [run["run"]]}))
    assert "too old" in refusal(lab.api.post("/api/v1/nodes/", {"protocol": 0}))
    assert "too new" in refusal(lab.api.post("/api/v1/nodes/", {"protocol": 99}))
    ok(box.finish(run))
