"""The tools with which the planner ends its step and proposes nothing."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from autolab.climbs.experiments.actions import proposals
from autolab.climbs.experiments.queries import planner
from autolab.climbs.models import Climb, Step
from autolab.common.errors import Refused
from autolab.research.agent.arguments import BriefArguments
from autolab.research.llm.loop import had_refused_call
from autolab.research.llm.tools import Prose, Reply, Tool

CHANGE_APPROACH = (
    "Not yet: first try something different in kind. Think of another algorithm or representation, a part of the "
    "problem that no experiment has touched, or an assumption that they all share, and propose the most promising. "
    "If none of those could help, call report_nothing_left again and say why. It will be accepted."
)


class WaitForResults(BriefArguments):
    """Propose nothing until a result comes in or a person says something. This ends your work."""

    reason: Prose = Field(min_length=1, max_length=300)
    """One plain sentence, for people: what you are waiting to learn."""


class ReportNothingLeft(BriefArguments):
    """Say that no experiment is worth running. The climb idles until something is new. This ends your work."""

    reason: Prose = Field(min_length=1, max_length=450)
    """One or two plain sentences, for people: why, and which other approaches you ruled out."""


@dataclass(frozen=True)
class Pausing:
    step: Step

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            Tool(WaitForResults, self.wait_for_results, is_final=True),
            Tool(ReportNothingLeft, self.report_nothing_left, is_final=True),
        ]

    def wait_for_results(self, wait: WaitForResults) -> Reply:
        self._check_earlier_calls()
        return Reply("You will be asked again when something is new.", lambda climb: self.wait(climb, wait.reason))

    def wait(self, climb: Climb, reason: str = "") -> None:
        """Waiting is allowed even if the last result arrived during this step. The planner is then woken at once."""
        if not planner.expects_results(climb) and not planner.has_news(climb, self.step.state["seen"]):
            raise Refused(
                "Nothing is under way, so there is no result to wait for. Propose an experiment, or call "
                "report_nothing_left."
            )
        proposals.pause_planner(climb, Climb.Pause.WAITING, reason, self.step.state["seen"])

    def report_nothing_left(self, report: ReportNothingLeft) -> Reply:
        self._check_earlier_calls()

        def pause(climb: Climb) -> None:
            if planner.open_ideas(climb).exists() or planner.has_news(climb, self.step.state["seen"]):
                self.wait(climb, report.reason)  # A result that it has not seen may change its mind.
            elif planner.was_asked_to_change_approach(climb):
                proposals.pause_planner(climb, Climb.Pause.NOTHING_LEFT, report.reason, self.step.state["seen"])
            else:
                self.step.state["asked_to_change_on"] = climb.main.structure
                raise Refused(CHANGE_APPROACH)

        return Reply("You will be asked again when something is new.", pause)

    def _check_earlier_calls(self) -> None:
        if had_refused_call(self.step):
            raise Refused("An earlier call in this reply failed. Read its answer before you end your work.")
