"""Every kind of reply that providers give, through their real clients."""

import json
from datetime import timedelta
from decimal import Decimal

import httpx2
import pytest
from django.utils import timezone

from autolab.climbs.models import Job, ModelCall, Step
from autolab.research.llm import providers
from autolab.research.llm.loop import MAX_SHRINKS
from tests.support.lab import FILES
from tests.support.model import EVENTS, Raw, Say, call

ANTHROPIC, OPENAI, LOCAL = "anthropic:claude-haiku-4-5", "openai:gpt-4o", "local:scripted"
OPENROUTER = "local:vendor/scripted"
WORDY = FILES | {f"big{n}.py": "word = 'some text'\n" * 500 for n in range(6)}
EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")


def error(status, headers=None, **fields):
    return Raw(status, {"type": "error", "error": {"message": "No.", **fields}}, headers or {})


def error_in_stream(message):
    return Raw(200, f"data: {json.dumps({'error': {'message': message}})}\n\n".encode(), EVENTS)


def silence(**fields):
    choices = [{"index": 0, "message": {"role": "assistant", "content": ""}, "finish_reason": "stop"}]
    return Raw(200, {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, **fields})


def anthropic_stops(reason):
    """After a call that looks whole."""
    content = [{"type": "tool_use", "id": "1", "name": "write_file", "input": {"path": "b.py", "content": "LOSS = 9"}}]
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": content}
    return Raw(200, message | {"stop_reason": reason, "usage": {"input_tokens": 9, "output_tokens": 9}})


def openai_is_cut_off():
    arguments = '{"path": "b.py", "content": "LOSS = 9"}'
    output = [{"type": "function_call", "id": "fc_1", "call_id": "1", "name": "write_file", "arguments": arguments}]
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": output}
    return Raw(200, response | {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}})


@pytest.fixture
def given(lab, model, use, request):
    """Have the coder's first request get this reply, or the recorded one of this name, and later ones succeed."""

    def given(name, reply):
        use(name)
        if isinstance(reply, str):
            status = reply.removesuffix(".json")[-3:]
            recorded = request.getfixturevalue("shared") / "recorded" / reply
            reply = Raw(int(status) if status.isdigit() else 200, recorded.read_bytes())
        model.will("code", reply, [EDIT, FINISH])

    return given


@pytest.mark.parametrize(
    ("name", "reply", "words"),
    [
        (ANTHROPIC, "anthropic/auth-401.json", "refused the key"),
        (OPENAI, "openai/auth-401.json", "refused the key"),
        (OPENROUTER, "openrouter/auth-401.json", "refused the key"),
        (LOCAL, "ollama/auth-401.json", "refused the key"),
        (ANTHROPIC, "anthropic/model-404.json", "was not found"),
        (OPENAI, "openai/responses-model-400.json", "was not found"),
        (LOCAL, "openai/chat-model-404.json", "was not found"),
        (
            ANTHROPIC,
            error(400, type="invalid_request_error", message="Your credit balance is too low"),
            "out of credit",
        ),
        (
            ANTHROPIC,
            error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            "out of credit",
        ),
        (ANTHROPIC, error(402, type="billing_error"), "out of credit"),
        (OPENAI, error(429, type="insufficient_quota"), "out of credit"),
        (OPENAI, error(429, code="project_spend_limit_exceeded"), "out of credit"),
        (OPENROUTER, error(402, code=402), "out of credit"),
        (OPENROUTER, error(200, code=402), "out of credit"),
        (LOCAL, error(200, code=402), "out of credit"),
        (
            ANTHROPIC,
            error(
                400, type="invalid_request_error", message="You have reached your specified workspace API usage limits"
            ),
            "out of credit",
        ),
    ],
)
def test_a_bad_key_a_wrong_name_and_no_credit_ask_for_help(lab, model, coded, given, name, reply, words):
    given(name, reply)
    assert (coded().status, len(model.requests), ModelCall.objects.get().cost_usd) == ("coding", 1, 0)
    assert (lab.climb.trouble, Step.objects.get(kind="code").status) == ("model", "waiting")
    assert words in lab.climb.attention


@pytest.mark.parametrize(
    ("name", "reply", "wait_s"),
    [
        (ANTHROPIC, error(429, {"retry-after": "300"}, type="rate_limit_error"), 300),
        (ANTHROPIC, error(529, type="overloaded_error"), 2),
        (OPENAI, error(429, {"x-ratelimit-reset-tokens": "6m0s", "x-ratelimit-remaining-tokens": "0"}), 360),
        (OPENAI, error(429, {"x-ratelimit-reset-requests": "9m", "x-ratelimit-remaining-requests": "7"}), 2),
        (OPENROUTER, "openrouter/upstream-429.json", 2),
        (OPENROUTER, error(402, {"Retry-After": "70"}, code=402), 70),
        (OPENROUTER, error(200, code=502), 2),
        (LOCAL, Raw(503, {"error": "server busy"}), 2),
        (LOCAL, error(408, code=408), 2),
    ],
)
def test_throttling_parks_the_step_until_its_window_reopens(lab, model, coded, given, name, reply, wait_s):
    given(name, reply)
    before = timezone.now()
    coded()
    assert before <= Step.objects.get(kind="code").due_at - timedelta(seconds=wait_s) <= timezone.now()
    assert (lab.climb.trouble, len(model.requests)) == ("", 1)


