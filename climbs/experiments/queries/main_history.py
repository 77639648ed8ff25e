"""Loading main's history from the database."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from autolab.climbs.experiments.rules.main_history import Change, Main, MainHistory
from autolab.climbs.models import Climb, Job, Revision


def main_history(climb: Climb) -> MainHistory:
    """Main's history, cached in each process until main moves. The result is shared, so do not modify it."""
    return _history_up_to(climb, climb.main.id, climb.main.became_main_at)


@lru_cache(maxsize=64)
def _history_up_to(climb: Climb, *_main: object) -> MainHistory:
    return main_histories([climb])[climb.id]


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
