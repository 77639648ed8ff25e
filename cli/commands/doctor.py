"""doctor: checking everything that a climb depends on."""

import re
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from autolab import __version__
from autolab.cli import agent_options, options, output, session
from autolab.cli.workspace.state import State
from autolab.common.errors import Refused
from autolab.common.figures import count, kinds_of
from autolab.common.findings import Finding

OLDEST_GIT = (2, 32)
TIMEOUT_S = 120
_SERVER_SIDE_CHECKS = ("workers", "beat", "model", "search")


@click.command()
@agent_options.agents
@options.on_climb
def doctor(**agents: Any) -> None:
    """Check the server, its workers, the model, search, git and GPUs, and say how to fix any problem.

    Git and GPUs are checked on this machine. The model and each search service get one small request. In a workspace,
    the climb's own model is checked. With --agent, that coding agent is started on this machine, as `serve` would
    start it, and given one short prompt. The exit status is 1 if anything failed.
    """
    findings = [*_check_server(), _check_git(), _check_gpus(), *_check_agents(agents)]
    output.result(list(map(asdict, findings)), _lines(findings))
    if any(found.status == "failed" for found in findings):
        raise click.exceptions.Exit(1)


def _lines(findings: list[Finding]) -> list[str]:
    width = max(len(found.name) for found in findings)
    lines = []
    for found in findings:
        lines.append(f"{found.status:<8}{found.name:<{width}}  {found.detail}")
        if found.advice:
            lines.append(f"{'':<{8 + width}}  {found.advice}")
    return lines


def _check_server() -> list[Finding]:
    output.progress("Asking the server, the model and the search services.")
    try:
        client = session.connect()
        reply = client.json("POST", "checkup/", json=_project_to_check(client.url), timeout_s=TIMEOUT_S)
    except Refused as error:
        detail, _, advice = str(error).replace(", or run `autolab doctor`", "").partition(". ")
        unchecked = [Finding.off(name, "Not checked, since that needs the server.") for name in _SERVER_SIDE_CHECKS]
        return [Finding.failed("server", f"{detail.rstrip('.')}.", advice), *unchecked]
    advice = "" if reply["version"] == __version__ else f"This machine has {__version__}. Install the same on both."
    server = Finding("server", "ok", f"AutoLab {reply['version']} at {client.url}.", advice)
    return [
        server,
        *(Finding(*(found[key] for key in ("name", "status", "detail", "advice"))) for found in reply["findings"]),
    ]


def _project_to_check(url: str) -> dict[str, str]:
    state = State.find(Path.cwd())
    project = options.given("project") or (state.project if state and state.url == url else "")
    return {"project": session.checked_project(project)} if project else {}


def _check_git() -> Finding:
    advice = "Install git {}.{} or later.".format(*OLDEST_GIT)
    try:
        printed = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout
    except OSError:
        printed = ""
    version = re.search(r"(\d+)\.(\d+)\S*", printed)
    if version is None:
        return Finding.failed("git", "It is not installed on this machine.", advice)
    if (int(version[1]), int(version[2])) < OLDEST_GIT:
        return Finding.failed("git", f"Version {version[0]} is too old.", advice)
    return Finding.ok("git", f"Version {version[0]}.")


def _check_gpus() -> Finding:
    from autolab.node_agent.hardware import usable_gpus

    try:
        models = [gpu.model for gpu in usable_gpus(None)]
    except Refused as error:
        return Finding.failed("gpus", str(error), "Run nvidia-smi, and reload the driver or reboot if it fails too.")
    if not models:
        advice = "If it has some, check that nvidia-smi lists them, and that CUDA_VISIBLE_DEVICES does not hide them."
        return Finding.off("gpus", "No GPU was found, so a node here would run on its CPU.", advice)
    return Finding.ok("gpus", f"{count(len(models), 'GPU')}: {kinds_of(models)}.")


def _check_agents(given: dict[str, Any]) -> list[Finding]:
    if not given["agents"]:
        return []
    programs = agent_options.programs_from(given)

    from autolab.node_agent.agents.checkup import check
    from autolab.node_agent.commands.sandbox import best_confinement

    if (confinement := best_confinement()) is None:
        advice = "Install bubblewrap, or let the agent work with no sandbox: `autolab serve --shell unconfined`."
        return [Finding.failed("sandbox", "Neither bubblewrap nor Landlock works on this machine.", advice)]
    output.progress("Asking the coding agent.")
    return [check(program, confinement) for program in programs.values()]
