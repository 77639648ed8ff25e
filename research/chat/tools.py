"""The chat's action tools. Each calls the ordinary action as the person who asked, with their permissions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from autolab.climbs.core import access
from autolab.climbs.experiments.actions import queue, submissions
from autolab.climbs.models import Climb, Message, Step, User
from autolab.common.errors import Refused
from autolab.memory.facts.wording import folded
from autolab.memory.offers import Acting
from autolab.research.chat.context import note_action, own_messages, person_behind, report
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool


class Steer(Arguments):
    """Pass the person's message on to the planner, the coder and the analyst, as direction from now on."""

    meaning: Prose = Field(default="", max_length=500)
    """They will see the message without this conversation. If it cannot stand alone, say here what it refers to."""


class QueueExperiment(Arguments):
    """Queue an experiment that the person asked for. The coder writes it, and it goes ahead of the planner's."""

    name: Prose = Field(min_length=1, max_length=80)
    idea: Prose = Field(min_length=1, max_length=700)
    """One to three plain sentences on what it tries and why. The coder sees nothing else of this conversation."""


class CancelJob(Arguments):
    """Cancel a job that is queued or running."""

    id: str


class MoveToTop(Arguments):
    """Move a queued job to the front of the queue."""

    id: str


class SaveMemory(Arguments):
    """Keep what the person knows about this problem: what they tried, a constraint, a paper. The planner reads it."""

    text: Prose = Field(min_length=1)
    """A passage of one of their own messages, word for word."""
    title: Prose = Field(default="", max_length=80)


class StartResearch(Arguments):
    """Start the deep research that the person asked for. Its cited report comes to the jobs and to memory, later."""

    question: Prose = Field(min_length=1, max_length=500)
    context: Prose = Field(default="", max_length=4000)
    """What the researchers should know. They see nothing of this conversation, and every member sees this."""
    depth: Literal["quick", "standard", "deep"] = "standard"
    """One, three or five researchers."""


@dataclass(frozen=True)
class ChatTools:
    step: Step
    asked: Message

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            Tool(Steer, self.steer),
            Tool(QueueExperiment, self.queue_experiment),
            Tool(CancelJob, self.cancel_job),
            Tool(MoveToTop, self.move_to_top),
            Tool(SaveMemory, self.save_memory),
            Tool(StartResearch, self.start_research),
        ]

    def _action(self, kind: str, do: Callable[[User, Climb], tuple[str, str]]) -> Reply:
        """Run `do` as the person who asked. It returns the id of the row that it made or changed, and a summary."""

        def effect(climb: Climb) -> str:
            row_id, text = do(person_behind(self.asked), climb)
            note_action(self.step, kind, row_id, text)
            return text

        return Reply("", effect)

    def _for_all_to_see(self, what: str, arguments: Arguments) -> Reply:
        def effect(climb: Climb) -> str:
            acting = Acting(person_behind(self.asked), climb, self.asked)
            return report(self.step, acting.do_or_offer(what, arguments.model_dump()))

        return Reply("", effect)

    def steer(self, steer: Steer) -> Reply:
        return self._for_all_to_see("steer", steer)

    def queue_experiment(self, wanted: QueueExperiment) -> Reply:
        return self._for_all_to_see("queue_experiment", wanted)

    def cancel_job(self, which: CancelJob) -> Reply:
        job = access.job_for(self.step.climb, which.id)
        return self._action("cancelled", lambda person, _: (submissions.cancel(person, job).id, f"Cancelled {job}."))

    def move_to_top(self, which: MoveToTop) -> Reply:
        job = access.job_for(self.step.climb, which.id)
        return self._action(
            "reordered", lambda person, _: (queue.move_to_top(person, job).id, f"Moved {job} to the top.")
        )

    def start_research(self, asked: StartResearch) -> Reply:
        """This tool is offered even with the internet off, so that its error can tell the person how to turn it on."""
        return self._for_all_to_see("start_research", asked)

    def save_memory(self, saved: SaveMemory) -> Reply:
        """Save only the person's own words, so that no text from a log, a file or the model passes as theirs."""
        passage = folded(saved.text).rstrip(".")
        if not (passage and any(passage in folded(message.text) for message in own_messages(self.asked))):
            raise Refused("That is not a passage of their own messages. Quote them exactly, or ask them to say it.")
        return self._for_all_to_see("save_memory", saved)
