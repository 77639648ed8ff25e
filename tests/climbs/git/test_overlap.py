import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.git.overlap import lines_rewritten

texts = st.lists(st.sampled_from([b"a", b"b", b"c", b"a b", b"a c", b""]), max_size=14)


@given(texts, texts, texts)
def test_a_change_rewrites_all_of_itself_and_no_change_rewrites_none_of_it(old, change, other):
    rewritten, edited = lines_rewritten(old, change, other)
    assert 0 <= rewritten <= edited
    assert lines_rewritten(old, change, change) == (edited, edited)
    assert lines_rewritten(old, change, old) == (0, edited)


@pytest.mark.parametrize(
    ("change", "other", "counts"),
    [
        ("f(lr=2,wd=1) b c", "f(lr=3,wd=1) b c", (1, 1)),
        ("f(lr=2,wd=1) b c", "f(lr=1,wd=2) b c", (0, 1)),
        ("f(lr=1,wd=1) b x c", "f(lr=1,wd=1) b y c", (0, 1)),
        ("f(lr=1,wd=1) b w x y z", "f(lr=1,wd=1) b v", (1, 4)),
        ("x y c", "z c", (2, 2)),
    ],
)
def test_what_counts_as_rewriting(change, other, counts):
    assert lines_rewritten(*(text.encode().split() for text in ("f(lr=1,wd=1) b c", change, other))) == counts
