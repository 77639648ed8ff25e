"""Which node should run one of the agent's commands, and the order that it receives."""

from collections import Counter, defaultdict
from functools import cache
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.queries.agent_sessions import open_sessions
from autolab.climbs.fleet.rules.command_waits import Occupant, expected_wait_s
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Command, Node, Run, Step, User
from autolab.common.errors import Refused
from autolab.common.protocol import CommandOrder, Confinement

START_WITHIN_S = 120


class NoNode(Refused):
    """No node can run a command soon. The message says why, for the model."""


class Place(NamedTuple):
    node: Node
    gpus: int


def place_for(climb: Climb, *, wants_gpu: bool = False, private_to: User | None = None) -> Place:
    """The node to use: one that has run the climb before if possible, and of those the one that is free soonest.

    What is private to a person goes only to their own nodes, or to those of a site admin, who could read it anyway.
    """
    if not climb.shell:
        raise NoNode("Commands are switched off for this climb.")
    accepting = (each for each in dispatch.online_attachments(climb.id) if each.state == "online")
    nodes = [each.node for each in accepting if each.node.shell and each.node.time_left_s > START_WITHIN_S]
    if not nodes:
        raise NoNode("No node that takes commands is online.")
    if climb.confine and not (nodes := [node for node in nodes if node.shell != Confinement.NONE]):
        raise NoNode("This climb is confined, and no node that takes commands has a sandbox.")
    if private_to and not (nodes := [node for node in nodes if node.owner == private_to or node.owner.is_superuser]):
        raise NoNode("A private thread's commands are not sent to another member's machine.")
    has_gpus = climb.gpus != 0 and any(node.own_gpus for node in nodes)
    gpus, runs = (climb.gpus or 1) if wants_gpu and has_gpus else 0, _occupants(climb)
    waits = {node: expected_wait_s(runs[node.id], node.slots, len(node.own_gpus), gpus) for node in nodes}
    if not (soon := [node for node in nodes if waits[node] <= START_WITHIN_S]):
        if gpus and any(expected_wait_s(runs[node.id], node.slots, 0, 0) <= START_WITHIN_S for node in nodes):
            raise NoNode("No GPU will be free soon. A command on the CPU still works.")
        raise NoNode("Every node is busy with a run whose score is a time, which a command would disturb.")
    prepared = set(climb.runs.filter(status=Run.Status.SUCCEEDED).order_by().values_list("node", flat=True).distinct())
    busy = Counter(Command.objects.filter(status__in=Command.OPEN).values_list("node", flat=True))
    best = min(soon, key=lambda node: (node.id not in prepared, waits[node], busy[node.id], len(runs[node.id])))
    return Place(best, gpus)


def _occupants(climb: Climb) -> dict[str | None, list[Occupant]]:
    """The runs on each of the climb's nodes, including those of other climbs."""
    found, now = defaultdict(list), timezone.now()
    running = Run.objects.filter(status=Run.Status.RUNNING, node__climbs=climb).select_related("climb")
    for run in running.only("node", "claimed_at", "climb"):
        elapsed_s, gpus = (now - (run.claimed_at or now)).total_seconds(), run.climb.gpus
        found[run.node_id].append(
            Occupant(elapsed_s, run.climb.run_s, 1 if gpus is None else gpus, dispatch.is_timed(run.climb))
        )
    return found


def order_of(command: Command) -> CommandOrder:
    climb = command.climb
    draft = Draft(command.tree, climb.run_command, command.prep_command)
    return CommandOrder(
        id=command.id,
        text=command.text,
        timeout_s=command.timeout_s,
        start_within_s=START_WITHIN_S,
        gpus=command.gpus,
        network=climb.internet,
        hide=climb.hide,
        keep=command.keep,
        setup=dispatch.setup_of(climb, command.commit, draft),
    )


def nodes_with_ready_commands() -> set[str]:
    """The nodes that have a command or a coding agent's session to claim.

    This is called twenty times a second, so the SQL is cached.
    """
    with connection.cursor() as cursor:
        cursor.execute(*_ready_sql())
        return {node_id for (node_id,) in cursor.fetchall()}


@cache
def _ready_sql() -> tuple[str, Any]:
    commands = Command.objects.filter(status=Command.Status.READY, step__status__in=Step.OPEN)
    sessions = open_sessions().filter(seen_at=None)
    return commands.order_by().values("node").union(sessions.order_by().values("node")).query.sql_with_params()
