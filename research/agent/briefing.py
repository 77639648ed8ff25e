"""A climb's status, history and memories, as shown in the planner's, the chat's and the stop check's prompts."""

from collections.abc import Iterable

from django.db.models.functions import Left
from django.utils import timezone

from autolab.climbs.core import limits
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.literature.queries.deep_research import running_research
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.progress.queries.news import verdicts_by_origin, verdicts_of
from autolab.climbs.progress.queries.status import status_of
from autolab.climbs.steps.actions import steps
from autolab.memory.actions import record_prompt_budget
from autolab.memory.models import Memory, Summary
from autolab.memory.prompt_budget import USUAL_CHARACTERS
from autolab.research.agent.history import history_of
from autolab.research.agent.people import memories_of, steering_messages
from autolab.research.llm.loop import PROMPT_CHARACTERS, budget_of
from autolab.research.prompts import clip

MAX_LISTED = 200
OPENING_CHARACTERS = 300


def briefing(
    climb: Climb, characters: int, for_people: int | None = None, *, with_memory: bool = True
) -> dict[str, object]:
    """The variables of `_briefing.md`.

    `for_people` is a separate budget, in characters, for people's memories, so that nothing else can push them out.
    """
    ended = verdicts_of(climb)
    never_coded = limits.never_coded(climb)
    tally = verdicts_by_origin(climb)
    merges = main_history(climb).merges
    since = {"ended_at__gt": merges[-1].after.since if merges else climb.created_at}
    remembered = {
        "memories": memories_of(climb, for_people or characters),
        "summary": clip(summary_of(climb), characters // 6),
        "notes": index_of(climb, Memory.By.AUTOLAB, characters // 6),
        "reports": index_of(climb, Memory.By.RESEARCH, characters // 12),
    }
    return {
        **(remembered if with_memory else dict.fromkeys(remembered, "")),
        "researching": "\n".join(f"- {job}" for job in running_research(climb)),
        "climb": climb,
        "status": status_of(climb),
        "now": timezone.now(),
        "ended": sum(tally.values()) - never_coded.count(),
        "trials": tally[Job.Origin.TUNER],
        # The members of a combination end just after it has merged.
        "since_merge": ended.filter(**since).exclude(status=Job.Status.MERGED).count()
        - never_coded.filter(**since).count(),
        "history": history_of(climb, characters * 2 // 5),
        "direction": steering_messages(climb, characters // 10),
    }


def memory_budget(step: Step) -> int:
    """The character budget for people's memories. It shrinks with the prompt when a context window is too small."""
    return round(USUAL_CHARACTERS * budget_of(step) / PROMPT_CHARACTERS)


def record_memory_budget(step: Step) -> None:
    """Record the plan's budget for people's memories, so that they are warned if some no longer fit in the prompt."""
    if step.state.get("turns"):
        with steps.step_transaction(step) as climb:
            record_prompt_budget(climb, memory_budget(step))


def summary_of(climb: Climb) -> str:
    return Summary.objects.filter(climb=climb).values_list("text", flat=True).first() or ""


def index_of(climb: Climb, by: Memory.By, characters: int, opening: int = OPENING_CHARACTERS) -> str:
    """The agent's own memories, newest first. The newest have their opening words, and the rest only their titles."""
    memories = climb.memories.filter(by=by).reverse()
    newest = memories.values_list("id", "title", Left("text", opening + 1))[:MAX_LISTED]
    lines = list(_lines(newest, characters, opening))
    if unlisted := memories.count() - len(lines):
        lines.append(f"- and {unlisted} older ones")
    return "\n".join(lines)


def _lines(memories: Iterable[tuple[str, str, str]], characters: int, opening: int) -> Iterable[str]:
    remaining = characters
    for key, title, text in memories:
        brief = f"- {key[:8]} {title}"
        full = " ".join(f"{brief}: {text[:opening]}{'…' if len(text) > opening else ''}".split())
        line = full if remaining - len(full) > characters / 3 else brief
        remaining -= len(line) + 1
        if remaining < 0:
            return
        yield line
