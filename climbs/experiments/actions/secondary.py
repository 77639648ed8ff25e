"""Secondary goals: confirming a change that leaves the score as it is, but gains in another metric.

The experiment has its verdict on the score first. A follow-up job then holds main, as a confirmation does.
"""

from dataclasses import replace
from statistics import fmean

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import confirming, jobs, manual_merges, revisions, verdicts
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.queries.metrics import values_in
from autolab.climbs.experiments.queries.samples import Samples, comparable_runs, reading_of
from autolab.climbs.experiments.rules import results
from autolab.climbs.experiments.rules.main_history import Kind
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.models import Climb, Job, Run
from autolab.climbs.verdicts import secondary, thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.policy import allowed_runs
from autolab.climbs.verdicts.secondary import Measured, Trade
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.figures import figures

_VERDICTS = {
    Trade.MERGE: (Job.Status.MERGED, "a confirmed gain, and the score is kept"),
    Trade.HARMS_SCORE: (Job.Status.DISCARDED, "but the score falls too far below the best that main has had"),
    Trade.NO_GAIN: (Job.Status.DISCARDED, "which is no gain in one goal without a loss in another"),
    Trade.UNCLEAR: (Job.Status.INCONCLUSIVE, "but the runs do not show both that it gains and that the score is kept"),
}


def advance(turn: Turn) -> bool:
    climb = turn.climb
    if climb.baseline_id is None or climb.trouble == Climb.Trouble.BASELINE:
        return False
    holder = turn.open_experiments.holder
    if holder is None and (waiting := turn.open_experiments.for_secondary_goals):
        manual_merges.rebuild(turn, waiting[0], holds_main=True)
        return True
    if holder and holder.origin == Job.Origin.SECONDARY:
        return _confirm(turn, holder)
    job = climb.jobs.filter(may_gain_otherwise=True).select_related("screen__revision").first()
    return _screen(turn, job) if job else False


def _runs_of(climb: Climb, revision_id: int | None) -> list[Run]:
    runs = comparable_runs(climb).defer(None).filter(revision=revision_id, hardware_class=climb.reference_class)
    return [run for run in runs if run.counts]


def _goals(climb: Climb, runs: list[Run], others: list[Run]) -> dict[str, Measured]:
    """A goal that either side has not printed often enough is left out."""
    goals = climb.secondary_goals.items()
    measured = {name: Measured(way, values_in(runs, name), values_in(others, name)) for name, way in goals}
    return {name: each for name, each in measured.items() if len(each.values) == len(runs) and len(each.others) > 1}


def _best_scores(climb: Climb) -> list[float]:
    """The scores of main's best revision since a person last moved it, apart from those of secondary goals."""
    revision_ids = []
    for move in reversed(main_history(climb).moves):
        if not (move.job and move.job.origin == Job.Origin.SECONDARY):
            revision_ids.append(move.after.revision)
        is_automatic = move.kind is Kind.MERGE or (move.job and move.job.origin == Job.Origin.PRUNE)
        if move.after.revision == climb.baseline_id or not is_automatic:
            break
    samples = Samples(climb, revision_ids)
    scores = (
        [run.score for run in samples.of(each).readings if run.purpose != Purpose.SCREEN] for each in revision_ids
    )
    known = list(filter(None, scores)) or [[run.score for run in samples.of(climb.head_id).readings]]
    return max(known, key=lambda each: climb.policy.direction.gain(fmean(each), over=0))


def _noise_once_main_is_measured(turn: Turn, comparator: Comparator) -> Noise | bool:
    """If main needs more runs first, whether one was queued."""
    main = comparator.snapshot.main
    if len(main.readings) >= allowed_runs(comparator.policy, thresholds.BASELINE_RUNS) and comparator.noise:
        return comparator.noise
    if not main.pending:
        verdicts.measure_main(turn, runs=1)
    return not main.pending


