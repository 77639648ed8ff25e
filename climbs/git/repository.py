"""A climb's bare repository on the server. Nothing here may be called inside a transaction."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autolab.climbs.git import bundles
from autolab.climbs.tuning.program import Program, set_values
from autolab.climbs.tuning.values import Value
from autolab.common.files import is_safe_path
from autolab.common.git import FILE, Entry, Git


@dataclass(frozen=True)
class Draft:
    """Code and commands that are not yet a revision."""

    tree: str
    run_command: str
    prep_command: str


class Repository(Git):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"GIT_DEFAULT_REF_FORMAT": "files"}

    def receive(self, bundle: Path) -> str:
        """Import an uploaded bundle's objects and return its tree. No ref moves."""
        return bundles.receive(self, bundle)

    def keep(self, commit: str, job_id: str | None) -> None:
        """Give a commit a permanent ref. Call it before any database row refers to the commit."""
        self._set_ref(f"refs/experiments/{job_id or 'start'}/{commit[:12]}", commit)

    def point_branch(self, commit: str) -> None:
        """The database says which commit is main. The branch follows it, for people who use plain git."""
        self._set_ref("refs/heads/main", commit)

    def _set_ref(self, name: str, commit: str) -> None:
        """Write a ref with an atomic rename. `git update-ref` would leave a stale lock file if it were killed."""
        ref, draft = self.path / name, self.path / f"tmp_{uuid.uuid4().hex}"
        if ref.exists() and ref.read_text() == f"{commit}\n":
            return
        try:
            with draft.open("w") as file:
                print(commit, file=file, flush=True)
                os.fsync(file)
            ref.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(ref)
        finally:
            draft.unlink(missing_ok=True)

    def read_file(self, tree: str, path: str) -> bytes | None:
        done = self.attempt("cat-file", "blob", f"{tree}:{path}") if is_safe_path(path) else None
        return done.stdout if done and done.returncode == 0 else None

    def tree_with_files(self, tree: str, files: Mapping[str, bytes | None]) -> str:
        """Write or, with None, delete files. A file that exists keeps its mode."""
        modes = {path: entry.mode for path, entry in self.entries(tree).items()}
        entries = {
            path: None if content is None else Entry(modes.get(path, FILE), self.write_blob(content))
            for path, content in files.items()
        }
        return self.tree_with(tree, entries)

    def write_zip(self, commit: str, folder: str, to: Path) -> None:
        """Every file as it is. `--worktree-attributes` keeps git from obeying the tree's own `export-ignore`."""
        self.run("archive", "--format=zip", "--worktree-attributes", f"--prefix={folder}/", f"--output={to}", commit)

    def program(self, draft: Draft) -> Program:
        return Program(list(self.entries(draft.tree)), partial(self.read_file, draft.tree), draft.run_command)

    def with_values(self, draft: Draft, values: Mapping[str, Value]) -> Draft:
        """Set tuned values, and change nothing else."""
        files, run_command = set_values(self.program(draft), values)
        return Draft(self.tree_with_files(draft.tree, files), run_command, draft.prep_command)

    def files_containing(self, tree: str, pattern: str) -> list[str]:
        found = self.attempt("grep", "-z", "-l", "-I", "-i", "-E", "-e", pattern, tree).stdout
        return [os.fsdecode(name).partition(":")[2] for name in found.split(b"\0") if name]
