"""Gateways that cut a request off, providers that say whether to retry, and quotas that reopen."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from autolab.climbs.models import Message, Step
from tests.support.lab import FILES, ok
from tests.support.model import EVENTS, PROVIDERS, Raw, call
from tests.support.model_streams import event

EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")
WORDY = FILES | {f"big{n}.py": "word = 'some text'\n" * 500 for n in range(6)}
TIMEOUT = Raw(504, b"<html>upstream request timeout</html>", {"Content-Type": "text/html"})


def gateway(sent):
    """It cuts off a request that stays silent until the whole reply is written."""
    return [EDIT, FINISH] if sent.is_streamed else TIMEOUT


@pytest.mark.parametrize("name", [*PROVIDERS, "local:scripted", "local:vendor/scripted"])
def test_a_step_is_streamed_and_so_passes_a_gateway(lab, model, coded, use, name):
    use(name)
    model.functions["code"] = gateway
    assert (coded().status, len(model.requests)) == ("ready", 1)


def test_a_step_that_gave_up_streaming_takes_it_up_again_behind_a_gateway(lab, model, coded, retry):
    model.will("code", Raw(200, b"", EVENTS), gateway, gateway)
    coded()
    assert retry().status == "ready"
    assert [sent.is_streamed for sent in model.requests] == [True, False, True]


def test_a_stream_that_keeps_being_cut_is_not_paid_for_again_unchanged(lab, model, coded, retry):
    chunk = {"id": "r", "created": 1, "model": "m", "choices": [{"index": 0, "delta": {"content": "Half a"}}]}
    cut = [Raw(200, iter([event(chunk)]), EVENTS | {"Content-Length": "9999"}) for _ in range(2)]
    model.will("code", *cut, [EDIT, FINISH])
    coded()
    assert retry().status == "ready"
    assert [(sent.is_streamed, sent.body["max_tokens"]) for sent in model.requests] == [
        (True, 8000),
        (True, 8000),
        (True, 4000),
    ]


@pytest.mark.parametrize("status", [504, 524])
@pytest.mark.parametrize("lab", [{"files": WORDY}], ids=["wordy"], indirect=True)
def test_a_request_that_keeps_timing_out_shrinks_waits_and_then_asks_for_help(lab, model, coded, retry, status):
    model.functions["code"] = Raw(status, TIMEOUT.body)
    coded()
    for _ in range(20):
        retry()
    sizes = [len(sent.text) for sent in model.requests]
    assert sizes == sizes[:10] * 3
    assert sizes[0] == sizes[1] > 2 * sizes[2]
    assert (lab.climb.trouble, "gateway" in lab.status()["reason"]) == ("model", True)
    model.functions["code"] = [EDIT, FINISH]
    assert lab.start().jobs()[-1]["status"] != "failed"
    assert len(model.asked("code")[-1].text) == sizes[0]


def test_an_outage_behind_a_gateway_is_waited_out_with_no_person(lab, model, coded, retry):
    model.will("code", *[TIMEOUT] * 10, [EDIT, FINISH])
    coded()
    for _ in range(5):
        retry()
    assert (len(model.requests), lab.climb.trouble) == (10, "")
    assert Step.objects.get(kind="code").due_at > timezone.now() + timedelta(minutes=20)
    assert retry().status == "ready"
    assert model.requests[-1].body == model.requests[0].body


@pytest.mark.parametrize(
    ("status", "hint", "job_status", "trouble"),
    [
        (500, "false", "failed", ""),
        (429, "false", "coding", "model"),
        (400, "true", "coding", ""),
        (401, "true", "coding", ""),
    ],
)
@pytest.mark.parametrize("name", ["anthropic:claude-haiku-4-5", "local:scripted"])
def test_x_should_retry_is_honoured(lab, model, coded, use, name, status, hint, job_status, trouble):
    use(name)
    model.will("code", Raw(status, {"error": {"message": "No."}}, {"x-should-retry": hint}))
    assert (coded().status, lab.climb.trouble, len(model.requests)) == (job_status, trouble, 1)


def test_a_rejected_request_is_not_retried_for_ever_even_if_the_provider_asks(lab, model, coded, retry):
    model.functions["code"] = Raw(400, {"error": {"message": "No."}}, {"x-should-retry": "true"})
    coded()
    assert [retry().status for _ in range(8)] == [*["coding"] * 7, "failed"]


def daily_quota(limit=250):
    violations = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "14s"},
    ]
    message = f"Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}, model: gemini"
    return Raw(429, {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}})


@pytest.mark.parametrize(
    ("now", "minutes"),
    [((1, 5, 7, 50), 11), ((7, 5, 6, 50), 11), ((7, 5, 7, 50), 60)],
    ids=["before midnight in winter", "before midnight in summer", "hourly in case the quota is raised"],
)
def test_geminis_daily_quota_is_waited_out_with_no_person(lab, model, coded, use, retry, monkeypatch, now, minutes):
    use("google:gemini-3.5-flash")
    now = datetime(timezone.now().year + 1, *now, tzinfo=UTC)
    monkeypatch.setattr(timezone, "now", lambda: now)
    model.will("code", daily_quota(), [EDIT, FINISH])
    coded()
    step = Step.objects.get(kind="code")
    assert (lab.climb.trouble, step.due_at - now) == ("", timedelta(minutes=minutes))
    assert "daily quota" in step.problem
    assert retry().status == "ready"


def test_a_daily_quota_of_nothing_never_reopens_and_asks_for_help(lab, model, coded, use):
    use("google:gemini-3.5-flash")
    model.will("code", daily_quota(limit=0))
    assert (coded().status, lab.climb.trouble) == ("coding", "model")


def test_a_person_in_chat_is_told_of_a_long_wait(lab, model, use):
    use("google:gemini-3.5-flash")
    model.will("chat", Raw(429, {"error": {"code": 429, "message": "Slow down."}}, {"Retry-After": "900"}))
    ok(lab.post("messages/", text="Hello?"))
    lab.work("chat")
    assert "Slow down" in Message.objects.get(by="agent").text
