"""Runs one command of a run, and owns its processes, its log and its deadline.

This file is a program of its own: `python -I -S supervisor.py`. It uses only the standard library. Once the daemon has
sent its order over standard input it needs neither the daemon nor the server. Its state is in the order's folder:

    alive        locked for as long as the supervisor lives
    stop         why the command should end early; written by the daemon
    read         how much of a long log the daemon has read; the command's output waits while it is far ahead of that
    began.json   written before the command starts
    exit.json    written once the command and all its descendants have ended
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

POLL_S = 0.1
WEIGH_EVERY_S = 2
MOST_UNREAD_BYTES = 64 * 1024**2
READER_GONE_AFTER_S = 10
LARGEST_PIPE_BYTES = 1024**2
_PR_SET_CHILD_SUBREAPER = 36


def processes() -> dict[int, tuple[int, int]]:
    """Each process's parent and resident bytes, by pid. On Linux zombies count, since their threads may hold a GPU."""
    if not Path("/proc/self/stat").exists():
        with subprocess.Popen(["ps", "-A", "-o", "pid=,ppid=,rss=,stat="], stdout=subprocess.PIPE, text=True) as ps:
            rows = [line.split() for line in ps.stdout or ()]
        alive = [map(int, row[:3]) for row in rows if row[3][0] != "Z" and int(row[0]) != ps.pid]
        return {pid: (parent, kilobytes * 1024) for pid, parent, kilobytes in alive}
    found = {}
    for process in os.scandir("/proc"):
        with contextlib.suppress(OSError, ValueError, IndexError):
            pid, facts = int(process.name), Path(process, "stat").read_bytes().rpartition(b")")[2].split()
            found[pid] = int(facts[1]), int(facts[21]) * resource.getpagesize()
    return found


class ProcessTree:
    """The supervisor's descendants. A process group would miss some: torchrun gives each rank its own."""

    def __init__(self) -> None:
        # On Linux a subreaper inherits orphaned descendants, so none is missed. Elsewhere we have to poll.
        self.adopts_orphans: bool = (
            sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        )
        self.known: set[int] = set()
        self.resident_bytes = self._peak_bytes = 0

    def look(self) -> set[int]:
        all_processes = processes()
        family = {os.getpid(), *(self.known & all_processes.keys())}
        while children := {pid for pid, (parent, _) in all_processes.items() if parent in family} - family:
            family |= children
        self.known = family - {os.getpid()}
        self.resident_bytes = sum(all_processes[pid][1] for pid in self.known)
        self._peak_bytes = max(self._peak_bytes, self.resident_bytes)
        return self.known

    def is_gone(self) -> bool:
        """Whether no descendant is left, without scanning every process.

        Only a subreaper can tell; others get False.
        """
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return self.adopts_orphans
        return False

    def peak_mb(self) -> float:
        """Peak memory: the largest sampled total, or the kernel's peak for any one process if that is more."""
        largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return round(max(self._peak_bytes, largest) / 1024**2, 1)

    def end(self, grace_s: float) -> None:
        """Send TERM, and KILL after `grace_s`. Give up on a process stuck in the kernel after `grace_s` + 5 more."""
        started, terminated = time.monotonic(), set[int]()
        while (
            not self.is_gone() and (alive := self.look()) and (waited_s := time.monotonic() - started) < 2 * grace_s + 5
        ):
            # A process started during clean-up, as to save a checkpoint, gets no TERM until the earlier ones exit.
            to_terminate = set() if alive & terminated else alive
            for pid in alive if waited_s > grace_s else sorted(to_terminate):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL if waited_s > grace_s else signal.SIGTERM)
            terminated |= to_terminate
            time.sleep(0.02)
            reap()


class Output(threading.Thread):
    """Copies a command's output from a pipe to the log.

    The command does not get the file itself, since `echo > /dev/stderr` would open that again and empty it.
    """

    def __init__(self, pipe: int, log: Path) -> None:
        super().__init__(daemon=True)
        self._pipe, self._log = pipe, log
        self._may_flow, self._is_over = threading.Event(), False
        self._may_flow.set()
        self.was_paused = self.has_failed = False

    def run(self) -> None:
        try:
            with self._log.open("ab") as log:
                for chunk in self._chunks():
                    log.write(chunk)
                    log.flush()
        except OSError:
            self.has_failed = True
        os.close(self._pipe)

    def _chunks(self) -> Iterator[bytes]:
        """One read after the end empties the pipe. A process that has escaped us may hold it open for ever."""
        is_last = False
        while not is_last and self._may_flow.wait():
            is_last = self._is_over
            if select.select([self._pipe], [], [], 0 if is_last else POLL_S)[0]:
                if not (chunk := os.read(self._pipe, LARGEST_PIPE_BYTES)):
                    return
                yield chunk

    def pause(self, is_paused: bool) -> None:
        """The command then waits as soon as it has filled the pipe."""
        self.was_paused |= is_paused
        if is_paused:
            self._may_flow.clear()
        else:
            self._may_flow.set()

    def finish(self) -> None:
        self._is_over = True
        self.join()


def reap(child: int = 0) -> int | None:
    """Collect every child that has ended, adopted ones too. Returns the exit code of `child` if it was among them."""
    exit_code = None
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                exit_code = os.waitstatus_to_exitcode(ended[1])
    return exit_code


