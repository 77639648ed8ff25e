"""What an outside agent must know to code an idea that it has taken."""

from dataclasses import dataclass

from autolab.climbs.experiments.queries.jobs import visible_globs
from autolab.climbs.models import Job

MAX_MESSAGES = 10


@dataclass(frozen=True)
class Brief:
    instructions: str
    edit: list[str]
    protect: list[str]
    steering: list[str]


def brief_of(job: Job) -> Brief:
    climb = job.climb
    messages = climb.messages.filter(steers=True).exclude(is_muted=True, remainder="").reverse()[:MAX_MESSAGES]
    steering = [message.steering_text for message in messages]
    return Brief(
        job.instructions, visible_globs(climb.edit, climb), visible_globs(climb.protect, climb), steering[::-1]
    )
