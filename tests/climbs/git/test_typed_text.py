import random

import pytest

from autolab.climbs.git.typed_text import saved, text_of
from autolab.common.errors import Refused


@pytest.mark.parametrize("seed", range(5))
def test_only_the_bytes_that_were_edited_change(seed):
    chance = random.Random(seed)
    for _ in range(200):
        ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        lines = [chance.choice(["", " ", "é", "\t\x0c", "x = 1"]) for _ in range(chance.randrange(8))]
        lines.insert(chance.randint(0, len(lines)), "RATE = 1")
        text = "".join(line + chance.choice(ends) for line in lines)
        text = text.rstrip("\r\n") if chance.random() < 0.5 else text
        codec = chance.choice(["utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"])
        original, shown = text.encode(codec), text_of(text.encode(codec))
        assert saved(shown, original) == original
        assert saved(shown.replace("RATE = 1", "RATE = 2"), original) == text.replace("RATE = 1", "RATE = 2").encode(
            codec
        )


@pytest.mark.parametrize(
    ("original", "typed", "expected"),
    [
        (b"a\r\nb\r\n", "a\nnew\nb", b"a\r\nnew\r\nb\r\n"),
        (b"a\r\nb", "a\nb\nc", b"a\r\nb\r\nc"),
        (b"a", "a\n", b"a\n"),
        (b"a\rb\n\n", "a\n\n", b"a\r\r"),
        (b"", "new", b"new\n"),
        (b"a\n", "", b""),
    ],
)
def test_new_lines_end_as_the_others_do(original, typed, expected):
    assert saved(typed, original) == expected


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(Refused, match="latin-1, which has no 'λ', on line 2"):
        saved("é\nλ\n", "é\n".encode("latin-1"))
