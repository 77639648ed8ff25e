"""The daemon's handle on one supervised command. It can be rebuilt from its folder after a restart."""

import contextlib
import fcntl
import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from autolab.common.home import write_private
from autolab.node_agent import standby

GRACE_S = 10


@dataclass(frozen=True)
class Exit:
    reason: str
    """exited, timed_out, diverged, stopped_early, interrupted, a broken limit, or vanished (no result was left)."""
    exit_code: int | None = None
    started_at: float | None = None
    finished_at: float | None = None
    peak_memory_mb: float | None = None
    hidden_crash: str = ""
    """The program that crashed and gave `exit_code`, if the shell itself carried on and exited with 0."""
    was_paused: bool = False
    """Whether it had to wait for its output to be read."""


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder, self.shell_records = folder, folder / "shell"
        self.supervisor: standby.Supervisor | None = None
        """None before the command starts, or if an earlier daemon started it."""

    @property
    def has_begun(self) -> bool:
        return self._is_alive() or (self.folder / "began.json").exists()

    @property
    def began_at(self) -> float:
        """The present time, until the command has started."""
        try:
            return (self.folder / "began.json").stat().st_mtime
        except FileNotFoundError:
            return time.time()

    @property
    def elapsed_s(self) -> float:
        return time.time() - self.began_at

    @property
    def log_offset(self) -> int | None:
        """Where in the run's log this command's output starts."""
        try:
            return int(json.loads((self.folder / "began.json").read_text())["log_offset"])
        except FileNotFoundError:
            return None

    def begin(
        self,
        command: list[str],
        cwd: Path,
        env: Mapping[str, str],
        log: Path,
        timeout_s: float,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        """`limits` are for the agent's commands. `supervisor.broken_limit` lists them."""
        self.folder.mkdir(exist_ok=True)
        order: dict[str, object] = {"folder": str(self.folder), "command": command, "cwd": str(cwd), "log": str(log)}
        order |= {"env": {**env, "AUTOLAB_STAGE": str(self.folder)}, "timeout_s": timeout_s, "grace_s": GRACE_S}
        order |= {"limits": limits, "grace_s": 0} if limits else {}
        # The locked file is sent with the order, so a supervisor that has its order always holds the lock.
        with (self.folder / "alive").open("w") as alive, (self.folder / "errors").open("w") as errors:
            fcntl.flock(alive, fcntl.LOCK_EX)
            self.supervisor = standby.take()
            self.supervisor.give(order, [alive.fileno(), errors.fileno()])

    def wait(self, timeout_s: float) -> Exit | None:
        """How the command ended, or None if it is still going after this long."""
        if self.supervisor:
            has_ended = self.supervisor.ends_within(timeout_s)
        else:
            time.sleep(timeout_s if self._is_alive() else 0)
            has_ended = not self._is_alive()
        if not has_ended:
            return None
        try:
            return Exit(**json.loads((self.folder / "exit.json").read_text()))
        except FileNotFoundError:
            self._kill_strays()
            return Exit("vanished")

    @property
    def stop_detail(self) -> str:
        return (self.folder / "stop-detail").read_text()

    def stop(self, reason: str, detail: str = "") -> None:
        if not (self.folder / "stop").exists():
            if detail:
                write_private(self.folder / "stop-detail", detail)
            write_private(self.folder / "stop", reason)

    def clear(self) -> None:
        """Forget a command that has ended, so that it can begin again."""
        shutil.rmtree(self.folder)
        self.supervisor = None

    def _is_alive(self) -> bool:
        try:
            with (self.folder / "alive").open() as alive:
                fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _kill_strays(self) -> None:
        """Kill the processes of a supervisor that has died. They are found by AUTOLAB_STAGE in their environment."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("AUTOLAB_STAGE") == str(self.folder):
                    process.kill()
