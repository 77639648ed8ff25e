"""The environment variables of a run, apart from those for its folders and its Python."""

import os
import socket
from pathlib import Path

from autolab.common.keys import KEPT_FROM_RUNS
from autolab.common.protocol import Assignment
from autolab.node_agent import confinement, hardware

COLUMNS = 300
"""Without a terminal, Rich and Lightning's progress bar wrap at 80 columns, which splits a metric from its value."""


def of_run(assignment: Assignment, tree: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in KEPT_FROM_RUNS}
    port = str(_free_port())  # Otherwise every slot's torchrun or DeepSpeed would listen on 29500.
    return (
        {"PYTHONUNBUFFERED": "1"}
        | inherited
        | {"COLUMNS": str(COLUMNS), "MASTER_PORT": port, "PET_MASTER_PORT": port}
        | confinement.prefixed_secrets(assignment.secrets)
        | hardware.variables_for(assignment.gpus)
        | {"AUTOLAB_SEED": str(assignment.seed), "AUTOLAB_JOB_ID": assignment.job}
        | {
            "GIT_CEILING_DIRECTORIES": str(tree.parent)
        }  # Never a repository that happens to be above the node's folder.
    )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
