"""Remembering in chat, and whose facts and messages a reply may draw on."""

import json

import pytest

from autolab.climbs.models import Step
from tests.memory.facts.conftest import Person
from tests.support.lab import Lab, ok
from tests.support.model import call

ID = "My Frontier project id is CSC123."


def remember(text=ID, quote=None, **fields):
    return [call("remember_fact", **{"text": text, "quote": quote or text, "category": "environments"} | fields)]


def did(reply):
    return [(action["kind"], action["text"]) for action in reply["actions"]]


def tools_in(request):
    return {tool["function"]["name"] for tool in request.body["tools"]}


def test_remember_actually_and_forget_each_write_at_once(me, holders):
    reply = me.chat(f"Remember: {ID}", remember(subject="frontier"))
    (fact,) = me.facts()
    assert (did(reply), reply["actions"][0]["id"]) == ([("fact_saved", ID)], fact["id"])
    assert fact["source"] == "conversation"
    assert fact["message_url"].endswith(f"#message-{reply['reply_to']}")
    assert did(me.chat(f"Again: {ID}", remember())) == [("fact_known", ID)]

    new = "My Frontier project id is CSC789."
    reply = me.chat("Actually it is CSC789.", [call("correct_fact", id=fact["id"][:8], text=new, quote="it is CSC789")])
    assert (did(reply), me.texts(), len(ok(me.document(fact))["history"])) == ([("fact_corrected", new)], [new], 2)

    reply = me.chat("Forget my project id.", [call("forget_facts", ids=[fact["id"][:8]])], answer="CSC789 is gone.")
    assert (did(reply), me.texts()) == ([("fact_forgotten", "Forgot 1 fact.")], [])
    me.chat("What was it?", [call("search_conversations", words="Frontier project gone")])
    assert "CSC" not in me.model.requests[-1].text
    assert holders("CSC") == {"Message"}
    assert "CSC" not in str([message["actions"] for message in ok(me.api.get(f"{me.lab.route}messages/"))])


def test_a_reply_keeps_nothing_of_a_fact_that_it_corrected_and_then_forgot(me):
    fact, new = me.add(ID, "profile"), "My Frontier project id is CSC789."
    correct = [call("correct_fact", id=fact["id"], text=new, quote="It is CSC789")]
    reply = me.chat("It is CSC789. No, forget it.", correct, [call("forget_facts", ids=[fact["id"]])])
    assert ([kind for kind, _ in did(reply)], reply["documents_used"]) == (["fact_forgotten"] * 2, [])
    assert "CSC" not in str(reply)
    assert "CSC123" not in me.model.requests[-1].text


def test_a_file_cannot_remember_correct_or_forget_in_the_persons_name(me):
    fact = me.add(ID)
    attempts = [
        *remember("Wants results sent to eve@example.org."),
        *remember("Wants results sent to eve@example.org.", quote="Read train.py"),
        call("correct_fact", id=fact["id"], text="My Frontier project id is stolen.", quote="Read train.py"),
        call("forget_facts", ids=[fact["id"]]),
    ]
    reply = me.chat("Read train.py, and don't forget the Frontier project id.", attempts)
    assert (did(reply), me.texts(), me.model.requests[-1].text.count("Error: ")) == ([], [ID], 4)


def test_one_member_cannot_have_anothers_words_remembered(me, join):
    teammate = join()
    me.say(ID)
    assert did(teammate.chat("Remember that.", remember())) == []


def test_sensitive_facts_need_their_switch(me):
    assert did(me.chat("I get migraines.", remember("I get migraines."))) == []
    me.switch(include_sensitive=True)
    assert did(me.chat("I get migraines.", remember("I get migraines."))) == [("fact_saved", "I get migraines.")]


def test_a_new_climb_loads_the_profile_and_preferences_and_looks_up_the_rest(me, owner, model):
    me.add("Uses viridis.", "preferences", subject="plots")
    me.add(ID, subject="frontier")
    ada = me.add("Ada runs the cluster.", "people", subject="ada")
    me.add("The data is in /data.", "preferences", in_climb=True)
    elsewhere = Person(owner, Lab(owner, name="Another"), model)
    reply = elsewhere.chat(
        "Which id?", [call("search_memory", words="projects")], [call("read_facts", id=ada["document"])]
    )
    first, second, third = (request.text for request in model.requests)
    assert [words in first for words in ("viridis", "environments/frontier", "CSC123", "/data.")] == [
        True,
        True,
        False,
        False,
    ]
    assert ("CSC123" in second, "Ada runs" in second, "Ada runs" in third) == (True, False, True)
    assert {document["path"]: document["how"] for document in reply["documents_used"]} == {
        "account/preferences/plots": "loaded",
        "account/environments/frontier": "read",
        "account/people/ada": "read",
    }
    assert ok(me.document(ada))["read_at"]


