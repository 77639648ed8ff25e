"""Every change to what a climb remembers."""

from autolab.climbs.models import Job
from autolab.memory.models import Memory


def save_note(job: Job, title: str, text: str) -> None:
    """Keep something that the agent learned from an experiment, and that should outlast its place in the history."""
    note, _ = Memory.objects.get_or_create(
        climb_id=job.climb_id, by=Memory.By.AUTOLAB, text=text, defaults={"title": title}
    )
    note.jobs.add(job)
