"""A pool of supervisors started in advance, since starting Python is the slowest part of the gap between runs."""

import json
import os
import select
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from autolab.common.keys import KEPT_FROM_RUNS

MAX_WAITING = 2
_PROGRAM = Path(__file__).with_name("supervisor.py")


class Supervisor:
    """A supervisor process. It waits to be sent a command, and exits if the daemon exits first."""

    def __init__(self) -> None:
        self._socket, far_end = socket.socketpair()
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_PROGRAM)],
                env={name: value for name, value in os.environ.items() if name not in KEPT_FROM_RUNS},
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def give(self, order: Mapping[str, object], descriptors: Sequence[int]) -> None:
        socket.send_fds(self._socket, [b" "], descriptors)
        self._socket.sendall(json.dumps(order).encode())
        self._socket.shutdown(socket.SHUT_WR)

    def ends_within(self, timeout_s: float) -> bool:
        if self.process.returncode is None:
            hang_up = select.poll()
            hang_up.register(self._socket, select.POLLIN)
            if not hang_up.poll(1000 * timeout_s):
                return False
        self.close()
        return True

    def close(self) -> None:
        self._socket.close()
        self.process.wait()


_waiting: deque[Supervisor] = deque()


def start_one() -> None:
    if len(_waiting) < MAX_WAITING:
        _waiting.append(Supervisor())


def take() -> Supervisor:
    while supervisor := _next():
        if not supervisor.ends_within(0):
            return supervisor
    return Supervisor()


def dismiss_all() -> None:
    while supervisor := _next():
        supervisor.close()


def _next() -> Supervisor | None:
    try:
        return _waiting.popleft()
    except IndexError:
        return None
