"""What a launcher needs of a scheduler or a cloud, and how their commands are run."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from autolab.common import children
from autolab.common.errors import Refused
from autolab.common.protocol import ProviderState
from autolab.common.text import plain


@dataclass(frozen=True)
class Order:
    name: str
    node: str
    join_token: str


@dataclass(frozen=True)
class ListedMachine:
    state: ProviderState
    reason: str = ""


class Provider(Protocol):
    """A scheduler or a cloud. Each method raises `Refused` if it fails."""

    def up(self, order: Order) -> None:
        """Launch a machine. Even if this fails, the machine may exist."""

    def list(self, prefix: str) -> dict[str, ListedMachine]: ...

    def down(self, name: str) -> None: ...


def require(program: str, advice: str) -> None:
    if shutil.which(program) is None:
        raise Refused(f"{program} is not on this machine's PATH. {advice}")


def run(command: Sequence[str], env: Mapping[str, str], timeout_s: float) -> str:
    what = " ".join(command[:2] if command[1].isalpha() else command[:1])
    try:
        process = children.spawn(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise Refused(f"{what} could not be started: {error.strerror}.") from error
    try:
        output, errors = process.communicate(timeout=timeout_s)
    except subprocess.TimeoutExpired as error:
        children.stop([process], grace_s=5)
        raise Refused(f"{what} had not answered after {timeout_s:g} s.") from error
    if process.returncode:
        raise Refused(f"{what} failed: {error_line(errors) or error_line(output) or f'status {process.returncode}.'}")
    return output.decode(errors="replace")


def error_line(output: bytes) -> str:
    lines = [line.strip() for line in plain(output[-4000:].decode(errors="replace")).splitlines() if line.strip()]
    return f"{' '.join(lines[-2:])[-500:].rstrip('.')}." if lines else ""
