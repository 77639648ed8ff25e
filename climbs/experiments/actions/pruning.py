"""Pruning: trying main without a change that was shown to help only together with others.

A prune is a job that does not hold main, so it never delays a gain. If main moves meanwhile, it starts again.
"""

from django.db.models import QuerySet

from autolab.climbs.core import limits
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions import confirming, jobs, manual_merges, revisions, verdicts
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.samples import reading_of
from autolab.climbs.experiments.rules import results
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.models import Climb, Job, Role, Run, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.pruning import Need, SeedPair, judge
from autolab.climbs.verdicts.snapshot import Purpose

_VERDICTS = {
    Need.NOT_NEEDED: (Job.Status.MERGED, "so the change is not needed, and is taken out"),
    Need.NEEDED: (Job.Status.DISCARDED, "so the change is needed, and stays"),
    Need.UNCLEAR: (Job.Status.INCONCLUSIVE, "too little to tell whether the change is needed, so it stays"),
}


def doubtful_changes(climb: Climb) -> QuerySet[Job]:
    """The weakest first."""
    # Two queries: with the other condition or the order in the first, SQLite would read every job of the climb.
    together = list(climb.jobs.filter(merged_in__isnull=False, only_together=True).values_list("id", flat=True))
    return (
        Job.objects.filter(pk__in=together).exclude(reverted_in__isnull=False).order_by("evidence__gain", "created_at")
    )


def request(user: User, climb: Climb) -> list[Job]:
    """Queue a prune for each doubtful change, and return all that are then open."""
    require_role(user, climb, Role.ADMIN)
    with locked(climb.id) as climb:
        prunes = climb.jobs.open().filter(origin=Job.Origin.PRUNE)
        prunes.update(author=user)
        for change in doubtful_changes(climb).exclude(follow_ups__in=prunes):
            _queue(climb, change, user)
        steps.advance_soon(climb)
        return list(prunes)


def _queue(climb: Climb, change: Job, user: User | None) -> None:
    job = Job(climb=climb, author=user, origin=Job.Origin.PRUNE, status=Job.Status.CONFIRMING)
    job.name, job.locked = f"Prune: {change.name}"[:120], ["name", "idea", "code"]
    job.idea = f"Try main without {change.short_id}, which was shown to help only together with other changes."
    job.save()
    job.sources.add(change)
    record(climb, "prune_requested", str(change), user)


def advance(turn: Turn) -> bool:
    """One prune at a time, since each that succeeds changes the question for the others."""
    if turn.climb.baseline_id is None or turn.climb.trouble == Climb.Trouble.BASELINE:
        return False
    experiments = turn.open_experiments
    if experiments.holder or experiments.waiting or experiments.manual_merges:
        return False
    if not experiments.prunes:
        return _begin_if_idle(turn)
    job = experiments.prunes[0]
    if job.revision is None or job.code.base_id != turn.climb.head_id:
        _build(turn, job)
        return True
    return _measure(turn, job)


def _begin_if_idle(turn: Turn) -> bool:
    """Not past a climb's limit, and not where it could keep a rented machine from being given back."""
    climb = turn.climb
    change = doubtful_changes(climb).exclude(follow_ups__origin=Job.Origin.PRUNE).first() if climb.is_active else None
    if change is None or climb.jobs.open().exists() or climb.pools.exists() or not limits.experiments_left(climb):
        return False
    snapshot = turn.open_experiments.snapshot()
    if not (snapshot.has_spare_slots and snapshot.idle_slots) or snapshot.drift.is_ongoing:
        return False
    with turn.writing() as climb:
        _queue(climb, change, None)
    return True


def _build(turn: Turn, job: Job) -> None:
    with turn.writing(job):
        cancel_runs(job.runs.all())
    manual_merges.rebuild(turn, job, holds_main=False)


def _measure(turn: Turn, job: Job) -> bool:
    climb, samples, snapshot = turn.climb, turn.open_experiments.samples, turn.open_experiments.snapshot()
    comparator, own = Comparator(snapshot), samples.runs(job.revision_id)
    if failures := samples.failures(job.revision_id):
        _end(turn, job, Need.NEEDED, f"Without the change, a run {why_it_does_not_count(failures[0], climb.metric)}")
    elif obstacle := _obstacle(climb, job, comparator):
        _end(turn, job, Need.UNCLEAR, f"The change stays, since {obstacle}.")
    elif any(run.status in Run.OPEN for run in own) or snapshot.main.pending:
        return False
    else:
        # Main's screening run is left out, since it was picked for being good.
        partners = [run for run in samples.runs(climb.head_id) if run.counts and run.purpose != Purpose.SCREEN]
        unpaired = {run.given_seed: run for run in partners if reading_of(run) in comparator.snapshot.main.readings}
        pairs = [
            SeedPair(reading_of(run), reading_of(unpaired.pop(run.given_seed)))
            for run in own
            if run.given_seed in unpaired
        ]
        if verdict := judge(comparator, pairs):
            _end(
                turn,
                job,
                verdict[0],
                results.comparison(climb.metric, verdict[1], _VERDICTS[verdict[0]][1]),
                verdict[1],
            )
        elif not (job.author_id or snapshot.idle_slots):
            return False
        else:
            _run_again(turn, job, next(iter(unpaired), None))
    return True


def _obstacle(climb: Climb, job: Job, comparator: Comparator) -> str:
    if revisions.evaluation_version(climb, job.code.tree) != climb.evaluation:
        return "taking it out would change protected files"
    if comparator.drift.is_ongoing:
        return "the score is drifting"
    return "--repeats 1 leaves the noise unknown" if climb.repeats == 1 else ""


def _run_again(turn: Turn, job: Job, seed_of_main: int | None) -> None:
    if seed_of_main is None:
        verdicts.measure_main(turn, runs=1)
        return
    with turn.writing(job) as climb:
        queue_run(climb, job.code, Purpose.CONFIRM, job, hardware=climb.reference_class, shared_seed=seed_of_main)


def _end(turn: Turn, job: Job, need: Need, result: str, evidence: Evidence | None = None) -> None:
    with turn.writing(job) as climb:
        if evidence:
            jobs.store_evidence(climb, job, evidence)
        if need is Need.NOT_NEEDED:
            confirming.merge(climb, job, result)
        else:
            jobs.end(job, _VERDICTS[need][0], result)
        if need is Need.NEEDED:
            update(job.sources.get(), only_together=False)
