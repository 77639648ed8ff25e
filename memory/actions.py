"""Changes to what a climb remembers. Those that import old results are in `importing`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from autolab.climbs.chat.actions.messages import ask_for_replan
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Fenced, Forbidden, Missing
from autolab.climbs.core.locks import locked, record
from autolab.climbs.models import Climb, Job, Role, User
from autolab.climbs.progress.queries.news import MEMORY_CHANGED
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.notices import notify
from autolab.common.errors import Refused
from autolab.common.text import plain
from autolab.memory.models import Memory, PlannerRoom, Summary, title_from
from autolab.memory.prompt_budget import budget_of, fit_of

MAX_CHARACTERS = 20_000
MAX_TITLE_CHARACTERS = 120
MAX_REFERENCES = 20
MAX_URL_CHARACTERS = 2000

Reference = Mapping[str, Any]
"""A cited source, with a `url` and a `title`. The agent's also have a `quote` and its location, `spot`."""


def save_note(job: Job, title: str, text: str, references: Sequence[Reference] = ()) -> Memory:
    """Save a lesson from an experiment, so that it is remembered after the experiment drops out of the prompt."""
    with locked(job.climb_id) as climb:
        note = climb.memories.filter(by=Memory.By.AUTOLAB, text=text).first()
        note = note or Memory(climb=climb, by=Memory.By.AUTOLAB, title=_title(title, text), text=text)
        cited = {reference["url"] for reference in note.references}
        note.references += [dict(reference) for reference in references if reference["url"] not in cited]
        note.save()
        note.jobs.add(job)
    return note


def save_report(job: Job, title: str, text: str, references: Sequence[Reference]) -> Memory:
    """Save a deep research job's report, whatever its length. Idempotent: a job has only one."""
    with locked(job.climb_id) as climb:
        report = job.memories.filter(by=Memory.By.RESEARCH).first()
        if report is None:
            fields = {"title": _title(title, text), "text": text, "references": list(map(dict, references))}
            report = Memory.objects.create(climb=climb, by=Memory.By.RESEARCH, **fields)
            report.jobs.add(job)
            record(climb, MEMORY_CHANGED, f"Saved the report {report}")
            steps.advance_soon(climb)
    return report


def save_summary(climb: Climb, text: str) -> None:
    """Only the summarize step calls this. Empty text leaves the old summary in place."""
    if text.strip():
        Summary.objects.update_or_create(climb=climb, defaults={"text": text, "written_at": timezone.now()})


def record_prompt_budget(climb: Climb, characters: int) -> None:
    """Record how many characters of people's memories fit in the planner's prompt. Call it under the climb's lock."""
    if characters != budget_of(climb):
        with _notifying_of_overflow(climb):
            PlannerRoom.objects.update_or_create(climb=climb, defaults={"characters": characters})


def add(
    user: User,
    climb: Climb,
    text: str,
    title: str = "",
    references: Sequence[str] = (),
    *,
    jobs: Sequence[Job] = (),
    via_chat: bool = False,
) -> Memory:
    """Save a person's memory unchanged. It goes into every planner prompt."""
    require_role(user, climb, Role.RESEARCHER)
    memory = Memory(climb=climb, by=Memory.By.PEOPLE, author=user, via_chat=via_chat)
    _fill(memory, text, title, references)
    with changing(user, climb, f"Added {memory}"):
        memory.save()
        memory.jobs.set(jobs)
    return memory


def edit(
    user: User,
    memory: Memory,
    version: int,
    *,
    text: str | None = None,
    title: str | None = None,
    references: Sequence[str] | None = None,
    jobs: Sequence[Job] | None = None,
) -> Memory:
    """`version` is the one that the person saw, for optimistic locking. Fields left as None are unchanged."""
    require_author(user, memory)
    with changing(user, memory.climb, f"Edited {memory}"):
        memory = _unchanged_since(memory, version)
        if title is None:
            title = memory.title if memory.has_own_title else ""
        if references is None:
            references = [reference["url"] for reference in memory.references]
        _fill(memory, memory.text if text is None else text, title, references)
        memory.version, memory.edited_at = version + 1, timezone.now()
        memory.save()
        if jobs is not None:
            memory.jobs.set(jobs)
    return memory


def remove(user: User, memory: Memory) -> None:
    require_role(user, memory.climb, Role.RESEARCHER if memory.author == user else Role.ADMIN)
    with changing(user, memory.climb, f"Deleted {memory}"):
        memory.delete()


def require_author(user: User, memory: Memory) -> None:
    """Only its author may edit a memory, not even an admin, because it is shown under their name."""
    require_role(user, memory.climb, Role.RESEARCHER)
    if memory.author != user:
        raise Forbidden(f"You can edit only your own memories, and this is from {memory.source}. Add one instead.")


@contextmanager
def changing(user: User, climb: Climb, what: str) -> Iterator[None]:
    """Lock the climb for a person's change, then record the event and ask for a new plan."""
    with locked(climb.id) as climb, _notifying_of_overflow(climb):
        yield
        record(climb, MEMORY_CHANGED, what, user)
        ask_for_replan(climb)


@contextmanager
def _notifying_of_overflow(climb: Climb) -> Iterator[None]:
    before = fit_of(climb)
    yield
    after = fit_of(climb)
    if after.left_out.keys() - before.left_out.keys():
        notify(climb, "memory_outgrown", after.warnings[0])


def _unchanged_since(memory: Memory, version: int) -> Memory:
    current = Memory.objects.filter(pk=memory.pk).first()
    if current is None:
        raise Missing("The memory was deleted while you were editing it.")
    if current.version != version:
        raise Fenced("The memory was changed while you were editing it, so your edit was not saved. Reload it.")
    return current


def _fill(memory: Memory, text: str, title: str, references: Sequence[str]) -> None:
    _check_text(text)
    if len(title) > MAX_TITLE_CHARACTERS:
        raise Refused(f"The title has {len(title):,} characters, and the limit is {MAX_TITLE_CHARACTERS}.")
    urls = list(dict.fromkeys(plain(url).strip() for url in references if url.strip()))
    if len(urls) > MAX_REFERENCES:
        raise Refused(f"The memory cites {len(urls):,} sources, and the limit is {MAX_REFERENCES}.")
    if (longest := max(map(len, urls), default=0)) > MAX_URL_CHARACTERS:
        raise Refused(f"A source's address has {longest:,} characters, and the limit is {MAX_URL_CHARACTERS:,}.")
    memory.text, memory.title = text, _title(title, text)
    memory.references = [{"url": url, "title": ""} for url in urls]


def _check_text(text: str) -> None:
    if not plain(text).strip():
        raise Refused("The memory is empty.")
    if "\0" in text:
        raise Refused("The memory holds a NUL character, so it is not plain text.")
    if len(text) > MAX_CHARACTERS:
        raise Refused(
            f"The memory has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Split it by theme."
        )


def _title(title: str, text: str) -> str:
    return " ".join(plain(title).split())[:MAX_TITLE_CHARACTERS] or title_from(text)
