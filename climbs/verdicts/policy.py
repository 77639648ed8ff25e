"""What `--repeats` and `--min-gain` allow, and what they give up."""

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.snapshot import Policy, Sample


def allowed_runs(policy: Policy, wanted: int) -> int:
    return wanted if policy.repeats is None else min(wanted, policy.repeats)


def is_cheaper(policy: Policy) -> bool:
    """Whether `--repeats` allows fewer runs than the default rule would make."""
    return policy.repeats is not None and policy.repeats < thresholds.BASELINE_RUNS


def baseline_is_measured(policy: Policy, sample: Sample) -> bool:
    """Whether the baseline has the runs that verdicts wait for."""
    return len(sample.readings) + sample.outdated >= allowed_runs(policy, thresholds.VERDICT_RUNS)


def tradeoff(policy: Policy) -> str:
    """What the person's settings give up, in a sentence for each. Empty for the defaults."""
    return " ".join(filter(None, [_repeats_tradeoff(policy.repeats), _min_gain_tradeoff(policy.min_gain)]))


def _repeats_tradeoff(repeats: int | None) -> str:
    if repeats is None or repeats >= thresholds.BASELINE_RUNS:
        return ""
    if repeats == 1:
        return (
            "With one run of each change, luck cannot be told from progress: on a noisy score, "
            "up to half of the merges may be no real gain, and the best score looks better than it is."
        )
    return (
        f"With at most {repeats} runs of each change, merges are still confirmed, "
        "but more small gains are missed and the best score may look a little better than it is."
    )


def _min_gain_tradeoff(min_gain: float) -> str:
    if not min_gain:
        return ""
    return f"Gains of {min_gain:g} or less are discarded even where they are real, and are never combined."
