"""Child processes that do not outlive their parent."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

_PR_SET_PDEATHSIG = 1


def python_module(module: str, *args: str) -> list[str]:
    """The command for `python -m`, with -P so that the working directory cannot shadow an import."""
    return [sys.executable, "-P", "-m", module, *args]


def spawn(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a child in its own session, so that Ctrl-C reaches only the parent, which then stops it cleanly."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    on_orphaned = (lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)) if prctl else None
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=on_orphaned, **options
    )


def stop(children: Iterable[subprocess.Popen[bytes]], grace_s: float) -> None:
    """Send each child TERM, wait up to `grace_s`, and then kill whatever is left of its process group."""
    children = list(children)
    for child in children:
        child.terminate()
    deadline = time.monotonic() + grace_s
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(max(0, deadline - time.monotonic()))
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
