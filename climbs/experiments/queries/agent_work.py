"""What the agent did for an experiment: each step, with its turns, cost and commands."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Count, Sum
from django.db.models.functions import Coalesce

from autolab.climbs.models import AgentSession, Command, Job, Step


@dataclass(frozen=True)
class Work:
    step: Step
    title: str
    reason: str
    """Why the code was written again, for a repair or after a conflict."""
    turns: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None
    commands: list[Command]
    sessions: list[AgentSession]
    """If the model is a coding agent. Each of its tool calls then counts as a turn."""


def work_on(job: Job) -> list[Work]:
    steps = job.steps.filter(kind__in=[Step.Kind.CODE, Step.Kind.ANALYZE]).defer("transcript").order_by("id")
    totals = {name: Coalesce(Sum(f"model_calls__{name}"), 0) for name in ("input_tokens", "output_tokens")}
    rows = steps.values("id").annotate(turns=Count("model_calls"), cost_usd=Sum("model_calls__cost_usd"), **totals)
    usage: dict[Any, dict[str, Any]] = {row.pop("id"): row for row in map(dict, rows)}
    found = list[Work]()
    for step in steps.filter(pk__in=list(usage)).prefetch_related("commands__node", "agent_sessions__node"):
        is_again = any(earlier.step.kind == step.kind for earlier in found)
        title = ("Coding" if step.kind == Step.Kind.CODE else "Analysis") + " again" * is_again
        done = usage[step.pk] | {"commands": [*step.commands.all()], "sessions": [*step.agent_sessions.all()]}
        done["turns"] += sum(_tool_calls(session) - 1 for session in done["sessions"])
        found.append(Work(step, title, step.state.get("reason", ""), **done))
    return found


def _tool_calls(session: AgentSession) -> int:
    return sum(entry["kind"] == "tool" for entry in session.transcript)
