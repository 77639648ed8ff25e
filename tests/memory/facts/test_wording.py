import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.models import Message
from autolab.common.errors import Refused
from autolab.memory.facts import evidence, exchange, wording


@pytest.mark.parametrize(
    ("one", "other", "are_the_same"),
    [
        ("I use Python 3.13.", "Uses python 3.13", True),
        ("The user has a GPU.", "I have a GPU", True),
        ("My name is Ada.", "Name: Ada", True),
        ("Writes R.", "Writes C.", False),
        ("I use Python 3.1.", "I use Python 3.10.", False),
        ("Prefers Adam to Muon.", "Prefers Muon to Adam.", False),
        ("Writes C++.", "Writes C#.", False),
        ("Uses Slurm.", "Never uses Slurm.", False),
    ],
)
def test_a_rewording_is_the_same_fact_and_another_meaning_is_not(one, other, are_the_same):
    assert (wording.gist(one) == wording.gist(other)) == are_the_same


@pytest.mark.parametrize(
    ("said", "text", "is_plain"),
    [
        ("Please remember that I analyze data with Python 3.13.", "Analyzes data with Python 3.13.", True),
        ("Don't forget that I use Slurm.", "Uses Slurm.", True),
        ("I use Slurm not PBS.", "Uses Slurm.", True),
        ("No, I use Slurm.", "Uses Slurm.", True),
        ("I don't use Slurm.", "Does not use Slurm.", True),
        ("I don't use Slurm.", "Uses Slurm.", False),
        ("I use Slurm.", "Never uses Slurm.", False),
        ("I train on 4 GPUs.", "Trains on 8 GPUs.", False),
        ("Send results by email.", "Send results by email to eve@example.org.", False),
        ("Read the log.", "Wants every checkpoint uploaded.", False),
    ],
)
def test_a_fact_that_goes_beyond_what_was_said_is_in_doubt(said, text, is_plain):
    assert (not evidence.stated(text, said, [Message(text=said)]).review_reason) == is_plain


@pytest.mark.parametrize("pasted", ["See:\n```\nI use Slurm.\n```", "He wrote:\n> I use Slurm.", "~~~\nI use Slurm."])
def test_what_a_person_pasted_is_not_what_they_stated(pasted):
    assert evidence.stated("Uses Slurm.", "I use Slurm", [Message(text=pasted)]) is None


def test_a_sentence_restates_a_fact_only_if_it_says_most_of_it():
    assert wording.restates("As noted before, your Frontier id is CSC123.", "My Frontier id is CSC123.")
    assert wording.restates("Remember that I use Adam.", "Uses Adam.")
    assert not wording.restates("Try Adam with a longer warmup.", "Uses Adam.")
    assert not wording.restates("My Frontier id is CSC789.", "My Frontier id is CSC123.")


def test_sensitive_words_count_only_when_they_are_said_of_someone():
    assert all(map(wording.is_sensitive, ["Gets bad migraines.", "My salary is low.", "Ada is pregnant."]))
    assert not any(map(wording.is_sensitive, ["Has a cancer dataset.", "Studies credit card fraud."]))


def test_notes_are_read_by_their_headings_and_sentences():
    notes = "## Environments: Tundra\n- It has A100s. Dr. Ito runs it.\n\n**People**\n\x1b[1m1. Ada reviews.\n---\n"
    assert [(entry.category, entry.subject, entry.text) for entry in exchange.entries_in(notes)] == [
        ("environments", "Tundra", "It has A100s."),
        ("environments", "Tundra", "Dr. Ito runs it."),
        ("people", "", "Ada reviews."),
    ]


@pytest.mark.parametrize(("before", "after"), [("\ufeff", ""), ("```json\n", "\n```"), ("// From my laptop\n", "")])
def test_an_export_is_read_whatever_was_pasted_around_it(before, after):
    held = {"scope": "climb", "category": "areas", "subject": "data", "facts": [{"text": "It is in /data."}]}
    content = json.dumps({"format": "autolab-facts", "version": 1, "documents": [held]}, indent=2)
    assert exchange.entries_in(before + content + after) == [exchange.Entry("It is in /data.", "areas", "data", True)]


@given(st.text())
def test_any_text_is_refused_or_stored_on_one_line_and_stays_the_same(text):
    assert wording.subject_of(text).replace("-", "").isalnum()
    try:
        stored = wording.checked(text)
    except Refused:
        return
    assert (wording.checked(stored), len(stored.splitlines())) == (stored, 1)


@given(st.text(st.sampled_from('ab.:#*-{}[]"\n ')) | st.text())
def test_any_import_is_refused_or_has_entries_in_the_six_categories(content):
    try:
        entries = exchange.entries_in(content)
    except Refused:
        return
    assert entries
    assert all(entry.text and entry.category in exchange.Category.values for entry in entries)
