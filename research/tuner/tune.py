"""The tune step: queue trials, each an ordinary experiment that changes only the tuned values."""

from collections import defaultdict
from functools import cache, partial

from django.db.models import QuerySet

from autolab.climbs.core.errors import Fenced
from autolab.climbs.experiments.actions import proposals, revisions
from autolab.climbs.experiments.queries import backlog
from autolab.climbs.experiments.queries.samples import comparable_runs
from autolab.climbs.models import Climb, Job, Revision, Run, Step
from autolab.climbs.settings.queries.tuning import tunable_values
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import Postponed
from autolab.climbs.tuning.program import past_values
from autolab.climbs.tuning.ranges import Range, idea_of_trial
from autolab.climbs.tuning.values import Value, format_value
from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.git import GitFailed
from autolab.research.tuner.search import Trial, Values, propose


def tune(step: Step) -> None:
    while (
        backlog.jobs_wanted(climb := Climb.objects.get(pk=step.climb_id)).get(Step.Kind.TUNE, 0) > 0 and climb.is_active
    ):
        try:
            _add_trial(step, climb)
        except (Fenced, GitFailed):
            raise
        except Refused as error:
            if climb.agent_tune:  # A merge took away a setting that the planner had handed over.
                with steps.step_transaction(step) as climb:
                    proposals.hand_to_tuner(climb, [], 0)
                continue
            reason = f"The tuner cannot go on. {error} Change it with `autolab settings --tune`."
            raise Postponed(" ".join(reason.split()), trouble=Climb.Trouble.TUNER) from error


def _add_trial(step: Step, climb: Climb) -> None:
    main, repository = climb.main, climb.repository
    start = tunable_values(climb, main.draft, climb.ranges)
    values = propose(climb.ranges, start, _trials(climb), Direction(climb.direction), seed=climb.last_seed)
    if values is None:
        with steps.step_transaction(step) as climb:
            proposals.mark_tuning_exhausted(climb, main.structure)
        return
    names = {tuned.key: tuned.name for tuned in climb.ranges}
    job = Job(climb=climb, origin=Job.Origin.TUNER, values=values, locked=["name", "idea", "code"])
    job.name = ", ".join(f"{names[key]}={format_value(value)}" for key, value in values.items())[:120]
    job.idea = idea_of_trial(values)
    revision = revisions.commit(climb, job, repository.with_values(main.draft, values), main, tuned=True)
    with steps.step_transaction(step) as climb:
        proposals.add_trial(climb, job, revision)


def _trials(climb: Climb) -> list[Trial]:
    """The study, rebuilt from the revisions that differ from main only in tuned values."""
    unscored = list(_unscored_trials(climb))
    stopped = [job for job in unscored if job.status == Job.Status.DISCARDED]
    runs = comparable_runs(climb).filter(revision__structure=climb.main.structure).exclude(job__in=stopped)
    values_of = cache(partial(_values_of, climb, climb.ranges))
    groups: defaultdict[tuple[Value, ...], list[Run]] = defaultdict(list)
    for run in runs.select_related("revision__job").order_by("seed"):
        groups[values_of(run.revision)].append(run)
    keys = [tuned.key for tuned in climb.ranges]
    trials = {values: _trial(climb, dict(zip(keys, values, strict=True)), group) for values, group in groups.items()}
    for job in unscored:
        values = values_of(job.code)
        trials.setdefault(values, Trial(dict(zip(keys, values, strict=True)), (), failed=job.status not in Job.OPEN))
    return list(trials.values())


def _unscored_trials(climb: Climb) -> QuerySet[Job]:
    """The trials that may have no full run: those under way, and those that ended in a short run or were stopped."""
    trials = climb.jobs.filter(origin=Job.Origin.TUNER, score=None, revision__structure=climb.main.structure)
    if baseline := climb.jobs.filter(origin=Job.Origin.BASELINE).last():  # Before it, the score meant something else.
        trials = trials.exclude(ended_at__lt=baseline.created_at)
    statuses = [*Job.OPEN, Job.Status.DISCARDED, Job.Status.FAILED]
    return trials.filter(status__in=statuses).select_related("revision__job")


def _values_of(climb: Climb, ranges: list[Range], revision: Revision) -> tuple[Value, ...]:
    values: Values = revision.job.values if revision.job else {}
    if not all(tuned.key in values for tuned in ranges):
        values = past_values(climb.repository.program(revision.draft), ranges)
    return tuple(values[tuned.key] for tuned in ranges)


def _trial(climb: Climb, values: Values, runs: list[Run]) -> Trial:
    """Values whose runs all crashed or broke a constraint count as failed, which steers the search away from them."""
    ended = [run for run in runs if run.status not in Run.OPEN]
    usable = [
        run for run in ended if run.counts and all(c.holds(run.limited.get(c.name, "")) for c in climb.policy.limits)
    ]
    scores = tuple(run.score for run in usable if run.score is not None and run.hardware_class == climb.reference_class)
    return Trial(values, scores, failed=bool(ended) and not usable)
