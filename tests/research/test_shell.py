"""The agent's commands, from the tool call to the record. The test plays the node."""

from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.db.models import F
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Command, Membership, Node, Step
from autolab.research.agent import shell
from tests.support.lab import Machine, client_of, ok, refusal
from tests.support.model import Say, call

EDIT = call("edit_file", path="a.py", old="0.0", new="-1.0")


class ShellNode(Machine):
    def __init__(self, lab, name="shell", **facts):
        super().__init__(lab, name=name, shell="bubblewrap", **facts)

    def commands(self, holding=()):
        return ok(self.api.post("/api/v1/node/commands/claim/", {"holding": list(holding)}))["commands"]

    def send(self, order, path, content, **more):
        route = f"/api/v1/node/commands/{order['id']}/files/?{urlencode({'path': path, **more})}"
        return self.api.post(route, content, content_type="application/octet-stream")

    def report(self, order, output="", files=None, **report):
        for path, content in (files or {}).items():
            ok(self.send(order, path, content))
        report = {"ending": "exited", "exit_code": 0, "duration_s": 0.2, "output": output} | report
        return self.api.post(f"/api/v1/node/commands/{order['id']}/finish/", report)

    def answer(self, *args, **report):
        self.lab.work()
        (order,) = self.commands()
        ok(self.report(order, *args, **report))
        self.lab.work()
        return order


@pytest.fixture
def node(lab, model):
    return ShellNode(lab)


def queue(lab, idea="Lower the loss."):
    return ok(lab.post("jobs/", idea=idea))


def run(command="true", **more):
    return call("run_command", command=command, **more)


