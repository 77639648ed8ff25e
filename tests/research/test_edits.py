import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from autolab.climbs.experiments.syntax import new_syntax_error
from autolab.common.errors import Refused
from autolab.research.agent.edits import replace_passage

CODE = "def step():\n    if ready:\n        lr = 0.1\n\n        go(lr)\n"
lines = st.lists(st.text("ab =(", min_size=1, max_size=6).filter(str.strip), min_size=1, max_size=6)


def test_a_passage_that_misses_on_whitespace_is_replaced_at_the_files_indentation():
    edited = replace_passage(CODE, "if ready:\n  lr=0.1\n  go(lr)", "if ready:\n  lr = 0.2\n  go(lr)\nrest()")
    assert edited == "def step():\n    if ready:\n        lr = 0.2\n        go(lr)\n    rest()\n"


def test_a_passage_that_matches_twice_is_refused_with_its_lines():
    with pytest.raises(Refused, match="2 places, at lines 3, 5"):
        replace_passage(CODE, "lr", "rate")


def test_a_passage_that_is_not_there_gets_the_nearest_lines():
    with pytest.raises(Refused, match=r"nearest lines are:\n    if ready:\n        lr = 0\.1"):
        replace_passage(CODE, "lr = 0.3", "lr = 1")


@given(lines, lines, lines, st.sampled_from(["\n", "\r\n"]))
def test_only_the_passage_changes_and_line_ends_are_kept(before, new, after, end):
    assume(before and after)
    text = end.join([*before, "OLD", "LINES", *after, ""])
    assert replace_passage(text, "OLD\nLINES", "\n".join(new)) == end.join([*before, *new, *after, ""])


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [
        ("a.py", b"x = 1", b"return 1"),
        ("a.json", b"{}", b"{,}"),
        ("a.toml", b"a = 1", b"a ="),
        ("a.yml", b"a: !x 1", b"a: ["),
    ],
)
def test_a_syntax_error_is_caught_unless_the_file_never_parsed(path, sound, broken):
    assert path in new_syntax_error(path, sound, broken)
    assert path in new_syntax_error(path, None, broken)
    assert new_syntax_error(path, broken, broken + b"\n") == new_syntax_error(path, None, sound) == ""


def test_a_shell_script_is_checked_and_never_executed(tmp_path):
    sound = f"touch {tmp_path}/ran $(touch {tmp_path}/too)\nshopt -s extglob\nls !(a)\n".encode()
    assert new_syntax_error("run.sh", None, sound) == ""
    assert "run.sh has a syntax error: line 5" in new_syntax_error("run.sh", sound, sound + b"if true; then\n")
    assert not list(tmp_path.iterdir())
