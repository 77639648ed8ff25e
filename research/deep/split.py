"""The split step: give each researcher a part of the question."""

from typing import Annotated

from pydantic import Field

from autolab.climbs.literature.actions.deep_research import assign
from autolab.climbs.models import Step
from autolab.common.errors import Refused
from autolab.research.deep.brief import brief, research_of
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import render

MAX_TURNS = 5


class SplitQuestion(Arguments):
    """Send the researchers off. This ends your work."""

    questions: list[Annotated[Prose, Field(max_length=600)]]
    """One for each researcher. Each is one or two sentences, and makes sense without the others."""


def split(step: Step) -> None:
    research = research_of(step)

    def prompt(budget: int) -> Prompt:
        return Prompt(render("split"), render("split_task", **brief(step, budget)))

    def assign_questions(given: SplitQuestion) -> Reply:
        questions = list({question.casefold(): question for question in given.questions if question}.values())
        if len(questions) < research.researchers:
            raise Refused(f"Give {research.researchers} different questions, one for each researcher.")
        return Reply("Sent.", lambda _: assign(research.job, questions[: research.researchers]))

    Conversation(step, prompt, [Tool(SplitQuestion, assign_questions, is_final=True)], MAX_TURNS).run()
