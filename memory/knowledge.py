"""The "What AutoLab knows" summary: the best result, computed from the database, and the agent's own text."""

from dataclasses import dataclass
from datetime import datetime

from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.queries.samples import Samples
from autolab.climbs.experiments.rules.main_history import MainHistory
from autolab.climbs.models import Climb, Job
from autolab.climbs.progress.queries.news import verdicts_by_origin, verdicts_of
from autolab.climbs.progress.queries.score_history import sample_of_main
from autolab.climbs.verdicts.estimate import estimate, least_selected
from autolab.common.figures import count, figure, figures
from autolab.common.sentences import first_sentences
from autolab.memory.models import Summary

MAX_MERGES_TOLD = 12


@dataclass(frozen=True)
class Knowledge:
    best: str
    """One sentence. Empty until main has a score."""
    merges: list[Job]
    """The latest merges that main still holds, oldest first."""
    earlier_merges: int
    summary: str
    written_at: datetime | None
    verdicts_since: int
    """How many experiments have ended since the summary was written."""

    @property
    def progress(self) -> str:
        lines = [f"- {count(self.earlier_merges, 'earlier merge')}, and then:"] if self.earlier_merges else []
        lines += [f"- {job.name} ({job.short_id}): {first_sentences(job.result, 1)}" for job in self.merges]
        return "\n\n".join(filter(None, ["## Best so far", self.best, "\n".join(lines)])) if self.best else ""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.progress, self.summary]))


def knowledge_of(climb: Climb) -> Knowledge:
    summary = Summary.objects.filter(climb=climb).first()
    history = main_history(climb)
    merged = [move.job.id for move in history.merges if move.job and move.job.id in history.held]
    merges = list(climb.jobs.filter(pk__in=merged[-MAX_MERGES_TOLD:]).order_by("ended_at"))
    verdicts = verdicts_of(climb)
    return Knowledge(
        best=_best(climb, history, verdicts_by_origin(climb).total()),
        merges=merges,
        earlier_merges=len(merged) - len(merges),
        summary=summary.text if summary else "",
        written_at=summary.written_at if summary else None,
        verdicts_since=verdicts.filter(ended_at__gt=summary.written_at).count() if summary else 0,
    )


def _best(climb: Climb, history: MainHistory, verdicts: int) -> str:
    samples = Samples(climb, [climb.baseline_id])
    main = sample_of_main(climb, samples, history)
    best, baseline = estimate(main), estimate(samples.of(climb.baseline_id))
    if best is None:
        return ""
    runs, tried = count(len(least_selected(main)), "run"), count(verdicts, "experiment")
    if baseline is None or climb.head_id in history.has_code_of(climb.baseline_id):
        since = f"{tried.capitalize()} so far." if verdicts else "No experiment has ended yet."
        return f"{climb.metric} is {figure(best)} over {runs} of the baseline. {since}"
    now, then = figures(best, baseline)
    return f"{climb.metric} is {now} over {runs} of main, against {then} for the baseline, after {tried}."
