"""The tool loop of every step that calls a model. Its state is on the step's row, so a killed step can resume."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from autolab.climbs.models import Climb, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.common.errors import Refused
from autolab.common.keys import agent_in
from autolab.memory.facts import queries as facts
from autolab.research.llm import reply_limit, transcript
from autolab.research.llm.failures import TooLong
from autolab.research.llm.outside import Checkout, OutsideAgent
from autolab.research.llm.providers import Quirk
from autolab.research.llm.request import ask, endpoint_of, model_for
from autolab.research.llm.tools import Reply, Tool

PROMPT_CHARACTERS = 100_000
MAX_SHRINKS = 4
MAX_OUTAGE_WAITS = 2
OUTAGE_WAIT_S = 1800
MAX_MISTAKES_IN_A_ROW = 4
MISTAKES_BEFORE_SCHEMA = 2
LAST_CALL_TURNS = 3
CALLS_IN_A_TURN = 3
"""A coding agent's calls arrive one by one, where a model may make several in a turn. So it gets more turns."""


@dataclass(frozen=True)
class Prompt:
    instructions: str
    """The same for every step of a kind, so that providers can cache it."""
    task: str


class Conversation:
    def __init__(
        self,
        step: Step,
        prompt: Callable[[int], Prompt],
        tools: Sequence[Tool[Any]],
        max_turns: int,
        *,
        is_small: bool = False,
        model: str = "",
        on_words: Callable[[str], None] | None = None,
        on_draft: Callable[[str], None] | None = None,
        checkout: Checkout | None = None,
    ) -> None:
        """`prompt` is given a budget in characters.

        The conversation ends when a final tool succeeds or, with `on_words`, when the model answers in plain words.
        `on_draft` is given the words so far, while a reply arrives. `checkout` is for a model that is a coding agent.
        """
        self.step, self.prompt, self.max_turns, self.on_words = step, prompt, max_turns, on_words
        self.on_draft = on_draft
        self.tools = {tool.name: tool for tool in tools}
        self.messages = transcript.load(step)
        self.state: dict[str, Any] = step.state
        self._use(model or model_for(step.climb, is_small=is_small, kind=step.kind))
        agent = agent_in(self.state["model"])
        self._outside = OutsideAgent(step, agent, checkout) if agent else None
        self.max_turns *= CALLS_IN_A_TURN if agent else 1

    def _use(self, model: str) -> None:
        """One model cannot always read another's turns, so a change of model starts the conversation again."""
        if self.state.get("model") != model:
            self.state |= {"model": model, "quirks": [], "shrinks": 0, "turns": 0, "mistakes": 0, "mistaken_turn": 0}
            self.state |= {"doublings": reply_limit.doublings_needed_before(self.step, model), "reply_maximum": None}
            self.messages, self.step.transcript = [], []

    def run(self) -> None:
        try:
            self._converse()
        except GaveUp:
            self._dismiss_agent()
            raise
        self._dismiss_agent()

    def _dismiss_agent(self) -> None:
        if self._outside:
            self._outside.dismiss()

    def _converse(self) -> None:
        self._drop_withdrawn_facts()
        while not self.state.get("is_done"):
            if not self.messages:
                self._begin()
            elif call := self._unanswered_call():
                self._answer(call)
            else:
                self._take_turn()

    def _begin(self) -> None:
        prompt = self.prompt(budget_of(self.step))
        task = prompt.task + (self._reminder() if self.state["turns"] else "")
        # A prompt that only happened to be as long as one that Ollama has cut must not have that length again.
        task += "\n\nSome of this may have been cut, to fit your context window." * bool(self.state.get("shrinks"))
        instructions = f"{prompt.instructions}\n\n{self._outside.guide if self._outside else self._limit_note()}"
        self.messages = [ModelRequest([UserPromptPart(transcript.storable(task))], instructions=instructions)]
        self.state.pop("session", None)  # A coding agent that saw an older prompt is stopped.
        if self._outside:
            self._save()  # The step is about to wait, and must not begin again when it wakes.

    def _limit_note(self) -> str:
        return f"Each of your replies is cut off at {self._reply_limit():,} tokens, thinking included."

    def _reply_limit(self) -> int:
        return reply_limit.limit_of(self.step, endpoint_of(self.step))

    def _finishing_tools(self) -> list[str]:
        return [name for name, tool in self.tools.items() if tool.is_final]

    def _reminder(self) -> str:
        turns_left = self.max_turns - self.state["turns"]
        if turns_left == 1:
            how = f"by calling {' or '.join(names)}" if (names := self._finishing_tools()) else "by answering in words"
            return f"\n\nThis is your last turn. Finish now, {how}."
        return f"\n\nYou have {turns_left} turns left. Finish now." if turns_left <= LAST_CALL_TURNS else ""

    def _take_turn(self) -> None:
        turns = self.state["turns"]
        if self.state.get("mistakes", 0) >= MAX_MISTAKES_IN_A_ROW:
            raise GaveUp(f"The model made {MAX_MISTAKES_IN_A_ROW} mistakes in a row. The last: {self.state['mistake']}")
        if turns >= self.max_turns:
            raise GaveUp(f"The model had not finished after {turns} turns.")
        try:
            response = self._ask()
        except TooLong as too_long:
            self._shrink(too_long)
            self._save()
            return
        self.state["turns"] = turns + 1
        with steps.step_transaction(self.step):
            self._receive(response)
            self._save()

    def _ask(self) -> ModelResponse:
        tools = [tool.definition for tool in self.tools.values()]
        if self._outside:
            return self._outside.reply_to(self.messages, tools)
        return ask(
            self.step,
            self.messages,
            tools,
            may_use_words=self.on_words is not None,
            on_draft=self.on_draft,
            finishing=self._finishing_tools() if self.state["turns"] + 1 == self.max_turns else None,
        )

    def _shrink(self, too_long: TooLong) -> None:
        """Start again with a smaller prompt. What the tools have already done stays done."""
        self.messages = []
        if self.state.get("shrinks", 0) < MAX_SHRINKS:
            self.state["shrinks"] = self.state.get("shrinks", 0) + 1
            return
        problem = f"Even the shortest prompt is too long {too_long.how}."
        if not too_long.advice:
            raise GaveUp(problem)
        # Every other step would fail too. This one waits, and then starts with its whole prompt.
        self.state |= {"shrinks": 0, "turns": 0, "mistakes": 0, "mistaken_turn": 0, "outages": 0}
        self.state["outage_waits"] = self.state.get("outage_waits", 0) + 1
        self._save()
        if too_long.may_be_outage and self.state["outage_waits"] <= MAX_OUTAGE_WAITS:
            raise Postponed(f"{problem} It may be down. Trying again after {OUTAGE_WAIT_S} s.", OUTAGE_WAIT_S)
        raise Postponed(f"{problem} {too_long.advice}, then run `autolab start`.", trouble=Climb.Trouble.MODEL)

    def _receive(self, response: ModelResponse) -> None:
        words = (response.text or "").strip()
        if problem := self._why_unfinished(response):
            self._correct(response, problem)
        elif self.on_words and words and not response.tool_calls:
            # The reply is stored as a message. Drop the transcript, which may hold private text.
            self.state["is_done"], self.messages = True, []
            self.on_words(words)
        elif problem := _problem_with(response):
            self._correct(response, problem)
        else:
            self.messages.append(response)

    def _why_unfinished(self, response: ModelResponse) -> str:
        """Why the reply did not end properly, if so. Then even a call that looks whole is not run."""
        if response.finish_reason == "length":
            limit = self._reply_limit()
            advice = "Think less" if reply_limit.was_spent_thinking(response, limit) else "Do less"
            cut = f"Your reply was cut off at the length limit of {limit:,} tokens, so none of it was used."
            return f"{cut} {advice} in one reply."
        reason = str((response.provider_details or {}).get("finish_reason", "error"))
        if "malformed" in reason.lower():
            return "Your tool call was malformed, so nothing was done. Call the tool again, with JSON arguments."
        if response.finish_reason == "error" or reason == "OTHER":  # Gemini's name for any other failure.
            return f"The provider ended your reply early ({reason}), so none of it was used. Try again."
        return ""

    def _correct(self, response: ModelResponse, problem: str) -> None:
        # Some servers refuse a history that holds a broken call, so only the words are kept.
        self.messages.append(replace(response, parts=[TextPart((response.text or "").strip()[:2000] or "(no reply)")]))
        self._note_mistake(problem)
        self._add_to_request(UserPromptPart(f"{problem} The tools are: {', '.join(self.tools)}.{self._reminder()}"))
        if self.state["mistakes"] == MISTAKES_BEFORE_SCHEMA and response.finish_reason != "length":
            # Some servers accept tools but never show them to the model. Fall back to a JSON schema.
            self.state["quirks"].append(Quirk.NO_TOOLS)

    def _unanswered_call(self) -> ToolCallPart | None:
        """The next tool call to run. Final tools go last, since they end the conversation and later calls are lost."""
        answered = 0
        for message in reversed(self.messages):
            if isinstance(message, ModelResponse):
                return next(iter(sorted(message.tool_calls, key=self._is_final)[answered:]), None)
            answered += sum(isinstance(part, ToolReturnPart) for part in message.parts)
        return None

    def _is_final(self, call: ToolCallPart) -> bool:
        return call.tool_name in self.tools and self.tools[call.tool_name].is_final

    def _answer(self, call: ToolCallPart) -> None:
        reply = self._call(call)
        reminder = self._reminder()
        with steps.step_transaction(self.step) as climb:
            try:
                text = _apply(reply, climb)
            except Refused as error:
                self._note_mistake(str(error))
                text = f"Error: {error}"
            else:
                self.state["is_done"] = self._is_final(call)
                if not had_refused_call(self.step):
                    self.state["mistakes"] = 0
            self._add_to_request(
                ToolReturnPart(call.tool_name, transcript.storable(text + reminder), call.tool_call_id)
            )
            self._save()

    def _call(self, call: ToolCallPart) -> Reply | Refused:
        if call.tool_name not in self.tools:
            return Refused(f"There is no such tool. The tools are: {', '.join(self.tools)}.")
        try:
            return self.tools[call.tool_name].call(call.args_as_dict())
        except Refused as refusal:
            return refusal

    def _note_mistake(self, problem: str) -> None:
        """Several bad calls in one reply are one mistake, since the model has had no chance to learn from any."""
        if self.state.get("mistaken_turn") != self.state["turns"]:
            self.state["mistakes"] = self.state.get("mistakes", 0) + 1
        self.state |= {
            "mistaken_turn": self.state["turns"],
            "mistake": transcript.storable(problem.partition("\n")[0][:200]),
        }

    def _add_to_request(self, part: ToolReturnPart | UserPromptPart) -> None:
        first, last = self.messages[0], self.messages[-1]
        assert isinstance(first, ModelRequest)
        if isinstance(last, ModelRequest):
            last.parts = [*last.parts, part]
        else:
            self.messages.append(ModelRequest([part], instructions=first.instructions))

    def _drop_withdrawn_facts(self) -> None:
        """Start again if a fact that the model may have been shown has since been forgotten or made private."""
        stamp = facts.scope_versions(facts.scopes_for(self.step))
        if not self.state.get("facts", {}).items() <= stamp.items():
            self.messages, self.step.transcript = [], []
        self.state["facts"] = stamp

    def _save(self) -> None:
        self._drop_withdrawn_facts()
        self.step.transcript = transcript.dump(self.messages)
        steps.save_progress(self.step)


def _apply(reply: Reply | Refused, climb: Climb) -> str:
    """Apply a tool's effect and return the text for the model. If the effect is refused, its writes roll back."""
    if isinstance(reply, Refused):
        raise reply
    with transaction.atomic():
        return (reply.effect and reply.effect(climb)) or reply.text


def budget_of(step: Step) -> int:
    """The prompt's budget in characters. It is divided by three each time that a prompt proves too long."""
    return int(PROMPT_CHARACTERS / 3 ** step.state.get("shrinks", 0))


def had_refused_call(step: Step) -> bool:
    """Whether an earlier call in the model's latest reply was refused, which the model cannot know yet."""
    return bool(step.state.get("mistaken_turn") == step.state["turns"])


def _problem_with(response: ModelResponse) -> str:
    if not response.tool_calls:
        return "Nobody reads plain replies. Answer by calling a tool."
    for call in response.tool_calls:
        try:
            if isinstance(call.args, str) and not isinstance(json.loads(call.args or "{}"), dict):
                return f"The arguments of {call.tool_name} must be a JSON object."
        except ValueError:
            return f"The arguments of {call.tool_name} were not whole, valid JSON, so nothing was done."
    return ""
