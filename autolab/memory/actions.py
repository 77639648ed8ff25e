"""Every change to what a climb remembers."""

from collections.abc import Mapping, Sequence
from typing import Any

from autolab.climbs.access import require_role
from autolab.climbs.actions import steps
from autolab.climbs.actions.messages import ask_for_replan
from autolab.climbs.actions.writing import locked
from autolab.climbs.models import Climb, Job, Role, User
from autolab.common.errors import Refused
from autolab.common.sentences import title_of
from autolab.memory.models import Memory

MAX_CHARACTERS = 20_000
MAX_TITLE_CHARACTERS = 120

Reference = Mapping[str, Any]
"""It has a `url` and a `title`. The agent's also have a `quote` and its `spot`."""


def save_note(job: Job, title: str, text: str, references: Sequence[Reference] = ()) -> Memory:
    """Keep something that the agent learned from an experiment, and that should outlast its place in the history."""
    with locked(job.climb_id) as climb:
        note = climb.memories.filter(by=Memory.By.AUTOLAB, text=text).first()
        note = note or Memory(climb=climb, by=Memory.By.AUTOLAB, title=_title(title, text), text=text)
        cited = {reference["url"] for reference in note.references}
        note.references += [dict(reference) for reference in references if reference["url"] not in cited]
        note.save()
        note.jobs.add(job)
    return note


def save_report(job: Job, title: str, text: str, references: Sequence[Reference]) -> Memory:
    """Keep a deep research job's report, whatever its length. A job has one, however often this is called."""
    with locked(job.climb_id) as climb:
        report = job.memories.filter(by=Memory.By.RESEARCH).first()
        if report is None:
            fields = {"title": _title(title, text), "text": text, "references": list(map(dict, references))}
            report = Memory.objects.create(climb=climb, by=Memory.By.RESEARCH, **fields)
            report.jobs.add(job)
            steps.advance_soon(climb)
    return report


def _title(title: str, text: str) -> str:
    return " ".join(title.split())[:MAX_TITLE_CHARACTERS] or title_of(text)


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
