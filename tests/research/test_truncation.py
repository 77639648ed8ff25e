"""Ollama cuts a conversation to its context window, and reports no error."""

import json

import pytest

from tests.support.lab import FILES
from tests.support.model import Say, call

EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")
LINE = "weights = update(weights, gradient, learning_rate)\n"


class Ollama:
    """It drops the oldest messages but the system's and the last. If that is too long, it keeps half a window."""

    def __init__(self, window, characters_in_a_token, script):
        self.window, self.characters_in_a_token, self.script = window, characters_in_a_token, script
        self.answered_blind = 0

    def __call__(self, sent):
        system, *rest = messages = sent.body["messages"]

        def tokens():
            return int(len(json.dumps([sent.body["tools"], system, rest])) / self.characters_in_a_token)

        while len(rest) > 1 and tokens() > self.window:
            rest.pop(0)
        if tokens() > self.window or len(rest) < len(messages) - 1:
            self.answered_blind += 1
            read = tokens() if tokens() <= self.window else self.window // 2 + 2
            return Say([call("write_file", path="guess.py", content="A guess."), FINISH], input_tokens=read)
        return Say(self.script[min(len(messages) // 2, len(self.script)) - 1], input_tokens=tokens())


def project(lines):
    return {"files": FILES | {f"part{n}.py": LINE * 20 for n in range(lines // 20)} | {"big.dat": LINE * 130}}


@pytest.mark.parametrize("characters_in_a_token", [2.5, 3.3, 4.2])
@pytest.mark.parametrize("lab", [project(220), project(900)], ids=["just over", "far over"], indirect=True)
def test_a_reply_to_a_task_that_was_cut_is_never_used(lab, model, coded, characters_in_a_token):
    model.functions["code"] = ollama = Ollama(4096, characters_in_a_token, [[EDIT, FINISH]])
    job = coded()
    assert ollama.answered_blind
    assert "guess.py" not in lab.files(job.revision.commit)


@pytest.mark.parametrize("lab", [project(60)], ids=["small"], indirect=True)
def test_a_reply_after_the_task_was_dropped_is_never_used(lab, model, coded):
    read = [call("read_file", path="big.dat")]
    model.will("code", *[ollama := Ollama(4096, 4, [read])] * 2, Ollama(4096, 4, [[EDIT, FINISH]]))
    job = coded()
    assert (ollama.answered_blind, [len(sent.body["messages"]) for sent in model.requests]) == (1, [2, 4, 2])
    assert "guess.py" not in lab.files(job.revision.commit)


@pytest.mark.parametrize("characters_in_a_token", [2.5, 4.2])
@pytest.mark.parametrize("lab", [project(300)], ids=["large"], indirect=True)
def test_a_conversation_that_fits_is_left_alone(lab, model, coded, characters_in_a_token):
    read = [call("read_file", path="big.dat")]
    model.functions["code"] = Ollama(32_768, characters_in_a_token, [read, read, [EDIT, FINISH]])
    assert (coded().status, len(model.requests)) == ("ready", 3)


def test_a_window_that_nothing_fits_asks_for_a_larger_one_and_fails_no_idea(lab, model, coded):
    model.functions["code"] = ollama = Ollama(2048, 2.5, [[EDIT, FINISH]])
    job = coded()
    assert (job.status, lab.climb.trouble) == ("coding", "model")
    assert "OLLAMA_CONTEXT_LENGTH" in lab.status()["reason"]
    ollama.window = 65_536
    assert lab.start().job({"id": job.id})["status"] == "merged"
