"""Turning the records of watcher.bash into the commands that ran, each with its exit status.

The watcher writes a record before each command, so a command's status is in the record after it. Shells count their
commands, and a subshell continues its parent's count. A gap in the count is a skipped record, whose statuses were 0.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from autolab.node_agent.shell_syntax import ASSIGNMENT, Command, Script, parse

_BLOCK_HEADERS = ("for ", "select ", "case ")
"""Bash's DEBUG trap fires for these, but they set no status: the status in the next record is an older command's."""


@dataclass(eq=False)
class Shell:
    pid: str
    text: str
    """The script that was given to `-c`."""
    origin: "Step | None"
    """The step of another shell that started this one."""
    parent: "Shell | None" = None
    """Only a subshell has one."""
    steps: dict[int, "Step"] = field(default_factory=dict)
    subshells: dict[int, list["Step"]] = field(default_factory=lambda: defaultdict(list))
    """The first step of each subshell, grouped by that step's count."""

    @property
    def latest(self) -> "Step | None":
        return next(reversed(self.steps.values()), None)


@dataclass(eq=False)
class Step:
    """One record of the watcher: a command is about to run, or a function or shell is ending."""

    order: int
    shell: Shell
    count: int
    depth: int
    flags: str
    status_before: int
    statuses_before: list[int]
    """One for each command of the pipeline that ended last."""
    text: str
    program: str
    """The first word with its variables expanded, if the watcher could do that."""
    is_exit: bool
    command: Command | None = None
    """What is about to run. There is none at the end of a function or a shell, or within a trap."""
    is_in_source: bool = False
    caller: "Step | None" = None
    """The command that called the function, or started the script, that this is in."""

    def surroundings(self) -> Iterator[Command]:
        """This step's command, the blocks around that, and the same for each of its callers."""
        step: Step | None = self
        while step:
            yield from step.command.and_enclosing() if step.command else ()
            step = step.caller


@dataclass(eq=False)
class Job:
    """A background job, started with `&`."""

    order: int
    shell: Shell
    last_step: Step | None
    status: int | None = None
    waited_at: int | None = None


class Trace:
    def __init__(self, records: Iterable[str], read_script: Callable[[str], str]) -> None:
        self.steps: list[Step] = []
        self.jobs: dict[str, Job] = {}
        self.kills: list[tuple[int, list[str]]] = []
        """When the `kill` builtin succeeded, and its arguments."""
        self.functions: set[str] = set()
        self.scripts_started: dict[Step, list[Shell]] = defaultdict(list)
        self._read_script, self._shells = read_script, dict[str, Shell]()
        self._commands: dict[tuple[str, str], dict[str, list[Command]]] = {}
        for order, record in enumerate(records):
            # A shell that was killed may have left half a record.
            with contextlib.suppress(ValueError, KeyError):
                self._add(order, record.rstrip("\n").replace("\x1e", "\n").split("\x1f"))

    def _add(self, order: int, record: list[str]) -> None:
        match record:
            case ["shell", pid, origin, text]:
                shell = self._shells[pid] = Shell(pid, text, self._step_at(origin))
                if shell.origin:
                    self.scripts_started[shell.origin].append(shell)
            case ["subshell", pid, origin]:
                parent = self._shells[origin.partition(":")[0]]
                self._shells[pid] = Shell(pid, parent.text, self._step_at(origin), parent)
            case ["job", pid, job]:
                self._add_job(job, Job(order, self._shells[pid], self._shells[pid].latest))
            case ["wait", pid, job, status]:
                self._add_wait(order, self._shells[pid], job, int(status))
            case ["kill", _, arguments]:
                self.kills.append((order, arguments.split()))
            case [kind, pid, count, depth, flags, status, statuses, source, line, program, text]:
                before = int(status), [int(each) for each in re.findall(r"\d+", statuses)]
                step = Step(
                    order, self._shells[pid], int(count), int(depth), flags, *before, text, program, kind == "exit"
                )
                self._add_step(step, source, int(line))

    def _step_at(self, origin: str) -> Step | None:
        pid, _, count = origin.partition(":")
        return self._shells[pid].steps.get(int(count)) if pid in self._shells else None

    def _add_job(self, pid: str, job: Job) -> None:
        """`$!` changes with each command of a pipeline, and all of them are one job."""
        command = job.last_step and job.last_step.command
        earlier = next((each for each in reversed(self.jobs.values()) if each.shell is job.shell), None)
        goes_on = command and command.pipeline.in_background and command is not command.pipeline.commands[0]
        if goes_on and earlier and earlier.last_step is not job.last_step:
            earlier.last_step, job = job.last_step, earlier
        self.jobs[pid] = job

    def _add_wait(self, order: int, shell: Shell, name: str, status: int) -> None:
        """Record a `wait`. `wait -n` and `wait %1` give no process id, so the oldest job not yet awaited is assumed."""
        if name in self._shells and name not in self.jobs and (started := self._shells[name].latest):
            self.jobs[name] = Job(started.order, shell, None)
        left = (job for job in self.jobs.values() if job.shell is shell and job.waited_at is None)
        job = self.jobs.get(name) if name.isdigit() else next(left, None)
        if job and job.waited_at is None:
            job.waited_at, job.status = order, 0 if status == 127 else status  # 127: the shell has no such job.

    def _add_step(self, step: Step, source: str, line: int) -> None:
        shell = step.shell
        previous = shell.latest or (shell.origin if shell.parent else None)
        step.caller = _caller(step, previous) if previous else (shell.parent or shell).origin
        if step.text:
            self._find_command(step, shell.latest, source, line)
        if shell.parent and not shell.steps:
            shell.parent.subshells[step.count].append(step)
        shell.steps[step.count] = step
        self.steps.append(step)

    def _find_command(self, step: Step, previous: Step | None, source: str, line: int) -> None:
        printed = next(iter(parse(step.text).commands), None)
        if printed is None or step.text.startswith(_BLOCK_HEADERS):
            return
        alike = self._commands_of(source, step.shell.text if source == "-c" else "").get(_match_key(printed), [])
        on_line = [command for command in alike if command.first_line <= line <= command.last_line]
        before = previous.command if previous else None
        later = on_line[on_line.index(before) + 1 :] if before in on_line and before else on_line
        # Within a trap, and on entering a function, bash goes on naming the command before.
        is_next = previous and previous.text == step.text and previous.count == step.count - 1
        if (is_next and not (later and before)) or _ends_a_substitution(step):
            return
        seen = {each.command for each in list(step.shell.steps.values())[-20:]} if len(later) > 1 else set()
        fresh = [command for command in later if command not in seen] or later or alike
        nearest = min(fresh, key=lambda command: abs(command.first_line - line), default=None)
        step.command, step.is_in_source = nearest or printed, nearest is not None

    def _commands_of(self, source: str, text: str) -> dict[str, list[Command]]:
        if (source, text) not in self._commands:
            script: Script = parse(text if source == "-c" else self._read_script(source))
            self.functions |= script.functions
            found = self._commands[source, text] = defaultdict(list)
            for command in script.commands:
                found[_match_key(command)].append(command)
        return self._commands[source, text]


