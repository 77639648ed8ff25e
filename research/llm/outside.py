"""A person's own coding agent as a step's model.

To the tool loop it is a model like any other, whose every reply is one tool call or plain words. So the tools, the
checks and resuming after a crash are all the loop's own.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from autolab.climbs.core.access import has_role
from autolab.climbs.fleet.actions import agent_sessions, commands
from autolab.climbs.fleet.queries.agent_sessions import NoAgent, works_somewhere
from autolab.climbs.models import AgentSession, Climb, Message, Role, Step, User
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.common.protocol import SessionEnding
from autolab.research.prompts import clip, render

FAILURES_BEFORE_HELP = 3
LOSSES_BEFORE_HELP = 8
RETRY_S = 5
RESULT_CHARACTERS = 3000
_ADVICE = {
    SessionEnding.NOT_INSTALLED: "Install it there",
    SessionEnding.NOT_SIGNED_IN: "Sign in there, or give `autolab serve` its provider's API key",
}


@dataclass(frozen=True)
class Changes:
    """How the agent's checkout differs from `tree`."""

    tree: str
    files: Mapping[str, Sequence[str] | None]
    """Each file's mode and blob, or None if it was deleted."""
    unsent: Sequence[str]


@dataclass(frozen=True)
class Checkout:
    """The files that an agent with a shell works in. Its edits are discarded, unless `on_changes` takes them."""

    tree: Callable[[], str]
    on_changes: Callable[[Changes], None] | None = None


@dataclass(frozen=True)
class OutsideAgent:
    step: Step
    name: str
    checkout: Checkout | None

    @property
    def _may_run(self) -> bool:
        return self.checkout is not None and self.step.climb.shell

    @property
    def _may_edit(self) -> bool:
        return bool(self.checkout and self.checkout.on_changes)

    @property
    def guide(self) -> str:
        """What the step's instructions add for an agent that has tools of its own."""
        return render("outside", climb=self.step.climb, may_run=self._may_run, may_edit=self._may_edit)

    def reply_to(self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> ModelResponse:
        """The agent's next request. Raises Waiting until there is one, or Postponed or GaveUp if the agent fails."""
        while True:
            if "session" not in self.step.state:
                self._start(messages, tools)
            session = agent_sessions.next_request(self.step, _text_of(messages[-1]))
            if not session.ending:
                return self._accept(session)
            del self.step.state["session"]
            self._handle_ending(session)

    def dismiss(self) -> None:
        agent_sessions.dismiss(self.step)

    def _start(self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> None:
        first, step = messages[0], self.step
        assert isinstance(first, ModelRequest)
        task = agent_sessions.Task(
            prompt=render(
                "outside_task", instructions=first.instructions, task=_text_of(first), done=[*_calls(messages)]
            ),
            tools=[
                {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters_json_schema}
                for tool in tools
            ],
            may_run=self._may_run,
            may_edit=self._may_edit,
            prep_command=commands.prep_command_of(step),
        )
        tree = self.checkout.tree() if self.checkout else step.climb.main.tree
        try:
            agent_sessions.start(step, self.name, task, tree, self._private_to())
        except NoAgent as error:
            raise GaveUp(str(error)) from error

    def _private_to(self) -> User | None:
        """The owner of the private thread that the step reads, if any. Raises GaveUp if it reads a viewer's words."""
        asked = self.step.message or Message.objects.filter(pk__in=self.step.state.get("messages", [])).first()
        if asked and not (asked.author and has_role(asked.author, self.step.climb, Role.RESEARCHER)):
            raise GaveUp("This climb's model is a coding agent on a member's machine. Only researchers can ask it.")
        return asked.thread.owner if asked else None

    def _accept(self, session: AgentSession) -> ModelResponse:
        request = session.request
        self.step.state["request"] = request["number"]
        if self.checkout and self.checkout.on_changes:
            files = {path: session.files[path] for path in request["changed"]} | dict.fromkeys(request["deleted"])
            self.checkout.on_changes(Changes(session.tree, files, request["unsent"]))
        if not request["tool"]:
            return ModelResponse([TextPart(request["text"])])
        return ModelResponse([ToolCallPart(request["tool"], request["text"], f"call_{secrets.token_hex(6)}")])

    def _handle_ending(self, session: AgentSession) -> None:
        """Returns if another session should start. After a rate limit, starting one is what waits."""
        ending = SessionEnding(session.ending)
        if ending in (SessionEnding.REFUSED, SessionEnding.OVER_LIMIT):
            raise GaveUp(session.outcome)
        if ending in _ADVICE and not works_somewhere(self.step.climb, self.name):
            self._ask_for_help(f"{session.outcome} {_ADVICE[ending]}")
        self.step.state["was_stopped"] = ending == SessionEnding.STOPPED
        if ending in (SessionEnding.DONE, SessionEnding.STOPPED, SessionEnding.RATE_LIMITED):
            return
        count, most = (
            ("agent_losses", LOSSES_BEFORE_HELP)
            if ending == SessionEnding.LOST
            else ("agent_failures", FAILURES_BEFORE_HELP)
        )
        self.step.state[count] = times = self.step.state.get(count, 0) + 1
        if times >= most:
            self.step.state[count] = 0
            self._ask_for_help(
                f"{session.outcome} That was try {times}. Run `autolab doctor --agent {self.name}` there"
            )
        raise Postponed(f"{session.outcome} Trying again.", RETRY_S * times**2)

    def _ask_for_help(self, problem: str) -> NoReturn:
        raise Postponed(f"{problem}, then run `autolab start`.", trouble=Climb.Trouble.MODEL)


def _text_of(message: ModelMessage) -> str:
    return "\n\n".join(str(part.content) for part in message.parts if isinstance(part, UserPromptPart | ToolReturnPart))


def _calls(messages: Sequence[ModelMessage]) -> Iterator[str]:
    """The tool calls that earlier sessions made, with their results, so that a new session does not repeat them."""
    for response, request in zip(messages[1::2], messages[2::2], strict=False):
        for call in (part for part in response.parts if isinstance(part, ToolCallPart)):
            arguments, result = (clip(text, RESULT_CHARACTERS) for text in (call.args_as_json_str(), _text_of(request)))
            yield f"{call.tool_name}({arguments})\n{result}"
