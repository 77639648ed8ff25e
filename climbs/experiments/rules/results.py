"""The sentences of a job's result that are built from its evidence, and not written by a model."""

from statistics import fmean

from autolab.climbs.verdicts.decisions import Evidence, Outcome
from autolab.common.figures import count, figure, figures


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


def screening_conclusion(outcome: Outcome, evidence: Evidence) -> str:
    """The `conclusion` for `comparison` after an experiment's screening run."""
    if outcome is Outcome.PROMISING:
        return "which has yet to be confirmed"
    if outcome is Outcome.NEAR_MISS:
        return "too little to tell from chance"
    if evidence.gain <= 0:
        return "so it is discarded"
    return "but it is discarded" if evidence.remark else "which is within the noise, so it is discarded"


def nothing_left(reason: str) -> str:
    """What `status` and the notification say when the planner has given up."""
    advice = "Steer it with `autolab say`, or have it try again with `autolab start`."
    return f"The planner has nothing left that is worth running. {reason} {advice}"
