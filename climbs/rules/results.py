"""The sentences of a Result that come from the record."""

from collections.abc import Sequence
from statistics import fmean

from autolab.climbs.verdicts.decisions import Evidence, Outcome
from autolab.common.figures import count, figure, figures
from autolab.common.protocol import Ending

MAX_NAMES_LISTED = 12


def comparison(metric: str, evidence: Evidence, conclusion: str) -> str:
    """As in "val_loss 3.29 over 3 runs, against 3.41 for main: better by 0.12, a confirmed gain." """
    score, base = figures(fmean(evidence.scores), fmean(evidence.base_scores))
    runs = f" over {count(len(evidence.scores), 'run')}" if len(evidence.scores) > 1 else ""
    change = "no change"
    if evidence.gain:
        change = f"{'better' if evidence.gain > 0 else 'worse'} by {figure(abs(evidence.gain), digits=2)}"
    caveat = " (one seed only)" if evidence.one_seed_only else ""
    clauses = ", ".join(filter(None, [change, conclusion]))
    return f"{metric} {score}{runs}, against {base} for main: {clauses}{caveat}. {evidence.remark}".strip()


def first_impression(outcome: Outcome, evidence: Evidence) -> str:
    """What follows the size of the gain, after one run."""
    if outcome is Outcome.PROMISING:
        return "which has yet to be confirmed"
    if outcome is Outcome.NEAR_MISS:
        return "too little to tell from chance"
    if evidence.gain <= 0:
        return "so it is discarded"
    return "but it is discarded" if evidence.remark else "which is within the noise, so it is discarded"


def failure(ending: str, metric: str, exit_code: int | None, detail: str, names_seen: Sequence[str]) -> str:
    """Why a run has no score, to follow "The run" or "The baseline"."""
    last_words = f": {detail.rstrip('.')}." if detail else "."
    match ending:
        case Ending.NO_METRIC if detail:
            return f"left no readable score{last_words}"
        case Ending.NO_METRIC if names_seen:
            return f"never printed {metric}. It did print: {', '.join(names_seen[:MAX_NAMES_LISTED])}."
        case Ending.NO_METRIC:
            return f"never printed {metric}, or any other named number."
        case Ending.NOT_FINITE:
            return f"diverged: {metric} was not a finite number."
        case Ending.TIMED_OUT:
            return f"was stopped at its time limit{last_words}"
        case Ending.PREP_FAILED:
            return f"failed in its prep command{last_words}"
        case Ending.EVAL_FAILED:
            return f"failed in the eval command{last_words}"
        case _ if exit_code is None or ending == Ending.MACHINE_FAULT:
            return f"could not be executed{last_words}"
        case _ if exit_code < 0:
            return f"was killed by signal {-exit_code}{last_words}"
        case _:
            return f"crashed with exit code {exit_code}{last_words}"
