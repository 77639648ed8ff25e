"""Deciding whether a program crashed inside a shell command that exited with status 0. These functions are pure."""

import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from autolab.node_agent.programs import Program
from autolab.node_agent.shell_records import Job, Shell, Step, Trace, status_of
from autolab.node_agent.shell_syntax import ASSIGNMENT, Command

_FATAL = {128 + each for each in (signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)}
_TERMINATED = {128 + each for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)}
_NOT_FOUND = 127
_PYTHON_COULD_NOT_FLUSH = 120
_BROKEN_PIPE = re.compile(r"Broken ?pipe|EPIPE", re.IGNORECASE)
_KILLS_BY_NAME = re.compile(r"\b(pkill|killall|xargs\b.*\bkill|fuser -\w*k|bin/kill)\b")


@dataclass(frozen=True)
class Crash:
    command: str
    status: int

    def __str__(self) -> str:
        command = " ".join(self.command.split())
        command = command if len(command) <= 80 else command[:79] + "…"
        names = {128 + each: each.name for each in signal.Signals}
        cause = f" ({names[self.status]})" if self.status in names else ""
        return f"`{command}` ended with status {self.status}{cause}"


def first_crash(trace: Trace, output: str, *, must_do_work: bool = False) -> Crash | None:
    """The earliest failure that counts as a crash. `output` is the end of what the command printed.

    With `must_do_work`, a failed probe counts too if no other program succeeded. That is for run and eval commands:
    prep may have nothing to do.
    """
    failures = sorted(_failures(trace, output), key=lambda failure: failure[0].order)
    for step, status, job in failures:
        is_crash = _is_crash(trace, step, status, output)
        if must_do_work and not is_crash and _is_crash(trace, step, status, output, allows_probes=False):
            is_crash = not any(_did_work(trace, each, step) for each in trace.steps)
        if is_crash and _is_awaited(trace, step, status, job):
            return Crash(step.text, status)
    return None


def _did_work(trace: Trace, step: Step, failed: Step) -> bool:
    """Whether `step` could have produced the score. If no step could, `failed` was the real work and not a probe."""
    if step is failed or step.command is None or status_of(step):
        return False
    program = _program(step)
    if program.is_routine or program.is_installer or program.name in trace.functions:
        return False
    if any(map(_is_project_shell, trace.scripts_started.get(step, ()))):
        return False  # The script's own commands are judged.
    return step.order > failed.order or not program.is_import_probe


def _failures(trace: Trace, output: str) -> Iterator[tuple[Step, int, Job | None]]:
    for step in trace.steps:
        if status := status_of(step):
            yield step, status, None
        elif _left_a_traceback(step, output):
            yield step, 1, None
    for job in trace.jobs.values():
        if job.status and (last := _last_step(trace, job)):
            yield last, job.status, job


def _left_a_traceback(step: Step, output: str) -> bool:
    """Whether the step's script printed a traceback. Of a background pipeline, bash keeps only the last status."""
    if not step.command or not step.command.later or not step.command.pipeline.in_background:
        return False
    scripts = [word.rpartition("/")[2] for word in _program(step).words if word.endswith(".py")]
    frame = r'File "([^"]*/)?{}", line \d+, in <module>'  # Other output may come between a traceback's lines.
    return bool(scripts and "Traceback" in output and re.search(frame.format(re.escape(scripts[0])), output))


def _last_step(trace: Trace, job: Job) -> Step | None:
    """The command that gave a job its status."""
    own = [step for step in trace.steps if step.command and step.shell.parent and trace.jobs.get(step.shell.pid) is job]
    for step in filter(None, [*own[-1:], job.last_step]):
        started = next((command for command in step.surroundings() if command.pipeline.in_background), None)
        if started and step.command and not started.later and not step.command.later:
            return step
    return None


def _program(step: Step) -> Program:
    words = list(step.command.words if step.command else [])
    first = next((at for at, word in enumerate(words) if not ASSIGNMENT.match(word)), None)
    if first is not None and words[first].strip('"') in ("$@", "$*") and step.caller:
        return Program(_program(step.caller).words[1:] or words)
    if first is not None and step.program:
        words[first] = step.program
    return Program(words)


def _is_crash(trace: Trace, step: Step, status: int, output: str, *, allows_probes: bool = True) -> bool:
    program = _program(step)
    if program.name in trace.functions or not _is_project_shell(step.shell):
        return False  # A function's own commands are judged.
    if program.was_ended_by_its_timeout(status) or _had_broken_pipe(step, status, output):
        return False
    if program.name in ("wait", "return") or (program.name == "exit" and not step.shell.parent):
        return False  # These only pass on another command's status, which is judged itself.
    if status in _FATAL and program.words:
        return True
    if program.is_routine or (status == _NOT_FOUND and not program.names_a_script):
        return False
    is_probe = allows_probes and _is_probe(step, program)
    return not is_probe and not _passes_on_a_harmless_status(trace, step, status, output)


