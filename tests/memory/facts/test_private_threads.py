"""In a climb with other members, a private thread only offers what they would be able to read."""

from autolab.climbs.models import Thread
from tests.memory.facts.test_chat import did, remember
from tests.memory.facts.test_pages import browser_of
from tests.support.lab import ok, refusal
from tests.support.model import Say, call

LEAVING = "I am leaving the lab in March."


def test_each_offer_shows_its_words_and_is_done_once_when_confirmed(me, lab, join):
    teammate, fact = join("admin"), me.add("The data is in /data.", in_climb=True)
    ok(lab.change(internet=True))
    calls = [
        *remember(LEAVING, only_this_climb=True),
        call("correct_fact", id=fact["id"], text="The data is in /march.", quote="in /march"),
        call("save_memory", text=LEAVING),
        call("steer", meaning="Hurry."),
        call("queue_experiment", name="Quick", idea="Finish by March."),
        call("start_research", question="What is quick?", context="Before March."),
    ]
    thread = me.thread()
    reply = me.chat(f"{LEAVING} The data is in /march.", calls, thread=thread)
    assert [(kind, "march" in text.lower()) for kind, text in did(reply)] == [("offered", True)] * 6
    assert me.model.requests[-1].text.count("Not done yet") == 6
    assert (teammate.texts(), teammate.steering()) == ([fact["text"]], [])
    assert teammate.answer(reply, reply["actions"][0]).status_code == 404
    branch = ok(lab.post(f"threads/{thread['id']}/branches/"))
    assert ok(me.api.get(f"{lab.route}threads/{branch['id']}/messages/"))[0]["actions"] == []

    *_, done = (ok(me.answer(reply, offer)) for offer in reply["actions"])
    kinds = ["fact_saved", "fact_corrected", "memory_saved", "steered", "queued", "research_started"]
    assert [kind for kind, _ in did(done)] == kinds
    assert done["actions"][0]["readers"].startswith("Every member")
    assert teammate.texts() == ["The data is in /march.", LEAVING]
    assert "already" in refusal(me.answer(reply, reply["actions"][4]), 404)


def test_with_account_memory_off_a_fact_is_offered_and_declining_shares_nothing(me, join):
    viewer = join("viewer")
    me.switch(in_climb=True, use_account_memory=False)
    reply = me.chat(f"Remember that {LEAVING}", remember(LEAVING), thread=me.thread())
    assert did(ok(me.answer(reply, reply["actions"][0], confirm=False)))[0][0] == "declined"
    assert (me.answer(reply, reply["actions"][0]).status_code, viewer.texts()) == (404, [])
    assert did(viewer.chat(LEAVING, remember(LEAVING), thread=viewer.thread())) == []


def test_an_offer_that_was_written_with_a_forgotten_fact_is_withdrawn(me, join):
    join()
    fact = me.add(LEAVING, "profile")
    reply = me.chat("Queue it.", [call("queue_experiment", name="Quick", idea="Finish by March.")], thread=me.thread())
    assert "March" in me.traces(fact)["offers"][0]
    ok(me.forget(fact))
    assert me.answer(reply, reply["actions"][0]).status_code == 404


def test_updated_memory_names_who_can_read_it(me, join):
    def readers(text, thread):
        return me.chat(text, remember(text), thread=thread)["actions"][0]["readers"]

    join()
    assert readers(LEAVING, me.thread()) == "Only you can read it."
    assert "every member can read it in this thread" in readers("I use Slurm.", None)
    me.switch(in_climb=True, share=True)
    assert f"members of {me.lab.climb}" in readers("I use vim.", me.thread())


def test_a_thread_that_is_started_while_your_facts_are_off_has_the_climbs_memories_and_later_your_facts(me, lab):
    me.add("Uses viridis.", "preferences")
    ok(lab.post("memories/", text="Muon did not help."))
    me.switch(use_memory=False)
    browser, new = browser_of(me), f"{lab.climb.get_absolute_url()}chat/new/"
    assert 'name="memory" checked' in browser.get(new).text
    me.model.will("chat", Say(text="Hello."))
    browser.post(new, {"do": "ask", "text": "Hello.", "memory": "on"})
    lab.work("chat")
    thread = {"id": Thread.objects.get(owner=me.user).id}
    assert [words in me.is_shown(thread) for words in ("Muon", "viridis")] == [True, False]
    me.switch(use_memory=True)
    assert "viridis" in me.is_shown(thread)


def test_a_new_thread_promises_to_ask_only_where_it_will(me, lab, join):
    browser, new = browser_of(me), f"{lab.climb.get_absolute_url()}chat/new/"
    assert "without asking. Anyone who joins later sees those." in browser.get(new).text
    join()
    assert ("it asks you" in (text := browser.get(new).text), "without asking" in text) == (True, False)
