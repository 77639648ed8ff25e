"""The warnings that `autolab status` shows."""

from datetime import timedelta
from functools import lru_cache
from pathlib import Path

from django.utils import timezone

from autolab.climbs.billing.queries import refusals_of
from autolab.climbs.core import storage
from autolab.climbs.experiments.queries.metrics import DURATION, value_in
from autolab.climbs.experiments.queries.samples import Samples
from autolab.climbs.fleet.queries import agent_sessions, isolation
from autolab.climbs.fleet.queries.runs import latest_scored_run
from autolab.climbs.git.randomness import uses_randomness
from autolab.climbs.git.repository import Draft, Repository
from autolab.climbs.models import Climb, Run
from autolab.climbs.models.encryption import decrypt
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.warnings import warnings_about
from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.drift_checks import keeps_improving
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.policy import tradeoff
from autolab.climbs.verdicts.samples import in_order, rounding
from autolab.climbs.verdicts.snapshot import Purpose, Sample
from autolab.common.errors import Refused
from autolab.common.figures import figures

LATEST_RUNS = 10


def warnings_of(climb: Climb, samples: Samples, noise: Noise | None) -> list[str]:
    warnings = [_drift(climb, samples), _improving_candidate(climb, samples)]
    warnings += _score_warnings(climb, samples.of(climb.head_id), noise)
    warnings = [*isolation.warnings_of(climb), *warnings, tradeoff(climb.policy), *_setup_warnings(climb)]
    if climb.secondary_goals and (run := latest_scored_run(climb, climb.main)):
        missing = [name for name in climb.secondary_goals if value_in(run, name) is None]
        printed = ", ".join([*list(run.metrics)[:12], DURATION])
        warnings += [f"Main's runs have no {name}, so it decides nothing. They have: {printed}." for name in missing]
    if climb.tune:
        warnings += _tuning_warnings(climb.repository.path, climb.main.draft, tuple(climb.ranges))
    return [text for text in warnings if text]


@lru_cache(256)
def _tuning_warnings(repository: Path, main: Draft, ranges: tuple[Range, ...]) -> tuple[str, ...]:
    """A merge can take away a tuned setting's effect. Pages ask often, so each main's files are read only once."""
    try:
        return tuple(warnings_about(Repository(repository).program(main), ranges))
    except Refused:  # The tuner asks for help itself when a tuned name is gone.
        return ()


def _drift(climb: Climb, samples: Samples) -> str:
    drift = samples.drift
    if drift.first_and_last is None:
        return ""
    first, last = figures(*drift.first_and_last)
    is_better = climb.policy.direction.gain(drift.first_and_last[1], over=drift.first_and_last[0]) > 0
    moved = f"{climb.metric} {'improved' if is_better else 'worsened'} from {first} to {last}"
    sentences = [f"Runs of the same code drifted: {moved}, which is more than noise explains."]
    if drift.is_ongoing:
        sentences.append("Until that stops, a change merges only if it beats runs of main just before and after it.")
    else:
        sentences.append("Main has been measured again and is steady, and its earlier runs no longer count.")
    if climb.head_id != climb.baseline_id:
        sentences.append("The gain since the baseline may include some of this drift.")
    return " ".join([*sentences, isolation.likely_cause_of_drift(climb)])


def _improving_candidate(climb: Climb, samples: Samples) -> str:
    """Warn if one experiment's runs keep improving while main is steady, as when its code resumes a checkpoint."""
    if samples.drift.changes_s:
        return ""
    for sample in reversed(samples.history()):
        runs = in_order(sample.readings)
        is_candidate = len(runs) > thresholds.CONFIRM_RUNS and all(run.purpose is not Purpose.REPEAT for run in runs)
        if is_candidate and keeps_improving(runs, climb.policy.direction, samples.drift):
            first, last = figures(runs[0].score, runs[-1].score)
            moved = f"Runs of one experiment kept improving, from {first} to {last}, so they seem to share state."
            return f"{moved} {isolation.likely_cause_of_drift(climb)}"
    return ""


def _score_warnings(climb: Climb, main: Sample, noise: Noise | None) -> list[str]:
    """Reasons to doubt the climb's verdicts: a fixed seed, coarse rounding, or a main that breaks a condition."""
    warnings = []
    step = rounding(main.readings)
    if noise and noise.deterministic and uses_randomness(climb.repository.path, climb.main.tree):
        digits = "If it rounds the score, print more digits. " if step else ""
        warnings.append(
            "Repeats give the same score, so verdicts rest on one seed only. "
            f"If the script sets a seed, have it use AUTOLAB_SEED. {digits}"
            "Send that with `autolab submit`, and keep it with `autolab merge ID`."
        )
    elif noise and noise.sd < step and _is_usual_step(climb, step):
        warnings.append(
            f"{climb.metric} is printed in steps of {step:g}, which hides smaller gains. Print more digits."
        )
    for limit in climb.policy.limits:
        values = [reading.limited[limit.name] for reading in main.readings if limit.name in reading.limited]
        if values and not limit.holds(mean := sum(values) / len(values)):
            warnings.append(f"Main itself does not meet {limit}: its mean is {mean:.6g}.")
    return warnings


def _is_usual_step(climb: Climb, step: float) -> bool:
    """Whether several different results have no finer digit. One alone may have lost its zeros, as 0.7500 does."""
    runs = climb.runs.filter(evaluation=climb.evaluation, status=Run.Status.SUCCEEDED).order_by("-seed")
    results = set(runs.values_list("revision", "score", "resolution")[:LATEST_RUNS])
    return len(results) > 1 and all(resolution >= step for *_, resolution in results)


def _setup_warnings(climb: Climb) -> list[str]:
    """Features that are configured but not working: notices, secrets, pools, the stop policy, models and prices."""
    warnings = [f"A notice was not delivered: {climb.notify_problem}"] if climb.notify_problem else []
    if why := storage.why_no_room(climb.owner):
        warnings.append(f"New code and artifacts are refused, and logs are shortened. {why}")
    if unreadable := [secret.name for secret in climb.secrets.all() if decrypt(secret.ciphertext) is None]:
        warnings.append(
            f"Runs get no {', '.join(unreadable)}, which was stored under another secret key. Set it again."
        )
    warnings += [f"Pool {pool}: {pool.problem}" for pool in climb.pools.exclude(problem="")]
    warnings += [*agent_sessions.failure_warnings(climb), agent_sessions.cost_warning(climb)]
    if climb.stop_policy and not climb.model_name:
        warnings.append("The stop policy needs a model to read it, and there is none.")
    if refusal := refusals_of(climb).filter(created_at__gte=timezone.now() - timedelta(days=1)).last():
        warnings.append(f"In the last day, {refusal.text}")
    unpriced_calls = climb.model_calls.filter(cost_usd=None).exclude(model__regex="^(local|agent):")
    if unpriced := unpriced_calls.values_list("model", flat=True).last():
        warnings.append(
            f"Calls made while {unpriced} had no known price are not in the cost. See `autolab price --help`."
        )
    return warnings
