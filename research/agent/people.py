"""People's steering messages and memories, for prompts. They are trusted, so they are not marked as data."""

from collections.abc import Sequence

from autolab.climbs.chat.queries.steering import steering_in
from autolab.climbs.models import Climb
from autolab.common.text import plain
from autolab.memory.actions import Reference
from autolab.memory.models import Memory
from autolab.memory.prompt_budget import fit_of
from autolab.memory.recall import with_details
from autolab.research.prompts import as_data

MAX_MESSAGES = 50


def steering_messages(climb: Climb, characters: int) -> str:
    """The latest steering messages that fit, oldest first. The newest is always there."""
    lines: list[str] = []
    for message in steering_in(climb).reverse()[:MAX_MESSAGES]:
        text = message.steering_text
        line = f"- {message.author or 'A former member'}, {message.created_at:%Y-%m-%d %H:%M}: {plain(text)}"
        line += f"\n{as_data(message.meaning, 'what the chat took that to mean')}" if message.meaning else ""
        characters -= len(line)
        if lines and characters < 0:
            break
        lines.insert(0, line)
    return "\n".join(lines)


def memories_of(climb: Climb, characters: int) -> str:
    """People's memories, word for word. Those that do not fit are named, so that they can be opened."""
    left_out = fit_of(climb, characters).left_out
    memories = with_details(climb.memories.filter(by=Memory.By.PEOPLE).exclude(pk__in=left_out))
    shown = [f"## {memory.title} (from {memory.source})\n{in_full(memory)}" for memory in memories]
    if left_out:
        names = [f"- {key[:8]} {title}" for key, title in list(left_out.items())[: max(3, characters // 2000)]]
        heading = f"## Not shown: {len(left_out)} more from people, for lack of room"
        advice = "They count as much. Check an idea against them with search_memory, or open one with read_memory."
        shown.append("\n".join([heading, advice, *names]))
    return "\n\n".join(shown)


def in_full(memory: Memory) -> str:
    jobs = [f"About the job {job}" for job in memory.jobs.all()]
    return plain("\n".join([memory.text, *sources_of(memory.references), *jobs]))


def sources_of(references: Sequence[Reference]) -> list[str]:
    named = (", ".join(filter(None, [cited["title"], cited["url"]])) for cited in references)
    return [f"[{number}] {source}" for number, source in enumerate(named, 1)]
