"""What the server and its clients agree on."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

VERSION = 1
UPLOAD_REF = "refs/upload"
LOG_CHUNK_BYTES = 1024**2
MAX_LOG_BYTES = 32 * 1024**2


class Ending(StrEnum):
    """Why a run ended, which its exit code alone does not say."""

    SCORED = "scored"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    NO_METRIC = "no_metric"
    NOT_FINITE = "not_finite"
    PREP_FAILED = "prep_failed"
    EVAL_FAILED = "eval_failed"
    INTERRUPTED = "interrupted"
    """The node was stopped. The run is queued again."""
    MACHINE_FAULT = "machine_fault"
    """The node could not execute it. The run is queued again."""


@dataclass(frozen=True)
class Assignment:
    """Everything a node needs to execute a run, even if it then loses the server."""

    run: str
    attempt: int
    climb: str
    project: str
    job: str
    commit: str
    seed: int
    gpus: list[str]
    prep_command: str
    run_command: str
    eval_command: str
    prep_timeout_s: int
    timeout_s: int
    data: list[str]
    protect: list[str]
    metric: str
    direction: str
    pick: Literal["last", "best"]
    metric_regex: str
    require: list[str]
