"""A climb and the person's own repository: putting its gains onto their commits, and their commits into main."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from autolab.cli.json_types import Json
from autolab.cli.workspace.own_repository import File, OwnRepository
from autolab.cli.workspace.tree import Workspace
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.git import Conflict
from autolab.common.merging import merge_trees

_OWN_EDITS = "Add the uncommitted edits that the climb started from\n"
_THE_REST = "Match the climb's main\n\nThese edits came with a fix of the baseline, or settled a conflict.\n"


@dataclass
class Series:
    """Commits in the person's repository, which no ref points at yet."""

    base: str
    commits: list[str] = field(default_factory=list)
    has_own_edits: bool = False
    """Whether the first commit holds edits that were not committed when the climb started."""
    tips: dict[Path, str] = field(default_factory=dict)
    """The last commit in the repository, and in each submodule that was edited."""


class Upstream:
    def __init__(self, workspace: Workspace, history: Json, base: str | None = None) -> None:
        """`history` is the server's list of main's changes. `base` stands in where it knows no commit to start from."""
        repository = OwnRepository.around(workspace.state.root)
        if repository is None:
            raise Refused("This folder is not in a git repository that has a commit.")
        self.repository, self._workspace, self._git, self._history = repository, workspace, workspace.git, history
        if not (base or history["upstream"]):
            raise Refused("The climb does not know which of your commits it started from. Name that with --base REF.")
        self._as_uploaded = cache(self._tree_as_uploaded)
        self.base = self.commit_of(base or history["upstream"])
        self._first_base = self.commit_of(history["first_upstream"] or self.base)

    def commit_of(self, name: str) -> str:
        if commit := self.repository.commit_of(name):
            return commit
        raise Refused(f"Your repository has no commit {name}. `git fetch` may bring it.")

    def _tree_as_uploaded(self, commit: str) -> str:
        """The tree that `init` would have uploaded from a clean checkout of a commit."""
        prefix = self.repository.prefix
        with tempfile.TemporaryDirectory(prefix="autolab-") as name:
            self.repository.export(
                commit, Path(name), lambda p: not self._workspace.is_excluded(p.removeprefix(prefix))
            )
            (root := Path(name, prefix)).mkdir(parents=True, exist_ok=True)
            paths = [str(path.relative_to(root)) for path in root.rglob("*") if path.is_symlink() or path.is_file()]
            chosen = self._workspace.select_from(root, paths).sizes
            with replace(self._git, work_tree=root).scratch_index() as git:
                git.run("update-index", "--add", "-z", "--stdin", stdin=os.fsencode("\0".join(chosen)))
                return git.line("write-tree")

    def merged_into_main(self, commit: str, *, is_resolved: bool) -> str:
        """Main's tree with what changed from the base to `commit`. `is_resolved` takes conflicts from the folder."""
        main = self._workspace.fetch(self._history["main"])
        before, after = self._as_uploaded(self.base), self._as_uploaded(commit)
        try:
            return merge_trees(self._git, before, main, after)
        except Conflict as conflict:
            if not is_resolved:
                raise Refused(
                    f"The new commits conflict with the climb's changes in {some(conflict.paths)}, so nothing was "
                    "changed.\nMake those files right in this folder, for example by merging `autolab branch`, and "
                    "then run `autolab sync --resolved`."
                ) from conflict
            return self._merged(before, main, after, conflict.paths, settled_by=self._workspace.current_tree())

    def merged_without_gains(self, commit: str) -> str:
        """The same for the code that has none of the climb's merges. In a conflict, the team's file is taken."""
        own = self._workspace.fetch(self._history["without_gains"])
        before, after = self._as_uploaded(self.base), self._as_uploaded(commit)
        try:
            return merge_trees(self._git, before, own, after)
        except Conflict as conflict:
            return self._merged(before, own, after, conflict.paths, settled_by=after)

    def _paths_to_commit(self, base: str) -> set[str]:
        """Where main differs from the base. A file that was only never uploaded must not look deleted."""
        history, fetch = self._history, self._workspace.fetch
        commits = [history["start"], history["main"], *(change["before"] for change in history["changes"])]
        ever_held = {path for commit in commits for path in self._git.entries(fetch(commit))}
        differing, root = self._git.changed_paths(base, fetch(history["main"])), self._workspace.state.root
        return {path for path in differing if path in ever_held or not os.path.lexists(root / path)}

    def series(self) -> Series:
        """One commit on the base for each of main's changes. The last has exactly main's files."""
        series, tree = Series(self.base), self._as_uploaded(self.base)
        paths = self._paths_to_commit(tree)
        for after, message, date in self._steps(tree):
            old, new = self._git.entries(tree), self._git.entries(after)
            files = {
                self.repository.prefix + path: File(new[path].mode, self._git.read_blob(new[path].blob))
                if path in new
                else None
                for path in paths
                if old.get(path) != new.get(path)
            }
            dated = replace(self.repository, variables={"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
            parent, tree = series.tips.get(self.repository.top, self.base), after
            if (commit := dated.commit(parent, files, message, series.tips)) != parent:
                series.commits.append(commit)
                series.has_own_edits |= message == _OWN_EDITS
        return series

    def _steps(self, tree: str) -> Iterator[tuple[str, str, str]]:
        """The trees that follow `tree`, with a message and a date. Files that conflict are left to the last."""
        history, fetch = self._history, self._workspace.fetch
        first = tree if self._first_base == self.base else self._as_uploaded(self._first_base)
        steps = [(first, fetch(history["start"]), _OWN_EDITS, history["started_at"])]
        steps += [(fetch(c["before"]), fetch(c["after"]), c["message"], c["merged_at"]) for c in history["changes"]]
        unsettled = []
        for before, after, message, date in steps:
            try:
                tree = merge_trees(self._git, before, tree, after)
            except Conflict as conflict:
                tree = self._merged(before, tree, after, conflict.paths, settled_by=tree)
                unsettled.append(f"They include the edits of {some(conflict.paths)} from: {message.splitlines()[0]}\n")
            yield tree, message, date
        yield fetch(history["main"]), _THE_REST + "".join(unsettled), steps[-1][3]

    def _merged(self, ancestor: str, ours: str, theirs: str, paths: list[str], settled_by: str) -> str:
        """A merge in which these paths are as the tree `settled_by` has them."""
        entries = self._git.entries(settled_by)
        settled = {path: entries.get(path) for path in paths}
        return merge_trees(self._git, *(self._git.tree_with(tree, settled) for tree in (ancestor, ours, theirs)))

    def patches(self) -> bytes | None:
        """The changes for `git am`, if a submodule or a filter makes the server's own patches unfit for it."""
        trees = (
            (self._workspace.fetch(c["before"]), self._workspace.fetch(c["after"])) for c in self._history["changes"]
        )
        paths = [self.repository.prefix + path for pair in trees for path in self._git.changed_paths(*pair)]
        if not self.repository.changes_form(self.base, paths):
            return None
        series, prefix = self.series(), self.repository.prefix
        commits = [series.base, *series.commits][series.has_own_edits :]
        options = ["--stdout", "--binary", "--no-cover-letter", "--submodule=short", "--ignore-submodules=none"]
        return self.repository.run(
            "format-patch", *options, *[f"--relative={prefix}"] * bool(prefix), f"{commits[0]}..{commits[-1]}"
        )
