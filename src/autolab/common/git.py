"""Git's plumbing, untouched by the configuration of whoever runs it."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from autolab.common.addresses import is_loopback
from autolab.common.errors import Refused
from autolab.common.retry_after import Patience

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
_TRANSPORT_VARIABLES = ("GIT_SSL_", "GIT_EXEC_PATH")
_CONFIG = {"gc.auto": "0", "maintenance.auto": "false", "core.quotePath": "false", "core.attributesFile": os.devnull}
# These outrank any .gitattributes in the tree, so that every file keeps its exact bytes.
ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding\n"


class GitFailed(Refused):
    pass


class Conflict(Refused):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"It conflicts with main in {', '.join(paths)}. Run `autolab pull`, make the change by hand, and submit it."
        )
        self.paths = paths


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int = 0


@dataclass(frozen=True)
class Git:
    path: Path
    work_tree: Path | None = None
    index: Path | None = None
    config: Mapping[str, str] = field(default_factory=dict)
    http_trace: Path | None = None
    """A file for the headers of git's requests and their responses. Git leaves the token out."""

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        Git(self.path).run("init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1")
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info" / "attributes").write_text(ATTRIBUTES)

    def environment(self) -> dict[str, str]:
        env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_TRANSPORT_VARIABLES)}
        env |= {"GIT_DIR": str(self.path), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
        if self.work_tree:
            env["GIT_WORK_TREE"] = str(self.work_tree)
        if self.index:
            env["GIT_INDEX_FILE"] = str(self.index)
        if self.http_trace:
            env |= {"GIT_TRACE_CURL": str(self.http_trace), "GIT_TRACE_CURL_NO_DATA": "1"}
        # Through the environment, so that a token never shows on a command line.
        config = {**_CONFIG, **self.config}
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env | {"GIT_CONFIG_COUNT": str(len(config))}

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *args], input=stdin, capture_output=True, env=self.environment(), cwd=self.work_tree or "/"
            )
        except FileNotFoundError as error:
            cause = "git is not installed. Install git 2.32 or later" if error.filename == "git" else error
            raise GitFailed(f"{cause}.") from error

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
            raise GitFailed(f"git {args[0]} failed: {lines[0]}")
        return done.stdout

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return self.run(*args, stdin=stdin).decode().strip()

    def paths(self, *args: str) -> list[str]:
        """Run a git command that was given -z, and split its output at each NUL."""
        return list(filter(None, os.fsdecode(self.run(*args)).split("\0")))

    def has_commit(self, commit: str) -> bool:
        return self.attempt("cat-file", "-e", f"{commit}^{{commit}}").returncode == 0

    def tree_of(self, commit: str) -> str:
        return self.line("rev-parse", "--verify", f"{commit}^{{tree}}")

    def entries(self, tree: str) -> dict[str, Entry]:
        entries = {}
        for record in self.paths("ls-tree", "-r", "-z", "--long", tree):
            facts, _, path = record.partition("\t")
            mode, _, blob, size = facts.split()
            entries[path] = Entry(mode, blob, int(size) if size.isdigit() else 0)
        return entries

    def read_blob(self, blob: str) -> bytes:
        return self.run("cat-file", "blob", blob)

    def write_blob(self, content: bytes) -> str:
        return self.line("hash-object", "-w", "--stdin", stdin=content)

    def changed_paths(self, old: str, new: str) -> list[str]:
        return self.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)

    def changed_entries(self, old: str, new: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each changed path's entry before and after, without its size."""
        fields = self.paths("diff-tree", "-r", "-z", "--raw", "--no-renames", old, new)
        changes = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, status = facts.removeprefix(":").split()
            before, after = Entry(old_mode, old_blob), Entry(new_mode, new_blob)
            changes[path] = (None if status == "A" else before, None if status == "D" else after)
        return changes

    def diff(self, old: str, new: str, *options: str) -> str:
        return self.run("diff", "--no-ext-diff", "--no-textconv", old, new, *options).decode(errors="replace")

    def commit(self, tree: str, parent: str | None, message: str, author: str = "AutoLab") -> str:
        signed = replace(self, config={"user.name": author, "user.email": "autolab@localhost"})
        return signed.line("commit-tree", tree, *(["-p", parent] if parent else []), stdin=message.encode())

    def has_fetched(self, commit: str) -> bool:
        return (self.path / "refs" / "fetched" / commit).exists()

    def fetch(self, url: str, token: str, *commits: str) -> None:
        """Get commits from the server. Their refs also tell the next fetch what is already here."""
        wanted = [f"{commit}:refs/fetched/{commit}" for commit in set(commits) if not self.has_fetched(commit)]
        if wanted:
            self._signed_in(url, token)._run_patiently(
                "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", url, *wanted
            )

    def note_fetched(self, commit: str) -> None:
        self.run("update-ref", f"refs/fetched/{commit}", commit)

    def reach(self, url: str, token: str) -> None:
        """Raise GitFailed unless the server answers a git request."""
        self._signed_in(url, token)._run_patiently("ls-remote", url, "main")

    def _run_patiently(self, *args: str) -> None:
        """Run a command that calls the server, and again after a 429. Only git's trace shows how long to wait."""
        patience = Patience()
        while True:
            with tempfile.NamedTemporaryFile(prefix="autolab-") as trace:
                try:
                    replace(self, http_trace=Path(trace.name)).run(*args)
                except GitFailed:
                    headers = trace.read().decode(errors="replace")
                    asked = re.search(r"(?i)Recv header: Retry-After: (.*)", headers)
                    if not (
                        re.search(r"Recv header: HTTP/\S+ 429", headers) and patience.wait(asked[1] if asked else "")
                    ):
                        raise
                else:
                    return

    def _signed_in(self, url: str, token: str) -> Self:
        http = {"extraHeader": f"Authorization: Bearer {token}", "followRedirects": "false"}
        http |= {"lowSpeedLimit": "1", "lowSpeedTime": "60"}
        if is_loopback(url):
            http["proxy"] = ""
        return replace(self, config={f"http.{key}": value for key, value in http.items()})

    @contextmanager
    def scratch_index(self) -> Iterator[Self]:
        with tempfile.TemporaryDirectory(prefix="autolab-") as folder:
            yield replace(self, index=Path(folder, "index"))

    def stage(self, entries: Mapping[str, Entry | None]) -> None:
        """Put entries into the index. None removes a path."""
        records = (
            f"{entry.mode} {entry.blob}\t{path}\0" if entry else f"0 {'0' * 40}\t{path}\0"
            for path, entry in entries.items()
        )
        self.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(records)))

    def tree_with(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        with self.scratch_index() as git:
            git.run("read-tree", tree)
            git.stage(entries)
            return git.line("write-tree")
