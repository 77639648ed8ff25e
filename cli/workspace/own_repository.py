"""The person's own git repository. AutoLab reads commits from it and adds objects, with the person's own settings.

Its work tree and index are never touched. Files pass through its filters and submodules in both directions, since a
climb holds each file as it lies in a checkout: an LFS file in full, and a submodule's files like any others.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from autolab.common.errors import Refused
from autolab.common.files import is_within
from autolab.common.git import SUBMODULE, SYMLINK, GitFailed

_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false")


class File(NamedTuple):
    mode: str
    content: bytes


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}


@dataclass(frozen=True)
class OwnRepository:
    top: Path
    prefix: str = ""
    """The workspace's folder within it, such as `projects/asr/`."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """None unless the folder is in a repository that has a commit, and that does not ignore it."""
        here = cls(folder)
        if not here.commit_of("HEAD") or here._attempt("check-ignore", "--quiet", ".").returncode == 0:
            return None
        return cls(Path(here.line("rev-parse", "--show-toplevel")), here.line("rev-parse", "--show-prefix"))

    def _attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = environment() | dict(self.variables)
        return subprocess.run(["git", *_PLAIN_INDEX, *args], cwd=self.top, input=stdin, capture_output=True, env=env)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self._attempt(*args, stdin=stdin)
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
            raise GitFailed(f"git {args[0]} failed in {self.top}: {lines[-1]}")
        return done.stdout

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def commit_of(self, name: str) -> str:
        """Empty if there is none by that name."""
        done = self._attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return done.stdout.decode().strip()

    def has_ancestor(self, commit: str, ancestor: str) -> bool:
        return self._attempt("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def entries(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and object of each file and submodule under the prefix, by its path from the top."""
        folder = [f":(literal){self.prefix}"] if self.prefix else []
        records = (each.partition("\t") for each in self.line("ls-tree", "-r", "-z", commit, "--", *folder).split("\0"))
        return {path: (facts.split()[0], facts.split()[2]) for facts, _, path in records if path}

    def submodules(self, commit: str) -> dict[str, str]:
        return {path: name for path, (mode, name) in self.entries(commit).items() if mode == SUBMODULE}

    def is_checked_out(self, submodule: str) -> bool:
        return (self.top / submodule / ".git").exists()

    def _submodule(self, path: str, commit: str) -> Self:
        inner = replace(self, top=self.top / path, prefix="")
        if not self.is_checked_out(path) or not inner.commit_of(commit):
            raise Refused(f"The submodule {path} lacks commit {commit[:8]}. Run `git submodule update --init`.")
        return inner

    @contextmanager
    def _with_index_of(self, commit: str) -> Iterator[Self]:
        with tempfile.TemporaryDirectory(prefix="autolab-") as folder:
            scratch = replace(self, variables={**self.variables, "GIT_INDEX_FILE": str(Path(folder, "index"))})
            scratch.run("read-tree", commit)
            yield scratch

    def export(self, commit: str, folder: Path, is_wanted: Callable[[str], bool]) -> None:
        """Write a commit's files under the prefix into a folder, at their paths from the top."""
        modules = self.submodules(commit)
        paths = [path for path in self.entries(commit) if path not in modules and is_wanted(path)]
        with self._with_index_of(commit) as scratch:
            scratch.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
        for path in filter(is_wanted, filter(self.is_checked_out, modules)):
            wanted_inside = lambda inner, path=path: is_wanted(f"{path}/{inner}")  # noqa: E731
            self._submodule(path, modules[path]).export(modules[path], folder / path, wanted_inside)

    def commit(self, parent: str, files: Mapping[str, File | None], message: str, tips: dict[Path, str]) -> str:
        """Commit these changes, by their paths from the top. Returns `parent` if they change nothing.

        An edit within a submodule is committed there first. `tips` gets the new commit of each repository.
        """
        modules, records = self.submodules(parent), []
        for module, base in modules.items():
            if inside := {p.removeprefix(f"{module}/"): file for p, file in files.items() if is_within(p, [module])}:
                records.append(
                    f"{SUBMODULE} {self._submodule(module, base).commit(base, inside, message, tips)}\t{module}"
                )
        for path, file in files.items():
            if not is_within(path, modules):
                records.append(
                    f"{file.mode} {self._store(path, file)}\t{path}" if file else f"0 {'0' * len(parent)}\t{path}"
                )
        with self._with_index_of(parent) as scratch:
            scratch.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(f"{r}\0" for r in records)))
            tree = scratch.line("write-tree")
        if tree == self.line("rev-parse", f"{parent}^{{tree}}"):
            return parent
        tips[self.top] = self.line("commit-tree", tree, "-p", parent, stdin=message.encode())
        return tips[self.top]

    def _store(self, path: str, file: File) -> str:
        filters = "--no-filters" if file.mode == SYMLINK else f"--path={path}"
        return self.line("hash-object", "-w", "--stdin", filters, stdin=file.content)

    def changes_form(self, commit: str, paths: list[str]) -> bool:
        """Whether any of these files is in a submodule, or is stored through a filter such as LFS."""
        filters = self.line("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(paths))).split("\0")
        modules = self.submodules(commit)
        return bool({*filters[2::3]} - {"unspecified", "unset"}) or any(is_within(path, modules) for path in paths)
