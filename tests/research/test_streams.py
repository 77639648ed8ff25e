"""A chat reply is asked for as a stream, and arrives whatever the server makes of that."""

import json

import pytest

from autolab.climbs.models import Climb, Message, ModelCall, Step
from autolab.research.llm import providers
from tests.support.lab import Lab, ok
from tests.support.model import EVENTS, Raw, Say, call


@pytest.fixture
def reply_to(owner, model):
    def reply_to(*replies):
        lab = Lab(owner, files={})
        model.will("chat", *replies)
        ok(lab.post("messages/", text="Hello?"))
        lab.work("chat")
        assert not Message.objects.exclude(draft="").exists()
        return Message.objects.get(by="agent").text

    return reply_to


def streamed(model):
    return [bool(sent.body.get("stream")) for sent in model.requests]


def test_a_whole_reply_to_a_request_for_a_stream_is_used(model, reply_to):
    model.streams = False
    assert reply_to([call("find_jobs")], Say(text="Hello.")) == "Hello."
    assert list(ModelCall.objects.values_list("output_tokens", flat=True)) == [100, 100]


def test_a_server_that_refuses_to_stream_is_asked_for_a_whole_reply(model, reply_to):
    assert reply_to(Raw(400, {"error": {"message": "Cannot use tools with stream"}}), Say(text="Hello.")) == "Hello."
    assert streamed(model) == [True, False]


def test_a_stream_that_breaks_off_is_never_the_reply(model, reply_to):
    chunk = {"id": "r", "created": 1, "model": "m", "choices": [{"index": 0, "delta": {"content": "Half a"}}]}
    broken = Raw(200, f"data: {json.dumps(chunk | {'object': 'chat.completion.chunk'})}\n\n".encode(), EVENTS)
    assert reply_to(broken, Say(text="A whole answer.")) == "A whole answer."
    assert ModelCall.objects.count() == 2


def recorded(shared, name):
    return Raw(200, (shared / "recorded" / name).read_bytes(), EVENTS)


def test_a_recorded_stream_becomes_a_reply_and_is_counted(shared, reply_to):
    assert reply_to(recorded(shared, "openai/chat-text-stream.sse")) == "The capital of the UK is London."
    assert ModelCall.objects.get().output_tokens > 0


def test_anthropics_stream_becomes_a_reply_without_its_thinking(use, shared, reply_to):
    use("anthropic:claude-haiku-4-5")
    assert reply_to(recorded(shared, "anthropic/thinking-stream.sse")).startswith("Here are the basic steps")
    assert ModelCall.objects.get().output_tokens > 1


def test_a_call_in_openais_stream_is_answered(model, use, shared, reply_to):
    use("openai:gpt-4o")
    refused = Raw(401, {"error": {"message": "Bad."}})
    assert "refused the key" in reply_to(recorded(shared, "openai/responses-stream.sse"), refused)
    assert "There is no such tool" in model.requests[1].text
    assert ModelCall.objects.earliest("created_at").output_tokens == 16


@pytest.mark.parametrize("name", ["anthropic:claude-haiku-4-5", "openai:gpt-4o"])
def test_a_providers_proxy_that_never_streams_is_asked_for_whole_replies(model, use, reply_to, name):
    use(name)
    model.streams = False
    reply_to([call("find_jobs")], [call("find_jobs")], Raw(401, {"error": {"message": "Bad."}}))
    assert streamed(model) == [True, False, False]


def test_googles_stream_becomes_a_reply(model, use, reply_to):
    use("google:gemini-3.5-flash")
    assert reply_to([call("find_jobs")], Say(text="Hello.")) == "Hello."
    assert all(":streamGenerateContent" in sent.path for sent in model.requests)


def test_openrouters_stream_becomes_a_reply_but_not_with_an_error_inside(shared, reply_to, settings, monkeypatch):
    settings.MODEL = "local:vendor/scripted"
    monkeypatch.setattr(providers, "OPENROUTER_HOST", "127.0.0.1")
    assert reply_to([call("find_jobs")], Say(text="Hello.")) == "Hello."
    Climb.objects.all().delete()
    assert "Token limit reached" in reply_to(recorded(shared, "openrouter/error-inside-200-stream.sse"))


def test_anthropics_overload_inside_a_stream_is_waited_out(owner, model, use):
    use("anthropic:claude-haiku-4-5")
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    model.will("chat", Raw(200, f"event: error\ndata: {json.dumps(error)}\n\n".encode(), EVENTS))
    lab = Lab(owner, files={})
    ok(lab.post("messages/", text="Hello?"))
    lab.work_once("chat")
    assert "is unavailable: Overloaded" in Step.objects.get(kind="chat", status="waiting").problem
