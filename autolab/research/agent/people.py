"""What people have told the agent, for its prompts. These are their own words, so they are not marked as data."""

from autolab.climbs.models import Climb
from autolab.common.text import plain
from autolab.memory.models import Memory
from autolab.research.prompts import as_data

MAX_MESSAGES = 50


def direction_of(climb: Climb, characters: int) -> str:
    """The latest steering messages that fit, oldest first. The newest is always there."""
    lines: list[str] = []
    for message in climb.messages.filter(steers=True).select_related("author").reverse()[:MAX_MESSAGES]:
        line = f"- {message.author or 'A former member'}, {message.created_at:%Y-%m-%d %H:%M}: {plain(message.text)}"
        line += f"\n{as_data(message.gloss, 'what the chat took that to mean')}" if message.gloss else ""
        characters -= len(line)
        if lines and characters < 0:
            break
        lines.insert(0, line)
    return "\n".join(lines)


def memories_of(climb: Climb, characters: int) -> str:
    """People's memories, word for word. One that does not fit is named, so that it can be opened."""
    shown = []
    for memory in climb.memories.filter(by=Memory.By.PEOPLE).select_related("author").reverse():
        heading = f"## {plain(memory.title)} (from {memory.source})"
        fits = len(memory.text) <= characters
        shown.append(f"{heading}\n{plain(memory.text) if fits else f'Too long to show. Read it: {memory.short_id}'}")
        characters -= len(shown[-1])
    return "\n\n".join(reversed(shown))