def _screen(turn: Turn, job: Job) -> bool:
    climb, run, comparator = turn.climb, job.screen, Comparator(turn.open_experiments.snapshot())
    is_comparable = run and (run.evaluation, run.hardware_class) == (climb.evaluation, climb.reference_class)
    is_worth_it = False
    if run and run.score is not None and is_comparable and climb.repeats != 1 and not comparator.drift.is_ongoing:
        if isinstance(noise := _noise_once_main_is_measured(turn, comparator), bool):
            return noise
        of_base = _runs_of(climb, job.change.base_id)
        of_base = of_base if len(of_base) > 1 else _runs_of(climb, climb.head_id)
        score = Measured(climb.policy.direction, [run.score], [reading_of(each).score for each in of_base])
        is_worth_it = secondary.is_worth_confirming(score, _goals(climb, [run], of_base), noise, climb.min_gain)
    with turn.writing() as climb:
        job.refresh_from_db()
        update(job, may_gain_otherwise=False)
        if is_worth_it and not job.reached_main:
            _queue(climb, job)
    return True


def _queue(climb: Climb, source: Job) -> None:
    goals = " or ".join(climb.secondary_goals)
    job = Job(climb=climb, origin=Job.Origin.SECONDARY, status=Job.Status.CONFIRMING, locked=["name", "idea", "code"])
    job.name = f"For {goals}: {source.name}"[:120]
    job.idea = f"Confirm that {source.short_id} gains in {goals} and keeps the score. {source.idea}".strip()
    job.save()
    job.sources.add(source)
    update(source, result=f"{source.result} It looks better in {goals}, which {job.short_id} tests.")


def _confirm(turn: Turn, job: Job) -> bool:
    climb, comparator = turn.climb, Comparator(turn.open_experiments.snapshot())
    sample = turn.open_experiments.samples.of(job.revision_id)
    if obstacle := _obstacle(climb, job, comparator):
        with turn.writing(job):
            jobs.end(job, Job.Status.INCONCLUSIVE, f"It cannot be confirmed, since {obstacle}.")
        return True
    if sample.pending:
        return False
    if isinstance(noise := _noise_once_main_is_measured(turn, comparator), bool):
        return noise
    score = Measured(climb.policy.direction, [run.score for run in sample.readings], _best_scores(climb))
    goals = _goals(climb, _runs_of(climb, job.revision_id), _runs_of(climb, climb.head_id))
    most = allowed_runs(comparator.policy, thresholds.SECONDARY_RUNS[1])
    verdict = secondary.judge(score, goals, noise, climb.min_gain, most)
    if verdict is Trade.MERGE and not comparator.limits.margin(sample.readings).clearly_holds:
        verdict = Trade.UNCLEAR if len(sample.readings) >= most else None
    with turn.writing(job) as climb:
        if verdict is None:
            queue_run(climb, job.code, Purpose.CONFIRM, job, hardware=climb.reference_class)
            return True
        evidence = comparator.evidence(sample.readings, comparator.snapshot.main)
        evidence = replace(evidence, remark=comparator.limits.margin(sample.readings).breach)
        jobs.store_evidence(climb, job, evidence)
        result = f"{_in_words(goals)}, {_VERDICTS[verdict][1]}. {results.comparison(climb.metric, evidence, '')}"
        if verdict is Trade.MERGE:
            confirming.merge(climb, job, result)
        else:
            jobs.end(job, _VERDICTS[verdict][0], result)
    return True


def _obstacle(climb: Climb, job: Job, comparator: Comparator) -> str:
    if revisions.evaluation_version(climb, job.code.tree) != climb.evaluation:
        return "it would change protected files"
    if climb.repeats == 1:
        return "--repeats 1 leaves the noise unknown"
    return "the score is drifting" if comparator.drift.is_ongoing else ""


def _in_words(goals: dict[str, Measured]) -> str:
    pairs = {name: figures(fmean(goal.values), fmean(goal.others)) for name, goal in goals.items()}
    words = [f"{name} {own}, against {main} for main" for name, (own, main) in pairs.items()]
    return "; ".join(words) or "No secondary metric was printed"
