"""serve: running this machine as a node."""

import math
import socket
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import click

from autolab.cli import agent_options, options, output, session
from autolab.cli.serving import set_up_foreground
from autolab.cli.values import DURATION
from autolab.cli.workspace.state import State
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.home import server_home
from autolab.common.logins import logins_path
from autolab.common.protocol import JOIN_PREFIX, Confinement

if TYPE_CHECKING:
    from autolab.node_agent.agents.programs import Program
    from autolab.node_agent.confining.policy import Policy
    from autolab.node_agent.registration import Registration, Setup


@click.command()
@click.option("--project", "projects", metavar="OWNER/SLUG", multiple=True, help="A climb to serve. May repeat.")
@click.option("--name", help="The node's name. By default, the host's.")
@click.option(
    "--slots",
    type=click.IntRange(0, 1024),
    help="Concurrent runs. By default one for each GPU, or one. With 0, the machine only offers its --agent.",
)
@click.option("--gpus", metavar="0,1", help="The GPUs to use, or `none`. By default all that are visible.")
@click.option("--share-gpus", is_flag=True, help="Use a GPU even while someone else is using it.")
@click.option("--label", "labels", multiple=True, help="A label for `submit --node`. May repeat.")
@click.option("--data", metavar="PATH=DIR", multiple=True, help="Where this machine has a --data path. May repeat.")
@click.option("--confine", is_flag=True, help="Confine every run, even those of a climb that does not ask for that.")
@click.option(
    "--allow-write",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    multiple=True,
    help="Another path that confined runs may write. May repeat.",
)
@click.option(
    "--allow-read",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    multiple=True,
    help="A login, or a path in /tmp, that confined runs may read. May repeat.",
)
@click.option(
    "--wrap",
    metavar="CMD",
    default="",
    help="A command to prefix each run with, such as a container's. `bubblewrap` names the built-in sandbox.",
)
@click.option(
    "--shell",
    type=click.Choice(["on", "off", "unconfined"]),
    default="on",
    help="Whether the agent may run short commands here, in a sandbox. By default on. `unconfined` allows them where "
    "there is no sandbox.",
)
@click.option(
    "--shell-read",
    "shell_reads",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Another path that the agent's commands may read. May repeat.",
)
@agent_options.agents
@click.option(
    "--agent-slots",
    type=click.IntRange(1, 64),
    default=3,
    help="How many steps the coding agents may work on at once. By default 3.",
)
@click.option(
    "--min-free",
    metavar="MB",
    type=click.IntRange(2),
    default=1024,
    help="Accept no runs while less disk space than this is free. By default 1024.",
)
@click.option(
    "--keep-space",
    metavar="GB",
    type=click.IntRange(0, 10**6),
    default=50,
    help="The most disk space for the outputs of open experiments that --keep names. By default 50.",
)
@click.option(
    "--idle-exit", type=DURATION, help="Exit after this long with nothing to run, even if the server is unreachable."
)
@click.option(
    "--ends-in",
    type=DURATION,
    help="How long this machine remains available. Runs that would not finish in time are not accepted. "
    "A Slurm job's time limit is detected automatically.",
)
@options.url
def serve(projects: tuple[str, ...], name: str | None, data: tuple[str, ...], **choices: Any) -> None:
    """Run experiments on this machine.

    Start it in the environment that your script needs, since runs inherit it. The first Ctrl-C lets the current runs
    finish. The second kills them, and they go back into the queue.
    """
    from autolab.node_agent.daemon import Daemon
    from autolab.node_agent.layout import Layout
    from autolab.node_agent.registration import registered

    client, wanted = session.connect(), list(map(session.checked_project, projects))
    if not wanted and not client.token.startswith(JOIN_PREFIX):
        wanted = [session.current_climb().project]
    setup, layout = _setup(**choices), Layout(client.url, name or socket.gethostname())
    with registered(client, layout, wanted, setup) as registration:
        daemon = Daemon(registration, replace(layout, local_data=_local_data(registration.projects, data)), setup)
        set_up_foreground(daemon, lambda: _draining_message(len(daemon.running), daemon.works_for_agent))
        _print_startup(layout.name, registration, setup)
        daemon.serve()


def _setup(slots: int | None, gpus: str | None, wrap: str, idle_exit: object, ends_in: object, **rest: Any) -> "Setup":
    from autolab.node_agent import allocation, confinement
    from autolab.node_agent.hardware import usable_gpus
    from autolab.node_agent.registration import Setup

    if wrap:
        confinement.check(wrap)
    shell, agents = _confinement(rest["shell"], wrap), agent_options.programs_from(rest)
    _check_agents(agents, shell, slots)
    usable = usable_gpus([] if slots == 0 or gpus in ("", "none") else None if gpus is None else gpus.split(","))
    left_s = ends_in if isinstance(ends_in, int) else allocation.time_left_s()
    return Setup(
        slots=(len(usable) or 1) if slots is None else slots,
        gpus=usable,
        labels=rest["labels"],
        wrap=wrap,
        shares_gpus=rest["share_gpus"],
        min_free_bytes=rest["min_free"] * 1024**2,
        idle_exit_s=idle_exit if isinstance(idle_exit, int) else math.inf,
        ends_at=None if left_s is None else time.monotonic() + left_s,
        shell=shell,
        shell_reads=[path.absolute() for path in rest["shell_reads"]],
        agents=agents,
        agent_slots=rest["agent_slots"],
        keep_bytes=rest["keep_space"] * 1024**3,
        policy=_policy([gpu.name for gpu in usable], wrap, rest),
    )


