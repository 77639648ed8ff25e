"""A confined run's command line. It reads all but the logins, writes only to its own places, and has the network."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from autolab.common.digests import digest
from autolab.common.protocol import Confinement
from autolab.node_agent import confinement
from autolab.node_agent.commands import landlock
from autolab.node_agent.commands.sandbox import parts_around
from autolab.node_agent.confinement import Places
from autolab.node_agent.confining.policy import Policy

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


def confined(command: Sequence[str], places: Places, policy: Policy, *, has_gpus: bool) -> list[str]:
    if policy.sandbox == Confinement.BUBBLEWRAP:
        options = confinement.bubblewrap_options(places, policy.hidden, policy.readable, policy.writable)
        return ["bwrap", *options, *command]
    places.scratch.mkdir(exist_ok=True)
    start = landlock.command_line(_landlock_rules(places, policy, has_gpus), places.scratch.with_name("landlock.json"))
    return [*start, "env", f"TMPDIR={_short_name_for(places.scratch)}", *command]


def _landlock_rules(places: Places, policy: Policy, has_gpus: bool) -> dict[str, object]:
    hidden = list(filter(os.path.exists, policy.hidden))
    allowed = (part for path in policy.writable for part in parts_around(path, hidden))
    own = (path.resolve() for path in (*places.writable, places.scratch))
    return {
        "read": [*parts_around(Path("/"), hidden), *policy.readable, *(path.resolve() for path in places.read_only)],
        "list": [],
        "write": [*own, *allowed, *_devices(has_gpus)],
        "network": True,
        "ports": [],
        "filter_calls": False,  # Data loaders and CUDA need Unix sockets, and launchers signal their workers.
    }


def _devices(has_gpus: bool) -> Iterator[Path]:
    yield from (Path("/dev", name) for name in _DEVICES)
    if has_gpus:
        yield from confinement.gpu_devices()
        yield Path("/proc")  # CUDA names its threads there, and fails with error 304 if it cannot.


def _link_to(scratch: Path) -> Path:
    return Path(tempfile.gettempdir(), f"autolab-{digest(str(scratch))[:12]}")


def _short_name_for(scratch: Path) -> Path:
    """A socket's path may have only 107 bytes, and multiprocessing makes its sockets under TMPDIR."""
    _link_to(scratch).unlink(missing_ok=True)
    _link_to(scratch).symlink_to(scratch)
    return _link_to(scratch)


def clean_up(scratch: Path) -> None:
    with contextlib.suppress(OSError):
        _link_to(scratch).unlink()
