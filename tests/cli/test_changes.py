"""A workspace opens only the files that changed. It must end up with what it would have by reading them all."""

import os
import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from autolab.cli.workspace.state import State
from autolab.cli.workspace.tree import Workspace
from autolab.common.errors import Refused
from autolab.common.git import EMPTY_TREE, FILE, Entry
from autolab.common.protocol import UPLOAD_REF
from tests.support.site import write_files

KEY = "-----BEGIN " + "PRIVATE KEY-----\n"
PATHS = ("a.py", "b.txt", "x.env", ".env", "é *.py", "src", "src/a.py", "src/b.txt", "src/in/c.py", "data/d.txt")
TEXTS = ("1" * len(KEY), "2" * len(KEY), "3" * len(KEY), KEY, "token = 1\n", "")
POINTER = "version https://git-lfs.github.com/spec/v1\n"
SETTINGS = ({}, {}, {"exclude": ["*.txt"]}, {"exclude": ["src/in", "/a.py"]}, {"data": ["data"]}, {"cache": ["src/"]})
LONG_AGO = (10**9, 10**9)


class Folder:
    def __init__(self, root, chance, is_repository):
        self.root, self.chance, self.settings, self.commit = root, chance, {}, ""
        write_files(root, {"keep.py": "", "a.py": TEXTS[0], "src/a.py": TEXTS[0], "data/d.txt": TEXTS[0]})
        if is_repository:
            subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)

    @property
    def workspace(self):
        """A new one, as each command makes. It has every commit already, so it asks the server nothing."""
        return Workspace(State(self.root, "", "a/b", self.commit), NoServer(), self.settings)

    def _cleared(self):
        file = self.root / self.chance.choice(PATHS)
        for folder in reversed(file.parents):
            if folder.is_relative_to(self.root) and (folder.is_symlink() or folder.is_file()):
                folder.unlink()
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink():
            file.unlink()
        elif file.is_dir():
            shutil.rmtree(file)
        return file

    def write(self):
        self._cleared().write_text(self.chance.choice(TEXTS))

    def write_with_the_same_size_and_time(self):
        (file := self._cleared()).write_text(self.chance.choice(TEXTS[:4]))
        os.utime(file, LONG_AGO)

    def delete(self):
        self._cleared().unlink(missing_ok=True)

    def delete_what_was_not_submitted(self):
        for path in self.workspace.local_edits():
            if (self.root / path).is_file():
                (self.root / path).unlink()

    def link(self):
        (file := self._cleared()).unlink(missing_ok=True)
        file.symlink_to(self.chance.choice(["data", "keep.py", "nowhere"]))

    def make_executable(self):
        (file := self._cleared()).touch()
        file.chmod(0o755)

    def ignore(self):
        (self.root / ".gitignore").write_text(self.chance.choice(["", "*.txt\n", "src/\n", "a.py\n"]))

    def mark_an_environment(self):
        if (folder := self.root / "src").is_dir():
            marker = folder / "pyvenv.cfg"
            marker.unlink() if marker.exists() else marker.touch()

    def nest_a_repository(self):
        if (self.root / "src/in").is_dir():
            subprocess.run(["git", "init", "-q"], cwd=self.root / "src/in", check=True)

    def change_settings(self):
        self.settings = self.chance.choice(SETTINGS)

    def submit(self):
        self.commit = self._commit(self.workspace.current_tree())

    def check_out_the_agents_edit(self, path=None, text=None):
        workspace = self.workspace
        entry = Entry(FILE, workspace.git.write_blob((text or self.chance.choice(TEXTS)).encode()))
        commit = self._commit(
            workspace.git.tree_with(workspace.last_tree, {path or self.chance.choice(PATHS[:5]): entry})
        )
        workspace.check_out(commit, force=True)
        self.commit = commit

    def _commit(self, tree):
        git = self.workspace.git
        git.note_fetched(commit := git.commit(tree, None, "A commit"))
        return commit

    def read_in_full(self):
        """The tree to send and the files left out, from a new index and with every file opened."""
        workspace = self.workspace
        git, selection = workspace.git, workspace.selection
        with git.scratch_index() as blank:
            blank.run("update-index", "--add", "-z", "--stdin", stdin=os.fsencode("\0".join(selection.sizes)))
            blank.stage({p: e for p, e in git.entries(workspace.last_tree).items() if workspace.is_excluded(p)})
            return blank.line("write-tree"), files_in(selection.left_out)


