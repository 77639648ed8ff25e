import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.sentences import backed_by, sentences


def test_a_number_or_an_abbreviation_does_not_end_a_sentence():
    text = "It fell to 3.28 vs. 3.41, e.g. Adam did. val_loss is flat! 2 runs."
    assert sentences(text) == ["It fell to 3.28 vs. 3.41, e.g. Adam did.", "val_loss is flat!", "2 runs."]


@given(st.text(max_size=80))
def test_sentences_lose_no_word(text):
    assert " ".join(sentences(text)).split() == text.split()


@pytest.mark.parametrize(
    ("claim", "is_kept"),
    [
        ("It is 3.28.", True),
        ("It is 3.27.", False),
        ("At 3e-4.", True),
        ("In 1,024 steps.", True),
        ("By 3%.", False),
        ("Top5 fell.", True),
    ],
)
def test_a_number_must_be_in_the_record_or_round_to_one_that_is(claim, is_kept):
    assert backed_by(claim, "loss 3.2812, lr=0.0003, steps 1024") == (claim if is_kept else "")
