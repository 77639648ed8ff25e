"""Taking an edit out of code that has changed since."""

from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.git.edits import lines_of, take_out

texts = st.lists(st.sampled_from([b"a", b"b", b"c", b"d"]), max_size=8)


@given(texts, texts, st.booleans())
def test_an_edit_comes_out_of_its_own_result_whole(before, after, keep_rewritten):
    assert take_out(before, after, after, keep_rewritten=keep_rewritten) == before


@given(texts, texts)
def test_taking_out_no_edit_changes_nothing(text, now):
    assert take_out(text, text, now, keep_rewritten=False) == now


@given(st.lists(st.sampled_from(["neither", "first", "second", "both"]), max_size=10), st.booleans())
def test_in_a_list_of_settings_each_line_goes_back_unless_it_was_set_again(editors, keep_rewritten):
    def settings(**values):
        return [f"setting{line} = {values.get(who, 0)}".encode() for line, who in enumerate(editors)]

    now = settings(first=1, second=2, both=2)
    left = take_out(settings(), settings(first=1, both=1), now, keep_rewritten=keep_rewritten)
    assert left == (settings(second=2, both=2) if keep_rewritten or "both" not in editors else None)


def test_a_line_that_was_added_inside_the_edit_is_entangled_with_it():
    assert take_out([b"x"], [b"x", b"a", b"b"], [b"x", b"a", b"new", b"b"], keep_rewritten=True) is None


def test_an_edit_is_recognised_by_what_it_wrote_and_not_by_its_brackets():
    diff = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n-x = 1\n+x = (2\n+)\n@@ -5 +5,0 @@\n--- gone\n"
    assert [line for _, line in lines_of(diff).telling] == ["+x = (2", "--- gone"]
