"""A provider's refusal is shown, acted on in no part, and paid for once."""

import pytest

from autolab.climbs.models import Climb, Message, ModelCall, Step
from tests.support.lab import FILES, ok
from tests.support.model import Raw, Say, call

CLAUDE, GPT, GEMINI = "anthropic:claude-sonnet-5-5", "openai:gpt-4o", "google:gemini-3.5-flash"
EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")
USAGE = {"input_tokens": 1000, "output_tokens": 9}


def claude_refuses():
    content = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in (EDIT, FINISH)]
    details = {"type": "refusal", "category": "frontier_llm", "explanation": "It may speed up AI development."}
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": content, "usage": USAGE}
    return Raw(200, message | {"stop_reason": "refusal", "stop_details": details})


def gpt_refuses():
    output = [
        {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "refusal", "refusal": "I won't."}]}
    ]
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return Raw(200, response | {"output": output, "usage": USAGE})


@pytest.mark.parametrize(
    ("name", "reply", "reason"),
    [
        (CLAUDE, claude_refuses(), "It may speed up AI development (frontier_llm)"),
        (CLAUDE, Raw(400, {"error": {"message": "Output blocked by content filtering policy"}}), "Output blocked"),
        (GPT, gpt_refuses(), "I won't"),
        (GPT, Raw(400, {"error": {"code": "invalid_prompt", "message": "Your prompt was flagged."}}), "was flagged"),
        (GPT, Raw(400, {"error": {"code": "bio_policy", "message": "Not this."}}), "Not this"),
        (GEMINI, Say([EDIT, FINISH], finish_reason="RECITATION"), "RECITATION"),
        (GEMINI, Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), "PROHIBITED_CONTENT"),
        ("local:scripted", Say([EDIT, FINISH], finish_reason="content_filter"), "content_filter"),
        ("local:vendor/x", Raw(403, {"error": {"code": 403, "message": "x requires moderation. Flagged."}}), "Flagged"),
    ],
)
def test_a_refusal_ends_its_step_with_the_reason_and_no_call_is_run(lab, model, coded, use, name, reply, reason):
    use(name)
    model.functions["code"] = reply
    job = coded()
    assert (job.status, job.revision, len(model.requests), lab.climb.trouble) == ("failed", None, 1, "")
    assert f"{name} refused to answer" in job.result
    assert reason in job.result
    assert any(reason in warning for warning in lab.status()["warnings"])
    assert ModelCall.objects.get().is_settled


def test_a_second_refusal_asks_for_help_and_keeps_its_idea_for_another_model(lab, model, coded, use, retry):
    use(CLAUDE)
    model.will("code", claude_refuses(), claude_refuses(), [EDIT, FINISH])
    assert [coded().status, coded().status] == ["failed", "coding"]
    status = lab.status()
    assert (status["agent"], lab.climb.trouble) == ("needs_attention", Climb.Trouble.MODEL)
    assert "frontier_llm" in status["reason"]
    assert "autolab settings --model" in status["reason"]
    ok(lab.change(model="local:scripted"))
    assert retry().status == "ready"


def test_starting_again_gets_past_an_idea_that_is_always_refused(lab, model, coded, use):
    use(CLAUDE)
    model.functions["code"] = claude_refuses()
    coded()
    job = coded()
    assert lab.start().job({"id": job.id})["status"] == "failed"
    assert (lab.climb.trouble, len(model.asked("code"))) == ("", 3)


def test_refusals_that_are_far_apart_do_not_stop_a_climb(lab, model, coded, use):
    use(CLAUDE)
    model.functions["code"] = claude_refuses()
    coded()
    paid = {"payer": lab.climb.owner, "climb": lab.climb, "attempt": 1, "model": CLAUDE}
    ModelCall.objects.bulk_create(ModelCall(**paid) for _ in range(30))
    assert (coded().status, lab.climb.trouble) == ("failed", "")


def test_a_refusal_in_chat_is_told_to_that_person_only(lab, model):
    model.functions["chat"] = Say(text="Well, ", finish_reason="content_filter")
    for _ in range(2):
        ok(lab.post("messages/", text="Hello?"))
        lab.work("chat")
    assert ["refused to answer" in reply.text for reply in Message.objects.filter(by="agent")] == [True, True]
    assert (lab.climb.trouble, "refused" in str(lab.status()["warnings"])) == ("", False)


@pytest.mark.parametrize(
    ("name", "reply", "told"),
    [
        (GEMINI, Say(finish_reason="MALFORMED_FUNCTION_CALL"), "tool call was malformed"),
        (GEMINI, Say([call("delete_file", path="a.py")], finish_reason="TOO_MANY_TOOL_CALLS"), "TOO_MANY_TOOL_CALLS"),
        (GEMINI, Say([call("delete_file", path="a.py")], finish_reason="OTHER"), "(OTHER)"),
        ("local:scripted", Raw(500, {"error": {"message": "Failed to parse input at pos 12"}}), "call was malformed"),
    ],
)
def test_a_call_that_the_provider_could_not_read_is_explained_as_that(lab, model, coded, use, name, reply, told):
    use(name)
    model.will("code", reply, [EDIT, FINISH])
    assert lab.files(coded().revision.commit) == FILES | {"a.py": "LOSS = -2.0\n"}
    assert told in model.requests[1].text
    assert "Nobody reads" not in model.requests[1].text
    assert model.requests[1].is_streamed


def test_words_before_a_malformed_call_are_no_answer_in_chat(lab, model, use):
    use(GEMINI)
    model.will("chat", Say(text="Let me look.", finish_reason="MALFORMED_FUNCTION_CALL"), Say(text="All is well."))
    ok(lab.post("messages/", text="Hello?"))
    lab.work("chat")
    assert (Message.objects.get(by="agent").text, Step.objects.get(kind="chat").status) == ("All is well.", "done")
