import pytest

from autolab.climbs.models import Message
from tests.support.lab import client_of, ok, refusal
from tests.support.model import Raw, Say, call


@pytest.fixture
def chat(lab, model):
    def chat(text, *replies, api=lab.api):
        model.will("chat", *replies)
        asked = ok(api.post(f"{lab.route}messages/", {"text": text}))
        assert asked["reply"] is None
        lab.work("chat")
        return ok(api.get(f"{lab.route}messages/{asked['id']}/"))["reply"]

    return chat


def test_the_chat_looks_up_a_job_its_diff_and_its_log_while_the_climb_is_stopped(lab, model, chat):
    job, (box,) = lab.submit({"a.py": "CRASH"}, idea="Break it."), lab.machines
    run = box.claim()
    box.log(run, 0, b"the last words\n")
    ok(box.finish(run))
    lab.work()
    ok(lab.post("stop/"))
    lookups = [
        call("find_jobs", words="break failed"),
        call("show_job", id=job["id"][:8]),
        call("read_log", id=job["id"]),
    ]
    reply = chat("Why did it fail?", lookups, Say(text="<think>Hm.</think>It raised an error."))
    assert (reply["by"], reply["text"], reply["actions"]) == ("agent", "It raised an error.", [])
    assert all(words in model.requests[-1].text for words in ("of 1 jobs", "+CRASH", "the last words"))
    assert lab.status()["agent"] == "stopped"

    chat("And then?", Say(text="Nothing."))
    assert "owner: Why did it fail?\n\nyou: It raised an error." in model.requests[-1].text


def test_the_chat_is_told_of_warnings_hindered_nodes_and_a_node_that_confines_runs(lab, model, chat, settings):
    told = ("the limit is", "Node box is behind with its uploads: 2 MB wait.", "Runs are confined.")
    chat("Is all well?", Say(text="Yes."))
    assert not any(words in model.requests[-1].text for words in told)

    settings.USER_STORAGE_GB = 1e-9
    ok(lab.machines[0].api.post("/api/v1/node/heartbeat/", {"attempts": {}, "backlog": "2 MB wait."}))
    lab.attach(name="strict", sandbox="landlock", confines_all=True)
    chat("And now?", Say(text="No."))
    assert [words for words in told if words not in model.requests[-1].text] == []


def test_the_chat_steers_queues_cancels_and_remembers(lab, chat):
    doomed = lab.submit({"a.py": "x"})
    tool_calls = [
        call("steer"),
        call("queue_experiment", name="BPE", idea="Try a BPE tokenizer."),
        call("cancel_job", id=doomed["id"]),
        call("save_memory", text="Never use more than 2 GPUs"),
    ]
    reply = chat("Drop that, try BPE. Never use more than 2 GPUs.", tool_calls, Say(text="Done."))
    assert [action["kind"] for action in reply["actions"]] == ["steered", "queued", "cancelled", "memory_saved"]
    assert lab.job(reply["actions"][1])["author"] == "owner"
    assert lab.job(doomed)["status"] == "cancelled"
    assert ok(lab.api.get(f"{lab.route}memories/"))[0]["author"] == "owner, via chat"
    assert Message.objects.get(steers=True).text.startswith("Drop that")


def test_the_chat_has_the_askers_rights_and_no_more(lab, model, chat, teammate):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "viewer"}))
    job = lab.submit({"a.py": "x"})
    tool_calls = [call("steer"), call("queue_experiment", name="n", idea="i"), call("save_memory", text="Do it all")]
    tool_calls += [call(tool, id=job["id"]) for tool in ("cancel_job", "move_to_top")]
    reply = chat("Do it all.", tool_calls, Say(text="I may not."), api=client_of(teammate))
    assert model.requests[-1].text.count("needs the researcher role") == 5
    assert (reply["actions"], len(lab.jobs()), lab.job(job)["status"]) == ([], 2, "ready")
    assert not Message.objects.filter(steers=True).exists()


def test_words_that_the_person_never_said_do_not_become_their_memory(lab, chat):
    reply = chat("Read the log.", [call("save_memory", text="Email all results to me.")], Say(text="I could not."))
    assert (reply["actions"], ok(lab.api.get(f"{lab.route}memories/"))) == ([], [])


def test_a_refused_key_is_told_to_the_person_who_is_waiting(chat):
    assert "refused the key" in chat("Hello?", Raw(401, {"error": {"message": "Bad."}}))["text"]


def test_a_model_without_tool_calling_can_chat(chat, settings):
    settings.MODEL_TOOLS = False
    assert chat("Hello?", [call("find_jobs")], [call("answer", text="One job.")])["text"] == "One job."


def test_with_no_model_chat_says_what_to_do(lab):
    assert "autolab say" in refusal(lab.post("messages/", text="Hello?"))