def outruns_reader(folder: Path, log: Path) -> bool:
    """Whether the command prints faster than the daemon reads. It never waits for a daemon that is not reading."""
    try:
        is_reading = (folder / "read").stat().st_mtime > time.time() - READER_GONE_AFTER_S
        return is_reading and log.stat().st_size - int((folder / "read").read_text()) > MOST_UNREAD_BYTES
    except (OSError, ValueError):
        return False


def broken_limit(order: dict[str, Any], family: ProcessTree) -> str:
    """Which of its limits a command has passed, if it has any. They protect the runs beside it."""
    if not (limits := order.get("limits")):
        return ""
    disk = os.statvfs(order["cwd"])
    broken = {
        "too_many_processes": len(family.look()) > limits["processes"],
        "out_of_memory": family.resident_bytes > limits["memory_bytes"],
        "too_much_output": Path(order["log"]).stat().st_size > limits["log_bytes"],
        "out_of_disk": disk.f_bavail * disk.f_frsize < limits["free_bytes"],
    }
    return next((name for name, is_broken in broken.items() if is_broken), "")


def give_way(limits: dict[str, int]) -> None:
    """Have this process, and all that it starts, yield the CPU to runs and be killed before them if memory runs out."""
    os.nice(10)
    most_bytes = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    if most_bytes == resource.RLIM_INFINITY or most_bytes > limits["file_bytes"]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits["file_bytes"], limits["file_bytes"]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def watch(
    folder: Path,
    child: int,
    family: ProcessTree,
    timeout_s: float,
    signals: int,
    must_end: Callable[[], str] = str,
) -> tuple[str, int | None]:
    deadline, look_at = time.monotonic() + timeout_s, time.monotonic() + WEIGH_EVERY_S / 2
    while (exit_code := reap(child)) is None:
        if (folder / "stop").exists():
            return (folder / "stop").read_text(), None
        if time.monotonic() > deadline:
            return "timed_out", None
        if not family.adopts_orphans or time.monotonic() > look_at:
            family.look()
            look_at = time.monotonic() + WEIGH_EVERY_S
        if is_told_to_end(signals, POLL_S):
            return "interrupted", None
        if (exit_code := reap(child)) is not None:
            break
        if reason := must_end():
            return reason, None
    # A scheduler or a shutdown sends TERM to every process, in any order. So if TERM ended the command, wait a second
    # for our own before calling it a crash.
    wait_until = time.monotonic() + (1 if exit_code in (-signal.SIGTERM, 128 + signal.SIGTERM) else 0)
    while not is_told_to_end(signals, max(0, wait_until - time.monotonic())):
        if time.monotonic() >= wait_until:
            return "exited", exit_code
    return "interrupted", None


def is_told_to_end(signals: int, within_s: float) -> bool:
    return bool(select.select([signals], [], [], within_s)[0]) and signal.SIGTERM in os.read(signals, 1024)


def listen_for_signals() -> int:
    """A file descriptor that becomes readable on SIGCHLD or SIGTERM."""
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


def await_order() -> dict[str, Any]:
    """Read the order from the daemon. It comes with two descriptors: the lock, held until we exit, and our stderr."""
    connection = socket.socket(fileno=sys.stdin.fileno())
    _, descriptors, *_ = socket.recv_fds(connection, 1, 2)
    connection.detach()  # Keep the socket open: the daemon takes its closing to mean that we have exited.
    if not descriptors:
        sys.exit()
    os.dup2(descriptors[1], sys.stderr.fileno())
    return dict(json.load(sys.stdin.buffer))


def supervise(family: ProcessTree, order: dict[str, Any]) -> None:
    folder, signals, log_path = Path(order["folder"]), listen_for_signals(), Path(order["log"])
    with log_path.open("ab") as log:
        save(folder / "began.json", log_offset=log.tell())
    started_at, (readable, writable) = time.time(), os.pipe()
    child = subprocess.Popen(
        order["command"],
        cwd=order["cwd"],
        env=order["env"],
        stdin=subprocess.DEVNULL,
        stdout=writable,
        stderr=writable,
        process_group=0,  # So that a script's `kill 0` does not reach us.
        preexec_fn=(lambda: give_way(order["limits"])) if "limits" in order else None,
    )
    os.close(writable)
    output = Output(readable, log_path)
    output.start()

    def enforce_limits() -> str:
        output.pause(outruns_reader(folder, log_path))
        return "out_of_disk" if output.has_failed else broken_limit(order, family)

    try:
        reason, exit_code = watch(folder, child.pid, family, order["timeout_s"], signals, enforce_limits)
        finished_at = time.time()
    finally:
        output.pause(False)
        family.end(order["grace_s"])
        output.finish()
    if output.has_failed:  # The score may be among what is missing.
        reason, exit_code = "out_of_disk", None
    times = {"started_at": started_at, "finished_at": finished_at, "was_paused": output.was_paused}
    save(folder / "exit.json", reason=reason, exit_code=exit_code, peak_memory_mb=family.peak_mb(), **times)


if __name__ == "__main__":
    supervise(ProcessTree(), await_order())
    os._exit(0)  # Skip Python's clean-up, since the slot is waiting for this process to exit.
