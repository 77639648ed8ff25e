"""The stop line that a run is given, from the curves of main and of the climb's finished experiments."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from autolab.climbs.models import Climb, Job, Run
from autolab.climbs.verdicts import stopping, thresholds
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.scores.measurement import StepCurve
from autolab.scores.stop_line import StopLine

RUNS_OF_MAIN = 5


def stop_line_of(run: Run) -> StopLine | None:
    climb, base = run.climb, run.revision.base_id
    if base is None or not _may_be_stopped(run):
        return None
    runs = _runs_with_curves(climb, run.hardware_class, [base])[base]
    if not runs or _breaks_a_condition(climb, runs):  # A change that repairs that merges whatever its score.
        return None
    duration_s = max(each.duration_s or 0 for each in runs)
    finished = _finished(climb, run.hardware_class)
    return stopping.stop_line(_curve_of(climb, runs), duration_s, finished, is_audit=stopping.is_audit(run.seed))


def _may_be_stopped(run: Run) -> bool:
    """Only an experiment's first run, and never a retry's, which is how a person overrules a stop."""
    if run.purpose != Purpose.SCREEN or run.job is None or run.climb.stop_early == Climb.StopEarly.OFF:
        return False
    is_covered = run.climb.stop_early == Climb.StopEarly.ALL or run.job.origin in (Job.Origin.AGENT, Job.Origin.TUNER)
    return is_covered and not run.job.sources.exists()


def _runs_with_curves(climb: Climb, hardware_class: str, revisions: Iterable[int]) -> dict[int, list[Run]]:
    runs = Run.objects.filter(revision__in=revisions, evaluation=climb.evaluation, hardware_class=hardware_class)
    runs = runs.filter(score__isnull=False, by_step__isnull=False)
    found = defaultdict[int, list[Run]](list)
    for run in runs.only("revision", "by_step", "limited", "started_at", "finished_at").order_by("seed"):
        found[run.revision_id] = [*found[run.revision_id], run][-RUNS_OF_MAIN:]
    return found


def _breaks_a_condition(climb: Climb, runs: list[Run]) -> bool:
    values = {
        limit: [run.limited[limit.name] for run in runs if limit.name in run.limited] for limit in climb.policy.limits
    }
    return any(each and not limit.holds(fmean(each)) for limit, each in values.items())


def _curve_of(climb: Climb, runs: list[Run]) -> stopping.MainCurve:
    return stopping.MainCurve([StepCurve(**run.by_step) for run in runs if run.by_step], climb.policy.direction)


def _finished(climb: Climb, hardware_class: str) -> list[stopping.Finished]:
    firsts = climb.runs.filter(purpose=Purpose.SCREEN, evaluation=climb.evaluation, hardware_class=hardware_class)
    firsts = firsts.filter(ended_at__isnull=False, score__isnull=False, by_step__isnull=False).order_by("-ended_at")
    rows = list(firsts.values_list("by_step", "revision__base")[: thresholds.CURVES_REMEMBERED])
    bases = _runs_with_curves(climb, hardware_class, {base for _, base in rows if base})
    mains = {base: _curve_of(climb, runs) for base, runs in bases.items()}
    return [stopping.Finished(StepCurve(**curve), mains[base]) for curve, base in rows if curve and base in mains]
