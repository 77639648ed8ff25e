"""Runs one command of a run, and owns its processes, its log and its deadline.

This file is a program of its own: `python -I -S supervisor.py FOLDER`. It uses only the standard library, needs neither
the daemon nor the server, and keeps its state in FOLDER:

    order.json   what to run; written by the daemon
    alive        locked for as long as the supervisor lives
    stop         why the command should end early; written by the daemon
    began.json   written before the command starts
    exit.json    written once the command and all its descendants have ended
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

POLL_S = 0.1
_PR_SET_CHILD_SUBREAPER = 36


def parents() -> dict[int, int]:
    """Every process's parent. On Linux a zombie counts, since its other threads may still hold a GPU's memory."""
    if not Path("/proc/self/stat").exists():
        with subprocess.Popen(["ps", "-A", "-o", "pid=,ppid=,stat="], stdout=subprocess.PIPE, text=True) as ps:
            rows = [line.split() for line in ps.stdout or ()]
        return {int(pid): int(parent) for pid, parent, state in rows if state[0] != "Z" and int(pid) != ps.pid}
    found = {}
    for process in os.scandir("/proc"):
        with contextlib.suppress(OSError, ValueError):
            pid = int(process.name)
            found[pid] = int(Path(process, "stat").read_bytes().rpartition(b")")[2].split()[1])
    return found


class Family:
    """The supervisor's descendants. A process group would miss some: torchrun gives each rank its own."""

    def __init__(self) -> None:
        # On Linux an orphan becomes our child, so none can slip away. Elsewhere we can only keep looking.
        self.adopts_orphans = (
            sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        )
        self.known: set[int] = set()

    def look(self) -> set[int]:
        parent_of = parents()
        family = {os.getpid(), *(self.known & parent_of.keys())}
        while children := {pid for pid, parent in parent_of.items() if parent in family} - family:
            family |= children
        self.known = family - {os.getpid()}
        return self.known

    def end(self, grace_s: float) -> None:
        """TERM, a grace period, then KILL. One that is stuck in the kernel is given up on after as long again."""
        started, asked = time.monotonic(), set[int]()
        while (alive := self.look()) and (waited_s := time.monotonic() - started) < 2 * grace_s + 5:
            for pid in alive if waited_s > grace_s else alive - asked:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL if waited_s > grace_s else signal.SIGTERM)
            asked |= alive
            time.sleep(0.02)
            reap()


def reap(child: int = 0) -> int | None:
    """Collect every child that has ended, adopted ones too. Returns the exit code of `child` if it was among them."""
    exit_code = None
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                exit_code = os.waitstatus_to_exitcode(ended[1])
    return exit_code


def watch(folder: Path, child: int, family: Family, timeout_s: float, signals: int) -> tuple[str, int | None]:
    deadline = time.monotonic() + timeout_s
    while (exit_code := reap(child)) is None:
        if (folder / "stop").exists():
            return (folder / "stop").read_text(), None
        if time.monotonic() > deadline:
            return "timed_out", None
        if not family.adopts_orphans:
            family.look()
        if select.select([signals], [], [], POLL_S)[0] and signal.SIGTERM in os.read(signals, 1024):
            return "interrupted", None
    return "exited", exit_code


def listen_for_signals() -> int:
    """A descriptor that becomes readable when a child ends or we are told to."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return readable


def save(path: Path, **facts: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(facts))
    draft.replace(path)


def supervise(folder: Path) -> None:
    order = json.loads((folder / "order.json").read_text())
    family, signals, log_path = Family(), listen_for_signals(), Path(order["log"])
    with log_path.open("ab") as log:
        save(folder / "began.json", log_offset=log.tell())
        started_at = time.time()
        child = subprocess.Popen(
            ["sh", "-c", order["command"]],
            cwd=order["cwd"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,  # So that a script's `kill 0` does not reach us.
        )
    try:
        reason, exit_code = watch(folder, child.pid, family, order["timeout_s"], signals)
        finished_at = time.time()
    finally:
        family.end(order["grace_s"])
    save(folder / "exit.json", reason=reason, exit_code=exit_code, started_at=started_at, finished_at=finished_at)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))
