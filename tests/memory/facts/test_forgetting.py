"""Forgetting goes by what each reply was shown, and takes nothing else."""

import re

import pytest

from autolab.climbs.models import Message
from autolab.research.llm import loop
from tests.memory.facts.test_chat import remember
from tests.memory.facts.test_pages import browser_of
from tests.support.lab import ok, refusal
from tests.support.model import call

FACT, ECHO = "I work at Vexford University.", "Your employer is Vexford."
SEARCH = [call("search_conversations", words="Vexford employer")]


def muted():
    return {message.text for message in Message.objects.filter(is_muted=True)}


def test_a_reply_that_was_shown_the_fact_goes_whatever_its_words_and_no_other(me):
    me.chat("Hello.", answer="Before it.")
    fact, _ = me.add(FACT, "areas"), me.add("Uses viridis.", "preferences")
    me.chat("Which colours?", answer="Viridis.")
    me.chat("Where am I?", [call("read_facts", id=fact["document"])], answer=ECHO)
    me.chat("Say it again.", answer="V-e-x-f-o-r-d.")
    me.chat("Elsewhere.", thread=me.thread(), answer="Unrelated.")
    assert me.traces(fact)["messages"] == [ECHO, "V-e-x-f-o-r-d."]
    assert muted() == set()
    ok(me.forget(fact))
    assert muted() == {ECHO, "V-e-x-f-o-r-d."}
    me.chat("And now?", answer="After it.")
    assert "After it." in me.is_shown()


def test_the_jobs_and_memories_that_the_chat_made_from_the_fact_are_named(me):
    me.chat("Go wider.", [call("queue_experiment", name="Wider", idea="Twice the width.")])
    made = [call("queue_experiment", name="For Vexford", idea="Fit their cluster."), call("save_memory", text=FACT)]
    fact = me.add(FACT, "profile")
    job, memory = me.chat(FACT, made)["actions"]
    assert me.traces(fact)["still_read"] == [f"{job['id'][:8]} For Vexford", FACT]
    (told,) = me.chat("Forget where I work.", [call("forget_facts", ids=[fact["id"]])])["actions"]
    assert all(action["id"][:8] in told["text"] for action in (job, memory))


def test_deleting_the_thread_in_between_does_not_break_the_chain(me):
    fact, first, second = me.add(FACT, "areas"), me.thread(), me.thread()
    me.chat("Where am I?", [call("read_facts", id=fact["document"])], thread=first, answer=ECHO)
    me.chat("What did you say?", SEARCH, thread=second, answer="A place that starts with V.")
    ok(me.api.delete(f"{me.lab.route}threads/{first['id']}/"))
    ok(me.forget(fact))
    assert muted() == {"A place that starts with V."}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_what_the_chat_took_a_message_to_mean_goes_with_the_replies_that_were_shown_it(me, is_deleted):
    fact, thread = me.add(FACT, "areas"), me.thread()
    turns = [call("read_facts", id=fact["document"])], [call("steer", meaning="Use Vexford's cluster.")]
    me.chat("Use my cluster.", *turns, thread=thread)
    if is_deleted:
        ok(me.api.delete(f"{me.lab.route}threads/{thread['id']}/"))
    me.chat("Which cluster?", answer=ECHO)
    assert me.traces(fact)["meanings"] == ["Use Vexford's cluster."]
    ok(me.forget(fact))
    assert ("Vexford" in me.is_shown(), me.steering()) == (False, ["Use my cluster."])


def test_a_reply_that_is_being_written_when_its_fact_is_forgotten_is_withheld(me, monkeypatch):
    fact, ask = me.add(FACT, "profile"), loop.ask

    def forget_meanwhile(*arguments, **options):
        response = ask(*arguments, **options)
        ok(me.forget(fact))
        return response

    monkeypatch.setattr(loop, "ask", forget_meanwhile)
    me.chat("Where am I?", answer=ECHO)
    assert muted() == {ECHO}


def test_replies_from_before_provenance_was_kept_go_if_they_could_have_been_shown_it(me, join):
    teammate, thread = join(), me.thread()
    me.chat("Hello.", thread=thread, answer="Before it.")
    fact = me.add(FACT, "areas")
    me.chat("Where am I?", [call("read_facts", id=fact["document"])], thread=thread, answer=ECHO)
    me.chat("What did you say?", SEARCH, thread=me.thread(), answer="It starts with V.")
    me.chat("Hello.", answer="In the shared thread.")
    teammate.chat("Hello.", thread=teammate.thread(), answer="For the teammate.")
    Message.objects.update(facts=[], sources=None)
    ok(me.forget(fact))
    assert muted() == {ECHO, "It starts with V."}


