import contextlib
import random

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


def test_any_merge_is_what_comparing_every_file_would_give(git, tree):
    chance, outcomes = random.Random(1), set()

    def is_a_tree(files):
        return not any(other.startswith(f"{path}/") for path in files for other in files)

    def edited(files):
        edits = {path: chance.choice([b"\0a", b"\0b", None]) for path in chance.sample(["a", "a/b", "a/b/c", "d"], 2)}
        result = {path: blob for path, blob in (files | edits).items() if blob}
        return result if is_a_tree(result) else edited(files)

    for _ in range(20):
        old = edited({})
        sides = [edited(old), edited(old)]
        versions = {path: {side.get(path) for side in sides} - {old.get(path)} for path in old | sides[0] | sides[1]}
        merged = {path: blob for path, new in versions.items() for blob in new or [old[path]] if blob}
        outcomes.add(is_clean := is_a_tree(merged) and all(len(new) < 2 for new in versions.values()))
        with contextlib.nullcontext() if is_clean else pytest.raises(Conflict):
            assert merge_trees(git, *map(tree, [old, *sides])) == tree(merged)
    assert outcomes == {True, False}
