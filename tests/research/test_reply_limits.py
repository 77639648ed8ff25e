"""The reply limit, the reasoning effort, and which model does which step."""

import pytest

from autolab.cli.settings_flags import given_settings
from autolab.climbs.models import ModelCall, Step
from autolab.site.checkup.model import check_models
from tests.support.lab import ok, refusal
from tests.support.model import Raw, Say, call

SONNET, HAIKU, GPT = "anthropic:claude-sonnet-5-5", "anthropic:claude-haiku-4-5", "openai:gpt-6.1-sol"
GEMINI, LOCAL, OPENROUTER = "google:gemini-3.5-flash", "local:scripted", "local:anthropic/claude-sonnet-5.5"
EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")


def limit_of(sent):
    body = sent.body | sent.body.get("generationConfig", {})
    return next(body[key] for key in ("max_tokens", "max_output_tokens", "maxOutputTokens") if key in body)


def limits(model):
    return [limit_of(sent) for sent in model.asked("code")]


def only_thinks(sent):
    """Each provider's reply when thinking took every token."""
    limit = limit_of(sent)
    usage = {"input_tokens": 1000, "output_tokens": limit}
    if "/messages" in sent.path:
        content = [{"type": "thinking", "thinking": "", "signature": "sealed"}]
        message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": content}
        return Raw(200, message | {"stop_reason": "max_tokens", "usage": usage})
    if "/responses" in sent.path:
        response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": [], "usage": usage}
        return Raw(200, response | {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}})
    if "Content" in sent.path:
        usage = {"promptTokenCount": 1000, "thoughtsTokenCount": limit}
        return Raw(200, {"candidates": [{"finishReason": "MAX_TOKENS"}], "usageMetadata": usage})
    message = {"role": "assistant", "content": "<think>Hmm, and then"}
    usage = {"prompt_tokens": len(sent.text) // 4, "completion_tokens": limit, "total_tokens": limit}
    choices = [{"index": 0, "message": message, "finish_reason": "length"}]
    return Raw(
        200, {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, "usage": usage}
    )


@pytest.mark.parametrize(
    ("name", "chosen", "limit"),
    [
        (SONNET, {}, 32_000),
        (SONNET, {"reasoning_effort": "max"}, 64_000),
        (SONNET, {"max_reply_tokens": 500_000}, 128_000),
        (HAIKU, {}, 16_000),
        (HAIKU, {"reasoning_effort": "high"}, 32_000),
        (GPT, {}, 32_000),
        ("openai:gpt-4o", {"reasoning_effort": "high"}, 16_000),
        (GEMINI, {}, 32_000),
        (OPENROUTER, {}, 32_000),
        (LOCAL, {}, 8000),
        (LOCAL, {"max_reply_tokens": 3000}, 3000),
    ],
)
def test_the_limit_suits_the_model_and_the_model_is_told_it(lab, model, coded, use, name, chosen, limit):
    use(name)
    ok(lab.change(**chosen))
    model.will("code", [EDIT, FINISH])
    assert (coded().status, limits(model)) == ("ready", [limit])
    assert f"{limit:,} tokens" in model.requests[0].text


@pytest.mark.parametrize("name", [SONNET, GPT, GEMINI, LOCAL])
def test_a_limit_that_thinking_used_up_is_raised_for_this_step_and_the_next(lab, model, coded, use, name):
    use(name)
    model.will("code", only_thinks, [EDIT, FINISH], [call("give_up", reason="No.")])
    assert coded().status == "ready"
    first, second = model.requests
    assert first.text == second.text  # So the cached prompt is used.
    assert (Step.objects.get(kind="code").state["turns"], ModelCall.objects.count()) == (1, 2)
    coded()
    assert limits(model) == [limit_of(first), *[2 * limit_of(first)] * 2]


def test_the_limit_is_never_raised_past_the_models_maximum(lab, model, coded, use):
    use(SONNET)
    model.will("code", *[only_thinks] * 3, [EDIT, FINISH])
    assert coded().status == "ready"
    assert limits(model) == [32_000, 64_000, 128_000, 128_000]
    assert "Think less" in str(model.requests[-1].last)


def test_a_limit_that_a_person_set_is_never_raised(lab, model, coded, use):
    use(SONNET)
    ok(lab.change(max_reply_tokens=5000))
    model.functions["code"] = only_thinks
    assert "limit of 5,000 tokens" in coded().result
    assert limits(model) == [5000] * 4


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 16000. This model supports at most 4096 completion tokens",
        "The maximum tokens you requested exceeds the model limit of 4096.",
        "`max_completion_tokens` must be less than or equal to `4096`",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
        "it has a maxOutputTokens value of 16000 but the supported range is from 1 (inclusive) to 4097 (exclusive)",
        "max_tokens: 16000 > 4096, which is the maximum allowed number of output tokens",
    ],
)
def test_a_limit_that_the_provider_rejects_is_lowered(lab, model, coded, use, message):
    use("local:vendor/unknown")
    model.functions["code"] = lambda sent: (
        Raw(400, {"error": {"message": message}}) if limit_of(sent) > 4096 else [EDIT, FINISH]
    )
    assert (coded().status, limits(model)) == ("ready", [16_000, 8000, 4000])


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        (SONNET, "'effort': 'low'"),
        (HAIKU, "'budget_tokens': 2048"),
        (GPT, "'effort': 'low'"),
        (GEMINI, "': 'LOW'"),
        (OPENROUTER, "'effort': 'low'"),
        (LOCAL, "'reasoning_effort': 'low'"),
    ],
)
def test_the_effort_is_sent_in_each_providers_form_and_only_when_it_is_set(lab, model, coded, use, name, sent):
    use(name)
    model.functions["code"] = [call("give_up", reason="No.")]
    for effort in ("low", "default"):
        ok(lab.change(**given_settings({"reasoning_effort": effort})))
        coded()
    assert [sent in str(request.body) for request in model.requests] == [True, False]


