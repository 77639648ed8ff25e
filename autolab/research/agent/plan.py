"""The plan step: propose the next experiments."""

from functools import partial

from pydantic import Field

from autolab.climbs.actions import proposals
from autolab.climbs.models import Climb, Step
from autolab.climbs.queries import backlog, dispatch
from autolab.climbs.queries.runs import latest_scored_run, log_tail
from autolab.climbs.queries.status import status_of
from autolab.common.errors import Refused
from autolab.research.agent.history import history_of
from autolab.research.agent.reading import TreeReader
from autolab.research.llm.loop import Conversation, Prompt, budget_of
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import clip, render

MAX_TURNS = 15
MAX_IDEAS = 8
MAX_NOTES = 40


class Idea(Arguments):
    name: Prose = Field(min_length=1, max_length=80)
    """A short title."""
    idea: Prose = Field(min_length=1, max_length=700)
    """For people: one to three plain sentences on what it tries and why, for someone who has seen no other job."""
    instructions: Prose = Field(default="", max_length=4000)
    """For the coder, who sees only this experiment and the code: which files, which values, what to take care of."""


class ProposeExperiments(Arguments):
    """Queue new experiments, best first. This ends your work."""

    experiments: list[Idea] = Field(min_length=1)


class Planner:
    def __init__(self, step: Step, wanted: int) -> None:
        self.climb, self.wanted = step.climb, wanted
        tree = step.state.setdefault("tree", self.climb.main.tree)
        self.reader = TreeReader(self.climb, lambda: str(tree), partial(budget_of, step))

    def prompt(self, budget: int) -> Prompt:
        run = latest_scored_run(self.climb, self.climb.main)
        notes = self.climb.memories.reverse().values_list("text", flat=True)[:MAX_NOTES]
        task = render(
            "plan_task",
            climb=self.climb,
            outline=self.reader.outline(budget * 2 // 5),
            status=status_of(self.climb),
            run=run,
            log=log_tail(run, budget // 50) if run else "",
            timeout_s=dispatch.timeout_s(self.climb),
            notes=clip("\n".join(f"- {note}" for note in notes), budget // 10),
            history=history_of(self.climb, budget // 3),
            wanted=self.wanted,
        )
        return Prompt(render("plan"), task)

    def propose(self, proposal: ProposeExperiments) -> Reply:
        ideas = list({idea.idea: idea for idea in proposal.experiments}.values())
        fresh = [idea for idea in ideas if not self.climb.jobs.filter(idea=idea.idea).exists()][: self.wanted]
        if not fresh:
            raise Refused("Each of these was proposed before, word for word. Propose something new.")

        def add(climb: Climb) -> None:
            for idea in fresh:
                proposals.add_idea(climb, idea.name, idea.idea, idea.instructions)

        return Reply("Queued.", add, is_final=True)


def plan(step: Step) -> None:
    wanted = step.state.setdefault("wanted", min(MAX_IDEAS, backlog.room(step.climb).get(Step.Kind.PLAN, 0)))
    if wanted > 0:
        planner = Planner(step, wanted)
        tools = [*planner.reader.tools, Tool(ProposeExperiments, planner.propose)]
        Conversation(step, planner.prompt, tools, MAX_TURNS).run()
