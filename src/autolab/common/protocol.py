"""What the server and its clients agree on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal, Self

VERSION = 3
ISOLATING_VERSION = 2
"""The first protocol version whose nodes give each run its own environment, and detect crashes that a shell hides."""
OLDEST_VERSION = 1
"""The oldest protocol version that this server can give runs to."""
JOIN_PREFIX = "autolab_join_"
UPLOAD_REF = "refs/upload"
LOG_CHUNK_BYTES = 1024**2
MAX_LOG_BYTES = 32 * 1024**2
LOG_END_BYTES = 16 * 1024
"""How much of the end of its log goes with a result that is sent ahead of the log."""
LOG_STILL_COMING = "[The node is still sending the rest of this log. It ends as follows.]"
MAX_ARTIFACT_BYTES = 100 * 1024**2
"""The limit for all of one run's files together."""
MAX_ARTIFACTS = 100
UPLOAD_CHUNK_BYTES = 8 * 1024**2
VANISHED = "Its supervisor was killed, or the machine restarted."
"""The detail of a machine fault that left no trace of its cause."""
MAX_PATHS_REPORTED = 20
MAX_PACKAGES = 5000
COMMAND_EXCERPT_BYTES = 6000
"""How much of the start of a command's output is kept, and how much of its end."""
MAX_FILES_KEPT = 100
MAX_ENTRIES = 500
"""In a coding agent's transcript."""
MAX_ENTRY_CHARACTERS = 2000


class Ending(StrEnum):
    """Why a run ended, which its exit code alone does not say."""

    SCORED = "scored"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    NO_METRIC = "no_metric"
    NOT_FINITE = "not_finite"
    PREP_FAILED = "prep_failed"
    EVAL_FAILED = "eval_failed"
    STOPPED_EARLY = "stopped_early"
    """Its curve passed the stop line. That is no failure."""
    INTERRUPTED = "interrupted"
    """The node was stopped. The run is queued again."""
    MACHINE_FAULT = "machine_fault"
    """The node could not execute the run. The run is queued again."""


class CommandEnding(StrEnum):
    """Why one of the agent's commands ended."""

    EXITED = "exited"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    TOO_MUCH_OUTPUT = "too_much_output"
    TOO_MANY_PROCESSES = "too_many_processes"
    OUT_OF_DISK = "out_of_disk"
    NOT_STARTED = "not_started"
    LOST = "lost"
    """Its node stopped or failed. It may have run, so it is never run again."""


class SessionEnding(StrEnum):
    """Why a session of a person's own coding agent ended."""

    DONE = "done"
    """Its step has ended. The agent is given a moment to end its turn, and report what that cost."""
    STOPPED = "stopped"
    NOT_INSTALLED = "not_installed"
    NOT_SIGNED_IN = "not_signed_in"
    RATE_LIMITED = "rate_limited"
    HUNG = "hung"
    CRASHED = "crashed"
    FAILED = "failed"
    """It answered with an error, such as an outage of its provider."""
    REFUSED = "refused"
    OVER_LIMIT = "over_limit"
    LOST = "lost"


class Confinement(StrEnum):
    """The sandbox in which a node runs the agent's commands, or confined runs."""

    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    NONE = "unconfined"
    """The node's owner has allowed commands without a sandbox."""


class ProviderState(StrEnum):
    """The state of a rented machine, as its launcher reports it."""

    LAUNCHED = "launched"
    """The provider has accepted the launch."""
    PENDING = "pending"
    """Waiting in the provider's queue, at no cost."""
    RUNNING = "running"
    BROKEN = "broken"
    """The machine will never take runs, but may still have to be shut down."""
    GONE = "gone"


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
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    upcoming: list[str] = field(default_factory=list)
    """The commits that are next in line, which are worth fetching meanwhile."""
    cache: list[str] = field(default_factory=list)
    is_timed: bool = False
    """Whether the score depends on the machine's speed, so that no command may run beside it."""
    stop_line: dict[str, Any] | None = None
    """The fields of a `StopLine`, if the run may be stopped from its curve."""
    folders: list[str] = field(default_factory=list)
    """The project's empty folders, which git cannot store."""
    keep: list[str] = field(default_factory=list)
    """Globs of the large outputs to keep on the node, if the run gives a score."""
    is_check: bool = False
    confine: bool = False

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        """Build from the server's JSON, ignoring fields that a newer server may have added."""
        return cls(**{known.name: sent[known.name] for known in fields(cls) if known.name in sent})


@dataclass(frozen=True)
class CommandOrder:
    """Everything a node needs to run one of the agent's commands."""

    id: str
    text: str
    timeout_s: int
    start_within_s: float
    gpus: int
    network: bool
    hide: list[str]
    keep: list[str]
    """Globs of the files to upload, if the command writes them and succeeds."""
    setup: Assignment
    """The commit, its prep and its data, as a run of it would be given them. It holds no secrets."""

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        known = {each.name: sent[each.name] for each in fields(cls)}
        return cls(**known | {"setup": Assignment.of(sent["setup"])})


@dataclass(frozen=True)
class SessionOrder:
    """Everything a node needs to run a person's own coding agent for one step."""

    id: str
    token: str = field(repr=False)
    """It is good only for reporting on this session. The agent itself is never given it."""
    agent: str
    prompt: str
    tools: list[dict[str, Any]]
    """The step's tools, as MCP describes them."""
    may_run: bool
    may_edit: bool
    timeout_s: float
    max_tool_calls: int
    heartbeat_s: float
    network: bool
    hide: list[str]
    setup: Assignment

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        known = {each.name: sent[each.name] for each in fields(cls)}
        return cls(**known | {"setup": Assignment.of(sent["setup"])})