def test_a_steering_message_that_shares_the_facts_words_steers_until_it_is_stopped(me, join):
    rule = me.say("Do not use the Adam optimizer in this climb")
    fact, teammate, stop = me.add("I use the Adam optimizer"), join(), f"{me.lab.route}steering/{rule['id']}/"
    assert me.traces(fact)["still_steering"] == [rule["text"]]
    ok(me.forget(fact))
    assert (me.steering(), muted()) == ([rule["text"]], set())
    assert rule["text"] in me.is_shown(me.thread())

    assert "admin" in refusal(teammate.api.delete(stop), 403)
    ok(me.api.delete(stop))
    assert (me.steering(), rule["text"] in me.is_shown(me.thread())) == ([], False)
    assert "Steers the agent" not in browser_of(me).get(f"{me.lab.climb.get_absolute_url()}chat/").text


def test_a_steering_message_loses_only_the_sentence_that_is_the_fact_and_the_page_says_so(me):
    me.say("I use the Adam optimizer. Never tune the optimizer.")
    fact = me.add("Uses the Adam optimizer.")
    assert me.traces(fact)["shortened"][0].endswith("→ Never tune the optimizer.")
    ok(me.forget(fact))
    assert me.steering() == ["Never tune the optimizer."]
    assert "with only: Never tune the optimizer." in browser_of(me).get(f"{me.lab.climb.get_absolute_url()}chat/").text


def test_a_message_that_forgets_and_steers_still_steers(me):
    fact, said = me.add(FACT), "Forget my employer, and go wider."
    me.chat(said, [call("forget_facts", ids=[fact["id"]])], [call("steer")], thread=me.thread())
    assert me.steering() == [said]


@pytest.mark.parametrize("order", [1, -1])
def test_a_reply_that_forgets_and_steers_passes_on_none_of_its_own_words(me, order):
    fact = me.add(FACT, "profile")
    turns = [[call("forget_facts", ids=[fact["id"]])], [call("steer", meaning="Leave Vexford out.")]]
    me.chat("Forget my employer, and leave it out.", *turns[::order])
    assert "Vexford" not in me.is_shown()


def test_facts_that_a_restore_set_aside_outlive_the_one_that_is_forgotten(me):
    fact, others = me.add(FACT), [me.add(text)["text"] for text in ("Has four GPUs.", "Runs Slurm.")]
    restore = me.route(f"documents/{fact['document']}/restore/")
    ok(me.api.post(restore, {"version": 1}))
    assert me.traces(fact) == {"values": [FACT]}
    ok(me.forget(fact))
    assert me.imports("\n".join(["## Environments", FACT, *others])) == {"proposed": 2, "excluded": 1}
    ok(me.decide("accept", me.waiting()[0]))
    ok(me.api.post(restore, {"version": 3}))
    assert me.texts() == others


def test_the_same_words_in_another_facts_history_cannot_be_restored(me, holders):
    moved = me.add(FACT)
    ok(me.correct(moved, "I work at home."))
    ok(me.forget(me.add(FACT, "profile")))
    assert (holders("Vexford"), me.texts()) == (set(), ["I work at home."])


def test_the_dialog_tells_nothing_of_another_members_private_thread(me, join):
    teammate, fact = join(), me.add("The data is in /data.", "preferences", in_climb=True)
    teammate.chat("The data is in /data.", thread=teammate.thread(), answer="So it is.")
    assert me.traces(fact).keys() == {"values", "document"}
    ok(me.forget(fact))
    assert muted() == {"The data is in /data.", "So it is."}


def test_a_dialog_that_is_out_of_date_forgets_nothing(me):
    me.chat(FACT, remember(FACT))
    (fact,), browser = me.facts(), browser_of(me)
    dialog = f"/memory/documents/{fact['document']}/?forget={fact['id']}"
    form = {"do": "forget", "fact": fact["id"], "seen": re.search(r'"seen" value="(\w+)', browser.get(dialog).text)[1]}
    me.chat("Where am I?", answer=ECHO)
    page = browser.post(dialog, form)
    assert (page.status_code, "has changed" in page.text, ECHO in page.text, me.texts()) == (400, True, True, [FACT])
