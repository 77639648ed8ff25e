"""Every change to what a climb remembers."""

from collections.abc import Sequence

from autolab.climbs.access import require_role
from autolab.climbs.actions.messages import ask_for_replan
from autolab.climbs.actions.writing import locked
from autolab.climbs.models import Climb, Job, Role, User
from autolab.common.errors import Refused
from autolab.common.sentences import title_of
from autolab.memory.models import Memory

MAX_CHARACTERS = 20_000


def save_note(job: Job, title: str, text: str) -> None:
    """Keep something that the agent learned from an experiment, and that should outlast its place in the history."""
    note, _ = Memory.objects.get_or_create(
        climb_id=job.climb_id, by=Memory.By.AUTOLAB, text=text, defaults={"title": title}
    )
    note.jobs.add(job)


def add(
    user: User, climb: Climb, text: str, title: str = "", references: Sequence[str] = (), *, via_chat: bool = False
) -> Memory:
    """Keep a person's words as they are. The planner reads them every time."""
    require_role(user, climb, Role.RESEARCHER)
    if not text.strip():
        raise Refused("The memory is empty.")
    if len(text) > MAX_CHARACTERS:
        raise Refused(
            f"The memory has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Split it by theme."
        )
    fields = {"title": title or title_of(text), "references": [{"url": url, "title": ""} for url in references]}
    with locked(climb.id) as climb:
        ask_for_replan(climb)
        return Memory.objects.create(
            climb=climb, by=Memory.By.PEOPLE, author=user, via_chat=via_chat, text=text, **fields
        )


def remove(user: User, memory: Memory) -> None:
    require_role(user, memory.climb, Role.RESEARCHER if memory.author == user else Role.ADMIN)
    memory.delete()
