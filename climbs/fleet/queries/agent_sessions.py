"""Which node should run a coding agent for a step, and the order that it receives."""

from collections import Counter
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import AgentSession, Climb, Node, Step, User
from autolab.common.errors import Refused
from autolab.common.figures import time_in_words
from autolab.common.keys import agent_in
from autolab.common.protocol import SessionEnding, SessionOrder

MAX_TOOL_CALLS = 200
AVOID_FAILING_FOR = timedelta(minutes=30)
_FAILURES = (
    SessionEnding.NOT_INSTALLED,
    SessionEnding.NOT_SIGNED_IN,
    SessionEnding.HUNG,
    SessionEnding.CRASHED,
    SessionEnding.FAILED,
)


class NoAgent(Refused):
    """No node can start the agent now. The message says why, for people."""


class AgentsBusy(NoAgent):
    """Every node that offers the agent is already running as many as it may."""


def open_sessions() -> QuerySet[AgentSession]:
    return AgentSession.objects.filter(ending="", step__status__in=Step.OPEN)


def nodes_offering(climb: Climb, agent: str) -> list[Node]:
    """A node whose runs fail, and which is set aside for that, can still run an agent."""
    online = climb.attachments.filter(node__seen_at__gte=Node.online_since()).select_related("node__owner")
    return [each.node for each in online if each.state in ("online", "set_aside") and agent in each.node.agents]


def node_for(step: Step, agent: str, private_to: User | None) -> Node:
    """The least busy node that offers the agent, and where it works. A chat reply does not wait for a free place.

    What is private to a person goes only to their own nodes, or to those of a site admin, who could read it anyway.
    """
    nodes = nodes_offering(step.climb, agent)
    if not nodes:
        raise NoAgent(why_not_offered(step.climb, agent))
    if private_to and not (nodes := [node for node in nodes if node.owner == private_to or node.owner.is_superuser]):
        raise NoAgent(
            f"A private thread is not sent to another member's machine. {_serve(step.climb, agent)} of yours."
        )
    nodes = [node for node in nodes if not failure_of(step.climb, node, agent)] or nodes
    limits = {node: rate_limit_of(step.climb, node, agent) for node in nodes}
    if not (nodes := [node for node in nodes if not limits[node]]):
        raise NoAgent(describe_rate_limit(min(filter(None, limits.values()), key=_wait_s)))
    busy = Counter(open_sessions().filter(node__in=nodes).values_list("node", flat=True))
    best = max(nodes, key=lambda node: node.agent_slots - busy[node.id])
    if busy[best.id] >= best.agent_slots and step.kind != Step.Kind.CHAT:
        raise AgentsBusy
    return best


def _ended_since_start(climb: Climb, node: Node, agent: str) -> QuerySet[AgentSession]:
    """`autolab start` forgives what came before it, so that a person who has fixed something need not wait."""
    return node.agent_sessions.filter(agent=agent, ended_at__gte=climb.resumed_at or climb.created_at).defer(
        "transcript"
    )


def rate_limit_of(climb: Climb, node: Node, agent: str) -> AgentSession | None:
    """The session that found the agent's rate limit on this node, if that has not ended yet."""
    return _ended_since_start(climb, node, agent).filter(retry_at__gt=timezone.now()).order_by("retry_at").last()


def failure_of(climb: Climb, node: Node, agent: str) -> AgentSession | None:
    """The agent's last session on this node, if that failed a short while ago."""
    recent = _ended_since_start(climb, node, agent).filter(ended_at__gt=timezone.now() - AVOID_FAILING_FOR)
    last = recent.order_by("ended_at").last()
    return last if last and last.ending in _FAILURES else None


def works_somewhere(climb: Climb, agent: str) -> bool:
    return any(not failure_of(climb, node, agent) for node in nodes_offering(climb, agent))


def failure_warnings(climb: Climb) -> list[str]:
    """If the agent fails on every node, the climb asks for help instead."""
    agent = agent_in(climb.model_name)
    if not (agent and works_somewhere(climb, agent)):
        return []
    failures = (failure_of(climb, node, agent) for node in nodes_offering(climb, agent))
    return [f"{session.outcome} Other nodes are used for now." for session in failures if session]


def _wait_s(session: AgentSession) -> float:
    assert session.retry_at
    return (session.retry_at - timezone.now()).total_seconds()


def describe_rate_limit(session: AgentSession) -> str:
    return f"{session.outcome} It will be tried again in {time_in_words(_wait_s(session))}."


def why_no_agent(climb: Climb) -> str:
    """What a person must do, if the climb's model is a coding agent that no node offers."""
    agent = agent_in(climb.model_name)
    return why_not_offered(climb, agent) if agent and not nodes_offering(climb, agent) else ""


def why_not_offered(climb: Climb, agent: str) -> str:
    return f"No online node offers the agent {agent}. {_serve(climb, agent)} where it is installed."


def _serve(climb: Climb, agent: str) -> str:
    return f"Run `autolab serve --project {climb} --agent {agent}` on a machine"


def cost_warning(climb: Climb) -> str:
    last = climb.agent_sessions.filter(ending=SessionEnding.DONE).select_related("call").only("agent", "call")
    # The very latest may not have reported yet.
    latest = list(last.order_by("-created_at")[:2])
    if len(latest) < 2 or any(session.call.cost_usd is not None for session in latest):
        return ""
    limits = f"{time_in_words(settings.AGENT_TIMEOUT_S)} and {MAX_TOOL_CALLS} tool calls"
    agent = latest[0].agent
    has_tokens = any(session.call.input_tokens or session.call.output_tokens for session in latest)
    advice = f" A site admin can price its tokens with `autolab price agent:{agent}`." if has_tokens else ""
    return f"The agent {agent} reports no cost, so no cap counts it. Each step is limited to {limits}.{advice}"


def order_of(session: AgentSession, token: str) -> SessionOrder:
    climb, task = session.climb, dict(session.task)
    draft = Draft(session.tree, climb.run_command, task.pop("prep_command"))
    return SessionOrder(
        id=session.id,
        token=token,
        agent=session.agent,
        timeout_s=settings.AGENT_TIMEOUT_S,
        max_tool_calls=MAX_TOOL_CALLS,
        heartbeat_s=settings.HEARTBEAT_S,
        network=climb.internet,
        hide=climb.hide,
        setup=dispatch.setup_of(climb, task.pop("commit"), draft),
        **task,
    )
