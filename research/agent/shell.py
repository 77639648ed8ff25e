"""The tool that runs a command on one of the climb's nodes, and keeps the files that it wrote."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from autolab.climbs.fleet.actions import commands
from autolab.climbs.fleet.queries.commands import NoNode, place_for
from autolab.climbs.fleet.queries.runs import latest_scored_run
from autolab.climbs.models import Climb, Command, Step
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.git import Entry
from autolab.common.keys import agent_in
from autolab.common.text import plain
from autolab.research.agent.keeping import sort_files
from autolab.research.agent.reading import TreeReader
from autolab.research.llm.loop import budget_of
from autolab.research.llm.tools import Arguments, Reply, Tool
from autolab.research.prompts import as_data, render
from autolab.scores.hiding import hide_values

DEFAULT_TIMEOUT_S = 60
MAX_TIMEOUT_S = 300
MAX_CALLS = {Step.Kind.CODE: 20, Step.Kind.PLAN: 10, Step.Kind.ANALYZE: 5, Step.Kind.CHAT: 8}
FEW_CALLS_LEFT = 3
MAX_PACKAGES_LISTED = 150


def _as_typed(command: str) -> str:
    if plain(command := command.replace("\r\n", "\n")) != command:
        raise ValueError("write control characters as escapes, such as $'\\x1b'")
    return command


class RunCommand(Arguments):
    """Run a bash command on one of the climb's machines, in a fresh copy of the files as you see them now.

    You get its exit status, and the start and end of its output.
    """

    command: Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_as_typed)]
    timeout_s: int = Field(default=DEFAULT_TIMEOUT_S, ge=1)
    """At most 300."""
    gpu: bool = False
    """Only if it cannot run on the CPU. It then takes a slot from the experiments, and may have to wait for one."""


class Keeping:
    """Holds a second `RunCommand`, since a tool takes its name from its arguments' class."""

    class RunCommand(RunCommand):
        __doc__ = RunCommand.__doc__

        keep: list[Annotated[str, Field(max_length=300), AfterValidator(plain)]] = Field(default=[], max_length=20)
        """Paths or globs of files that the command writes. If it exits with 0, they become part of your change."""


@dataclass(frozen=True)
class Shell:
    step: Step
    reader: TreeReader
    is_allowed: bool = True

    @property
    def _obstacle(self) -> str:
        """Why this step has no shell, if it has none. It is decided once, so that the step's tools never change."""
        if "no_shell" not in self.step.state:
            try:
                place_for(self.step.climb, private_to=self.step.private_to)
                self.step.state["no_shell"] = "" if self.is_allowed else "Only a researcher may have commands run."
            except NoNode as error:
                self.step.state["no_shell"] = str(error)
        return str(self.step.state["no_shell"])

    @property
    def _may_keep(self) -> bool:
        """A coding agent's own checkout would not get the files."""
        return self.step.kind == Step.Kind.CODE and not agent_in(self.step.climb.model_name)

    @property
    def tools(self) -> list[Tool[Any]]:
        arguments = Keeping.RunCommand if self._may_keep else RunCommand
        return [] if self._obstacle else [Tool(arguments, self._run)]

    @property
    def guide(self) -> str:
        """What the step's prompt says about commands."""
        step, name = self.step, "outside_shell" if agent_in(self.step.state.get("model", "")) else "shell"
        return render(
            name, obstacle=self._obstacle, step=step, climb=step.climb, calls=self._max_calls, packages=self._packages
        )

    @property
    def _packages(self) -> list[str]:
        """Main's Python packages, unless there are so many that a list would cost more than a look."""
        run = latest_scored_run(self.step.climb, self.step.climb.main)
        names = sorted(run.environment.packages) if run and run.environment else []
        return names if len(names) <= MAX_PACKAGES_LISTED else []

    @property
    def has_just_failed(self) -> bool:
        """Whether a command in the model's latest reply failed, which the model cannot know yet."""
        return bool(self.step.state.get("command_failed_in") == self.step.state["turns"])

    @property
    def _max_calls(self) -> int:
        return MAX_CALLS[Step.Kind(self.step.kind)]

    def _run(self, given: RunCommand) -> Reply | str:
        state = self.step.state
        if state.get("commands", 0) >= self._max_calls:
            raise Refused(f"You have used all {self._max_calls} commands of this step. Go on without.")
        keep, timeout_s = getattr(given, "keep", []), min(given.timeout_s, MAX_TIMEOUT_S)
        prep_command = commands.prep_command_of(self.step)
        request = commands.Request(given.command, self.reader.tree(), prep_command, timeout_s, keep, given.gpu)
        try:
            command = commands.result_of(self.step, request)
        except NoNode as error:
            state["command_failed_in"] = state["turns"]
            return f"It did not run. {error} Go on without it."
        kept, refusals = self._sort_files(command)
        tree = self.step.climb.repository.tree_with(self.reader.tree(), kept) if kept else None

        def record(_: Climb) -> str:
            state["commands"] = state.get("commands", 0) + 1
            if not command.has_succeeded or refusals:
                state["command_failed_in"] = state["turns"]
            if tree:
                state["tree"] = tree
            commands.forget(self.step, command, list(kept))
            return "\n".join(self._describe(command, list(kept), refusals))

        return Reply("", record)

    def _sort_files(self, command: Command) -> tuple[dict[str, Entry | None], list[str]]:
        if not command.has_succeeded or not command.keep:
            return {}, []
        if not command.files:
            return {}, [
                "No file was kept." if command.notes else "No file was kept: it changed none that `keep` names."
            ]
        kept, refusals = sort_files(self.step.climb, self.reader.tree(), command.files)
        return kept, [f"{reason}, so it was not kept." for reason in refusals.values()]

    def _describe(self, command: Command, kept: list[str], refusals: list[str]) -> Iterator[str]:
        yield " ".join([command.outcome, *command.notes])
        if command.duration_s is not None:
            output = _ends_of(hide_values(command.output, self.step.climb.hide_metric), budget_of(self.step) // 8)
            yield as_data(output, "output") if output.strip() else "It printed nothing."
        if kept:
            yield f"Kept: {some(kept)}."
        yield from refusals[:5]
        if command.keep and not command.has_succeeded:
            yield "No file was kept."
        elif command.written and self._may_keep:
            yield f"Written, but not named in `keep`, and so discarded: {plain(some(command.written))}."
        if (left := self._max_calls - self.step.state["commands"]) <= FEW_CALLS_LEFT:
            yield f"Commands left in this step: {left}."


def _ends_of(text: str, characters: int) -> str:
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]}\n[some is left out]\n{text[-half:]}"
