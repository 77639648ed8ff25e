"""Choosing the sandbox for runs: the first in which a command runs, and in which CUDA starts if it does outside.

`nvidia-smi` is no test of that, since it can pass while CUDA fails.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.protocol import Confinement
from autolab.node_agent import hardware
from autolab.node_agent.commands import landlock
from autolab.node_agent.confinement import Places
from autolab.node_agent.confining import recipes
from autolab.node_agent.confining.policy import Policy

TIMEOUT_S = 60
_START_CUDA = [sys.executable, "-I", "-S", "-c", "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"]
_START_NOTHING = ["/bin/sh", "-c", "echo 0"]


def best_sandbox(gpus: Sequence[str], wanted: Confinement | None = None) -> Confinement:
    """Raises Refused with what is wrong with each."""
    variables = os.environ | hardware.variables_for(gpus)
    # Trying it outside first also makes /dev/nvidia-uvm, which the driver cannot create from inside a sandbox.
    test = _START_CUDA if gpus and _answer_of(_START_CUDA, variables) == "0" else _START_NOTHING
    problems = []
    for sandbox in [wanted] if wanted else [Confinement.BUBBLEWRAP, Confinement.LANDLOCK]:
        if not (problem := _why_absent(sandbox) or _why_it_fails(sandbox, test, variables)):
            return sandbox
        problems.append(problem)
    raise Refused(" ".join(problems))


def _why_absent(sandbox: Confinement) -> str:
    if sandbox == Confinement.BUBBLEWRAP:
        return "" if shutil.which("bwrap") else "bubblewrap is not installed."
    return (
        "" if landlock.abi_version() >= landlock.OLDEST_ABI else "Landlock needs Linux 6.2 or later, with it enabled."
    )


def _why_it_fails(sandbox: Confinement, test: list[str], variables: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory(prefix="autolab-") as name:
        folder = Path(name).resolve()
        places = Places(folder, folder, folder, folder / "tmp")
        command = recipes.confined(test, places, Policy(sandbox), has_gpus=test is _START_CUDA)
        answer = _answer_of(command, variables)
        recipes.clean_up(places.scratch)
    if answer.isdigit():
        return "" if answer == "0" else f"Under {sandbox}, CUDA fails to start with error {answer}."
    return f"{sandbox} fails here: {answer.rstrip('.')}."


def _answer_of(command: list[str], variables: dict[str, str]) -> str:
    """What it printed, or else its last line of errors."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=TIMEOUT_S
        )
        return done.stdout.strip() or done.stderr.strip().rpartition("\n")[2] or "it printed nothing"
    return f"no answer in {TIMEOUT_S} s"
