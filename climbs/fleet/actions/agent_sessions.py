"""A step's side of a coding agent's session: starting it, waiting for its next request, and ending it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.billing.actions import spending
from autolab.climbs.core.locks import from_now, update
from autolab.climbs.fleet.actions.commands import check_every_s, commit_of
from autolab.climbs.fleet.queries.agent_sessions import AgentsBusy, NoAgent, node_for
from autolab.climbs.models import AgentSession, Step, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import Waiting
from autolab.climbs.steps.queries import may_start
from autolab.common.protocol import SessionEnding

LEAST_LEFT_USD = Decimal("0.01")
"""An agent's cost has no known upper bound, so one starts while any money is left, and is stopped when none is."""


@dataclass(frozen=True)
class Task:
    prompt: str
    tools: list[dict[str, Any]]
    may_run: bool
    may_edit: bool
    prep_command: str


def start(step: Step, agent: str, task: Task, tree: str, private_to: User | None) -> None:
    """Give the step a session, which its state then names. If no node can take one, the step waits: raises Waiting.

    A chat step gets NoAgent instead, since a person is waiting for it.
    """
    commit = commit_of(step.climb, tree)
    with steps.step_transaction(step) as climb:
        try:
            if not may_start(step, climb):
                raise NoAgent
            node = node_for(step, agent, private_to)
        except NoAgent as error:
            if step.kind == Step.Kind.CHAT:
                raise
            step.state["awaits_agent"] = isinstance(error, AgentsBusy)
            steps.save_progress(step)
            steps.release(step, check_every_s(), str(error))
        else:
            call = spending.reserve(step, f"agent:{agent}", LEAST_LEFT_USD)
            spending.settle(call, None)
            fields = {"node": node, "agent": agent, "call": call, "tree": tree}
            session = step.agent_sessions.create(climb=climb, task=asdict(task) | {"commit": commit}, **fields)
            step.state |= {"session": session.id, "request": 0, "awaits_agent": False}
            steps.save_progress(step)
            return
    raise Waiting


def next_request(step: Step, answer: str) -> AgentSession:
    """The step's session, once it has a new request or has ended. Until then, each call raises Waiting.

    `answer` is for the request that the step's state names.
    """
    with steps.step_transaction(step):
        session, answered = step.agent_sessions.get(pk=step.state["session"]), step.state["request"]
        _end_if_silent(session)
        if session.ending or session.request.get("number", 0) > answered:
            return session
        if answered:
            update(session, answer={"number": answered, "text": answer})
        steps.save_progress(step)
        steps.release(step, check_every_s())
    raise Waiting


def _end_if_silent(session: AgentSession) -> None:
    """Give up only at the second check in a row, since just after an outage of the server every node looks silent."""
    if session.ending:
        return
    if (session.seen_at or session.created_at) > from_now(-3 * check_every_s()):
        update(session, overdue_since=None)
    elif session.overdue_since is None:
        update(session, overdue_since=timezone.now())
    elif session.overdue_since <= from_now(-check_every_s()):
        end(session, SessionEnding.LOST, "Its node stopped answering.")


def dismiss(step: Step) -> None:
    """The step needs nothing more from its agent."""
    with steps.step_transaction(step):
        end_all(step.agent_sessions.all(), SessionEnding.DONE)


def end_all(sessions: QuerySet[AgentSession], ending: SessionEnding, detail: str = "") -> None:
    for session in sessions.filter(ending=""):
        end(session, ending, detail)


def end(session: AgentSession, ending: SessionEnding, detail: str = "", retry_at: datetime | None = None) -> None:
    """Call it under the climb's lock. The node learns of it at its next report, and ends the agent's processes."""
    update(session, ending=ending, detail=detail, retry_at=retry_at, ended_at=timezone.now())
    update(session, task={}, request={}, answer={}, files={})
    wake(Step.objects.filter(pk=session.step_id))
    wake(Step.objects.filter(climb=session.climb_id, state__awaits_agent=True))


def wake(candidates: QuerySet[Step]) -> None:
    for step in candidates.filter(status=Step.Status.WAITING).defer("transcript"):
        steps.release(step)
