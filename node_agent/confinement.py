"""The command line and environment that a run's command starts with, under `--wrap` if there is one."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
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
        return ["bwrap", *_bubblewrap_options(places), *shell]
    return wrapped(shell, wrap)


def wrapped(command: list[str], wrap: str) -> list[str]:
    return ["sh", "-c", f'{wrap} "$@"', "sh", *command] if wrap else command


def private_paths() -> set[Path]:
    """AutoLab's own state, and the logins and sockets of other programs."""
    return {path.expanduser().resolve() for path in (autolab_home(), logins_path().parent, *map(Path, _PRIVATE))}


def _bubblewrap_options(places: Places) -> Iterator[str]:
    """There is no --die-with-parent: it would turn the TERM that bwrap gets into a KILL for the run."""
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    yield from ("--unshare-pid", "--unshare-ipc", "--new-session", "--cap-drop", "ALL")
    for device in (each for name in ("nvidia*", "kfd", "dri", "infiniband") for each in Path("/dev").glob(name)):
        yield from ("--dev-bind", str(device), str(device))
    for path in sorted(filter(os.path.exists, private_paths()), reverse=True):
        yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))
    places.scratch.mkdir(exist_ok=True)
    yield from ("--bind", str(places.scratch), "/tmp", "--setenv", "TMPDIR", "/tmp")
    # A link within the data folder was made by a run, so its target must not become writable.
    own_copies = [path for path in places.linked if not path.is_relative_to(places.data)]
    for path in places.read_only:  # These come first, since one may be around the work tree.
        yield from ("--ro-bind", str(path), str(path))
    optional = filter(None, [places.shell_records, places.resume])
    for path in (places.work, places.output, places.data, *own_copies, *places.own, *optional):
        yield from ("--bind", str(path), str(path))
    for variable, folder in (("XDG_CACHE_HOME", ".cache"), ("TRITON_CACHE_DIR", ".cache/triton")):
        yield from ("--setenv", variable, str(places.data / folder))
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
