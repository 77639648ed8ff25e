"""Loading main's history from the database."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from autolab.climbs.experiments.rules.main_history import Change, Main, MainHistory
from autolab.climbs.models import Climb, Job, Revision


def main_history(climb: Climb) -> MainHistory:
    """Main's history, which each process keeps, and extends when main moves. It is shared, so do not modify it."""
    head, latest = (climb.main.id, climb.main.became_main_at), _latest_of(climb.id, climb.created_at)
    known_head, history = latest.known
    if history is None or head != known_head:
        # A baseline becomes main before its job ends, and its time in the history is that of the job's end.
        is_final = not climb.jobs.open().filter(revision__became_main_at__isnull=False, revision__job=F("pk")).exists()
        history = (history and _extended(history, known_head, climb)) or main_histories([climb])[climb.id]
        if is_final:
            latest.known = head, history
    return history


_Head = tuple[int, datetime | None]


@dataclass
class _Latest:
    known: tuple[_Head, MainHistory | None] = ((0, None), None)


@lru_cache(maxsize=64)
def _latest_of(*_climb: object) -> _Latest:
    return _Latest()


def _extended(history: MainHistory, head: _Head, climb: Climb) -> MainHistory | None:
    """None unless the history ends as it is known to, and the climb's main is among the revisions that follow."""
    if head[1] is None:
        return None
    mains, changes = read_mains(climb.revisions.filter(became_main_at__gte=head[1]), Job.objects.all())
    last_known, later = mains[climb.id][:1], mains[climb.id][1:]
    follows = last_known == [move.after for move in history.moves[-1:]]
    return history.followed_by(later, changes) if follows and climb.head_id in {m.revision for m in later} else None


def main_histories(climbs: Collection[Climb]) -> dict[str, MainHistory]:
    """Each climb's history, uncached, in two queries for any number of climbs."""
    mains, changes = read_mains(Revision.objects.filter(climb__in=climbs), Job.objects.all())
    return {climb.id: MainHistory(mains[climb.id], changes) for climb in climbs}


def read_mains(revisions: QuerySet[Revision], jobs: QuerySet[Job]) -> tuple[dict[str, list[Main]], dict[str, Change]]:
    """For each climb, the revisions that have been main, in order. Also every job that they involve, by id."""
    # A new baseline resets main's `became_main_at`, so the time of a merge is read from its job.
    since = Coalesce("job__ended_at", "became_main_at")
    rows = revisions.filter(became_main_at__isnull=False).order_by("became_main_at", "id")
    columns = ("tree", "run_command", "prep_command", "job__contains", "job__removes")
    mains: dict[str, list[Main]] = defaultdict(list)
    involved: set[str] = set()
    for climb, revision, at, job, tree, run, prep, contains, removes in rows.values_list(
        "climb", "id", since, "job", *columns
    ):
        mains[climb].append(Main(revision, at, job, tree, (run, prep)))
        involved.update([job, *contains, *removes] if job else [])
    return mains, _changes(jobs.filter(pk__in=involved))


def _changes(jobs: QuerySet[Job]) -> dict[str, Change]:
    changes: dict[str, Change] = {}
    rows = jobs.order_by().values_list("id", "name", "origin", "contains", "removes", "sources")
    for job, name, origin, contains, removes, source in rows:
        sources = [*(changes[job].sources if job in changes else ()), *filter(None, [source])]
        changes[job] = Change(job, name, origin, contains, removes, sources)
    return changes


def main_before_merges(climb: Climb) -> Revision:
    merges = main_history(climb).merges
    return climb.revisions.get(pk=merges[0].before.revision) if merges and merges[0].before else climb.main


def commit_without_gains(climb: Climb) -> str:
    """The code as it would be had nothing merged, with what has been synced."""
    return climb.without_gains or main_before_merges(climb).commit
