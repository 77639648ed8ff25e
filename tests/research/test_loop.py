from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.engine import worker
from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.experiments.actions import proposals
from autolab.climbs.models import ModelCall, Step
from autolab.common.errors import Refused
from autolab.research.llm import loop
from autolab.research.llm.providers import check_configuration
from tests.support.lab import ok
from tests.support.model import PROVIDERS, Raw, Say, call

EDIT = call("edit_file", path="a.py", old="LOSS = 0.0", new="LOSS = 0.0\nLOSS = -2.0")
FINISH = call("finish")


class Killed(BaseException):
    """Nothing in the worker catches it, so the step is left as a killed process would leave it."""


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_providers_real_client_carries_a_conversation_and_its_cost(lab, model, coded, use, name):
    use(name)
    model.will("code", [call("read_file", path="a.py"), EDIT], [FINISH])
    assert coded().status == "ready"
    header, route = PROVIDERS[name][2:]
    assert all(route in sent.path and "the-secret-key" in sent.headers[header] for sent in model.requests)
    assert "lines 1 to 1 of 1" in model.requests[1].text
    assert "You are the coder" in model.requests[1].text
    assert not any("temperature" in str(sent.body) for sent in model.requests)
    assert [(paid.input_tokens, paid.cost_usd > 0) for paid in ModelCall.objects.all()] == [(1000, True)] * 2


def test_a_local_server_is_never_sent_another_providers_key(lab, model, coded, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-secret-key")
    model.will("code", [EDIT, FINISH])
    coded()
    assert "the-secret-key" not in str(model.requests[0].headers)
    assert ModelCall.objects.get().cost_usd is None


@pytest.mark.parametrize(
    ("name", "url", "words"),
    [("gpt-4o", "", "provider:name"), ("local:x", "", "AUTOLAB_MODEL_URL")],
)
def test_a_model_setting_that_cannot_work_is_refused_at_the_start(settings, name, url, words):
    settings.MODEL, settings.MODEL_URL = name, url
    with pytest.raises(Refused, match=words):
        check_configuration()


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (Say(text="I would lower the loss."), "calling a tool"),
        (Say(), "calling a tool"),
        ([call("run_shell", command="ls")], "no such tool"),
        ([call("edit_file", path="a.py")], "old: Field required"),
        ([("write_file", '{"path": "a.py", "content": "LOSS')], "not whole, valid JSON"),
        (Say([call("write_file", path="a.py", content="CRASH")], finish_reason="length"), "cut off"),
    ],
)
def test_a_bad_reply_is_explained_and_has_no_effect(lab, model, coded, mistake, told):
    model.will("code", mistake, [EDIT, FINISH])
    assert lab.files(coded().revision.commit)["a.py"] == "LOSS = 0.0\nLOSS = -2.0\n"
    assert told in model.requests[1].last
    assert "write_file" not in str([message.get("tool_calls") for message in model.requests[1].body["messages"]])


def test_a_model_that_never_gets_it_right_fails_that_step_only(lab, model, job):
    model.functions |= dict.fromkeys(("code", "analyze"), Say(text="Hello."))
    assert lab.settle().job(job)["status"] == "failed"
    assert ModelCall.objects.count() == 4
    theirs = lab.outcome({"a.py": "LOSS = -2.0\n"})
    assert (theirs["status"], theirs["review"]) == ("merged", "unreviewed")


def test_a_model_that_reads_for_ever_is_stopped(lab, model, coded, monkeypatch):
    monkeypatch.setattr("autolab.research.agent.code.MAX_TURNS", 5)
    model.functions["code"] = [call("list_files")]
    assert "had not finished after 5 turns" in coded().result
    assert ["Finish now" in request.last for request in model.requests] == [False, False, True, True, True]


def test_calls_that_follow_the_final_one_in_a_reply_are_not_lost(lab, model, coded):
    model.will("code", [EDIT, FINISH, call("write_file", path="b.py", content="LOSS = -1.0")])
    assert lab.files(coded().revision.commit)["b.py"] == "LOSS = -1.0"


def test_another_model_starts_the_step_afresh(lab, model, coded):
    too_long = Raw(400, {"error": {"code": "context_length_exceeded"}})
    model.will("code", too_long, *[Say(text="Hm.")] * 3, Raw(503, {}), Say(text="Hm."), [EDIT, FINISH])
    job = coded()
    ok(lab.change(model="local:larger"))
    Step.objects.update(due_at=timezone.now())
    lab.work("code")
    assert lab.job({"id": job.id})["status"] == "ready"
    assert model.requests[-1].body["max_tokens"] == model.requests[0].body["max_tokens"]


@pytest.mark.parametrize("moment", [(loop, "ask"), (proposals, "add_code")], ids=["between turns", "in the effect"])
def test_a_killed_step_resumes_and_repeats_no_call_and_no_edit(lab, model, job, monkeypatch, moment):
    model.will("code", [EDIT], [FINISH])
    real = getattr(*moment)

    def die(*args, **options):
        if moment[1] == "add_code" or not model.requests:
            answer = real(*args, **options)
            if moment[1] == "ask":
                return answer
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(*moment, die)
        lab.work()
    Step.objects.filter(status="running").update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    sweep()
    lab.expects_crashes = True
    assert [run["purpose"] for run in lab.settle().job(job)["runs"]] == ["screen"]
    assert lab.files()["a.py"] == "LOSS = 0.0\nLOSS = -2.0\n"
    assert len(model.asked("code")) == 2


def test_a_job_that_is_cancelled_while_the_model_thinks_stays_cancelled(lab, model, job, monkeypatch):
    model.will("code", [EDIT, FINISH])
    ask = loop.ask
    monkeypatch.setattr(loop, "ask", lambda *args, **options: (ask(*args, **options), ok(lab.act("cancel", job)))[0])
    lab.work("advance")
    worker.work_on(Step.objects.get(kind="code").pk)
    assert (lab.job(job)["status"], lab.job(job)["runs"]) == ("cancelled", [])
    assert ModelCall.objects.count() == 1


def test_a_refused_key_asks_for_help_without_repeating_the_key(lab, model, job, use):
    use("openai:gpt-4o")
    model.will("code", Raw(401, {"error": {"message": "Incorrect key: the-secret-key."}}), [EDIT, FINISH])
    status = lab.settle().status()
    assert status["agent"] == "needs_attention"
    assert "refused the key: Incorrect key: [key]." in status["reason"]
    assert lab.start().job(job)["status"] == "merged"


@pytest.mark.parametrize("reply", [Raw(200, b"<html>"), Raw(200, {}), Raw(500, b"")], ids=["html", "empty", "500"])
def test_a_server_that_answers_nonsense_parks_the_step(lab, model, coded, reply):
    model.functions["code"] = reply
    assert (coded().status, len(model.requests)) == ("coding", 2 if reply.status == 200 else 1)  # Once unstreamed.
    assert "is unavailable" in lab.status()["reason"]
