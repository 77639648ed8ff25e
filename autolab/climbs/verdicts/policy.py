"""What `--repeats` and `--min-gain` allow, and what they give up."""

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts.snapshot import Policy, Sample


def allowed_runs(policy: Policy, wanted: int) -> int:
    return wanted if policy.repeats is None else min(wanted, policy.repeats)


def baseline_is_measured(policy: Policy, sample: Sample) -> bool:
    """Whether the baseline has the runs that verdicts wait for."""
    return len(sample.readings) >= allowed_runs(policy, bars.VERDICT_RUNS)


def tradeoff(policy: Policy) -> str:
    """What the person's settings give up, in a sentence for each. Empty for the defaults."""
    sentences = []
    if policy.repeats == 1:
        sentences.append("With one run of each change, luck cannot be told from progress.")
    elif policy.repeats is not None and policy.repeats < bars.BASELINE_RUNS:
        sentences.append(f"With at most {policy.repeats} runs of each change, more small gains are missed.")
    if policy.min_gain:
        sentences.append(f"Gains of {policy.min_gain:g} or less are discarded, even where they are real.")
    return " ".join(sentences)
