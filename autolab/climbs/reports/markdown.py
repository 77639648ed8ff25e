"""The report: what was merged, what each change was worth, what failed and what it cost."""

import re
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, QuerySet, Sum

from autolab.climbs.models import Climb, Job
from autolab.climbs.queries.progress import VERDICTS, Tally, tally_of, with_verdicts
from autolab.climbs.queries.spending import breakdown
from autolab.climbs.queries.status import Status, status_of
from autolab.climbs.reports import evidence
from autolab.climbs.rules.headline import headline
from autolab.common.figures import count, figure, money
from autolab.common.text import plain

MOST_LISTED = 25
# An underscore inside a word, as in val_loss, means nothing to Markdown. Nor does `[1]` with no address after it.
_MARKUP = re.compile(r"[\\`*<|~&]|(?<!\w)_|_(?!\w)|(?<=\])[(:\[]|^[#>+=-]")
_SECTIONS = {
    Job.Status.INCONCLUSIVE: "What was inconclusive",
    Job.Status.DISCARDED: "What did not help",
    Job.Status.FAILED: "What failed",
}


def text(words: str) -> str:
    """People's and models' words, as one line that Markdown leaves as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(plain(words).split()))


def report_of(climb: Climb) -> str:
    status, tally, ended = status_of(climb), tally_of(climb), with_verdicts(climb)
    counts = tally.verdicts
    blocks = [
        *_summary(status, tally),
        *_merged(ended),
        *(block for verdict in _SECTIONS if verdict in counts for block in _unmerged(ended, verdict, counts[verdict])),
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
    else:
        yield "There is no score yet."
    ended = count(tally.experiments, "experiment")
    if tally.follow_ups:
        ended += f" and {count(tally.follow_ups, 'follow-up')}"
    verdicts = ", ".join(f"{tally.verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdict in tally.verdicts)
    yield f"{ended} ended{f': {verdicts}' if verdicts else ''}. Main is `{climb.main}`."
    yield from map(text, status.warnings)


def _merged(ended: QuerySet[Job]) -> Iterator[str]:
    merged = ended.filter(status=Job.Status.MERGED, merged_in=None).select_related("revision__base")
    jobs = list(merged.prefetch_related("sources"))
    yield "## What was merged"
    if not jobs:
        yield "Nothing."
        return
    yield "A gain is against the main of its time, and positive is better."
    rows = (
        f"| {number} | {text(job.name)}{' (reverted)' * bool(job.reverted_in_id)} "
        f"| {'none' if job.score is None else figure(job.score, 5)} "
        f"| {evidence.worth(job.evidence) if job.evidence else 'not measured'} |"
        for number, job in enumerate(jobs, 1)
    )
    yield "\n".join(["| | Change | Score | Gain |", "|---|---|---|---|", *rows])
    for number, job in enumerate(jobs, 1):
        yield from _merge(number, job)


def _merge(number: int, job: Job) -> Iterator[str]:
    yield f"### {number}. {text(job.name)} (`{job.short_id}`)"
    yield f"**Idea.** {text(job.idea)}" if job.idea not in ("", job.name) else ""
    if job.origin == Job.Origin.COMBINATION:
        yield "\n".join(f"- **{text(member.name)}.** {text(member.idea)}" for member in job.sources.all())
    yield f"**Result.** {text(job.result)}"
    if job.code.base and job.code.run_command != job.code.base.run_command:
        yield f"The run command became: {text(job.code.run_command)}"
    cited = (f"{reference.get('title', '')} {reference['url']}" for reference in job.references)
    yield "\n".join(f"- [{place}] {text(source)}" for place, source in enumerate(cited, 1))


def _unmerged(ended: QuerySet[Job], verdict: Job.Status, total: int) -> Iterator[str]:
    yield f"## {_SECTIONS[verdict]}"
    if total > MOST_LISTED:
        yield f"These are the latest {MOST_LISTED} of {total:,}. `autolab export` has them all."
    yield "\n".join(
        f"- **{text(job.name)}** (`{job.short_id}`). {text(job.result)}"
        + (f" It later reached main in `{job.merged_in_id[:8]}`." if job.merged_in_id else "")
        for job in ended.filter(status=verdict).reverse()[:MOST_LISTED]
    )


def _cost(status: Status) -> Iterator[str]:
    runs = status.climb.runs.exclude(ending="").aggregate(
        number=Count("id"), time=Sum(F("finished_at") - F("started_at"))
    )
    took, calls = _in_words((runs["time"] or timedelta()).total_seconds()), breakdown(status.climb)
    yield "## What it cost"
    rent = f", and rented machines {money(status.machine_cost_usd)}" if status.machine_cost_usd else ""
    yield f"Models cost {money(status.model_cost_usd)}{rent}. {count(runs['number'], 'run')} took {took}."
    rows = [
        f"| {row['step'] or 'other'} | {text(row['model'])} | {row['calls']:,} "
        f"| {'no price' if row['cost_usd'] is None else money(row['cost_usd'])} |"
        for row in calls
    ]
    yield "\n".join(["| Step | Model | Calls | Cost |", "|---|---|---|---|", *rows]) if rows else ""


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return count(round(seconds), "second")
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
