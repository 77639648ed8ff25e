"""A climb's experiments for the planner's prompt, grouped by outcome and cut to a character budget."""

from collections.abc import Iterable

from django.db.models import Q

from autolab.climbs.models import Climb, Job

MAX_JOBS_IN_A_GROUP = 150
_COLUMNS = ("climb", "created_at", "name", "status", "origin", "idea", "result", "notes", "contains", "only_together")
# Written as an exclusion, so that SQLite uses the small index of merged jobs, and not that of all inconclusive ones.
_INCONCLUSIVE = ~Q(status__in=[status for status in Job.Status if status != Job.Status.INCONCLUSIVE])
_IN_A_CONFIRMED_COMBINATION = Q(merged_in__isnull=False, merged_in__origin=Job.Origin.COMBINATION) & _INCONCLUSIVE
_UNPROVEN = Q(merged_in__isnull=False, reverted_in=None) & ~Q(status=Job.Status.MERGED) & ~_IN_A_CONFIRMED_COMBINATION
_PRUNED = Q(reverted_in__isnull=False, reverted_in__origin=Job.Origin.PRUNE)
_GROUPS = {
    "queued or under way": (0.2, [Q(status__in=Job.OPEN, ended_at=None)]),
    "confirmed gains, which are in main": (
        0.2,
        [Q(status=Job.Status.MERGED, reverted_in=None), _IN_A_CONFIRMED_COMBINATION & Q(reverted_in=None)],
    ),
    "in main by a person's choice or as part of another experiment, and not shown to help": (0.05, [_UNPROVEN]),
    "merged, and then reverted by a person": (0.02, [Q(reverted_in__isnull=False, reverted_in__rivals=[]) & ~_PRUNED]),
    "merged with others, and taken out again since main does as well without": (0.02, [_PRUNED]),
    "merged, and then replaced by a better rewrite": (
        0.01,
        [Q(reverted_in__isnull=False) & ~Q(reverted_in__rivals=[])],
    ),
    "near misses, and any that could not be compared": (0.15, [Q(status=Job.Status.INCONCLUSIVE, merged_in=None)]),
    "losses": (0.2, [Q(status=Job.Status.DISCARDED, merged_in=None)]),
    "crashes, other failures, and ideas that the coder gave up": (0.1, [Q(status=Job.Status.FAILED, merged_in=None)]),
    "cancelled before they ran": (0.05, [Q(status=Job.Status.CANCELLED, origin=Job.Origin.AGENT, merged_in=None)]),
}
"""By heading: the group's share of the character budget, and the filters that select its jobs.

Each filter is a separate query, because it can use a database index and an OR of them cannot.
"""


def history_of(climb: Climb, characters: int, *, with_notes: bool = True) -> dict[str, str]:
    """Each group's heading, with its lines, newest first. Tuner trials are listed only if they were merged."""
    ideas = climb.jobs.filter(kind=Job.Kind.EXPERIMENT).only(*_COLUMNS)
    ideas = ideas.exclude(
        origin__in=[
            Job.Origin.BASELINE,
            Job.Origin.COMBINATION,
            Job.Origin.PRUNE,
            Job.Origin.SECONDARY,
            *Job.MANUAL_MERGES,
        ]
    )
    ideas = ideas.filter(
        ~Q(origin=Job.Origin.TUNER) | Q(status=Job.Status.MERGED) | Q(merged_in__isnull=False)
    ).reverse()
    groups = {}
    for heading, (share, kinds) in _GROUPS.items():
        jobs = {job for kind in kinds for job in ideas.filter(kind)[:MAX_JOBS_IN_A_GROUP]}
        newest_first = sorted(jobs, key=lambda job: (job.created_at, job.id), reverse=True)
        groups[heading] = _job_lines(newest_first[:MAX_JOBS_IN_A_GROUP], int(share * characters), with_notes)
    return {heading: lines for heading, lines in groups.items() if lines}


def _job_lines(jobs: Iterable[Job], characters: int, with_notes: bool) -> str:
    """List jobs within the budget: the newest in full, and older ones by name, so that they are not proposed again."""
    lines, remaining = [], characters
    for job in jobs:
        brief = f"- {job.short_id} {job.name}" + ("" if job.has_ended else f" ({job.status}, from the {job.origin})")
        brief += f" (contains {', '.join(each[:8] for each in job.contains)})" if job.contains else ""
        brief += " (shown to help only together with others)" if job.only_together else ""
        idea = "" if job.idea.rstrip(".") == job.name.rstrip(".") else job.idea[:700]
        full = " ".join(f"{brief}. {idea} {job.result} {job.notes if with_notes else ''}".split())
        line = full if remaining - len(full) > characters / 3 else brief
        if len(line) > remaining:
            lines.append("- and older ones")
            break
        lines.append(line)
        remaining -= len(line) + 1
    return "\n".join(lines)