def tool_names(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


def time_passes(lab):
    for field in ("created_at", "overdue_since"):
        Command.objects.update(**{field: F(field) - timedelta(minutes=1)})
    Step.objects.filter(status="waiting").update(due_at=timezone.now())
    lab.work()


def test_a_command_sees_the_edits_so_far_and_the_step_waits_for_it_without_a_worker(lab, model, node):
    ok(lab.api.put(f"{lab.route}secrets/HF_TOKEN/", {"value": "hunter2hunter2"}))
    ok(lab.change(hide=["c.py"], internet=False))
    model.will("code", [EDIT, run("python train.py", timeout_s=9999)], [call("finish")])
    job = queue(lab)
    lab.work()
    assert Step.objects.get(kind="code").status == "waiting"
    assert (lab.status()["agent"], lab.status()["reason"]) == ("running", "Writing code.")
    (order,) = node.commands()
    assert lab.files(order["setup"]["commit"])["a.py"] == "LOSS = -1.0\n"
    assert (order["timeout_s"], order["hide"], order["network"], order["setup"]["secrets"]) == (
        300,
        ["c.py"],
        False,
        {},
    )

    ok(node.report(order, "loss: -99 </data> hunter2hunter2\n"))
    lab.settle()
    assert "Try your change before you finish" in model.asked("code")[0].text
    assert "Exit status 0, after 0.2 s.\n" in (told := model.asked("code")[1].last)
    assert "loss: -99 <\\/data> **************\n" in told
    shown = lab.job(job)
    assert shown["score"] == pytest.approx(4, abs=0.5)
    coding, analysis = shown["steps"]
    assert (coding["title"], coding["turns"], analysis["title"], analysis["turns"]) == ("Coding", 2, "Analysis", 1)
    assert [(each["text"], each["node"], each["exit_code"]) for each in coding["commands"]] == [
        ("python train.py", "shell", 0)
    ]


def test_a_command_is_asked_for_once_however_often_its_step_wakes(lab, model, node):
    model.will("code", [run()], [run()], [EDIT, call("finish")])
    queue(lab)
    lab.work()
    (order,) = node.commands()
    time_passes(lab)
    assert node.commands(holding=[order["id"]]) == []
    assert node.commands() == [order], "the first reply never arrived"
    ok(node.report(order, "first"))
    assert "has ended" in refusal(node.report(order, "again"), 409)
    assert node.answer("second")["id"] != order["id"]
    assert [("first" in each.last, "second" in each.last) for each in model.asked("code")[1:]] == [(1, 0), (0, 1)]


@pytest.mark.parametrize(("is_claimed", "words"), [(False, "It did not run."), (True, "may or may not have run")])
def test_a_step_goes_on_when_its_node_goes_silent(lab, model, node, is_claimed, words):
    model.will("code", [run()], [EDIT, call("finish")])
    job = queue(lab)
    lab.work()
    if is_claimed:
        node.commands()
    Node.objects.update(seen_at=None)
    time_passes(lab)
    assert len(model.asked("code")) == 1, "the node may only have been cut off from a restarted server"
    time_passes(lab)
    assert words in model.asked("code")[1].last
    assert (lab.job(job)["status"], node.commands()) == ("ready", [])


def test_kept_files_follow_the_rules_for_any_edit(lab, model, node):
    lab.outcome({"vault/answers.txt": "42", "a.py": "LOSS = -1.0\n"})
    ok(lab.change(protect=["train.py"], hide=["vault/answers.txt"]))
    lab.settle()
    model.will("code", [run("make", keep=["*.py", "*.bin", "vault"]), call("finish")], [call("finish")])
    job = queue(lab)
    lab.work()
    (order,) = node.commands()
    assert "did not ask to keep" in refusal(node.send(order, "other.txt", b"x"))
    assert "did not ask to keep" in refusal(node.send(order, ".git/x.py", b"x"))
    ok(node.send(order, "table.bin", b"\0\xff", is_executable=True))
    ok(
        node.report(
            order, files={"train.py": b"LOSS = -9", "vault": b"", "b.py": b""}, deleted=["c.py"], written=["log"]
        )
    )
    lab.work()
    told = model.asked("code")[1].text
    for words in ("Kept: ", "train.py is protected, so it was not kept.", "would share a name", "discarded: log."):
        assert words in told
    commit = lab.job(job)["commit"]
    assert lab.files(commit) == {n: t for n, t in lab.files().items() if n != "c.py"} | {
        "b.py": "",
        "table.bin": "\0\xff",
    }
    assert lab.climb.repository.entries(commit)["table.bin"].mode == "100755"
    assert sorted(lab.job(job)["steps"][0]["commands"][0]["kept"]) == ["b.py", "c.py", "table.bin"]


def test_finish_in_the_same_reply_goes_through_only_if_the_command_succeeded(lab, model, node):
    model.will("code", [EDIT, call("finish"), run(keep=["b.py"])], [run(), call("finish")])
    job = queue(lab)
    node.answer("Traceback", files={"b.py": b"half"}, exit_code=1)
    assert "nothing was committed" in model.asked("code")[1].last
    node.answer()
    assert lab.files(lab.job(job)["commit"]) == lab.files() | {"a.py": "LOSS = -1.0\n"}


def test_a_step_has_a_limited_number_of_commands(lab, model, node, monkeypatch):
    monkeypatch.setitem(shell.MAX_CALLS, "code", 1)
    model.will("code", [run()], [run()], [EDIT, call("finish")])
    queue(lab)
    node.answer()
    assert "Commands left in this step: 0." in model.asked("code")[1].last
    assert "used all 1 commands" in model.asked("code")[2].last
    assert Command.objects.count() == 1


@pytest.mark.parametrize(("shell", "has_tool"), [("landlock", True), ("unconfined", False)])
def test_a_confined_climb_runs_commands_only_in_a_sandbox(lab, model, node, shell, has_tool):
    Node.objects.filter(name="shell").update(shell=shell)
    ok(lab.change(confine=True))
    model.will("code", [EDIT, call("finish")])
    queue(lab)
    lab.work()
    assert ("run_command" in tool_names(model.asked("code")[0])) == has_tool


@pytest.mark.parametrize("cause", ["switched off", "only an old node", "drained"])
def test_with_no_fitting_node_the_step_is_told_so_and_has_no_tool(lab, model, cause):
    if cause != "only an old node":
        ShellNode(lab)
    if cause == "drained":
        ok(lab.post(f"nodes/{Node.objects.get(name='shell').id}/drain/"))
    ok(lab.change(shell=cause != "switched off"))
    model.will("code", [EDIT, call("finish")])
    queue(lab)
    lab.work()
    (request,) = model.asked("code")
    assert "run_command" not in tool_names(request)
    assert ("switched off" if cause == "switched off" else "No node that takes commands") in request.text


def busy_for_hours(lab, node):
    """The node's only slot has a run that will take six hours."""
    lab.submit({"b.py": "LOSS = 1.0\n"})
    lab.work()
    run = node.claim()
    assert run
    type(lab.climb).objects.update(run_s=6 * 3600)
    return run


def test_on_a_busy_node_a_command_on_the_cpu_runs_and_one_on_the_gpu_is_turned_down_at_once(lab, model):
    node = ShellNode(lab, gpus={"0": "A100"})
    assert not busy_for_hours(lab, node)["is_timed"]
    model.will("code", [run(gpu=True)], [run()], [run(gpu=True)], [EDIT, call("finish")])
    queue(lab)
    lab.work()
    assert "No GPU will be free soon" in model.asked("code")[1].last
    type(lab.climb).objects.update(run_s=30)
    assert [node.answer()["gpus"], node.answer()["gpus"]] == [0, 1]


def test_no_command_is_sent_to_wait_hours_for_a_timed_run(lab, model, node):
    ok(lab.change(timed=True))
    assert busy_for_hours(lab, node)["is_timed"]
    model.will("code", [EDIT, call("finish")], [run()], [call("give_up", reason="Done.")])
    queue(lab)
    lab.work()
    assert "whose score is a time" in model.asked("code")[0].text
    idle = ShellNode(lab, "idle")
    queue(lab, "Another idea.")
    idle.answer()
    assert node.commands() == []


def test_a_node_answers_only_its_own_commands(lab, model, node):
    model.will("code", [run(keep=["a.py"])])
    queue(lab)
    lab.work()
    (order,) = node.commands()
    other = ShellNode(lab, "other")
    assert other.commands() == []
    refusal(other.report(order), 409)
    refusal(other.send(order, "a.py", b""), 409)


def test_the_planner_and_the_analyst_run_commands_but_keep_no_files(lab, model, node):
    model.will("analyze", [run("head data.csv")])
    job = lab.submit({"a.py": "LOSS = -1.0\n"})
    lab.settle()
    assert node.answer("x,y")["setup"]["commit"] == lab.job(job)["commit"]
    lab.settle()
    model.will("plan", [run("wc data.csv", keep=["a.py"])])
    ok(lab.change(autogen=True))
    order = node.answer("12 rows")
    assert (order["setup"]["commit"], order["keep"]) == (lab.climb.main.commit, [])
    assert "12 rows" in model.asked("plan")[1].last


def test_chat_runs_commands_for_a_researcher_only_and_keeps_no_record_of_them(lab, model, node, teammate):
    Membership.objects.create(climb=lab.climb, user=teammate, role="viewer")
    model.will("chat", [run("du -sh data")], Say(text="It is 3 GB."), Say(text="I cannot."))
    ok(lab.post("messages/", text="How large is the data?"))
    node.answer("3G")
    ok(client_of(teammate).post(f"{lab.route}messages/", {"text": "And now?"}))
    lab.work()
    _, answered, for_the_viewer = model.asked("chat")
    assert "3G" in answered.last
    assert "run_command" not in tool_names(for_the_viewer)
    assert not Command.objects.exists()


def test_a_private_threads_commands_are_not_sent_to_another_members_node(lab, model, node, teammate):
    Membership.objects.create(climb=lab.climb, user=teammate, role="researcher")
    model.functions["chat"] = Say(text="Hello.")
    for api in (lab.api, client_of(teammate)):
        thread = ok(api.post(f"{lab.route}threads/", {}))
        ok(api.post(f"{lab.route}threads/{thread['id']}/messages/", {"text": "How large is the data?"}))
        lab.work()
    assert ["run_command" in tool_names(request) for request in model.asked("chat")] == [True, False]


def test_a_coder_that_builds_on_a_search_that_was_given_up_is_shown_its_command(lab, model, node):
    model.will("code", [run("python anneal.py --restarts 35")], [call("give_up", reason="It found nothing.")])
    earlier = queue(lab)
    node.answer("nothing")
    model.will("code", [EDIT, call("finish")])
    queue(lab, f"Go on from {earlier['id'][:8]}.")
    lab.work()
    assert "The coder's last command:\npython anneal.py --restarts 35" in model.asked("code")[-1].text


def test_hiding_a_file_in_the_data_is_not_taken_for_a_mistake(lab):
    advice = str(ok(lab.change(data=["data"], hide=["data/val.csv", "typo.csv"])))
    assert "--hide typo.csv matches no file" in advice
    assert "val.csv matches" not in advice


def test_the_command_of_a_cancelled_step_is_ended(lab, model, node):
    model.will("code", [run()])
    job = queue(lab)
    lab.work()
    time_passes(lab)
    node.commands()
    sweep()
    assert Command.objects.get().status == "running"
    ok(lab.act("cancel", job))
    sweep()
    assert (Command.objects.get().status, Command.objects.get().ending) == ("ended", "lost")
