"""Outside agents take queued ideas, and hand in their code."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.experiments.actions import proposals
from autolab.climbs.experiments.actions.turn import Stale, Turn
from autolab.climbs.experiments.queries import backlog
from autolab.climbs.models import Job, Step
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from tests.support.lab import Lab, client_of, ok, refusal, upload

BETTER = {"a.py": "LOSS = -2.0\n"}


def queue(lab, idea="Lower the loss.", **fields):
    return ok(lab.post("jobs/", idea=idea, **fields))


def take(lab, **fields):
    return ok(lab.post("queue/take/", **fields))


def hand_in(lab, taken, changes, api=None, on=None):
    api, on = api or lab.api, on or lab.climb.main.commit
    files = {path: text for path, text in (lab.files(on) | changes).items() if text is not None}
    sent = {"take": taken["take"], "upload": upload(api, files), "edited_from": on}
    return api.post(f"{lab.route}jobs/{taken['id']}/hand-in/", sent)


def let_expire():
    Job.objects.taken().update(taken_until=timezone.now() - timedelta(seconds=1))
    sweep()


@pytest.fixture
def colleague(lab, teammate):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    return client_of(teammate)


def test_an_idea_is_coded_and_merged_as_the_same_job_with_no_model(lab, colleague):
    idea = queue(lab, run="python train.py --fast")
    assert "autolab take" in lab.settle().status()["reason"]
    taken = ok(colleague.post(f"{lab.route}queue/take/", {"agent": "codex"}))
    status = lab.settle().status()
    assert (status["agent"], status["reason"]) == ("running", "1 idea with outside agents.")
    assert [(each["id"], each["by"], each["agent"]) for each in status["taken"]] == [(idea["id"], "teammate", "codex")]

    ok(hand_in(lab, taken, BETTER, colleague))
    job = lab.settle().job(idea)
    assert (job["status"], job["author"], job["run"]) == ("merged", "owner", "python train.py --fast")
    assert job["taken"] == {"by": "teammate", "agent": "codex", "take": 1, "until": None}
    assert (lab.files()["a.py"], len(lab.jobs()), lab.status()["taken"]) == (BETTER["a.py"], 2, [])


def test_takers_get_different_ideas_in_queue_order_and_main_may_move_meanwhile(lab):
    first, second, old_main = queue(lab, "One."), queue(lab, "Two."), lab.climb.main.commit
    ok(lab.act("top", second))
    taken = [take(lab), take(lab)]
    assert [job["id"] for job in taken] == [second["id"], first["id"]]
    assert "No idea is waiting" in refusal(lab.post("queue/take/"))
    assert "taken by owner" in refusal(lab.post("queue/take/", job=first["id"]), 409)
    for job, path in zip(taken, ("a.py", "b.py"), strict=True):
        ok(hand_in(lab, job, {path: "LOSS = -2.0\n"}, on=old_main))
        assert lab.settle().job(job)["status"] == "merged"
    assert lab.files()["a.py"] == lab.files()["b.py"] == "LOSS = -2.0\n"


@pytest.mark.parametrize(
    ("rules", "changes", "words"),
    [
        ({"protect": ["b.py"]}, {"b.py": "LOSS = -1.0\n"}, "b.py is protected"),
        ({"protect": ["b.py"]}, {"b.py": None}, "b.py is protected"),
        ({"protect": ["b.py"]}, {"b.py": None, "moved.py": "LOSS = 0.0\n"}, "b.py is protected"),
        ({"hide": ["b.py"]}, {"b.py": "LOSS = -1.0\n"}, "b.py is hidden"),
        ({"edit": ["a.py"]}, {"new.py": ""}, "new.py is not among the editable files"),
        ({"data": ["data"]}, {"data/x": ""}, "data/x is data"),
        ({}, {"b.py": "LOSS = (\n"}, "b.py has a syntax error"),
    ],
)
def test_code_that_the_coder_could_not_write_is_refused_and_the_idea_stays_taken(lab, rules, changes, words):
    queue(lab)
    taken = take(lab)
    ok(lab.change(**rules))
    assert words in refusal(hand_in(lab, taken, BETTER | changes))
    assert ok(hand_in(lab, taken, BETTER))["status"] == "ready"


def test_no_change_a_repeat_and_a_second_hand_in_are_refused(lab):
    earlier = lab.outcome({"a.py": "LOSS = 3.0\n"})
    queue(lab)
    taken = take(lab)
    assert "Nothing differs" in refusal(hand_in(lab, taken, {}))
    assert earlier["id"][:8] in refusal(hand_in(lab, taken, {"a.py": "LOSS = 3.0\n"}))
    ok(hand_in(lab, taken, BETTER))
    assert "already has code" in refusal(hand_in(lab, taken, {"a.py": "LOSS = -3.0\n"}), 409)


def test_an_abandoned_idea_returns_and_its_next_taker_shuts_the_first_out(lab, colleague):
    idea, first = queue(lab), take(lab)
    sweep()
    assert lab.job(idea)["status"] == "coding"
    let_expire()
    assert (lab.job(idea)["status"], lab.job(idea)["taken"]) == ("queued", None)
    second = take(lab, agent="second")
    assert "owner (second) has it now" in refusal(hand_in(lab, first, BETTER), 409)
    for verb in ("renew", "give-back"):
        refusal(lab.post(f"jobs/{idea['id']}/{verb}/", take=first["take"]), 409)
    refusal(hand_in(lab, second, BETTER, colleague), 409)
    ok(hand_in(lab, second, BETTER))


def test_a_late_taker_carries_on_if_nobody_else_came(lab):
    idea, taken = queue(lab), take(lab, lease_s=60)
    let_expire()
    assert ok(lab.post(f"jobs/{idea['id']}/renew/", take=taken["take"]))["taken"]["until"] > taken["taken"]["until"]
    let_expire()
    assert ok(hand_in(lab, taken, BETTER))["taken"]["by"] == "owner"


def test_an_idea_that_was_given_back_cancelled_or_never_taken_takes_no_code(lab, colleague):
    idea = queue(lab)
    refusal(hand_in(lab, idea | {"take": 0}, BETTER), 409)
    taken = take(lab)
    assert ok(colleague.post(f"{lab.route}jobs/{idea['id']}/give-back/"))["status"] == "queued"
    assert "back in the queue" in refusal(hand_in(lab, taken, BETTER), 409)
    assert "Nobody has taken" in refusal(lab.act("give-back", idea))
    taken = take(lab)
    assert ok(lab.act("cancel", idea))["taken"] is None
    let_expire()
    assert "ended as cancelled" in refusal(hand_in(lab, taken, BETTER), 409)


def test_only_an_idea_on_a_main_that_can_run_is_taken(lab, teammate):
    assert "already has code" in refusal(lab.post("queue/take/", job=lab.submit(BETTER)["id"]), 409)
    assert "The time to keep the idea must be at most 24 hours" in refusal(lab.post("queue/take/", lease_s=10**6))
    empty = Lab(teammate, files=None)
    queue(empty)
    assert "no code to run" in refusal(empty.post("queue/take/"))


def test_the_coder_leaves_a_taken_idea_alone_until_it_expires(lab, model):
    queue(lab)
    lab.work("advance")
    take(lab)
    lab.work("advance")
    coding = Step.objects.filter(kind="code", status__in=Step.OPEN)
    assert not coding.exists()
    let_expire()
    lab.work("advance")
    assert coding.count() == 1


def test_an_idea_is_taken_from_the_coder_only_by_name(lab, model):
    idea = queue(lab)
    lab.work("advance")
    step = steps.claim(Step.objects.get(kind="code").pk)
    assert f"autolab take {idea['id'][:8]}" in refusal(lab.post("queue/take/"))
    as_read = Job.objects.get(pk=idea["id"])
    take(lab, job=idea["id"][:6])
    with pytest.raises(Refused, match="cancelled"):
        steps.save_progress(step)
    advance = Turn(steps.claim(Step.objects.get(kind="advance").pk))
    with pytest.raises(Stale), advance.writing(as_read):
        pass


def test_the_planner_neither_withdraws_a_taken_idea_nor_waits_for_it(lab, model):
    ok(lab.change(autogen=True, hide=["secret.py"], protect=["secret.py", "c.py"]))
    ok(lab.post("say/", text="Keep it small."))
    wanted = backlog.jobs_wanted(lab.climb)
    proposals.add_idea(lab.climb, "Wider", "Go wider.", "Double WIDTH.", rank=0)
    taken = take(lab)
    brief = {"instructions": "Double WIDTH.", "edit": [], "protect": ["c.py"], "steering": ["Keep it small."]}
    assert taken["brief"] == brief
    assert backlog.jobs_wanted(lab.climb) == wanted
    with pytest.raises(Refused, match="owner is writing its code"):
        proposals.withdraw(Job.objects.get(pk=taken["id"]), "No.")
    ok(lab.change(autogen=False))
    assert lab.job(taken)["status"] == "coding"


def test_the_experiment_limit_waits_for_a_taken_idea(lab):
    ok(lab.change(max_experiments=1))
    queue(lab)
    taken = take(lab)
    assert lab.settle().status()["status"] == "active"
    ok(hand_in(lab, taken, BETTER))
    assert (lab.settle().job(taken)["status"], lab.status()["status"]) == ("merged", "completed")


def test_the_pages_say_who_has_an_idea_and_can_return_it(lab, owner):
    browser, home = Client(SERVER_NAME="localhost"), lab.climb.get_absolute_url()
    browser.force_login(owner)
    page = f"{home}jobs/{queue(lab)['id']}/"
    take(lab, agent="<b>codex")
    for path in (home, f"{home}jobs/", page):
        assert "aken by owner (&lt;b&gt;codex)" in browser.get(path).text
    browser.post(page, {"do": "give_back"})
    assert "aken by" not in browser.get(page).text
    ok(hand_in(lab, take(lab, agent="claude"), BETTER))
    assert "<dt>Code from</dt><dd>owner (claude)" in browser.get(page).text
