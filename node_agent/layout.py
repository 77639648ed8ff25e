"""The layout of a node's folders on disk."""

import hashlib
import re
import secrets
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autolab.common.digests import digest
from autolab.common.git import Git
from autolab.common.home import autolab_home, write_private
from autolab.common.protocol import Assignment
from autolab.node_agent.caches import Cache, place_for
from autolab.node_agent.environments.slot import SlotEnvironment
from autolab.node_agent.prep import SharedPrep, shared_prep
from autolab.node_agent.worktree import WorkTree


@dataclass(frozen=True)
class Layout:
    url: str
    name: str
    local_data: Mapping[tuple[str, str], Path] = field(default_factory=dict)
    """Copies of `--data` paths that this machine already has, by climb and path."""

    @property
    def root(self) -> Path:
        """The node's folder. Its name depends on the host name, because two machines can share one home."""
        suffix = hashlib.sha256(f"{socket.gethostname()} {self.url} {self.name}".encode()).hexdigest()[:8]
        return autolab_home() / "nodes" / f"{re.sub(r'[^A-Za-z0-9_-]', '_', self.name)[:40]}-{suffix}"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def checkpoints(self) -> Path:
        """The state of the score readers. It is apart from `runs`, which a run's container may be able to write."""
        return self.root / "checkpoints"

    @property
    def commands(self) -> Path:
        return self.root / "commands"

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def resume_dirs(self) -> Path:
        return autolab_home() / "resume"

    @property
    def kept(self) -> Path:
        return self.root / "kept"

    def identity(self) -> str:
        """A random id, by which the server tells this machine from another that asks for the same name."""
        path = self.root / "identity"
        if not path.exists():
            write_private(path, secrets.token_hex(16))
        return path.read_text()

    def _climb(self, assignment: Assignment) -> Path:
        return self.root / "climbs" / assignment.climb

    def repository(self, assignment: Assignment) -> Git:
        return Git(self._climb(assignment) / "code.git")

    def run_slots(self, assignment: Assignment) -> list[int]:
        """The slots in which this climb's runs have a folder. The agent's commands have slots like `shell-0`."""
        return sorted(int(path.name.removeprefix("slot-")) for path in self._climb(assignment).glob("slot-[0-9]*"))

    def work_tree(self, assignment: Assignment, slot: int | str) -> WorkTree:
        levels_above = max((path.split("/").count("..") for path in assignment.data), default=0)
        return WorkTree(self._climb(assignment) / f"slot-{slot}", self.repository(assignment), levels_above)

    def environment(self, assignment: Assignment, slot: int | str) -> SlotEnvironment:
        folder = self._climb(assignment) / f"slot-{slot}"
        return SlotEnvironment(self.root, folder, self.repository(assignment), assignment.commit)

    def shared_prep(self, assignment: Assignment) -> SharedPrep:
        return shared_prep(self._climb(assignment) / "prep.json")

    def data_dir(self, assignment: Assignment) -> Path:
        path = self._climb(assignment) / "data"
        path.mkdir(parents=True, exist_ok=True)
        return path

    def data_links(self, assignment: Assignment) -> dict[str, Path]:
        """What each `--data` path points at. A name with a suffix is taken for a file, which prep may yet create."""
        own = {path: self.local_data.get((assignment.project, path)) for path in sorted(assignment.data)}
        folder = self.data_dir(assignment)
        return {path: place_for(copy or folder / path.replace("../", "above/")) for path, copy in own.items()}

    def resume_dir(self, assignment: Assignment) -> Path:
        """A run's own folder, for all of its attempts. The nodes of a cluster that share a home also share these."""
        return self.resume_dirs / assignment.run

    def cache(self, assignment: Assignment) -> Cache:
        key = digest(assignment.commit, assignment.prep_command, assignment.run_command)[:16]
        return Cache(self._climb(assignment) / "caches" / key, assignment.cache)