def _ends_a_substitution(step: Step) -> bool:
    """Whether the step is the exit trap of a `$(...)`, where bash reports the outer command's text again."""
    shell = step.shell
    is_origin = shell.parent and shell.steps and shell.origin and shell.origin.text == step.text
    return bool(is_origin and re.search(r"[$<>]\(|`", step.text))


def _match_key(command: Command) -> str:
    """A key that matches a command in the source with bash's printed form of it. `command time` may be our alias."""
    words = command.words[2:] if command.words[:2] == ["command", "time"] else command.words
    return re.sub(r"\W+", "", "".join(words))


def _caller(step: Step, previous: Step) -> Step | None:
    if step.depth > previous.depth:
        return previous
    while previous.depth > step.depth and previous.caller:
        previous = previous.caller
    return previous.caller


def status_of(step: Step) -> int:
    """The exit status of a step's command, or 0 if no shell saw it."""
    if step.command is None or step.command.pipeline.in_background:
        return 0
    after = _step_after(step.shell, step.command, step.count + 1, step.order)
    if after and step.command.words[:1] == ["exit"]:
        return after.status_before
    if after and not step.is_in_source and not after.is_in_source and after.statuses_before == step.statuses_before:
        return 0  # Under `eval`, the next command may be in the same pipeline, and these statuses old.
    if after:
        return _status_in(after, step.command)
    return _status_of_subshell(step) if step is step.shell.latest else 0


def _status_of_subshell(step: Step) -> int:
    """A subshell's last command gives it its status, which the parent sees."""
    parent, first = step.shell.parent, next(iter(step.shell.steps.values()))
    if not parent or not step.command or step.command.later or _has_fallback(step.command):
        return 0
    around = step.surroundings()
    next(around)
    outer = next((each for each in around if each.is_subshell or each.words or len(each.pipeline.commands) > 1), None)
    if outer is None or outer.pipeline.in_background:
        return 0
    if not all(map(ASSIGNMENT.match, outer.words)):
        return 0  # The status of `echo $(program)` is that of echo.
    after = _step_after(parent, outer, first.count, step.order)
    return _status_in(after, outer) if after else 0


def _has_fallback(command: Command) -> bool:
    """Whether `||` follows the command. If so it cannot have both failed and been the last to run."""
    return command.pipeline.followed_by == "||"


def _step_after(shell: Shell, command: Command, count: int, order: int) -> Step | None:
    """The first step once the command's pipeline has ended. A subshell that starts then inherits its statuses."""
    count += sum(not each.is_block for each in command.later)
    for first in shell.subshells.get(count, ()):
        is_part = any(each.pipeline is command.pipeline for each in first.surroundings())
        if first.order > order and first.is_in_source and not is_part:
            return first
    return shell.steps.get(count)


def _status_in(after: Step, command: Command) -> int:
    commands = command.pipeline.commands
    return after.statuses_before[commands.index(command)] if len(after.statuses_before) == len(commands) else 0
