import json

import pytest

from autolab.memory.facts.actions import writing
from tests.support.lab import client_of, ok, refusal

OLD, NEW = "My Frontier project id is CSC123.", "My Frontier project id is CSC789."


def test_a_fact_is_filed_with_its_source_and_never_twice(me):
    fact = me.add("I use Python 3.13.", subject="Python setup")
    assert [fact[key] for key in ("scope", "subject", "source")] == ["account", "python-setup", "person"]
    assert me.add("Uses python 3.13", "preferences")["id"] == fact["id"]
    assert me.texts() == ["I use Python 3.13."]


def test_search_is_ranked_and_stemmed_across_both_scopes(me):
    me.add("Plots with seaborn.", "preferences")
    me.add("The plotting node has a heatmap script.", in_climb=True)
    me.add("Works with Ada.", "people")
    assert me.texts(search="plotted heatmaps") == ["The plotting node has a heatmap script.", "Plots with seaborn."]


@pytest.mark.parametrize(("text", "why"), [("?!", "some words"), ("word " * 61, "at most 300")])
def test_what_is_no_sentence_is_refused(me, text, why):
    assert why in refusal(me.api.post(me.route(), {"text": text, "category": "topics"}))


def test_a_full_memory_refuses_more(me, monkeypatch):
    monkeypatch.setattr(writing, "MAX_FACTS", 1)
    me.add(OLD)
    assert "is full" in refusal(me.api.post(me.route(), {"text": "Likes tea.", "category": "topics"}))


def test_a_correction_keeps_history_and_any_version_can_be_restored(me):
    fact = me.add(OLD)
    ok(me.correct(fact, NEW))
    me.add("The queue is called batch.")
    history = ok(me.document(fact))["history"]
    assert [(version["kind"], len(version["diff"])) for version in history] == [
        ("added", 0),
        ("corrected", 1),
        ("added", 3),
    ]
    assert history[-1]["diff"][:2] == [{"sign": "-", "text": NEW}, {"sign": "+", "text": OLD}]
    assert me.texts(search="CSC123") == []

    restore = me.route(f"documents/{fact['document']}/restore/")
    ok(me.api.post(restore, {"version": 1}))
    assert me.texts() == [OLD]
    ok(me.api.post(restore, {"version": 3}))
    assert me.texts() == [NEW, "The queue is called batch."]


def test_a_correction_never_overwrites_one_that_it_has_not_seen(me):
    fact = me.add(OLD)
    ok(me.correct(fact, NEW, old_text=OLD))
    assert NEW in refusal(me.correct(fact, "It is CSC456.", old_text=OLD))


def test_forgetting_leaves_no_value_anywhere_and_no_restore_brings_one_back(me, holders):
    fact, other = me.add(OLD), me.add("The queue is called batch.")
    ok(me.correct(fact, NEW))
    me.imports("My Frontier project id is CSC789 for now.")
    ok(me.forget(fact))
    assert holders("CSC123") == holders("CSC789") == set()
    ok(me.api.post(me.route(f"documents/{fact['document']}/restore/"), {"version": 2}))
    assert me.texts() == [other["text"]]
    assert me.imports(f"{OLD}\n{NEW}") == {"excluded": 2}

    ok(me.forget(other))
    assert me.document(other).status_code == 404
    assert me.add(OLD)["text"] == OLD


def test_another_persons_account_is_out_of_reach_even_when_they_share_it(me, join, outsider):
    teammate, fact = join("admin"), me.add(OLD)
    me.switch(in_climb=True, share=True)
    assert teammate.texts() == ok(client_of(outsider).get(me.route())) == []
    assert {
        answer.status_code for answer in (teammate.correct(fact, NEW), teammate.forget(fact), teammate.document(fact))
    } == {404}


def test_an_import_waits_for_review_and_twice_is_once(me):
    notes = "## Preferences: plots\n- Uses viridis.\n- Wants SI units.\n- Gets migraines.\n- Likes log scales."
    assert me.imports(notes, name="notes.md") == {"proposed": 3, "sensitive": 1}
    assert (me.imports(notes), me.texts()) == ({"waiting": 3, "sensitive": 1}, [])

    viridis, units, scales = me.waiting()
    assert (viridis["origin"], viridis["subject"]) == ("notes.md", "plots")
    assert ok(me.decide("accept", viridis))["source"] == "import"
    assert ok(me.decide("accept", units, text="Wants metres and seconds."))["source"] == "person"
    ok(me.decide("reject", scales))
    assert (me.imports(notes), me.waiting()) == ({"known": 2, "excluded": 1, "sensitive": 1}, [])


def test_an_export_is_repeatable_and_each_fact_comes_back_to_its_own_scope(me, join):
    fact, teammate = me.add(OLD, subject="frontier"), join()
    in_climb = me.add("The data is in /data.", in_climb=True)
    exported = ok(me.api.get(me.route("export/?with_account=true", in_climb=True)))
    assert exported == ok(me.api.get(me.route("export/?with_account=true", in_climb=True)))
    ok(me.correct(fact, NEW))
    assert me.imports(json.dumps(exported), in_climb=True, with_account=True) == {"known": 2}

    assert teammate.imports(json.dumps(exported)) == {"proposed": 1, "needs_climb": 1}
    accepted = ok(teammate.decide("accept", teammate.waiting()[0]))
    assert [accepted[key] for key in ("text", "scope", "category", "subject")] == [
        OLD,
        "account",
        "environments",
        "frontier",
    ]
    assert teammate.texts() == [in_climb["text"], OLD]


@pytest.mark.parametrize(
    "content",
    ["", '{"format": "autolab-facts", "version": 1, "docu', '[{"text": "x"}]', "A b.\n" * 2001],
    ids=["empty", "cut", "other", "long"],
)
def test_an_import_that_cannot_be_read_whole_adds_nothing(me, content):
    assert refusal(me.api.post(me.route("import/"), {"text": content})).startswith(("That ", "There are no"))
    assert me.waiting() == []
