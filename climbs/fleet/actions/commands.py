"""The life of one of the agent's commands: a step asks for it and waits, and a node claims it and reports."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils import timezone

from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import from_now, locked, update
from autolab.climbs.fleet.queries.commands import START_WITHIN_S, order_of, place_for
from autolab.climbs.models import Climb, Command, Node, Step
from autolab.climbs.models.encryption import decrypt
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import Waiting
from autolab.common.errors import Refused
from autolab.common.files import is_safe_path, matches
from autolab.common.git import EXECUTABLE, FILE
from autolab.common.protocol import MAX_FILES_KEPT, CommandEnding, CommandOrder
from autolab.common.text import plain

SET_UP_AND_REPORT_S = 300
"""The time allowed for fetching the code, making the environment and uploading files."""


@dataclass(frozen=True)
class Request:
    text: str
    tree: str
    prep_command: str
    timeout_s: int
    keep: Sequence[str] = ()
    wants_gpu: bool = False


def result_of(step: Step, request: Request) -> Command:
    """The ended command. The first call queues it, and until it ends each call releases the step and raises Waiting.

    The step's state names the command, and is saved with it, so a step that is killed never asks for it twice.
    Call `forget` in the transaction that gives the result to the model. Raises NoNode if nothing can run it.
    """
    same = step.commands.filter(pk=step.state.get("command", ""), text=request.text)
    commit = "" if same.exists() else commit_of(step.climb, request.tree)
    with steps.step_transaction(step) as climb:
        command = same.first() or _queue(climb, step, request, commit)
        _end_if_overdue(command)
        if command.status == Command.Status.ENDED:
            return command
        steps.save_progress(step)
        steps.release(step, check_every_s())
    raise Waiting


def forget(step: Step, command: Command, kept: Sequence[str] = ()) -> None:
    """The step has the result. What was run for a chat is deleted, as its transcript is, since it may be private."""
    del step.state["command"]
    if step.kind == Step.Kind.CHAT:
        command.delete()
    else:
        update(command, kept=list(kept))


def prep_command_of(step: Step) -> str:
    """The prep whose results the step's commands use."""
    job = step.job
    own = job and (job.revision.prep_command if job.revision else job.prep_command)
    return own or step.climb.prep_command


def check_every_s() -> float:
    return float(settings.RUN_LEASE_S / 3)


def commit_of(climb: Climb, tree: str) -> str:
    """Reusing a commit of the same tree saves the node a fetch."""
    known = (rows.filter(tree=tree).values_list("commit", flat=True) for rows in (climb.revisions, climb.commands))
    commit = next(filter(None, (commits.last() for commits in known)), None)
    return commit or climb.repository.commit(tree, climb.main.commit, "Files for a command")


def _queue(climb: Climb, step: Step, request: Request, commit: str) -> Command:
    node, gpus = place_for(climb, wants_gpu=request.wants_gpu, private_to=step.private_to)
    asked = {name: getattr(request, name) for name in ("text", "tree", "prep_command", "timeout_s")}
    command = step.commands.create(climb=climb, node=node, gpus=gpus, commit=commit, keep=list(request.keep), **asked)
    step.state["command"] = command.id
    return command


def _end_if_overdue(command: Command) -> None:
    """Give up only at the second check in a row, since just after an outage of the server every node looks silent."""
    if command.status == Command.Status.ENDED:
        return
    allowed_s = START_WITHIN_S + command.timeout_s + SET_UP_AND_REPORT_S if command.claimed_at else check_every_s()
    is_late = (command.claimed_at or command.created_at) < from_now(-allowed_s)
    if command.node and command.node.is_online and not is_late:
        update(command, overdue_since=None)
    elif command.overdue_since is None:
        update(command, overdue_since=timezone.now())
    elif command.overdue_since <= from_now(-check_every_s()):
        ending = CommandEnding.LOST if command.claimed_at else CommandEnding.NOT_STARTED
        _end(command, ending=ending, notes=["Its node stopped answering."])


def _end(command: Command, **result: object) -> None:
    update(command, status=Command.Status.ENDED, ended_at=timezone.now(), **result)


def end_abandoned() -> None:
    """End the commands of steps that were cancelled, which nothing waits for any longer."""
    abandoned = Command.objects.filter(status__in=Command.OPEN).exclude(step__status__in=Step.OPEN)
    for command in abandoned.filter(created_at__lt=from_now(-check_every_s())):
        with locked(command.climb_id):
            if abandoned.filter(pk=command.pk).exists():
                ending = CommandEnding.LOST if command.claimed_at else CommandEnding.NOT_STARTED
                _end(command, ending=ending, notes=["The step that asked for it has ended."])


def claim(node: Node, holding: Collection[str]) -> list[CommandOrder]:
    """The node's commands that it does not have yet. A command whose first reply never arrived is sent again."""
    wanted = node.commands.filter(status__in=Command.OPEN, step__status__in=Step.OPEN).exclude(pk__in=holding)
    orders = []
    for command_id, climb_id in wanted.values_list("id", "climb"):
        with locked(climb_id) as climb:
            if (command := wanted.filter(pk=command_id).first()) is None:
                continue
            if climb.shell and climb.attachments.filter(node=node).exists():
                command.climb = climb
                update(command, status=Command.Status.RUNNING, claimed_at=timezone.now())
                orders.append(order_of(command))
            else:
                _end(
                    command, ending=CommandEnding.NOT_STARTED, notes=["Its node no longer takes the climb's commands."]
                )
                _wake(command)
    return orders


def _running(node: Node, command_id: str) -> Command:
    command = node.commands.filter(pk=command_id, status=Command.Status.RUNNING, climb__nodes=node).first()
    if command is None:
        raise Fenced("This command has ended, or no longer exists.")
    return command


@contextmanager
def _command_transaction(node: Node, command_id: str) -> Iterator[Command]:
    with locked(_running(node, command_id).climb_id):
        yield _running(node, command_id)


def _check_wanted(command: Command, path: str) -> None:
    if not is_safe_path(path) or not matches(path, command.keep):
        raise Refused(f"The command did not ask to keep {path!r}.")
    if len({*command.files, path}) > MAX_FILES_KEPT:
        raise Refused(f"At most {MAX_FILES_KEPT} of a command's files can be kept.")


def add_file(node: Node, command_id: str, content: bytes, path: str, is_executable: bool) -> None:
    _check_wanted(command := _running(node, command_id), path)
    entry = [EXECUTABLE if is_executable else FILE, command.climb.repository.write_blob(content)]
    with _command_transaction(node, command_id) as command:
        update(command, files=command.files | {path: entry})


def finish(node: Node, command_id: str, *, output: str, notes: list[str], deleted: list[str], **result: Any) -> None:
    with _command_transaction(node, command_id) as command:
        for path in deleted:
            _check_wanted(command, path)
        # A command gets no secrets, but prep may have saved one in a file that the command printed.
        for secret in filter(None, (decrypt(each.ciphertext) for each in command.climb.secrets.all())):
            output = output.replace(secret, "*" * len(secret))
        files = command.files | dict.fromkeys(deleted)
        _end(command, output=plain(output), notes=list(map(plain, notes)), files=files, **result)
        _wake(command)


def _wake(command: Command) -> None:
    if step := Step.objects.filter(pk=command.step_id, status=Step.Status.WAITING).defer("transcript").first():
        steps.release(step)
