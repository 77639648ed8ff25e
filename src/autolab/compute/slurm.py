"""Borrowing machines from Slurm, one batch job for each."""

import argparse
import fnmatch
import getpass
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autolab.common.protocol import ProviderState
from autolab.compute.provider import ListedMachine, Order, error_line, require, run
from autolab.compute.script import Recipe, node_script

TIMEOUT_S = 120
_PASSED_ON = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "XDG_*_HOME", "AUTOLAB_HOME"),
    *("LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "CONDA_EXE", "CUDA_HOME"),
    *("HF_HOME", "HF_*_CACHE", "TORCH_HOME", "*_CACHE_DIR"),
    *("*_proxy", "*_PROXY", "REQUESTS_CA_BUNDLE", "GIT_SSL_CA*", "SLURM_CONF*", "SBATCH_*"),
    # `module` is an exported shell function. Lmod and Environment Modules keep their state in these variables.
    *("BASH_FUNC_module*", "BASH_FUNC__module*", "BASH_FUNC_ml%%", "MODULE*", "__MODULES_*", "LMOD_*", "__LMOD_*"),
    *("LOADEDMODULES", "_LMFILES_", "_ModuleTable*", "SLURM_CLUSTERS"),
)
_ENDED = (
    *("COMPLETED", "FAILED", "CANCELLED", "PREEMPTED"),
    *("OUT_OF_MEMORY", "TIMEOUT", "DEADLINE", "NODE_FAIL", "BOOT_FAIL"),
)
_NEVER_STARTS = re.compile(r"Partition(Time|Node)Limit|PerJob|BadConstraints|Invalid(Account|QOS)|NeverSatisfied")


def _clusters_in(arguments: Sequence[str]) -> list[str]:
    """The option that makes squeue and scancel look on the clusters that sbatch submits to."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("-M", "--clusters", "--cluster", nargs="?", default=os.environ.get("SBATCH_CLUSTERS"))
    clusters = parser.parse_known_args(arguments)[0].clusters
    return [f"--clusters={clusters}"] if clusters else []


class Slurm:
    def __init__(self, recipe: Recipe, arguments: Sequence[str], folder: Path) -> None:
        require("sbatch", "Run this on a login node of the cluster.")
        self._recipe, self._arguments, self._folder = recipe, arguments, folder
        self._mine = [f"--user={getpass.getuser()}", *_clusters_in(arguments)]
        # sbatch hands its whole environment to the job, where runs could read it.
        self._env = {k: v for k, v in os.environ.items() if any(fnmatch.fnmatchcase(k, each) for each in _PASSED_ON)}

    def up(self, order: Order) -> None:
        python = shlex.quote(self._recipe.python or sys.executable)
        with tempfile.NamedTemporaryFile("w", dir=self._folder, suffix=".sh") as script:
            script.write(f"#!/bin/bash\nexport AUTOLAB_TOKEN={order.join_token}\n")
            script.write(node_script(self._recipe, order.node, python))
            script.flush()
            # Our options come last, so they win. A job that Slurm requeued would find its join token already used.
            ours = [f"--job-name={order.name}", f"--output={self._log(order.name)}", "--no-requeue"]
            run(["sbatch", *self._arguments, *ours, script.name], self._env, TIMEOUT_S)

    def list(self, prefix: str) -> dict[str, ListedMachine]:
        command = ["squeue", "--noheader", "--all", "--states=all", *self._mine, "--format=%j|%T|%r"]
        rows = (line.split("|", 2) for line in run(command, self._env, TIMEOUT_S).splitlines())
        return {row[0]: self._seen(*row) for row in rows if len(row) == 3 and row[0].startswith(prefix)}

    def down(self, name: str) -> None:
        run(["scancel", *self._mine, f"--name={name}"], self._env, TIMEOUT_S)

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def _seen(self, name: str, state: str, reason: str) -> ListedMachine:
        """Translate a job's state. An unknown state counts as running, so that the job is not forgotten."""
        if state == "PENDING" and _NEVER_STARTS.search(reason):
            return ListedMachine(ProviderState.BROKEN, f"Slurm would keep it pending for ever: {reason}.")
        if state == "PENDING":
            return ListedMachine(ProviderState.PENDING, "" if reason == "None" else reason[:500])
        if state not in _ENDED:
            return ListedMachine(ProviderState.RUNNING)
        log = self._log(name)
        words = error_line(log.read_bytes()) if state == "FAILED" and log.exists() else ""
        return ListedMachine(ProviderState.GONE, f"Slurm ended it as {state}. {words}".strip())
