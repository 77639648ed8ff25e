"""The baseline: the first experiment, which gives main its first score."""

from autolab.climbs.actions import confirming, jobs, revisions
from autolab.climbs.actions.runs import cancel_runs, queue_run
from autolab.climbs.actions.turn import Turn
from autolab.climbs.actions.writing import record, update
from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.climbs.queries import dispatch
from autolab.climbs.queries.runs import log_tail, why_it_does_not_count
from autolab.climbs.queries.samples import Samples, comparable_runs
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.policy import baseline_is_measured
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.figures import count, figure
from autolab.common.git import EMPTY_TREE

PARALLEL_RUNS = 5


def open_baseline(climb: Climb) -> Job | None:
    return climb.jobs.filter(origin=Job.Origin.BASELINE, ended_at=None).first()


def tend(turn: Turn) -> bool:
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
    with turn.writing() as climb:
        if open_baseline(climb) is None:
            revision = _code_to_measure(climb)
            job = Job(climb=climb, origin=Job.Origin.BASELINE, name="Baseline")
            if revision.run_command and revision.tree != EMPTY_TREE:
                job.idea = "Run the code as it is, to learn its score and how much that varies from seed to seed."
                job.status, job.revision, job.locked = Job.Status.READY, revision, ["name", "idea", "code"]
            else:
                job.idea = "Get a simple first version running, for later experiments to improve on."
            job.save()
    return True


def _code_to_measure(climb: Climb) -> Revision:
    """Main, unless a person has since submitted a mended baseline that has yet to get a score."""
    mended = climb.revisions.filter(job__origin=Job.Origin.BASELINE, job__author__isnull=False).order_by("id").last()
    if mended is None or climb.revisions.filter(id__gte=mended.id, runs__status=Run.Status.SUCCEEDED).exists():
        return climb.main
    if mended.id > climb.main.id:
        return mended
    return revisions.with_commands(mended, climb.main.run_command, climb.main.prep_command)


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
        jobs.make_ready(climb, job, job.change)
    update(climb, baseline=None)
    record(climb, "measured_afresh", why)