def test_anthropics_reset_time_is_honoured_and_the_step_then_goes_on(lab, coded, given):
    reopens = (timezone.now() + timedelta(minutes=10)).replace(microsecond=0)
    limits = {"anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": reopens.isoformat()}
    given(ANTHROPIC, error(429, limits, type="rate_limit_error"))
    job = coded()
    assert Step.objects.get(kind="code").due_at >= reopens
    Step.objects.update(due_at=timezone.now())
    lab.work("code")
    assert Job.objects.get(pk=job.pk).status == "ready"


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (ANTHROPIC, "anthropic/context-overflow-400.json"),
        (ANTHROPIC, error(413, type="request_too_large")),
        (ANTHROPIC, error(400, message="messages.1.content.0: Invalid `signature` in `thinking` block")),
        (ANTHROPIC, anthropic_stops("model_context_window_exceeded")),
        (OPENAI, "openai/context-overflow-400.json"),
        (OPENAI, "openai/responses-edited-history-400.json"),
        (OPENAI, error(429, code="rate_limit_exceeded", message="Request too large for gpt-4o")),
        (OPENROUTER, "openrouter/context-overflow-400.json"),
        (LOCAL, "ollama/context-overflow-400.json"),
        (LOCAL, error(500, type="exceed_context_size_error")),
        (LOCAL, Raw(400, {"object": "error", "message": "This model's maximum context length is 8192 tokens"})),
        (
            LOCAL,
            Raw(
                400,
                {"error": "The number of tokens to keep from the initial prompt is greater than the context length"},
            ),
        ),
        (LOCAL, error_in_stream("Trying to keep the first 9000 tokens when context the overflows.")),
        (LOCAL, error(400, message="The input (9000 tokens) is longer than the model's context length (8192 tokens).")),
        (LOCAL, error(422, message="Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192.")),
        (LOCAL, error(400, message="max_tokens=8000 cannot be greater than max_model_len=max_total_tokens=4096.")),
        (
            LOCAL,
            error(400, message="The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
        ),
        (LOCAL, error(400, message="the prompt is longer than the context length currently available to the model")),
        (LOCAL, error(400, message="the input length exceeds the context length")),
        (LOCAL, error(500, message="no user query found in messages")),
        (LOCAL, silence()),
        (LOCAL, silence(usage={"prompt_tokens": 2048, "completion_tokens": 5, "total_tokens": 2053})),
    ],
)
@pytest.mark.parametrize("lab", [{"files": WORDY}], ids=["wordy"], indirect=True)
def test_an_oversized_prompt_shrinks(lab, model, coded, given, name, reply):
    given(name, reply)
    assert coded().status == "ready"
    assert len(model.requests[1].text) < len(model.requests[0].text) / 2


@pytest.mark.parametrize("name", [LOCAL, ANTHROPIC, OPENAI])
def test_a_model_that_never_answers_in_time_is_not_asked_for_ever(lab, model, coded, use, monkeypatch, name):
    if name != LOCAL:
        use(name)
    monkeypatch.setattr(providers, "REQUEST_TIMEOUT_S", httpx2.Timeout(60, read=0.05))
    model.functions["code"] = lambda _: model.closed.wait()
    assert "to answer in time" in coded().result
    assert ModelCall.objects.count() == 1 + MAX_SHRINKS


def test_a_prompt_that_never_fits_fails_its_step_instead_of_being_sent_for_ever(lab, model, coded):
    model.functions["code"] = error(400, code="context_length_exceeded")
    assert "too long" in coded().result
    assert len(model.requests) == 5


@pytest.mark.parametrize(("name", "reply"), [(ANTHROPIC, anthropic_stops("max_tokens")), (OPENAI, openai_is_cut_off())])
def test_a_call_that_was_cut_off_is_never_run_even_if_it_parses(lab, model, coded, given, name, reply):
    given(name, reply)
    assert lab.files(coded().revision.commit) == FILES | {"a.py": "LOSS = -2.0\n"}
    assert "cut off at the length limit" in model.requests[1].text


