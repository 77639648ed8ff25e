"""A climb's status: its scores, costs, job counts, nodes and warnings."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from django.utils import timezone

from autolab.climbs.billing.queries import machine_cost_usd
from autolab.climbs.core import totals
from autolab.climbs.experiments.queries import short_runs
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.queries.planner import pause_of
from autolab.climbs.experiments.queries.samples import Samples
from autolab.climbs.experiments.rules import results
from autolab.climbs.fleet.queries import dispatch, pools
from autolab.climbs.fleet.queries.agent_sessions import why_no_agent
from autolab.climbs.fleet.queries.obstacles import held_back_runs, why_held_back, why_stranded
from autolab.climbs.models import Attachment, Climb, Job, Run, Step
from autolab.climbs.progress.queries.score_history import Tally, sample_of_main, tally_of
from autolab.climbs.progress.queries.warnings import warnings_of
from autolab.climbs.progress.rules.agent_status import Agent, Facts, agent_status
from autolab.climbs.steps.queries import may_start
from autolab.climbs.verdicts.estimate import estimate, least_selected
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.figures import savings

_UNJUDGED = (Job.Status.READY, Job.Status.RUNNING, Job.Status.ANALYZING, Job.Status.CONFIRMING)


@dataclass(frozen=True)
class Status:
    climb: Climb
    agent: Agent
    reason: str
    baseline: float | None
    best: float | None
    best_runs: int
    noise: float | None
    model_cost_usd: Decimal
    machine_cost_usd: Decimal
    counts: dict[str, int]
    nodes: list[Attachment]
    warnings: list[str]
    tally: Tally = field(default_factory=lambda: Tally(Counter(), 0))
    nothing_left: str | None = None
    """The planner's reason, while it has nothing worth running."""
    taken: list[Job] = field(default_factory=list)

    @property
    def cost_usd(self) -> Decimal:
        return self.model_cost_usd + self.machine_cost_usd

    @property
    def saved_hours(self) -> float:
        return self.climb.saved_s / 3600

    @property
    def savings(self) -> str:
        return savings(self.climb.saved_s)


def status_of(climb: Climb) -> Status:
    counts = _counts(climb)
    samples = Samples(climb, [climb.baseline_id])
    history = main_history(climb)
    main, noise = sample_of_main(climb, samples, history), samples.noise()
    pause = pause_of(climb) if climb.is_active else ""
    taken = list(climb.jobs.taken().select_related("taken_by")) if counts[Job.Status.CODING] else []
    agent, reason = agent_status(_facts(climb, counts, pause, len(taken)))
    return Status(
        climb=climb,
        agent=agent,
        reason=reason,
        baseline=estimate(samples.of(climb.baseline_id)),
        best=estimate(main),
        best_runs=len(least_selected(main)),
        noise=noise.sd if noise else None,
        model_cost_usd=totals.model_cost_usd(climb),
        machine_cost_usd=machine_cost_usd(climb),
        counts=counts,
        nodes=dispatch.attachments_with_load(climb),
        warnings=[*warnings_of(climb, samples, noise), *short_runs.warnings_of(climb)],
        tally=tally_of(climb, history),
        nothing_left=climb.planner_reason if pause == Climb.Pause.NOTHING_LEFT else None,
        taken=taken,
    )


def _counts(climb: Climb) -> dict[str, int]:
    """Experiments by status, and deep research only while it runs."""
    counts = {status: 0 for status in Job.Status.values if status != Job.Status.COMPLETED}
    for (status, kind, _), number in totals.job_counts(climb).items():
        if kind == Job.Kind.EXPERIMENT or status == Job.Status.RESEARCHING:
            counts[status] = counts.get(status, 0) + number
    return counts


def _facts(climb: Climb, counts: dict[str, int], pause: str, taken: int) -> Facts:
    open_steps = (
        climb.steps.filter(status__in=Step.OPEN)
        .exclude(kind__in=[Step.Kind.CHAT, Step.Kind.LEARN, Step.Kind.NOTIFY])
        .defer("transcript")
    )
    live = [step for step in open_steps if step.status == Step.Status.RUNNING or may_start(step, climb)]
    live = [step for step in live if climb.is_active or step.kind != Step.Kind.SUMMARIZE]
    # A step that waits for a command has no problem, and counts as working.
    waiting = (step for step in live if step.status == Step.Status.WAITING and step.problem)
    postponed = [step for step in waiting if step.due_at > timezone.now()]
    # The sweep advances every active climb every few seconds, so an advance alone is not a sign of work.
    has_results = counts[Job.Status.ANALYZING] or counts[Job.Status.CONFIRMING] or climb.baseline_id is None
    working = [step for step in live if step not in postponed and (step.kind != Step.Kind.ADVANCE or has_results)]
    return Facts(
        status=climb.status,
        completion=climb.completion or climb.why_locked,
        attention=climb.attention or why_held_back(held_back_runs(climb).first()),
        stranded=why_stranded(climb) or (why_no_agent(climb) if postponed else ""),
        awaited=pools.describe_wait(climb),
        running=climb.runs.filter(status=Run.Status.RUNNING).exclude(purpose=Purpose.CHECK).count(),
        ready=dispatch.ready_runs().filter(climb=climb).count(),
        unjudged=sum(counts[status] for status in _UNJUDGED),
        steps=tuple(step.kind for step in working),
        postponed=postponed[0].problem if postponed else "",
        has_baseline=climb.baseline_id is not None,
        has_model=bool(climb.model_name),
        uncoded=counts[Job.Status.QUEUED] + counts[Job.Status.CODING] - taken,
        taken=taken,
        autogen=climb.autogen,
        can_tune=climb.can_tune,
        pause=pause and _describe_pause(climb),
    )


def _describe_pause(climb: Climb) -> str:
    if climb.planner_pause == Climb.Pause.NOTHING_LEFT:
        return results.nothing_left(climb.planner_reason)
    return f"The planner is waiting for results. {climb.planner_reason}".strip()