def _policy(gpus: list[str], wrap: str, flags: Mapping[str, Any]) -> "Policy":
    from autolab.node_agent.confinement import BUBBLEWRAP
    from autolab.node_agent.confining.policy import Policy
    from autolab.node_agent.confining.probe import best_sandbox

    try:
        if wrap not in ("", BUBBLEWRAP):
            raise Refused("Its sandbox cannot be combined with a --wrap of your own.")
        sandbox = best_sandbox(gpus, Confinement.BUBBLEWRAP if wrap else None)
    except Refused as cause:
        if flags["confine"] or flags["allow_read"] or flags["allow_write"]:
            raise Refused(f"This machine cannot confine runs. {cause}") from None
        return Policy()
    return Policy(sandbox, flags["confine"], flags["allow_read"], flags["allow_write"])


def _check_agents(agents: Mapping[str, "Program"], shell: Confinement | None, slots: int | None) -> None:
    if slots == 0 and not agents:
        raise Refused("With --slots 0 this machine would do nothing. Offer a coding agent with --agent.")
    if agents and not shell:
        raise Refused(
            "A coding agent has a shell, and this node takes no commands. See `--shell` in `autolab serve --help`."
        )
    for program in agents.values():
        if missing := program.why_missing:
            raise Refused(f"The agent {program.name} is not installed. {missing}")


def _confinement(choice: str, wrap: str) -> Confinement | None:
    """With a wrapper of the owner's own, such as a container, the run's environment is out of our sandbox's reach."""
    from autolab.node_agent.commands.sandbox import best_confinement
    from autolab.node_agent.confinement import BUBBLEWRAP

    if choice == "off":
        return None
    has_own_wrapper = wrap not in ("", BUBBLEWRAP)
    if found := None if has_own_wrapper else best_confinement():
        return found
    if choice == "unconfined":
        return Confinement.NONE
    cause = "they would not run under --wrap" if has_own_wrapper else "neither bubblewrap nor Landlock works"
    output.say(f"The agent cannot run commands here, since {cause}. `--shell unconfined` allows them with no sandbox.")
    return None


def _print_startup(name: str, registration: "Registration", setup: "Setup") -> None:
    hardware = f"{count(setup.slots, 'slot')} and {count(len(setup.gpus), 'GPU')}"
    rights = "under --wrap" if setup.wrap else "with your user's rights"
    output.say(f"Serving {', '.join(registration.projects)} as {name}, with {hardware}.")
    coders = ", ".join(registration.coders)
    is_confined = setup.policy.is_for_all or (
        setup.policy.sandbox and set(registration.confined) == set(registration.projects)
    )
    if setup.slots:
        how = f"confined by {setup.policy.sandbox}" if is_confined else rights
        output.say(f"Code from the agent and from {coders} runs here {how}.")
    if setup.slots and registration.confined and not setup.policy.sandbox:
        names = ", ".join(registration.confined)
        output.warn(f"This machine cannot confine runs, so it gets none from {names}. `serve --confine` says why.")
    if setup.shell:
        how = f"with no sandbox, {rights}" if setup.shell == Confinement.NONE else f"confined by {setup.shell}"
        output.say(f"The agent's commands run {how}.")
    for agent in setup.agents:
        output.say(f"{coders} can use your {agent}, at your cost, with `autolab settings --model agent:{agent}`.")
    if (
        setup.slots
        and not (setup.wrap or is_confined)
        and (exposed := [str(path) for path in (logins_path(), server_home()) if path.exists()])
    ):
        output.warn(f"Runs can read {' and '.join(exposed)}. To confine runs too, add `--confine`.")
    if registration.is_drained:
        output.warn(f"This node is drained, and gets no runs until `autolab nodes resume {name}`.")


def _local_data(projects: Mapping[str, list[str]], pairs: tuple[str, ...]) -> dict[tuple[str, str], Path]:
    """Map (climb, data path) to a local path: the current workspace's copy, unless --data PATH=DIR names one."""
    wanted, state = [(project, path) for project in projects for path in projects[project]], State.find(Path.cwd())
    found = {
        (project, path): (state.root / path).resolve()
        for project, path in wanted
        if state and state.project == project and (state.root / path).exists()
    }
    for pair in pairs:
        path, _, place = pair.partition("=")
        keys = [key for key in wanted if key[1] == str(PurePosixPath(path))]
        if not keys:
            raise Refused(f"{path} is not a data path of this climb. Add it with `autolab settings --data {path}`.")
        if not place or not Path(place).expanduser().exists():
            raise Refused(f"--data {pair} names nothing on this machine. Write it as PATH=DIR.")
        found |= dict.fromkeys(keys, Path(place).expanduser().resolve())
    return found


def _draining_message(runs: int, works_for_agent: bool) -> str:
    work = count(runs, "run") if runs else "the agent's work"
    return f"Finishing {work} first. Press Ctrl-C again to end now." if runs or works_for_agent else ""
