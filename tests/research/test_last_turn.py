"""On its last turn a model may only finish, and each provider is told so in a form that it accepts."""

import pytest

from autolab.climbs.models import Message
from tests.support.lab import ok
from tests.support.model import Raw, Say, call

EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")


@pytest.fixture
def two_turns(lab, model, coded, use, monkeypatch):
    monkeypatch.setattr("autolab.research.agent.code.MAX_TURNS", 2)

    def two_turns(name, first=(EDIT,)):
        use(name)
        model.will("code", first if isinstance(first, Raw) else list(first), [FINISH])
        assert coded().status == "ready"
        assert "last turn" in model.requests[1].text
        return [sent.body for sent in model.requests]

    return two_turns


def test_openai_is_forced_to_finish_and_its_cached_tools_stay(two_turns):
    first, last = two_turns("openai:gpt-6.1-sol")
    assert first["tools"] == last["tools"]
    assert last["tool_choice"]["mode"] == "required"
    assert {tool["name"] for tool in last["tool_choice"]["tools"]} == {"finish", "give_up"}


def test_gemini_is_forced_to_finish_and_its_cached_tools_stay(two_turns):
    first, last = two_turns("google:gemini-3.5-flash")
    assert first["tools"] == last["tools"]
    choice = last["toolConfig"]["functionCallingConfig"]
    assert (choice["mode"], set(choice["allowedFunctionNames"])) == ("ANY", {"finish", "give_up"})


def test_a_claude_that_can_be_forced_is(two_turns):
    _, last = two_turns("anthropic:claude-haiku-4-5")
    assert ([tool["name"] for tool in last["tools"]], last["tool_choice"]) == (["finish", "give_up"], {"type": "any"})


def test_a_claude_that_cannot_be_forced_gets_fewer_tools_and_no_thinking_bound_to_the_others(two_turns):
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": "sealed"},
        {"type": "tool_use", "id": "1", "name": EDIT[0], "input": EDIT[1]},
    ]
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": content}
    thought = Raw(200, message | {"stop_reason": "tool_use", "usage": {"input_tokens": 9, "output_tokens": 9}})
    _, last = two_turns("anthropic:claude-sonnet-5-5", thought)
    assert ([tool["name"] for tool in last["tools"]], last["tool_choice"]) == (["finish", "give_up"], {"type": "auto"})
    assert "sealed" not in str(last["messages"])


@pytest.mark.parametrize("name", ["local:scripted", "local:anthropic/claude-sonnet-5.5"])
def test_a_server_that_may_ignore_or_reject_a_forced_tool_is_offered_no_others(two_turns, name):
    _, last = two_turns(name)
    assert ([tool["function"]["name"] for tool in last["tools"]], last["tool_choice"]) == (
        ["finish", "give_up"],
        "auto",
    )


def test_a_json_schema_allows_only_the_finishing_tools(two_turns, settings):
    settings.MODEL_TOOLS = False
    _, last = two_turns("local:scripted")
    options = last["response_format"]["json_schema"]["schema"]["properties"]["call"]["anyOf"]
    assert [option["properties"]["tool"]["enum"] for option in options] == [["finish"], ["give_up"]]


def test_a_last_reply_that_edits_and_finishes_is_used_whole(lab, model, coded, monkeypatch):
    monkeypatch.setattr("autolab.research.agent.code.MAX_TURNS", 2)
    model.will("code", Say(text="Hm."), [EDIT, FINISH])
    assert lab.files(coded().revision.commit)["a.py"] == "LOSS = -2.0\n"
    assert "last turn" in model.requests[1].last


def test_chat_must_answer_in_words_on_its_last_turn(lab, model, use, monkeypatch):
    use("anthropic:claude-sonnet-5-5")
    monkeypatch.setattr("autolab.research.chat.answer.MAX_TURNS", 2)
    model.functions["chat"] = lambda sent: (
        Say(text="All is well.") if sent.body["tool_choice"] == {"type": "none"} else [call("find_jobs")]
    )
    ok(lab.post("messages/", text="Hello?"))
    lab.work("chat")
    assert Message.objects.get(by="agent").text == "All is well."
    assert model.requests[0].body["tools"] == model.requests[1].body["tools"]
