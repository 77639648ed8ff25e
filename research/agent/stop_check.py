"""The stop check: has the person's stop policy been met?"""

from pydantic import Field

from autolab.climbs.core.limits import STOP_POLICY_MET
from autolab.climbs.engine.actions import lifecycle
from autolab.climbs.models import Climb, Step
from autolab.research.agent.arguments import BriefArguments
from autolab.research.agent.briefing import briefing
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Prose, Reply, Tool
from autolab.research.prompts import render

MAX_TURNS = 5


class JudgeStopPolicy(BriefArguments):
    """Say whether the stop policy is met. This ends your work."""

    reason: Prose = Field(min_length=1, max_length=400)
    """One plain sentence, for people, that names the facts that decide it."""
    is_met: bool


def check_stop_policy(step: Step) -> None:
    policy = step.climb.stop_policy

    def prompt(budget: int) -> Prompt:
        return Prompt(render("stop_check"), render("stop_check_task", **briefing(step.climb, budget // 5)))

    def judge(verdict: JudgeStopPolicy) -> Reply:
        def act(climb: Climb) -> None:
            if verdict.is_met and climb.stop_policy == policy:
                lifecycle.complete(climb, f"{STOP_POLICY_MET} {' '.join(verdict.reason.split())}")

        return Reply("Recorded.", act)

    if policy:
        Conversation(step, prompt, [Tool(JudgeStopPolicy, judge, is_final=True)], MAX_TURNS, is_small=True).run()