def test_openrouters_reasoning_details_are_sent_back(lab, model, coded, given, shared):
    reply = json.loads((shared / "recorded/openrouter/tool-call.json").read_text())
    reply["choices"][0]["message"]["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "sealed"}]
    given(OPENROUTER, Raw(200, reply))
    assert coded().status == "ready"
    assert model.requests[1].body["messages"][2]["reasoning_details"][0]["data"] == "sealed"


@pytest.mark.parametrize(
    ("name", "reply", "tokens"),
    [
        (ANTHROPIC, "anthropic/cache-2.json", (1532, 1111, 418, 33)),
        (OPENROUTER, "openrouter/finish-length-with-cache.json", (3214, 0, 3211, 100)),
        (OPENAI, "openai/responses-text.json", (67, 0, 0, 11)),
    ],
)
def test_tokens_and_cache_use_are_recorded_even_for_a_reply_that_is_no_use(lab, coded, given, name, reply, tokens):
    given(name, reply)
    assert coded().status == "ready"
    first = ModelCall.objects.order_by("id").first()
    assert (first.input_tokens, first.cache_read_tokens, first.cache_write_tokens, first.output_tokens) == tokens


def test_what_openrouter_says_that_it_charged_is_the_cost(lab, coded, given):
    given(OPENROUTER, "openrouter/finish-length-with-cache.json")
    coded()
    assert ModelCall.objects.order_by("id").first().cost_usd == Decimal("0.013551")


def test_thinking_is_sent_back_unchanged_and_the_prefix_is_marked_for_caching(lab, model, coded, given, shared):
    given(ANTHROPIC, "anthropic/thinking-tool-call.json")
    coded()
    first, second = (request.body for request in model.requests[:2])
    thinking = second["messages"][1]["content"][0]
    assert thinking["signature"] in (shared / "recorded/anthropic/thinking-tool-call.json").read_text()
    assert (first["system"], first["tools"]) == (second["system"], second["tools"])
    assert "cache_control" in first["system"][-1]


def test_claude_through_openrouter_is_asked_to_cache_the_instructions_and_the_conversation(lab, model, coded, given):
    given("local:anthropic/claude-sonnet-5.5", [call("list_files")])
    assert coded().status == "ready"
    for sent in model.requests:
        system, *_, latest = sent.body["messages"]
        assert "cache_control" in system["content"][-1]
        assert "cache_control" in latest["content"][-1]


def test_think_text_is_never_taken_for_a_call_or_for_code(lab, model, coded, given):
    given(LOCAL, Say(text='<think>{"call": {"tool": "delete_file", "arguments": {"path": "a.py"}}}</think>'))
    assert lab.files(coded().revision.commit) == FILES | {"a.py": "LOSS = -2.0\n"}


def test_the_output_limit_goes_under_the_name_that_the_server_takes(lab, model, coded, given):
    given(LOCAL, error(400, message="Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))
    model.queues["code"][1:] = [[EDIT], [FINISH]]
    coded()
    limits = [[key for key in request.body if key.startswith("max_")] for request in model.asked("code")]
    assert limits == [["max_tokens"], ["max_completion_tokens"], ["max_completion_tokens"]]


def test_a_server_with_no_system_role_gets_the_instructions_as_a_user(lab, model, coded, given):
    given(LOCAL, "openai/chat-unsupported-role-400.json")
    assert coded().status == "ready"
    assert "system" not in [message["role"] for message in model.requests[1].body["messages"]]


def test_any_other_rejection_fails_that_step_only(lab, coded, given):
    given(ANTHROPIC, "anthropic/unsupported-effort-400.json")
    assert "rejected the request" in coded().result
    assert lab.climb.trouble == ""


@pytest.mark.parametrize(
    "refusals",
    [
        [error(400, message="gemma does not support tools")],
        [error(400, message='"auto" tool choice requires --enable-auto-tool-choice')],
        [Say(text="Sure!"), error(500, message="Failed to parse input at pos 12")],
    ],
    ids=["ollama", "vllm", "only prose and broken calls"],
)
def test_a_model_without_tool_calling_works_through_a_json_schema(lab, model, coded, refusals):
    model.will("code", *refusals, [EDIT], [FINISH])
    assert coded().status == "ready"
    last = model.asked("code")[-1]
    assert ("tools" in last.body, last.body["response_format"]["type"]) == (False, "json_schema")
    assert last.last == "edit_file returned:\nDone."


def test_the_schema_ends_a_short_text_just_past_its_limit_where_it_is_refused(lab, model, coded, settings):
    settings.MODEL_TOOLS = False
    model.will("code", [call("search", pattern="x" * 301)], [EDIT], [FINISH])
    assert coded().status == "ready"
    first, second, _ = model.asked("code")
    options = first.body["response_format"]["json_schema"]["schema"]["properties"]["call"]["anyOf"]
    arguments = {option["properties"]["tool"]["enum"][0]: option["properties"]["arguments"] for option in options}
    assert arguments["search"]["properties"]["pattern"]["maxLength"] == 301
    assert "maxLength" not in arguments["read_page"]["properties"]["url"]
    assert "at most 300" in second.last
