"""Where a climb stands, for every prompt that must know."""

from django.utils import timezone

from autolab.climbs.models import Climb, Job
from autolab.climbs.queries.status import status_of
from autolab.memory.models import Memory
from autolab.research.agent.history import history_of
from autolab.research.agent.people import direction_of, memories_of
from autolab.research.prompts import clip

MAX_NOTES = 40


def briefing(climb: Climb, characters: int) -> dict[str, object]:
    """The variables of `_briefing.md`."""
    notes = climb.memories.filter(by=Memory.By.AUTOLAB).reverse().values_list("text", flat=True)[:MAX_NOTES]
    ended = climb.jobs.filter(origin__in=Job.PROPOSED).exclude(status__in=[*Job.OPEN, Job.Status.CANCELLED])
    return {
        "climb": climb,
        "status": status_of(climb),
        "now": timezone.now(),
        "ended": ended.count(),
        "trials": ended.filter(origin=Job.Origin.TUNER).count(),
        "since_merge": ended.filter(ended_at__gt=climb.main.became_main_at).count(),
        "memories": clip(memories_of(climb, characters * 2 // 5), characters // 2),
        "notes": clip("\n".join(f"- {note}" for note in notes), characters // 10),
        "history": history_of(climb, characters * 2 // 5),
        "direction": direction_of(climb, characters // 10),
    }
