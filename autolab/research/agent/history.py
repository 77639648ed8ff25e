"""A climb's experiments as the planner reads them: sorted by what they showed, and within a budget at any size."""

from collections.abc import Iterable

from django.db.models import Q

from autolab.climbs.models import Climb, Job

MAX_JOBS_IN_A_GROUP = 150
_GROUPS = {
    "queued or under way": (Q(status__in=Job.OPEN), 0.2),
    "confirmed gains, which are in main": (
        (Q(status=Job.Status.MERGED) | Q(merged_in__isnull=False)) & Q(reverted_in=None),
        0.2,
    ),
    "merged, and then reverted by a person": (Q(reverted_in__isnull=False), 0.05),
    "near misses": (Q(status=Job.Status.INCONCLUSIVE, merged_in=None), 0.15),
    "losses": (Q(status=Job.Status.DISCARDED, merged_in=None), 0.25),
    "crashes and other failures": (Q(status=Job.Status.FAILED), 0.1),
    "cancelled before they ran": (Q(status=Job.Status.CANCELLED, origin=Job.Origin.AGENT), 0.05),
}


def history_of(climb: Climb, characters: int, *, with_notes: bool = True) -> dict[str, str]:
    """Each group's heading, with its lines, newest first. Of the tuner's many trials, only the gains are told."""
    ideas = climb.jobs.filter(kind=Job.Kind.EXPERIMENT)
    ideas = ideas.exclude(origin__in=[Job.Origin.BASELINE, Job.Origin.COMBINATION, *Job.OVERRULING])
    ideas = ideas.filter(~Q(origin=Job.Origin.TUNER) | Q(status=Job.Status.MERGED)).reverse()
    groups = {
        heading: _within(ideas.filter(condition)[:MAX_JOBS_IN_A_GROUP], int(share * characters), with_notes)
        for heading, (condition, share) in _GROUPS.items()
    }
    return {heading: lines for heading, lines in groups.items() if lines}


def _within(jobs: Iterable[Job], characters: int, with_notes: bool) -> str:
    """The newest are told in full. Older ones keep only their names, so that they are still not tried again."""
    lines, room = [], characters
    for job in jobs:
        brief = f"- {job.short_id} {job.name}" + ("" if job.has_ended else f" ({job.status}, from the {job.origin})")
        full = " ".join(f"{brief}. {job.idea[:700]} {job.result} {job.notes * with_notes}".split())
        line = full if room - len(full) > characters / 3 else brief
        if len(line) > room:
            lines.append("- and older ones")
            break
        lines.append(line)
        room -= len(line) + 1
    return "\n".join(lines)
