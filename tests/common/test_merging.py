import pytest

from autolab.common.git import EMPTY_TREE, EXECUTABLE, FILE, Conflict, Entry, Git
from autolab.common.merging import merge_trees

TEXT = b"one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n"


@pytest.fixture
def git(tmp_path):
    git = Git(tmp_path / "git")
    git.create()
    return git


@pytest.fixture
def tree(git):
    def tree(files, mode=FILE):
        return git.tree_with(EMPTY_TREE, {path: Entry(mode, git.write_blob(blob)) for path, blob in files.items()})

    return tree


def test_edits_to_different_lines_and_a_change_of_mode_all_arrive(git, tree):
    ours, theirs = tree({"é x": TEXT.replace(b"one", b"1")}), tree({"é x": TEXT.replace(b"five", b"5")}, EXECUTABLE)
    expected = tree({"é x": TEXT.replace(b"one", b"1").replace(b"five", b"5")}, EXECUTABLE)
    assert merge_trees(git, tree({"é x": TEXT}), ours, theirs) == expected


def test_additions_deletions_and_the_same_change_on_both_sides_merge(git, tree):
    ancestor, ours, theirs = (
        {"gone": b"x", "same": b"1"},
        {"gone": b"x", "same": b"2", "a": b""},
        {"same": b"2", "b": b""},
    )
    assert merge_trees(git, tree(ancestor), tree(ours), tree(theirs)) == tree({"same": b"2", "a": b"", "b": b""})


@pytest.mark.parametrize(
    ("ancestor", "ours", "theirs"),
    [
        ({"f": b"1\n"}, {"f": b"2\n"}, {"f": b"3\n"}),
        ({"f": b"1\n"}, {"f": b"2\n"}, {}),
        ({}, {"f": b"2\n"}, {"f": b"3\n"}),
        ({"f": b"\0" + TEXT}, {"f": b"\0\1" + TEXT}, {"f": b"\0" + TEXT + b"x"}),
        ({}, {"f": b""}, {"f/inner": b""}),
    ],
    ids=["same line", "edited and deleted", "added twice", "binary", "file and folder"],
)
def test_a_conflict_names_its_file(git, tree, ancestor, ours, theirs):
    with pytest.raises(Conflict) as caught:
        merge_trees(git, tree(ancestor), tree(ours), tree(theirs))
    assert caught.value.paths == ["f"]