class NoServer:
    token = ""

    def git_url(self, project):
        return ""


def files_in(left_out):
    return {path: reason for path, reason in left_out.items() if not path.endswith("/")}


ACTIONS = (
    *[Folder.write, Folder.write_with_the_same_size_and_time, Folder.submit] * 3,
    *(Folder.delete, Folder.link, Folder.make_executable, Folder.ignore, Folder.mark_an_environment),
    *(Folder.nest_a_repository, Folder.change_settings, Folder.check_out_the_agents_edit),
    Folder.delete_what_was_not_submitted,
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_EXAMPLES", "6"))))
def test_after_any_edits_the_same_is_sent_as_if_every_file_were_read(tmp_path, seed):
    folder, done = Folder(tmp_path, chance := random.Random(seed), is_repository=seed % 2), []
    folder.submit()
    for _ in range(15):
        for action in chance.choices(ACTIONS, k=2):
            done.append(action.__name__)
            action(folder)
        workspace = folder.workspace
        left_out = files_in(workspace.scan.others.left_out)
        assert (workspace.current_tree(), left_out) == folder.read_in_full(), done


def test_edits_within_a_second_that_keep_the_size_and_time_are_all_seen(tmp_path):
    folder = Folder(tmp_path, None, is_repository=False)
    for text in TEXTS[:3] * 2:
        (tmp_path / "a.py").write_text(text)
        os.utime(tmp_path / "a.py", LONG_AGO)
        folder.submit()
        assert folder.workspace.git.run("show", f"{folder.commit}:a.py").decode() == text


def test_a_file_that_came_with_a_checkout_is_still_looked_at(tmp_path):
    folder = Folder(tmp_path, None, is_repository=False)
    folder.submit()
    folder.check_out_the_agents_edit("b.txt", KEY)
    assert folder.workspace.scan.others.left_out == {"b.txt": "a private key"}
    folder.check_out_the_agents_edit("c.txt", POINTER)
    with pytest.raises(Refused, match=r"c\.txt is a Git LFS pointer"):
        folder.workspace.current_tree()


def test_a_key_that_was_ignored_is_found_once_it_no_longer_is(tmp_path):
    folder = Folder(tmp_path, None, is_repository=False)
    folder.submit()
    write_files(tmp_path, {".gitignore": "a.py", "a.py": KEY})
    folder.submit()
    folder.check_out_the_agents_edit("b.txt", "text")
    (tmp_path / ".gitignore").unlink()
    assert folder.workspace.scan.others.left_out == {"a.py": "a private key"}


def test_only_the_changed_file_is_opened(tmp_path):
    folder = Folder(tmp_path, None, is_repository=True)
    folder.submit()
    (tmp_path / "a.py").write_text("new")
    assert list(folder.workspace.scan.others.sizes) == ["a.py"]


@pytest.mark.parametrize("lacks", ["nothing", "its tree", "its parent"])
def test_a_commit_is_taken_without_a_fetch_only_if_all_that_it_needs_is_here(tmp_path, lacks):
    git = (folder := Folder(tmp_path, None, is_repository=False)).workspace.git
    git.run("update-ref", UPLOAD_REF, git.commit(tree := folder.workspace.snapshot(), None, "Upload"))
    server = replace(git, path=shutil.copytree(git.path, tmp_path / ".autolab/server"))
    parent = server.commit(EMPTY_TREE, None, "Unknown") if lacks == "its parent" else None
    folder.commit = server.commit(EMPTY_TREE if lacks == "its tree" else tree, parent, "Änderung")
    workspace, fetched = folder.workspace, []
    workspace.client.get = lambda _: {"text": server.run("cat-file", "commit", folder.commit).decode()}
    workspace.client.git_url = lambda _: fetched.append(True) or str(server.path)
    assert workspace.last_tree == server.tree_of(folder.commit)
    assert bool(fetched) == (lacks != "nothing")
    git.run("fsck", "--connectivity-only", folder.commit)
