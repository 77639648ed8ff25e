"""Registering as a node: locking this machine's GPUs, and exchanging a person's or a join token for a node token."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autolab.common import protocol
from autolab.common.client import Client, Unreachable
from autolab.common.errors import Refused
from autolab.common.home import autolab_home, lock_folder
from autolab.node_agent.agents.programs import Program
from autolab.node_agent.confining.policy import Policy
from autolab.node_agent.hardware import Gpu, cpu_model
from autolab.node_agent.layout import Layout


@dataclass(frozen=True)
class Setup:
    """The options that `autolab serve` was started with."""

    slots: int
    gpus: Sequence[Gpu]
    labels: Sequence[str]
    wrap: str
    shares_gpus: bool
    min_free_bytes: int
    idle_exit_s: float = math.inf
    ends_at: float | None = None
    """When the node's Slurm allocation ends, by `time.monotonic`."""
    shell: protocol.Confinement | None = None
    """How the agent's commands are confined, or None if this node takes none."""
    shell_reads: Sequence[Path] = ()
    """More paths that those commands may read."""
    agents: Mapping[str, Program] = field(default_factory=dict)
    """The coding agents that this node offers as models, by name."""
    agent_slots: int = 0
    keep_bytes: int = 50 * 1024**3
    """The most disk space for the outputs that `--keep` names."""
    policy: Policy = field(default_factory=Policy)
    """Which runs are confined, and how."""


@dataclass(frozen=True)
class Registration:
    client: Client
    """A client with the node's own token."""
    heartbeat_s: float
    coders: list[str]
    projects: Mapping[str, list[str]]
    """Each climb's data paths."""
    is_drained: bool
    confined: Sequence[str] = ()
    """The climbs that confine their runs."""


@contextlib.contextmanager
def registered(client: Client, layout: Layout, projects: Sequence[str], setup: Setup) -> Iterator[Registration]:
    with contextlib.ExitStack() as stack:
        serving = f"This machine is already serving as {layout.name}. Use another --name."
        stack.enter_context(lock_folder(layout.root, "node", serving))
        for gpu in () if setup.shares_gpus else setup.gpus:
            taken = f"Another node on this machine already serves GPU {gpu.name}. Give each its own --gpus."
            stack.enter_context(lock_folder(autolab_home() / "nodes" / "gpus", gpu.uuid.replace("/", "-"), taken))
        registration = _register_with_retries(client, layout, projects, setup)
        try:
            yield registration
        finally:
            with contextlib.suppress(Refused):
                registration.client.request("POST", "node/goodbye/", timeout_s=2)


def _register_with_retries(client: Client, layout: Layout, projects: Sequence[str], setup: Setup) -> Registration:
    """With `--idle-exit`, retry for that long. Such a node is unattended, and may have queued hours for its machine."""
    give_up_at = time.monotonic() + setup.idle_exit_s if math.isfinite(setup.idle_exit_s) else 0
    while True:
        try:
            return _register(client, layout, projects, setup)
        except Unreachable:
            if time.monotonic() > give_up_at:
                raise
            time.sleep(1)


def _register(client: Client, layout: Layout, projects: Sequence[str], setup: Setup) -> Registration:
    facts = {"protocol": protocol.VERSION, "name": layout.name, "identity": layout.identity(), "cpu": cpu_model()}
    facts |= {"slots": setup.slots, "labels": setup.labels, "gpus": {gpu.name: gpu.model for gpu in setup.gpus}}
    facts["lasts_s"] = None if setup.ends_at is None else max(0, setup.ends_at - time.monotonic())
    facts |= {"shell": setup.shell or "", "agents": list(setup.agents), "agent_slots": setup.agent_slots}
    facts |= {"sandbox": setup.policy.sandbox or "", "confines_all": setup.policy.is_for_all}
    if client.token.startswith(protocol.JOIN_PREFIX):
        reply = Client(client.url).post("nodes/join/", join_token=client.token, **facts)
    else:
        reply = client.post("nodes/", projects=projects, **facts)
    own = Client(client.url, reply["token"])
    return Registration(
        own, reply["heartbeat_s"], reply["coders"], reply["projects"], reply["drained"], reply["confined"]
    )
