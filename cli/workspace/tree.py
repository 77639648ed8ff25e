"""A workspace's files as git trees: uploading them, comparing them and replacing them."""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from autolab.cli.install.agents import installed_files
from autolab.cli.json_types import Json
from autolab.cli.workspace import changes
from autolab.cli.workspace.listing import files_among, unignored_files, unignored_names
from autolab.cli.workspace.own_repository import OwnRepository
from autolab.cli.workspace.state import FOLDER, State
from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.files import holds_any, is_within, matches, matching
from autolab.common.git import EMPTY_TREE, Conflict, Git
from autolab.common.merging import merge_trees
from autolab.common.protocol import UPLOAD_REF
from autolab.common.selection import Selection, may_be_data, select

MOST_FOLDERS = 100


@dataclass(frozen=True)
class Scan:
    """The files to upload: those that are as in the last commit, and a selection among the rest."""

    unchanged: set[str]
    others: Selection
    stale: set[str]
    """The paths in the index that are neither."""


@dataclass
class Workspace:
    state: State
    client: Client
    climb: Json
    """The climb's settings, as the server gave them."""
    _trees: dict[str, str] = field(default_factory=dict, init=False)
    _scan: Scan | None = field(default=None, init=False)

    @cached_property
    def git(self) -> Git:
        folder = self.state.root / FOLDER
        git = Git(folder / "git", work_tree=self.state.root, index=folder / "git" / "index")
        if not (git.path / "HEAD").exists():
            git.create()
            (folder / ".gitignore").write_text("*\n")  # Hides `.autolab/` from the user's own `git status`.
        return git

    def fetch(self, commit: str) -> str:
        if commit not in self._trees:
            self.git.fetch(self.client.git_url(self.state.project), self.client.token, commit)
            self._trees[commit] = self.git.tree_of(commit)
        return self._trees[commit]

    @property
    def last_tree(self) -> str:
        if self.state.commit and not self.git.has_fetched(self.state.commit):
            self._adopt(self.state.commit)
        return self.fetch(self.state.commit) if self.state.commit else EMPTY_TREE

    def _adopt(self, commit: str) -> None:
        """If the server made this commit from our last upload, ask for it alone. Git would fetch its files again."""
        git = self.git
        try:
            uploaded = git.tree_of(UPLOAD_REF)
            text = self.client.get(f"climbs/{self.state.project}/commits/{commit}/")["text"]
        except Refused:  # Nothing was uploaded from here, or the server is too old to know the route.
            return
        parents = re.findall(r"^parent (\w+)$", text.partition("\n\n")[0], re.MULTILINE)
        is_whole = text.startswith(f"tree {uploaded}\n") and all(
            git.attempt("merge-base", "--is-ancestor", parent, UPLOAD_REF).returncode == 0 for parent in parents
        )
        if is_whole and git.line("hash-object", "-t", "commit", "-w", "--stdin", stdin=text.encode()) == commit:
            git.note_fetched(commit)
            self._trees[commit] = uploaded

    @cached_property
    def _excluded_globs(self) -> list[str]:
        """Files that are neither uploaded nor overwritten. One that is already in the climb stays there unchanged."""
        installed = [f"/{glob.escape(path)}" for path in installed_files(self.state.root)]
        return [*self.climb.get("exclude", []), *(self.state.take.hidden if self.state.take else ()), *installed]

    def is_excluded(self, path: str) -> bool:
        return matches(path, self._excluded_globs) or is_within(path, self._data_paths)

    @property
    def _data_paths(self) -> list[str]:
        return [str(PurePosixPath(path)) for path in (*self.climb.get("data", []), *self.climb.get("cache", []))]

    @cached_property
    def selection(self) -> Selection:
        """The files to upload. A file that is already in the climb stays in, even if git would now ignore it."""
        listed = unignored_files(self.state.root, self.git, skipped=self._data_paths)
        return self._select(listed, self.git.entries(self.last_tree))

    def _select(self, listed: Iterable[str], committed: Iterable[str]) -> Selection:
        root = self.state.root
        present = [path for path in committed if _is_file(root, path) and not self.is_excluded(path)]
        return select(root, set(listed), self._excluded_globs, self._data_paths, present)

    @property
    def scan(self) -> Scan:
        """The same choice as `selection`, made without opening unchanged files. It lasts until the next snapshot."""
        self._scan = self._scan or self._scan_afresh()
        return self._scan

    def _scan_afresh(self) -> Scan:
        git, root, data = self.git, self.state.root, self._data_paths
        with ThreadPoolExecutor() as pool:
            names = pool.submit(unignored_names, root, git, skipped=data)
            found = changes.compare(git, self.last_tree)
        unchanged = found.unchanged - matching(found.unchanged, self._excluded_globs)
        unchanged -= {path for folder in data for path in unchanged if f"{path}/".startswith(f"{folder}/")}
        listed = (path for path in files_among(root, git, names.result() - unchanged, data) if path not in unchanged)
        try:
            others = self._select(listed, found.doubtful) if self.state.commit else self.selection
        except Refused:
            others = self.selection  # This refuses too, but with the figures of the whole project.
        return Scan(unchanged, others, found.staged.difference(unchanged, others.sizes))

    def select_from(self, root: Path, paths: Sequence[str]) -> Selection:
        """The same choice among the files of another copy of the project."""
        known = [path for path in self.git.entries(self.fetch(self.climb["main"])) if _is_file(root, path)]
        return select(root, paths, self._excluded_globs, self._data_paths, known)

    @cached_property
    def _own_repository(self) -> OwnRepository | None:
        return OwnRepository.around(self.state.root)

    def missing_submodules(self) -> list[str]:
        own = self._own_repository
        missing = [path for path in own.submodules("HEAD") if not own.is_checked_out(path)] if own else []
        return [path.removeprefix(own.prefix) for path in missing] if own else []

    def empty_folders(self) -> list[str]:
        """The folders that hold no file at any depth. Git stores none, but a script may count on them."""
        root, modules = self.state.root, self.missing_submodules()
        known = {str(folder) for path in self.selection.sizes for folder in PurePosixPath(path).parents} | {"."}
        others = (each for folder in sorted(known) for each in sorted((root / folder).iterdir()) if may_be_data(each))
        names = (str(leaf.relative_to(root)) for each in others for leaf in _empty_leaves(each))
        return [name for name in names if name not in modules and not self.is_excluded(name)][:MOST_FOLDERS]

    def surroundings(self) -> Json:
        """What the server is told with the starting code, besides its files."""
        upstream = {"upstream": self._own_repository.commit_of("HEAD")} if self._own_repository else {}
        return upstream | {"folders": self.empty_folders()}

    def ignored(self) -> list[str]:
        """Top-level files and folders that git ignores but that a run might need, such as a data set."""
        known = (*self.selection.sizes, *self.selection.left_out, *self._data_paths, *self.missing_submodules())
        accounted_for = {path.partition("/")[0] for path in (*known, *self.empty_folders())}
        return [
            path.name + "/" * path.is_dir()
            for path in sorted(self.state.root.iterdir())
            if path.name not in accounted_for and not self.is_excluded(path.name) and may_be_data(path)
        ]

    def snapshot(self) -> str:
        """Write the selected files as a git tree and return its id. The index is left matching that tree."""
        git, scan, self._scan = self.git, self.scan, None
        if scan.stale:
            git.stage(dict.fromkeys(scan.stale))
        if paths := scan.others.sizes:
            with changes.staging(git, self.state.root, paths):
                git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
        return git.line("write-tree")

    def current_tree(self) -> str:
        """The tree that `submit` would send. A file that was uploaded and later excluded keeps its uploaded version."""
        tree = self.snapshot()
        changed = self.git.changed_entries(self.last_tree, tree)
        excluded = {path: before for path, (before, _) in changed.items() if self.is_excluded(path)}
        return self.git.tree_with(tree, excluded) if excluded else tree

    def upload(self) -> str:
        return self.upload_tree(self.current_tree(), self.state.commit)

    def upload_tree(self, tree: str, parent: str) -> str:
        commit = self.git.commit(tree, parent or None, "Upload\n")
        self.git.run("update-ref", UPLOAD_REF, commit)
        with tempfile.TemporaryDirectory(prefix="autolab-") as folder:
            bundle = Path(folder, "bundle")
            known = [f"^{parent}"] if parent else []
            self.git.run("bundle", "create", "--quiet", str(bundle), UPLOAD_REF, *known)
            with bundle.open("rb") as body:
                return str(self.client.json("POST", "uploads/", data=body, timeout_s=600)["upload"])

    def mark(self, commit: str, job: str = "") -> None:
        """Record the commit, and the experiment if any, that the files are now based on."""
        self.state.commit, self.state.job = commit, job
        self.state.save()

    def local_edits(self) -> list[str]:
        return self.git.changed_paths(self.last_tree, self.current_tree())

    def check_out(self, commit: str, job: str = "", *, force: bool = False) -> list[str]:
        target = self.fetch(commit)
        if not force and (edits := self.local_edits()) and self.current_tree() != target:
            raise Refused(f"You have edits in {some(edits)}.\nSubmit them first, or discard them with --force.")
        # As in git, force does not delete a file that was never part of any commit.
        taken = [*self.git.entries(self.last_tree), *self.git.entries(target)]
        changed_here = self.git.changed_entries(self.last_tree, self.snapshot())
        added = {path: entry for path, (before, entry) in changed_here.items() if before is None}
        kept = {path: e for path, e in added.items() if not is_within(path, taken) and not holds_any(path, taken)}
        changed = self._replace_files(self.git.tree_with(target, kept), force=force)
        self.mark(commit, job)
        return changed

    def pull(self, commit: str) -> list[str]:
        """Move to a commit, and merge local edits into it. Returns the changed paths."""
        if self.fetch(commit) == self.last_tree:
            self.mark(commit)
            return []
        try:
            target = merge_trees(self.git, self.last_tree, self.fetch(commit), self.current_tree())
        except Conflict as conflict:
            raise Refused(
                f"Your edits conflict with main in {some(conflict.paths)}, so nothing was changed.\n"
                "Submit them first, or discard them with `autolab checkout main --force`."
            ) from conflict
        changed = self._replace_files(target, force=False)
        self.mark(commit)
        return changed

    def move_to_partial_commit(self, commit: str, job: str) -> list[str]:
        """After `submit --alone`, move to its commit, which has only part of the upload. Later edits are kept."""
        target = merge_trees(self.git, self.git.tree_of(UPLOAD_REF), self.fetch(commit), self.current_tree())
        changed = self._replace_files(target, force=False)
        self.mark(commit, job)
        return changed

    def _replace_files(self, target: str, *, force: bool) -> list[str]:
        git, root, before = self.git, self.state.root, self.snapshot()
        differing = git.changed_paths(before, target)
        if excluded := dict.fromkeys(filter(self.is_excluded, differing)):
            target = git.tree_with(target, excluded)
        changed = [path for path in differing if path not in excluded]
        selected = set(git.paths("ls-files", "-z"))
        in_the_way = [path for path in changed if path not in selected and _would_overwrite(root, path, selected)]
        if in_the_way and not force:
            raise Refused(f"This would overwrite your ignored {some(in_the_way)}.\nMove that away, or use --force.")
        # Git also rewrites the files that its index does not vouch for.
        with changes.staging(git, root, [*changed, *git.paths("diff-files", "-z", "--name-only")]):
            git.run("read-tree", "--reset", "-u", target)
        return changed


def _empty_leaves(folder: Path) -> list[Path]:
    """The innermost folders of one that holds no file. The search ends at the first file, so data costs no time."""
    leaves = []
    for parent, folders, files in () if folder.is_symlink() else os.walk(folder):
        if files or any(Path(parent, name).is_symlink() for name in folders):
            return []
        leaves += [] if folders else [Path(parent)]
    return leaves


def _is_file(root: Path, path: str) -> bool:
    is_behind_a_link = any((root / folder).is_symlink() for folder in PurePosixPath(path).parents[:-1])
    return ((root / path).is_symlink() or (root / path).is_file()) and not is_behind_a_link


def _would_overwrite(root: Path, path: str, selected: set[str]) -> bool:
    """Whether writing this path would destroy a file that is not selected for upload, and so has no copy in git."""
    if (root / path).is_dir() and not (root / path).is_symlink():
        inside = (str(file.relative_to(root)) for file in (root / path).rglob("*"))
        return any(_is_file(root, file) and file not in selected for file in inside)
    return any(
        _is_file(root, part) and part not in selected for part in map(str, [path, *PurePosixPath(path).parents[:-1]])
    )
