"""The baseline: the first experiment, which gives main its first score."""

from django.db.models import Q

from autolab.climbs.core.access import has_role
from autolab.climbs.core.locks import record, update
from autolab.climbs.experiments.actions import confirming, jobs, revisions
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.samples import Samples, comparable_runs
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision, Role, Run
from autolab.climbs.models.fields import new_id
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.policy import baseline_is_measured
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.figures import count, figure
from autolab.common.git import EMPTY_TREE

PARALLEL_RUNS = 5


def open_baseline(climb: Climb) -> Job | None:
    return climb.jobs.filter(origin=Job.Origin.BASELINE, ended_at=None).first()


def advance(turn: Turn) -> bool:
    """Make the baseline's next change: create its job, queue a run, or record its first score."""
    job = open_baseline(turn.climb)
    if job is None:
        return _begin(turn)
    if job.status in (Job.Status.QUEUED, Job.Status.CODING) or turn.climb.baseline_id is not None:
        return False
    runs = list(comparable_runs(turn.climb).filter(job=job, revision=job.revision))
    if first := next((run for run in runs if run.counts), None):
        _make_main(turn, job, first)
    elif failed := next((run for run in runs if run.status not in Run.OPEN), None):
        _fail(turn, job, failed)
    elif len(runs) < min(turn.climb.repeats or PARALLEL_RUNS, PARALLEL_RUNS, dispatch.slot_count(turn.climb) or 1):
        with turn.writing(job) as climb:
            queue_run(climb, job.code, Purpose.REPEAT, job, hardware=climb.reference_class, node=job.node)
    else:
        return False
    return True


def _begin(turn: Turn) -> bool:
    if turn.climb.baseline_id is not None or not turn.climb.is_active or turn.climb.trouble == Climb.Trouble.BASELINE:
        return False
    fix = _fix_to_retry(turn.climb)
    with turn.writing() as climb:
        if open_baseline(climb) is None:
            revision = climb.main
            job = Job(climb=climb, origin=Job.Origin.BASELINE, name="Baseline")
            if fix:
                job.save()
                jobs.inherit_changes(job, [fix])
                revision = _fix_on_main(climb, fix.code, job)
            if revision.run_command and revision.tree != EMPTY_TREE:
                job.idea = "Run the code as it is, to learn its score and how much that varies from seed to seed."
                job.status, job.revision, job.locked = Job.Status.READY, revision, ["name", "idea", "code"]
            else:
                job.idea = "Get a simple first version running, for later experiments to improve on."
            job.save()
    return True


def _fix_to_retry(climb: Climb) -> Job | None:
    """The latest baseline fix that a person submitted, if it never got a score and should be run again.

    It is not retried if main's files have changed since, or if main now works without it.
    """
    fix = climb.jobs.filter(origin=Job.Origin.BASELINE, author__isnull=False).exclude(revision=None).last()
    if fix is None or fix.reached_main or fix.reverted_in_id or (fix.code.base or fix.code).tree != climb.main.tree:
        return None
    if fix.removes:  # It would take merged changes out of main, and an automatic retry must not do that.
        return None
    counted = climb.runs.filter(status=Run.Status.SUCCEEDED, unmet=[]).exclude(purpose=Purpose.CHECK)
    if counted.filter(Q(created_at__gt=fix.created_at) | Q(revision=climb.main, evaluation=climb.evaluation)).exists():
        return None
    changes_protected_files = revisions.evaluation_version(climb, fix.code.tree) != climb.evaluation
    return None if changes_protected_files and not (fix.author and has_role(fix.author, climb, Role.ADMIN)) else fix


def _fix_on_main(climb: Climb, fixed: Revision, job: Job) -> Revision:
    """The fix as a new revision on main, whose files are unchanged. If main has newer commands, those are used."""
    commands = fixed if fixed.base_id == climb.head_id else climb.main
    draft = Draft(fixed.tree, commands.run_command, commands.prep_command)
    return Revision.objects.create(
        climb=climb, job=job, commit=fixed.commit, base=climb.main, structure=new_id(), **vars(draft)
    )


def _make_main(turn: Turn, job: Job, first: Run) -> None:
    version = revisions.evaluation_version(turn.climb, job.code.tree)
    with turn.writing(job) as climb:
        if job.code.id != climb.head_id:
            record(climb, "baseline_fixed", str(job), job.author)
        revisions.move_main(climb, job.code)
        # A baseline fix may change protected files. Its runs then belong to the new evaluation version.
        job.runs.filter(revision=job.code, evaluation=climb.evaluation).update(evaluation=version)
        update(climb, baseline=job.code, reference_class=first.hardware_class, evaluation=version)


def _fail(turn: Turn, job: Job, run: Run) -> None:
    problem = f"The baseline {why_it_does_not_count(run, turn.climb.metric)}"
    with turn.writing(job) as climb:
        if climb.model_name and jobs.may_recode(job):
            jobs.request_repair(job, problem, run)
        else:
            jobs.fail(climb, job, problem)


def end_when_measured(turn: Turn) -> bool:
    """End the baseline's job once the verdict rule asks for no more runs. It may ask for more of main later."""
    job = open_baseline(turn.climb)
    if job is None or turn.climb.baseline_id is None:
        return False
    sample = Samples(turn.climb, [job.revision_id]).of(job.revision_id)
    score = estimate(sample)
    is_measured = baseline_is_measured(turn.climb.policy, sample) or job.revision_id != turn.climb.head_id
    if score is None or sample.pending or (turn.climb.trouble == Climb.Trouble.BASELINE and not is_measured):
        return False
    with turn.writing(job):
        update(job, score=score)
        summary = f"{turn.climb.metric} {figure(score)}, over {count(len(sample.readings), 'run')}"
        jobs.end(job, Job.Status.MERGED, f"The baseline scores {summary} on {turn.climb.reference_class}.")
    return True


def start_new_baseline(climb: Climb, why: str) -> None:
    """Start a new baseline from main and run open experiments again, because earlier scores are not comparable."""
    if job := open_baseline(climb):
        jobs.end(job, Job.Status.CANCELLED, why)
    cancel_runs(climb.runs.exclude(purpose=Purpose.CHECK))
    climb.jobs.filter(combinable=True).update(combinable=False)
    confirming.abandon(climb, why)
    coded = climb.jobs.open().exclude(status__in=[Job.Status.QUEUED, Job.Status.CODING])
    for job in coded.filter(origin__in=Job.PROPOSED):
        jobs.make_ready(climb, job, _under_current_commands(climb, job.change))
    update(climb, baseline=None)
    record(climb, "measured_afresh", why)


def _under_current_commands(climb: Climb, change: Revision) -> Revision:
    """The experiment's revision with main's new commands, unless the experiment changed a command itself."""
    old = change.base
    if old is None or (new := revisions.with_current_commands(climb, old)) == old:
        return change
    if (change.run_command, change.prep_command) != (old.run_command, old.prep_command):
        return change
    return Revision(
        climb=climb,
        job=change.job,
        commit=change.commit,
        tree=change.tree,
        run_command=new.run_command,
        prep_command=new.prep_command,
        base=new,
        follows=change.follows,
        structure=new.structure if change.structure == old.structure else change.structure,
    )
