"""Looking up and searching a climb's memories."""

from django.db.models import Prefetch, QuerySet

from autolab.climbs.core.access import by_prefix
from autolab.climbs.models import Climb, Job
from autolab.memory import search
from autolab.memory.models import Memory

MAX_FOUND = 200


def memory_for(climb: Climb, prefix: str, listing: str = "autolab memory") -> Memory:
    return by_prefix(climb.memories.all(), prefix, "memory", listing)


def with_details(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    jobs = Prefetch("jobs", Job.objects.select_related("climb__owner"))
    return memories.select_related("author", "climb__owner").prefetch_related(jobs).defer("fingerprints")


def recall(query: str, memories: QuerySet[Memory]) -> list[Memory]:
    """The best matches, best first. Among equals the newest is first."""
    ranked = list(search.rank(query, dict(memories.reverse().values_list("id", "terms"))))[:MAX_FOUND]
    rows = with_details(memories).in_bulk(ranked)
    return [rows[key] for key in ranked if key in rows]