def _is_project_shell(shell: Shell) -> bool:
    """Whether the shell runs the project's own commands.

    A shell that Python or an installer started for its own use does not: that program sees its status, and may expect a
    failure.
    """
    while shell.parent:
        shell = shell.parent
    if shell.origin is None:
        return True
    starter = _program(shell.origin)
    is_named = not shell.text or bool(re.search(r"sh\b|SHELL", shell.origin.text))
    return is_named and not starter.is_python and not starter.is_installer and _is_project_shell(shell.origin.shell)


def _is_probe(step: Step, program: Program) -> bool:
    """Whether the script is only testing something, and expects that it may fail, as in `python -c "import x"`."""
    around = [command.pipeline for command in step.surroundings()]
    if any(pipeline.is_tested for pipeline in around):
        return True
    if program.is_import_probe and (len(around[0].commands) == 1 or around[0].followed_by):
        return True
    caller = step.caller and _program(step.caller)
    is_check = program.is_named_as_a_check or bool(caller and caller.is_named_as_a_check)
    if around[0].commands[0] is step.command and any(each.words[:1] == ["tee"] for each in step.command.later):
        is_check = False  # In `python detect.py | tee log && ...`, detect.py is real work.
    for first in around:
        pipeline = first
        while pipeline.followed_by == "&&" and pipeline.following:
            pipeline = pipeline.following
        fallback = pipeline.following and Program(pipeline.following.commands[0].words)
        if (is_check and first.followed_by) or (fallback and (program.is_installer or fallback.is_installer)):
            return True
    return False


def _passes_on_a_harmless_status(trace: Trace, step: Step, status: int, output: str) -> bool:
    """Whether a script failed only because its last command did so harmlessly, as `mkdir` or `[ -f x ] && ...` may."""
    scripts = trace.scripts_started.get(step, [])
    ran = [each for each in scripts[-1].steps.values() if each.command] if scripts else []
    if not ran or not _is_project_shell(scripts[-1]) or status > 128:
        return False
    last, end = ran[-1], scripts[-1].latest
    if end and set(end.flags) & set("eu"):
        return False  # The script may have been cut short.
    if _program(last).name == "exit" or status not in (1, status_of(last) or (status if last is end else 1)):
        return False
    return not _is_crash(trace, last, status, output)


def _had_broken_pipe(step: Step, status: int, output: str) -> bool:
    """Whether the step failed because its pipe was closed early, as by `| head`.

    A C program then gets SIGPIPE. Python and others raise an error, so their status looks like any crash.
    """
    around = list(step.surroundings())
    readers = [(reader, Program(reader.words)) for command in around for reader in command.later]
    if status == 128 + signal.SIGPIPE:
        return bool(readers)
    if status not in (1, _PYTHON_COULD_NOT_FLUSH):
        return False
    closers = [reader for reader, program in readers if program.may_stop_reading]
    if _BROKEN_PIPE.search(output) or status == _PYTHON_COULD_NOT_FLUSH:
        return bool(closers) or any(reader.is_block or not program.is_routine for reader, program in readers)
    hides_errors = any(each.startswith(("2>", "&>")) for command in around for each in command.redirections)
    return hides_errors and "Traceback" not in output and any(_may_have_closed(each, output) for each in closers)


def _may_have_closed(reader: Command, output: str) -> bool:
    """Whether the reader may have closed its pipe early. A `head -n 50` that printed fewer lines has not."""
    wanted = re.fullmatch(r"head(?: (?:-n ?|-|--lines=)(\d+))?", " ".join(reader.words))
    is_seen = not reader.redirections and all(each.words[:1] in (["tee"], ["cat"]) for each in reader.later)
    return not (wanted and is_seen and not reader.pipeline.inside) or output.count("\n") >= int(wanted[1] or 10)


def _is_awaited(trace: Trace, step: Step, status: int, job: Job | None) -> bool:
    """Whether a failure counts. In the background it does only if the script waits for the job and did not kill it."""
    if job is None and not any(command.pipeline.in_background for command in step.surroundings()):
        return True
    job = job or _job_of(trace, step)
    if job is None or job.waited_at is None:
        return False
    kills = [words for at, words in trace.kills if job.order < at < job.waited_at and "-0" not in words[:1]]
    if any(trace.jobs.get(pid) is job for words in kills for pid in words):
        return False
    aimed_elsewhere = all(words[-1] in trace.jobs for words in kills if words)
    by_name = any(
        _KILLS_BY_NAME.search(each.text) and (each.order > job.order or each.program == "trap")
        for each in trace.steps
        if each.order < job.waited_at
    )
    return not (status in _TERMINATED and (by_name or not aimed_elsewhere))


def _job_of(trace: Trace, step: Step) -> Job | None:
    if step.command and step.command.pipeline.in_background:
        return next((job for job in trace.jobs.values() if job.shell is step.shell and job.order > step.order), None)
    shell = step.shell
    while shell.parent and shell.pid not in trace.jobs:
        shell = shell.parent
    return trace.jobs.get(shell.pid) or (_job_of(trace, shell.origin) if shell.origin else None)
