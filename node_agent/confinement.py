"""The command line and environment that a run's command starts with, under `--wrap` if there is one."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.home import autolab_home
from autolab.common.logins import logins_path
from autolab.common.text import plain
from autolab.node_agent.shell import watched

BUBBLEWRAP = "bubblewrap"
_SECRET_PREFIX = "AUTOLAB_SECRET_"
_PRIVATE = [
    *("~/.autolab", "~/.config/autolab", "~/.ssh", "~/.gnupg", "~/.netrc", "~/.git-credentials", "~/.config/gh"),
    *("~/.aws", "~/.azure", "~/.config/gcloud", "~/.kube", "~/.docker", "~/.sky", "~/.cache/huggingface/token"),
    *("~/.bash_history", "~/.zsh_history", "/run/user", "/run/docker.sock", "/run/munge", "/run/postgresql"),
]


@dataclass(frozen=True)
class Places:
    """The folders that a run needs access to."""

    work: Path
    output: Path
    data: Path
    scratch: Path
    linked: Sequence[Path] = ()
    shell_records: Path | None = None
    own: Sequence[Path] = ()
    """Other writable folders, such as the run's Python environment and cache."""
    read_only: Sequence[Path] = ()
    """The folders under AutoLab's home that the run must be able to read."""
    resume: Path | None = None

    @property
    def writable(self) -> list[Path]:
        # A link within the data folder was made by a run, so its target must not become writable.
        own_copies = [path for path in self.linked if not path.is_relative_to(self.data)]
        optional = filter(None, [self.shell_records, self.resume])
        return [self.work, self.output, self.data, *own_copies, *self.own, *optional]

    @property
    def variables(self) -> dict[str, str]:
        named = {"AUTOLAB_WORK_DIR": self.work, "AUTOLAB_OUTPUT_DIR": self.output, "AUTOLAB_DATA_DIR": self.data}
        return {name: str(path) for name, path in (named | {"AUTOLAB_RESUME_DIR": self.resume}).items() if path}


def prefixed_secrets(secrets: Mapping[str, str]) -> dict[str, str]:
    """Prefix the secrets' names until inside the wrapper, or a secret called LD_PRELOAD could take control of it."""
    return {_SECRET_PREFIX + name: value for name, value in secrets.items()}


def command_line(command: str, secrets: Sequence[str], wrap: str, places: Places) -> list[str]:
    unpacking = "".join(f'export {name}="${_SECRET_PREFIX}{name}"; unset {_SECRET_PREFIX}{name}; ' for name in secrets)
    shell = ["sh", "-c", unpacking + (watched(command, places.shell_records) if places.shell_records else command)]
    if wrap == BUBBLEWRAP:
        caches = (f"XDG_CACHE_HOME={places.data}/.cache", f"TRITON_CACHE_DIR={places.data}/.cache/triton")
        return ["bwrap", *bubblewrap_options(places, private_paths()), "env", *caches, *shell]
    return wrapped(shell, wrap)


def wrapped(command: list[str], wrap: str) -> list[str]:
    return ["sh", "-c", f'{wrap} "$@"', "sh", *command] if wrap else command


def private_paths() -> set[Path]:
    """AutoLab's own state, and the logins and sockets of other programs."""
    return {path.expanduser().resolve() for path in (autolab_home(), logins_path().parent, *map(Path, _PRIVATE))}


def gpu_devices(*, has_network: bool = True) -> list[Path]:
    """InfiniBand joins the GPUs of several machines, so it is a way onto the network."""
    names = ["nvidia*", "dxg", "kfd", "dri", *["infiniband"] * has_network]
    return [each for name in names for each in Path("/dev").glob(name)]


def bubblewrap_options(
    places: Places, hidden: Iterable[Path], readable: Sequence[Path] = (), writable: Sequence[Path] = ()
) -> Iterator[str]:
    """There is no --die-with-parent: it would turn the TERM that bwrap gets into a KILL for the run."""
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    yield from ("--unshare-pid", "--unshare-ipc", "--new-session", "--cap-drop", "ALL")
    for device in gpu_devices():
        yield from ("--dev-bind", str(device), str(device))
    places.scratch.mkdir(exist_ok=True)
    yield from ("--bind", str(places.scratch), "/tmp", "--setenv", "TMPDIR", "/tmp")
    existing = filter(os.path.exists, hidden)
    mounts = {path: ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull] for path in existing}
    mounts |= {path: ["--ro-bind", str(path)] for path in readable} | {path: ["--bind", str(path)] for path in writable}
    for path in sorted(mounts):  # An inner path comes after the one around it, and so decides.
        yield from (*mounts[path], str(path))
    for path in places.read_only:  # These come first, since one may be around the work tree.
        yield from ("--ro-bind", str(path), str(path))
    for path in places.writable:
        yield from ("--bind", str(path), str(path))
    yield from ("--chdir", str(places.work))


def check(wrap: str) -> None:
    """Refuse a wrapper that does not run what it is given, before any experiment is blamed for that."""
    with tempfile.TemporaryDirectory(prefix="autolab-") as name:
        folder = Path(name)
        places = Places(folder, folder, folder, folder / "tmp")
        command = command_line("echo wrapped", [], wrap, places)
        try:
            done = subprocess.run(
                command, cwd=folder, env=os.environ | places.variables, stdin=subprocess.DEVNULL, capture_output=True
            )
        except FileNotFoundError as error:
            raise Refused("bwrap is not installed. Install the bubblewrap package.") from error
    if done.returncode or b"wrapped" not in done.stdout.split():
        cause = plain(done.stderr.decode(errors="replace")).strip().partition("\n")[0] or "It printed nothing."
        raise Refused(f"--wrap does not run the command that is put after it. {cause}")