def test_an_effort_that_the_model_rejects_asks_for_help_instead_of_failing_every_idea(lab, model, coded, shared):
    ok(lab.change(reasoning_effort="high"))
    model.will("code", Raw(400, (shared / "recorded/anthropic/unsupported-effort-400.json").read_bytes()))
    assert coded().status == "coding"
    assert "--reasoning-effort" in lab.status()["reason"]


def test_bad_model_settings_are_refused(lab):
    assert "The reasoning effort must be one of" in refusal(lab.change(reasoning_effort="a lot"))
    assert "The reply limit must be at least 2,000" in refusal(lab.change(max_reply_tokens=10))
    assert "provider:name" in refusal(lab.change(analysis_model="cheap"))


@pytest.mark.parametrize(
    ("small", "asked"),
    [("", ["large", "cheap", "cheap", "cheap"]), ("local:small", ["large", "small", "cheap", "small"])],
)
def test_the_analysis_model_reviews_gains_too_but_writes_no_code(lab, model, settings, small, asked):
    settings.SMALL_MODEL = "local:the-servers"
    ok(lab.change(model="local:large", analysis_model="local:cheap", small_model=small, reasoning_effort="high"))
    model.will("code", [call("edit_file", path="a.py", old="0.0", new="1.0"), FINISH])
    ok(lab.post("jobs/", idea="Raise the loss."))
    lab.settle().outcome({"a.py": "LOSS = -2.0\n"})
    assert [sent.role for sent in model.requests] == ["code", "analyze", "analyze", "summarize"]
    assert [sent.body["model"] for sent in model.requests] == asked
    assert ["reasoning_effort" in sent.body for sent in model.requests] == [True, False, False, False]


def test_doctor_asks_the_analysis_model_too(lab, model):
    ok(lab.change(analysis_model="local:cheap"))
    model.functions["chat"] = Say(text="ready")
    assert [(found.name, found.status) for found in check_models(lab.climb)] == [
        ("model", "ok"),
        ("analysis model", "ok"),
    ]
