"""The daemon's handle on one supervised command. It can be rebuilt from its folder after a restart."""

import contextlib
import fcntl
import json
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from autolab.common.home import write_private

GRACE_S = 10
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


@dataclass(frozen=True)
class Exit:
    reason: str
    """exited, timed_out, diverged, interrupted, or vanished along with its supervisor."""
    exit_code: int | None = None
    started_at: float | None = None
    finished_at: float | None = None
    peak_memory_mb: float | None = None


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._supervisor: subprocess.Popen[bytes] | None = None

    @property
    def has_begun(self) -> bool:
        return self._is_alive() or (self.folder / "began.json").exists()

    @property
    def log_offset(self) -> int | None:
        """Where in the run's log this command's output starts."""
        try:
            return int(json.loads((self.folder / "began.json").read_text())["log_offset"])
        except FileNotFoundError:
            return None

    def begin(self, command: list[str], cwd: Path, env: Mapping[str, str], log: Path, timeout_s: float) -> None:
        self.folder.mkdir(exist_ok=True)
        order = {"command": command, "cwd": str(cwd), "log": str(log), "timeout_s": timeout_s, "grace_s": GRACE_S}
        (self.folder / "order.json").write_text(json.dumps(order))
        # The supervisor inherits this lock, so there is no moment at which it lives and does not hold it.
        with (self.folder / "alive").open("w") as alive, (self.folder / "errors").open("w") as errors:
            fcntl.flock(alive, fcntl.LOCK_EX)
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_SUPERVISOR), str(self.folder)],
                env={**env, "AUTOLAB_STAGE": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                pass_fds=[alive.fileno()],
                start_new_session=True,
            )

    def wait(self, timeout_s: float) -> Exit | None:
        """How the command ended, or None if it is still going after this long."""
        deadline = time.monotonic() + timeout_s
        while self._is_alive():
            if time.monotonic() > deadline:
                return None
            time.sleep(0.01)
        if self._supervisor:
            self._supervisor.wait()
        try:
            return Exit(**json.loads((self.folder / "exit.json").read_text()))
        except FileNotFoundError:
            self._kill_strays()
            return Exit("vanished")

    def stop(self, reason: str) -> None:
        if not (self.folder / "stop").exists():
            write_private(self.folder / "stop", reason)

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
        """With the supervisor gone, its descendants are known only by the mark in their environment."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("AUTOLAB_STAGE") == str(self.folder):
                    process.kill()