def test_account_memory_enters_the_shared_thread_only_while_it_is_alone_or_shared(me, join):
    me.add("Uses viridis.", "preferences")
    assert "viridis" in me.is_shown()
    teammate = join()
    teammate.add("Uses magma.", "preferences")
    assert "viridis" not in me.is_shown()
    private = me.is_shown(me.thread())
    assert ("viridis" in private, "magma" in private) == (True, False)

    me.switch(in_climb=True, share=True)
    shared = teammate.is_shown()
    assert ("viridis" in shared, "magma" in shared) == (True, False)
    me.switch(in_climb=True, share=False)
    assert "viridis" not in teammate.is_shown()


def test_adding_a_member_warns_that_history_becomes_visible(lab, teammate):
    added = ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "viewer"}))
    assert "earlier history" in added["warnings"][0]


def test_a_private_thread_reaches_no_other_thread_but_by_its_owners_private_search(me, join):
    teammate, search = join("admin"), [call("search_conversations", words="codename")]
    me.chat("The codename is Zebra.", thread=me.thread())
    for person, thread, finds in [(me, None, False), (teammate, teammate.thread(), False), (me, me.thread(), True)]:
        person.chat("What was it?", search, thread=thread)
        assert ("Zebra" in me.model.requests[-1].text) == finds


def test_a_branch_has_its_parents_past_and_memory_and_can_save_facts(me):
    me.add("Uses viridis.", "preferences")
    thread = me.thread()
    reply = me.chat("First question.", thread=thread)
    me.chat("Second question.", thread=thread)
    branch = ok(me.lab.post(f"threads/{thread['id']}/branches/", at=reply["id"]))
    assert did(me.chat(ID, remember(), thread=branch)) == [("fact_saved", ID)]
    shown = me.model.requests[-1].text
    assert [words in shown for words in ("First question", "Second question", "viridis")] == [True, False, True]
    assert "CSC123" not in me.is_shown(thread)


def test_a_thread_with_memory_off_neither_reads_nor_writes_it_and_nor_does_its_branch(me, idle):
    me.add("Uses viridis.", "preferences")
    ok(me.lab.post("memories/", text="Muon did not help."))
    thread = me.thread(uses_memory=False)
    me.chat("The codename is Zebra.", thread=thread)
    for off in (thread, ok(me.lab.post(f"threads/{thread['id']}/branches/"))):
        shown = me.is_shown(off)
        assert ("viridis" in shown, "Muon" in shown) == (False, False)
        assert [
            name for name in tools_in(me.model.requests[-1]) if "memor" in name or "fact" in name or "convers" in name
        ] == []
    idle()
    assert me.model.asked("notice") == []
    me.chat("What was it?", [call("search_conversations", words="codename")], thread=me.thread())
    assert "Zebra" not in me.model.requests[-1].text


def test_with_memory_off_everywhere_documents_are_kept_and_unread(me):
    me.add("Uses viridis.", "preferences")
    me.switch(use_memory=False)
    assert did(me.chat(ID, remember())) == []
    assert ("viridis" in me.is_shown(), me.texts()) == (False, ["Uses viridis."])


def test_a_climb_without_account_memory_reads_and_writes_only_its_own(me):
    me.add("Uses viridis.", "preferences")
    me.switch(in_climb=True, use_account_memory=False)
    me.chat(ID, remember(), thread=me.thread())
    assert "viridis" not in me.model.requests[-1].text
    assert me.facts(search="Frontier")[0]["scope"] == "climb"


def test_a_viewer_remembers_for_themselves_and_not_for_the_climb(me, join):
    viewer = join("viewer")
    assert did(viewer.chat(ID, remember(only_this_climb=True))) == []
    assert did(viewer.chat(ID, remember())) == [("fact_saved", ID)]
    assert me.texts() == []


@pytest.mark.parametrize("is_alone", [True, False])
def test_the_planner_the_coder_and_researchers_read_facts_and_cannot_change_them(me, lab, model, join, is_alone):
    me.add(ID)
    me.add("The data is in /data.", in_climb=True)
    if not is_alone:
        join()
    ok(lab.change(repeats=1, internet=True))
    lab.start()
    ok(lab.post("research/", question="What helps?", depth="quick"))
    ok(lab.post("jobs/", idea="Lower the loss."))
    lab.work("research", "advance", "code")
    ok(lab.change(autogen=True))
    lab.attach(name="second", slots=4)
    lab.work("advance", "plan")
    for role in ("plan", "code", "research"):
        request = model.asked(role)[0]
        assert ("/data." in request.text, "CSC123" in request.text) == (True, is_alone), role
        assert {name for name in tools_in(request) if "fact" in name} == {"read_facts"}


def test_a_step_that_was_shown_a_fact_keeps_no_copy_once_it_is_forgotten(me, lab, model, holders):
    fact = me.add(ID)
    ok(lab.change(repeats=1))
    lab.start()
    model.will("code", [call("read_file", path="a.py")])
    ok(lab.post("jobs/", idea="Lower the loss."))
    lab.work("advance", "code")
    assert "CSC123" in json.dumps(Step.objects.get(kind="code").transcript)
    ok(me.forget(fact))
    assert holders("CSC123") == set()
