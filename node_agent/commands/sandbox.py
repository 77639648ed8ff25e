"""The command line that confines a command: bubblewrap where it works, and otherwise Landlock."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autolab.common.protocol import Confinement
from autolab.node_agent.commands import landlock
from autolab.node_agent.confinement import gpu_devices

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys", "/nix/store")))
_DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom"))


@dataclass(frozen=True)
class Sandbox:
    """What a command may touch. Where a readable path and a hidden one are inside each other, the inner one counts."""

    tree: Path
    """The working directory, which is writable."""
    temporary: Path
    """The other writable folder. It holds the command's `tmp`, and its home."""
    readable: Collection[Path]
    hidden: Collection[Path] = ()
    has_network: bool = False
    has_gpus: bool = False
    writable: Collection[Path] = ()
    """A coding agent's own settings."""
    ports: Collection[int] = ()
    """The TCP ports that Landlock allows with no network. Under bubblewrap, the caller listens inside instead."""

    def make_temporary_folders(self) -> Path:
        """Returns the home."""
        for name in ("tmp", "shm", "home"):
            (self.temporary / name).mkdir(parents=True, exist_ok=True)
        return self.temporary / "home"

    def command_line(self, confinement: Confinement, command: Sequence[str]) -> list[str]:
        self.make_temporary_folders()
        if confinement == Confinement.BUBBLEWRAP:
            return [shutil.which("bwrap") or "bwrap", *map(str, self._bubblewrap_options()), *command]
        return [*landlock.command_line(self._landlock_rules(), self.temporary.with_name("landlock.json")), *command]

    @cached_property
    def _rules(self) -> dict[Path, bool]:
        """Whether each real path is readable, outermost first. Rules that change nothing are left out."""
        wanted = dict.fromkeys(_existing(self.readable), True) | dict.fromkeys(_existing(self.hidden), False)
        rules: dict[Path, bool] = {}
        for path in sorted(wanted):
            if wanted[path] != _is_readable(path, rules):
                rules[path] = wanted[path]
        return rules

    @property
    def _gpu_devices(self) -> list[Path]:
        return gpu_devices(has_network=self.has_network) if self.has_gpus else []

    def _bubblewrap_options(self) -> Iterator[str | Path]:
        yield from ("--unshare-all", *["--share-net"] * self.has_network, "--die-with-parent", "--new-session")
        yield from ("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev")
        yield from ("--bind", self.temporary / "shm", "/dev/shm", "--bind", self.temporary / "tmp", "/tmp")
        for device in self._gpu_devices:
            yield from ("--dev-bind", device, device)
        emptied = [path for path, is_readable in self._rules.items() if not is_readable and path.is_dir()]
        for path, is_readable in self._rules.items():
            yield from (
                ("--tmpfs", path) if path in emptied else ("--ro-bind", path if is_readable else os.devnull, path)
            )
        links = dict(link for path in (*self.readable, *self.writable) for link in _links_on_the_way(path))
        for link in (link for link in sorted(links) if not _is_readable(link, self._rules)):
            yield from ("--symlink", links[link], link)
        for path in (*_existing(self.writable), self.tree, self.temporary):
            yield from ("--bind", path, path)
        for path in (*emptied, Path("/dev"), Path("/")):
            yield from ("--remount-ro", path)
        yield from ("--chdir", self.tree)

    def _landlock_rules(self) -> dict[str, object]:
        """Landlock can only allow. So a folder that holds something hidden is replaced by the rest of its entries."""
        hidden = [path for path, is_readable in self._rules.items() if not is_readable]
        roots = [path for path, is_readable in self._rules.items() if is_readable]
        # The right to list a folder covers all the folders in it, so it is given only where none of those is hidden.
        above_files, above_folders = (
            {parent for path in hidden if path.is_dir() == is_dir for parent in path.parents} for is_dir in (0, 1)
        )
        threads = [Path("/proc")] * self.has_gpus  # CUDA names its threads there, and fails with 304 if it cannot.
        return {
            "read": [Path("/proc"), *(part for root in roots for part in parts_around(root, hidden))],
            "list": [folder for folder in above_files - above_folders if _is_readable(folder, self._rules)],
            "write": [self.tree, self.temporary, *_existing(self.writable), *_DEVICES, *self._gpu_devices, *threads],
            "network": self.has_network,
            "ports": [] if self.has_network else list(self.ports),
        }


def parts_around(path: Path, hidden: Collection[Path]) -> Iterator[Path]:
    """The fewest paths that together hold everything under `path`, except for what is hidden."""
    inside = [each for each in hidden if each.is_relative_to(path)]
    if not inside:
        yield path
    elif path not in inside:
        on_the_way = {each.parts[len(path.parts)] for each in inside}
        with contextlib.suppress(OSError):
            for entry in sorted(path.iterdir()):
                yield from parts_around(entry, inside) if entry.name in on_the_way else [entry]


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    return (path.resolve() for path in paths if os.path.exists(path))  # noqa: PTH110 - It never raises.


def _is_readable(path: Path, rules: dict[Path, bool]) -> bool:
    return next((rules[above] for above in (path, *path.parents) if above in rules), False)


def _links_on_the_way(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each symbolic link that opening `path` follows, with its target. The sandbox's empty root must have them too."""
    if os.path.exists(path):  # noqa: PTH110 - This also rules out a loop of links.
        for above in (each for each in (path, *path.parents) if each.is_symlink()):
            link, target = above.parent.resolve() / above.name, above.readlink()
            yield link, target
            yield from _links_on_the_way(link.parent / target)


def best_confinement() -> Confinement | None:
    """The first sandbox that runs a command on this machine. bubblewrap often cannot, inside a container."""
    choices = [Confinement.BUBBLEWRAP] * bool(shutil.which("bwrap"))
    choices += [Confinement.LANDLOCK] * (landlock.abi_version() >= landlock.OLDEST_ABI)
    with tempfile.TemporaryDirectory(prefix="autolab-") as name:
        sandbox = Sandbox(Path(name).resolve(), Path(name, "temporary").resolve(), SYSTEM)
        for choice in choices:
            command = sandbox.command_line(choice, ["/bin/sh", "-c", "true"])
            if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0:
                return choice
    return None
