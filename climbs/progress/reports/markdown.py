"""The report: what was merged, what each change was worth, what failed and what it cost."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.db.models import Count, F, QuerySet, Sum
from django.utils.timezone import now

from autolab.climbs.billing.queries import breakdown
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.queries.samples import Samples
from autolab.climbs.experiments.rules.main_history import Kind, MainHistory, Move
from autolab.climbs.models import Climb, Event, Job
from autolab.climbs.progress.queries.score_history import Tally, with_verdicts
from autolab.climbs.progress.queries.status import Status, status_of
from autolab.climbs.progress.reports import evidence, methods
from autolab.climbs.progress.reports.markup import code_block, text
from autolab.climbs.progress.rules.headline import headline
from autolab.common.figures import count, figure, money

MOST_LISTED = 25
MOST_DIFF_LINES = 200
_SECTIONS = {
    Job.Status.INCONCLUSIVE: "What was inconclusive",
    Job.Status.DISCARDED: "What did not help",
    Job.Status.FAILED: "What failed",
}


def report_of(climb: Climb) -> str:
    status, history = status_of(climb), main_history(climb)
    never_merged = with_verdicts(climb).filter(merged_in=None)
    blocks = [
        *_summary(status, status.tally),
        *methods.final_test(climb),
        *_merged(climb, history),
        *_reverted(history),
        *methods.metrics_and_reproduction(climb),
        *(block for verdict in _SECTIONS for block in _unmerged(never_merged, verdict)),
        *_cost(status),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _summary(status: Status, tally: Tally) -> Iterator[str]:
    climb = status.climb
    yield f"# {text(climb.name)}"
    yield text(climb.objective)
    if scores := headline(status.baseline, status.best, climb.direction):
        baseline, best = scores.scores
        moved = f"{baseline} → {best}**: {scores.change}" if scores.gain else f"{best}**, the baseline"
        noise = f" One run differs from the next by about {figure(status.noise, 2)}." if status.noise else ""
        yield f"**{text(climb.metric)} {moved}, over {count(status.best_runs, 'run')} of main.{noise}"
        yield from _single_run_caveats(status)
    else:
        yield "There is no score yet."
    ended = count(tally.experiments, "experiment")
    if tally.follow_ups:
        ended += f" and {count(tally.follow_ups, 'follow-up')}"
    outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in tally.outcomes.items())
    if outcomes:
        outcomes = f". Of the experiments: {outcomes}" if tally.follow_ups else f": {outcomes}"
    yield f"{ended} ended{outcomes}. Main is `{climb.main}`."
    yield from map(text, status.warnings)


def _single_run_caveats(status: Status) -> Iterator[str]:
    climb = status.climb
    if status.best_runs == 1:
        yield "**Main's score rests on a single run**, which may have been lucky."
    baseline_runs = Samples(climb, [climb.baseline_id]).of(climb.baseline_id).readings
    if climb.baseline_id != climb.head_id and len(baseline_runs) == 1:
        yield "**The baseline's score rests on a single run**, so the gain is uncertain."


def _merged(climb: Climb, history: MainHistory) -> Iterator[str]:
    yield "## What was merged"
    if not history.merges:
        yield "Nothing."
    else:
        yield "Each gain is measured against main as it was before that merge. Positive is better."
    shown = climb.jobs.select_related("revision__base").in_bulk(history.ever_held)
    merges = [(move, shown[move.added[0]]) for move in history.merges]
    rows = [
        f"| {move.number} | {text(job.name)}{' (reverted)' * (job.id not in history.held)} "
        f"| {'none' if job.score is None else figure(job.score, 5)} "
        f"| {evidence.gain_text(job.evidence) if job.evidence else 'not measured'} |"
        for move, job in merges
    ]
    yield "\n".join(["| | Change | Score | Gain |", "|---|---|---|---|", *rows]) if rows else ""
    yield _earlier_merges(climb, history)
    resets = list(climb.events.filter(kind="measured_afresh", created_at__gt=climb.started_at or now()))
    for move in history.moves:
        while move.number and resets and resets[0].created_at < move.after.since:
            yield _new_baseline(resets.pop(0))
        if move.number:
            yield from _merge(move, [shown[job] for job in move.added], history)
            yield from _diff(climb, move)
        elif move.kind is Kind.BASELINE and len(move.added) > 1:
            yield "### Merged as part of a baseline fix"
            yield _job_list([shown[job] for job in move.added[1:]], history)
    yield from map(_new_baseline, resets)


def _new_baseline(event: Event) -> str:
    return f"**A new baseline, on {event.created_at:%Y-%m-%d}.** {text(event.text)} Earlier scores do not compare."


def _diff(climb: Climb, move: Move) -> Iterator[str]:
    lines = climb.repository.diff(move.before.tree, move.after.tree).splitlines() if move.before else []
    yield code_block("\n".join(line[:300] for line in lines[:MOST_DIFF_LINES]), "diff") if lines else ""
    yield f"`autolab diff {move.added[0][:8]}` shows the rest." * (len(lines) > MOST_DIFF_LINES)


def _earlier_merges(climb: Climb, history: MainHistory) -> str:
    """A note on merges from before the current baseline, whose scores may be of another metric or command."""
    since = climb.baseline.became_main_at if climb.baseline else None
    last = max((move.number for move in history.merges if since is None or move.after.since <= since), default=0)
    if not last:
        return ""
    return (
        f"Main was given a new baseline after merge {last}. Scores and gains up to that merge do not compare with "
        "later ones, and are not part of the gain at the top."
    )


def _job_list(jobs: list[Job], history: MainHistory) -> str:
    return "\n".join(
        f"- **{text(job.name)}** (`{job.short_id}`{', reverted' * (job.id not in history.held)})."
        + (f" {text(job.idea)}" if job.idea not in ("", job.name) else "")
        + (f" On its own it was {job.status}." if job.status in _SECTIONS else "")
        + (" It was shown to help only together with the others." if job.shown_only_together else "")
        for job in jobs
    )


def _merge(move: Move, jobs: list[Job], history: MainHistory) -> Iterator[str]:
    job, *contained = jobs
    yield f"### {move.number}. {text(job.name)} (`{job.short_id}`)"
    yield f"**Idea.** {text(job.idea)}" if job.idea not in ("", job.name) else ""
    if contained:
        yield "**It contains:**"
        yield _job_list(contained, history)
    yield f"**Result.** {text(job.result)}"
    if job.code.base and job.code.run_command != job.code.base.run_command:
        yield f"The run command became: {text(job.code.run_command)}"
    cited = (f"{reference.get('title', '')} {reference['url']}" for reference in job.references)
    yield "\n".join(f"- [{place}] {text(source)}" for place, source in enumerate(cited, 1))


def _reverted(history: MainHistory) -> Iterator[str]:
    def named(jobs: Iterable[str]) -> str:
        return ", ".join(f"{text(history.changes[job].name)} (`{job[:8]}`)" for job in jobs)

    lines = [
        f"- **{text(move.job.name)}** (`{move.job.id[:8]}`) took out {named(move.removed)}."
        + (f" It brought back {named(move.added[1:])}." if move.kind is Kind.REVERT and move.added[1:] else "")
        + ("" if move.job.id in history.held else " That has since been undone.")
        for move in history.moves
        if move.job and move.removed
    ]
    yield from ["## What was reverted", "\n".join(lines)] if lines else []


def _unmerged(ended: QuerySet[Job], verdict: Job.Status) -> Iterator[str]:
    jobs = ended.filter(status=verdict)
    if not (total := jobs.count()):
        return
    yield f"## {_SECTIONS[verdict]}"
    if total > MOST_LISTED:
        yield f"These are the latest {MOST_LISTED} of {total:,}. `autolab export` has them all."
    yield "\n".join(
        f"- **{text(job.name)}** (`{job.short_id}`). {text(job.result)}"
        + (f" It contains {', '.join(f'`{each[:8]}`' for each in job.contains)}." if job.contains else "")
        for job in jobs.reverse()[:MOST_LISTED]
    )


def _cost(status: Status) -> Iterator[str]:
    runs = status.climb.runs.exclude(ending="").aggregate(
        number=Count("id"), time=Sum(F("finished_at") - F("started_at"))
    )
    took, calls = _duration((runs["time"] or timedelta()).total_seconds()), breakdown(status.climb)
    yield "## What it cost"
    rent = f", and rented machines {money(status.machine_cost_usd)}" if status.machine_cost_usd else ""
    yield f"Models cost {money(status.model_cost_usd)}{rent}. {count(runs['number'], 'run')} took {took}."
    yield status.savings
    rows = [
        f"| {row['step'] or 'other'} | {text(row['model'])} | {row['calls']:,} "
        f"| {'no price' if row['cost_usd'] is None else money(row['cost_usd'])} |"
        for row in calls
    ]
    yield "\n".join(["| Step | Model | Calls | Cost |", "|---|---|---|---|", *rows]) if rows else ""


def _duration(seconds: float) -> str:
    if seconds < 120:
        return count(round(seconds), "second")
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
