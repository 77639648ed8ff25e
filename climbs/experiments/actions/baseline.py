"""The baseline: the first experiment, which gives main its first score."""

from django.db.models import Q

from autolab.climbs.core.access import has_role
from autolab.climbs.core.locks import record, update
from autolab.climbs.experiments.actions import confirming, jobs, revisions
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.samples import Samples, comparable_runs
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.queries.runs import log_tail, why_it_does_not_count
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
    job = open_baseline(turn.climb)
    if job is None:
        return _begin(turn)
    if job.status in (Job.Status.QUEUED, Job.Status.CODING):
        return False
    if turn.climb.baseline_id is not None:
        return _end_when_measured(turn, job)
    runs = list(comparable_runs(turn.climb).filter(job=job, revision=job.revision))
    if first := next((run for run in runs if run.counts), None):
        _adopt(turn, job, first)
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
    mend = _mend_to_try_again(turn.climb)
    with turn.writing() as climb:
        if open_baseline(climb) is None:
            revision = climb.main
            job = Job(climb=climb, origin=Job.Origin.BASELINE, name="Baseline")
            if mend:
                job.save()
                jobs.take_over(job, [mend])
                revision = _on_main(climb, mend.code, job)
            if revision.run_command and revision.tree != EMPTY_TREE:
                job.idea = "Run the code as it is, to learn its score and how much that varies from seed to seed."
                job.status, job.revision, job.locked = Job.Status.READY, revision, ["name", "idea", "code"]
            else:
                job.idea = "Get a simple first version running, for later experiments to improve on."
            job.save()
    return True


def _mend_to_try_again(climb: Climb) -> Job | None:
    """A person's mended baseline that has yet to get a score, unless main now works without it or has moved on."""
    mend = climb.jobs.filter(origin=Job.Origin.BASELINE, author__isnull=False).exclude(revision=None).last()
    if (
        mend is None
        or mend.reached_main
        or mend.reverted_in_id
        or (mend.code.base or mend.code).tree != climb.main.tree
    ):
        return None
    if mend.removes:  # It would drop merged changes, which nobody has asked for this time.
        return None
    counted = climb.runs.filter(status=Run.Status.SUCCEEDED, unmet=[]).exclude(purpose=Purpose.CHECK)
    if counted.filter(Q(created_at__gt=mend.created_at) | Q(revision=climb.main, evaluation=climb.evaluation)).exists():
        return None
    changes_protected_files = revisions.evaluation_version(climb, mend.code.tree) != climb.evaluation
    return None if changes_protected_files and not (mend.author and has_role(mend.author, climb, Role.ADMIN)) else mend


def _on_main(climb: Climb, mended: Revision, job: Job) -> Revision:
    """Main has the files that it had then. If it has other commands by now, those are used."""
    commands = mended if mended.base_id == climb.head_id else climb.main
    draft = Draft(mended.tree, commands.run_command, commands.prep_command)
    return Revision.objects.create(
        climb=climb, job=job, commit=mended.commit, base=climb.main, structure=new_id(), **vars(draft)
    )


def _adopt(turn: Turn, job: Job, first: Run) -> None:
    version = revisions.evaluation_version(turn.climb, job.code.tree)
    with turn.writing(job) as climb:
        revisions.move_main(climb, job.code)
        # A mended baseline may bring other protected files, and its runs are the first under them.
        job.runs.filter(revision=job.code, evaluation=climb.evaluation).update(evaluation=version)
        update(climb, baseline=job.code, reference_class=first.hardware_class, evaluation=version)


def _fail(turn: Turn, job: Job, run: Run) -> None:
    problem = f"The baseline {why_it_does_not_count(run, turn.climb.metric)}"
    with turn.writing(job) as climb:
        if climb.model_name and jobs.may_recode(job):
            jobs.send_back(job, f"{problem} Repair it. Its log ended:\n{log_tail(run, 3000)}", keep_code=True)
        else:
            jobs.fail(climb, job, problem)


def _end_when_measured(turn: Turn, job: Job) -> bool:
    sample = Samples(turn.climb, [job.revision_id]).of(job.revision_id)
    score = estimate(sample)
    is_measured = baseline_is_measured(turn.climb.policy, sample) or job.revision_id != turn.climb.head_id
    if score is None or not is_measured or sample.pending:
        return False
    with turn.writing(job):
        update(job, score=score)
        summary = f"{turn.climb.metric} {figure(score)}, over {count(len(sample.readings), 'run')}"
        jobs.end(job, Job.Status.MERGED, f"The baseline scores {summary} on {turn.climb.reference_class}.")
    return True


def measure_afresh(climb: Climb, why: str) -> None:
    """Earlier scores no longer compare, so main becomes the baseline and open experiments run again."""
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
    """An experiment that has main's commands follows them. One with a command of its own stays as it is."""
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
