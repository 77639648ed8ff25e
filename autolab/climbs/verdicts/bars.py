"""The rule's constants. `python -m benchmarks.verdicts` shows what a change to one of them does."""

VERDICT_RUNS = 3
"""Verdicts wait for this many runs of the baseline."""
BASELINE_RUNS = 5
MAIN_RUNS_PER_ROOT_USE = 1.0
NEAR_MISS_SDS = 0.7
PROMISING_SDS = 2.5
UNMISTAKABLE_SDS = 6.0
ACCEPT_Z = 1.65
CLEAR_Z = 2.33
CONFIRM_RUNS = 4
COMBINE = 4
