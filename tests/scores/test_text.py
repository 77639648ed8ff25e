import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.text import as_displayed, plain

texts = st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b[]0;mK\r\b\n\t\x07\x9b\0\ud800"))


@given(texts, st.sampled_from([plain, as_displayed]))
def test_nothing_is_left_that_could_steer_a_terminal(text, clean):
    cleaned = clean(text)
    assert {char for char in cleaned if unicodedata.category(char) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert cleaned.count("\n") == text.count("\n")
    assert clean(cleaned) == cleaned


def test_sequences_go_whole_and_text_stays():
    assert plain("\x1b[1;31mé\x1b[0m\t\x1b]0;title\x07日本\x1b(B\0\r\n") == "é\t日本\n"


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\r 10%\r 50%\r100%\ndone\r\n", "100%\ndone\n"),
        ("abcdef\rXY", "XYcdef"),
        ("a long bar\r          \rok", "ok"),
        ("a long bar\r\x1b[Kok", "ok"),
        ("a long bar\x1b[2K\x1b[1Gok", "ok"),
        ("0.91\b\b25\b\b\b\b\b\b", "0.25"),
    ],
)
def test_a_redrawn_line_shows_its_last_state(printed, shown):
    assert as_displayed(printed) == shown
