import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.memory.search import passage, rank, terms


def found(query, *texts):
    return list(rank(query, {text: terms(text) for text in texts}))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("diverging", "It diverged."),
        ("CAFE", "Au café"),
        ("warmup", "A shorter warm-up"),
        ("warm-up", "No warmup"),
        ("loss", "val_loss fell"),
        ("val_loss", "val/loss fell"),
        ("3e-4", "lr=3e-4,"),
        ("3e-4", "lr 0.0003"),
        ("1024", "batch 1,024"),
        ("3.4", "3.4x faster"),
        ("gpt2", "GPT-2"),
        ("gpu", "Two GPUs"),
        ("LLMs", "An LLM"),
        ("1204e57", "commit 1204e57"),
        ("学习率", "降低学习率没有用"),
        ("the", "The end"),
    ],
)
def test_a_text_is_found_however_the_word_is_written(query, text):
    assert found(query, "Something else: 4e-3, 34", text) == [text]


def test_rare_words_and_whole_compounds_rank_first():
    assert found("muon optimizer", "Adam optimizer", "SGD optimizer", "Muon")[0] == "Muon"
    assert found("val_loss", "val acc, train loss", "val_loss of the run")[0] == "val_loss of the run"


def test_filler_words_alone_do_not_make_a_match():
    assert found("what is the warmup", "What is the batch size", "warmup") == ["warmup"]
    assert found("", "anything") == found("?!", "anything") == []


def test_the_passage_is_the_line_that_matches_best():
    assert (
        passage("cosine warmup", "- Warmup: no.\n- Cosine with warm-up: yes.\n- Muon") == "- Cosine with warm-up: yes."
    )
    assert passage("dropout", "- Muon") == ""


@given(st.text())
def test_any_text_has_terms_that_can_be_stored_and_that_find_it(text):
    stored = terms(text)
    assert b"\0" not in stored.encode()
    assert found(text, text) == ([text] if stored else [])


def test_recall_on_long_conversations(shared):
    shares = []
    for conversation in json.loads((shared / "samples/locomo3.json").read_text()):
        turns = {turn["id"]: terms(turn["text"]) for turn in conversation["turns"]}
        for question in conversation["questions"]:
            top = list(rank(question["question"], turns))[:10]
            shares.append(sum(turn in top for turn in question["evidence"]) / len(question["evidence"]))
    assert sum(shares) / len(shares) >= 0.6
