"""The summarize step: rewrite the model-written part of the "What AutoLab knows" summary."""

import re

from autolab.climbs.models import Step
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.common.sentences import backed_by, sentences
from autolab.memory.actions import save_summary
from autolab.memory.knowledge import knowledge_of
from autolab.memory.models import Memory
from autolab.research.agent.briefing import index_of, memory_budget
from autolab.research.agent.history import history_of
from autolab.research.agent.people import memories_of, steering_messages
from autolab.research.llm.loop import Conversation, Prompt, budget_of
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import render

MAX_TURNS = 4
MAX_OUTAGES = 3
MAX_POINTS = 6
MAX_POINT_CHARACTERS = 500
REPORT_CHARACTERS = 3000

_HEADINGS = {
    "worked": "What worked",
    "did_not_work": "What did not",
    "literature": "What the literature says",
    "next_steps": "What comes next",
}
_LINK_OR_ID = re.compile(r"(?:\w+://|www\.)[^\s<>()\[\]]*[\w/]|(?<![\w.])(?=\d*[a-f])[\da-f]{8}(?:[\da-f]{8})?\b")
"""Removed before figures are checked, so that the digits in a URL or a job id are not taken for numbers."""


class WriteSummary(Arguments):
    """Replace the whole summary. Each point is one or two plain sentences. This ends your work."""

    worked: list[Prose] = []
    """What has helped, and why it seems to."""
    did_not_work: list[Prose] = []
    """What is not worth trying again, here or in what people tried before."""
    literature: list[Prose] = []
    """Only what the deep research reports or people's memories say."""
    next_steps: list[Prose] = []
    """What is most worth trying, within what people have asked for."""


def summarize(step: Step) -> None:
    def prompt(budget: int) -> Prompt:
        return Prompt(render("summarize"), _task(step, index_of(step.climb, Memory.By.AUTOLAB, budget // 10)))

    def write(summary: WriteSummary) -> Reply:
        # Check figures against the prompt without the notes: a model wrote those, so they are no evidence.
        text = _as_text(summary, record=_task(step, notes=""))
        return Reply("Saved.", lambda climb: save_summary(climb, text))

    try:
        Conversation(step, prompt, [Tool(WriteSummary, write, is_final=True)], MAX_TURNS, is_small=True).run()
    except Postponed as error:
        # No other work depends on the summary, so give up instead of alerting a person or retrying for ever.
        if error.trouble or step.state.get("outages", 0) >= MAX_OUTAGES:
            raise GaveUp(str(error)) from error
        raise


def _task(step: Step, notes: str) -> str:
    climb, budget = step.climb, budget_of(step)
    return render(
        "summarize_task",
        climb=climb,
        known=knowledge_of(climb),
        notes=notes,
        memories=memories_of(climb, memory_budget(step)),
        reports=index_of(climb, Memory.By.RESEARCH, budget // 6, REPORT_CHARACTERS),
        history=history_of(climb, budget // 4, with_notes=False),
        direction=steering_messages(climb, budget // 20),
    )


def _as_text(summary: WriteSummary, record: str) -> str:
    parts = []
    for name, heading in _HEADINGS.items():
        points = [checked for point in getattr(summary, name) if (checked := _checked(point, record))]
        parts += [f"## {heading}", "\n".join(f"- {point}" for point in points[:MAX_POINTS])] if points else []
    return "\n\n".join(parts)


def _checked(point: str, record: str) -> str:
    """Keep the sentences whose figures, ids and links all appear in `record`, up to the length limit."""
    figures, known = _LINK_OR_ID.sub("", record), set(_LINK_OR_ID.findall(record))
    kept = ""
    for sentence in sentences(point.removeprefix("- ").lstrip("# ")):
        is_backed = known.issuperset(_LINK_OR_ID.findall(sentence)) and backed_by(
            _LINK_OR_ID.sub("", sentence), figures
        )
        if is_backed and len(kept) + len(sentence) <= MAX_POINT_CHARACTERS:
            kept += f" {sentence}"
    return kept.strip()
