"""What `status` warns of."""

from autolab.climbs.encryption import decrypt
from autolab.climbs.models import Climb
from autolab.climbs.queries import isolation
from autolab.climbs.queries.samples import Samples
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.policy import tradeoff
from autolab.climbs.verdicts.samples import rounding
from autolab.climbs.verdicts.snapshot import Sample


def warnings_of(climb: Climb, samples: Samples, noise: Noise | None) -> list[str]:
    doubts = _doubts(climb, samples.of(climb.head_id), noise)
    return [text for text in (*isolation.warnings_of(climb), *doubts, tradeoff(climb.policy), *_gaps(climb)) if text]


def _doubts(climb: Climb, main: Sample, noise: Noise | None) -> list[str]:
    """Reasons to take this climb's verdicts with care."""
    doubts = []
    step = rounding(main.readings)
    if noise and noise.deterministic:
        digits = "If it rounds the score, print more digits. " if step else ""
        doubts.append(
            "Repeats give the same score, so verdicts rest on one seed only. "
            f"If the script sets a seed, have it use AUTOLAB_SEED. {digits}"
            "Send that with `autolab submit`, and keep it with `autolab merge ID`."
        )
    elif noise and noise.sd < step:
        doubts.append(f"{climb.metric} is printed in steps of {step:g}, which hides smaller gains. Print more digits.")
    for limit in climb.policy.limits:
        values = [reading.limited[limit.name] for reading in main.readings if limit.name in reading.limited]
        if values and not limit.holds(mean := sum(values) / len(values)):
            doubts.append(f"Main itself does not meet {limit}: its mean is {mean:.6g}.")
    return doubts


def _gaps(climb: Climb) -> list[str]:
    """What the person asked for, and is not getting."""
    gaps = [f"A notice was not delivered: {climb.notify_problem}"] if climb.notify_problem else []
    if unreadable := [secret.name for secret in climb.secrets.all() if decrypt(secret.ciphertext) is None]:
        gaps.append(f"Runs get no {', '.join(unreadable)}, which was stored under another secret key. Set it again.")
    gaps += [f"Pool {pool}: {pool.problem}" for pool in climb.pools.exclude(problem="")]
    if climb.stop_policy and not climb.model_name:
        gaps.append("The stop policy needs a model to read it, and there is none.")
    unpriced_calls = climb.model_calls.filter(cost_usd=None).exclude(model__startswith="local:")
    if unpriced := unpriced_calls.values_list("model", flat=True).last():
        gaps.append(f"Calls made while {unpriced} had no known price are not in the cost. See `autolab price --help`.")
    return gaps
