"""Renting machines through SkyPilot, one cluster for each."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import autolab
from autolab.common.errors import Refused
from autolab.common.protocol import ProviderState
from autolab.compute.provider import ListedMachine, Order, require, run
from autolab.compute.script import Recipe, node_script

LAUNCH_TIMEOUT_S = 1800
TIMEOUT_S = 600
_PACKAGE = Path(autolab.__file__).parent
_CODE, _VENV = "~/.autolab-node/code", "~/.autolab-node/venv"


class SkyPilot:
    def __init__(self, recipe: Recipe, arguments: Sequence[str], folder: Path) -> None:
        require("sky", "Install SkyPilot, and set it up with `sky check`.")
        self._recipe, self._arguments, self._folder = recipe, arguments, folder
        self._env = {name: value for name, value in os.environ.items() if name != "AUTOLAB_TOKEN"}

    def task(self, node: str, package: Path = _PACKAGE) -> dict[str, Any]:
        """The SkyPilot task. It has no `setup`, whose failure would leave the cluster running, unlike that of `run`."""
        task: dict[str, Any] = {"name": "autolab-node", "secrets": {"AUTOLAB_TOKEN": None}}
        if self._recipe.python:
            return task | {"run": node_script(self._recipe, node, shlex.quote(self._recipe.python))}
        script = node_script(self._recipe, node, f"{_VENV}/bin/python", _installation())
        return task | {"file_mounts": {f"{_CODE}/autolab": str(package)}, "run": script}

    def up(self, order: Order) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            # In an editable install the subpackages are symbolic links, which SkyPilot would upload as broken links.
            package = shutil.copytree(_PACKAGE, Path(scratch, "autolab"), ignore=shutil.ignore_patterns("__pycache__"))
            task = Path(scratch, "task.yaml")
            task.write_text(json.dumps(self.task(order.node, package)))  # JSON is YAML.
            ours = ["--cluster", order.name, "--detach-run", "--yes", "--idle-minutes-to-autostop", "1", "--down"]
            command = ["sky", "launch", *self._arguments, *ours, "--secret", "AUTOLAB_TOKEN", str(task)]
            run(command, self._env | {"AUTOLAB_TOKEN": order.join_token}, LAUNCH_TIMEOUT_S)

    def list(self, prefix: str) -> dict[str, ListedMachine]:
        output = run(["sky", "status", "--refresh", "--output", "json", f"{prefix}*"], self._env, TIMEOUT_S)
        try:
            *_, last = re.finditer(r"^\[", output, re.MULTILINE)  # Notices may come first.
            clusters = json.JSONDecoder().raw_decode(output, last.start())[0]
            return {each["name"]: _seen(each["status"]) for each in clusters if each["name"].startswith(prefix)}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refused("sky status did not print a list of clusters. It needs SkyPilot 0.14 or later.") from error

    def down(self, name: str) -> None:
        run(["sky", "down", "--yes", name], self._env, TIMEOUT_S)


def _seen(status: str) -> ListedMachine:
    """Translate a cluster's status. INIT and unknown ones count as running, since they may still cost money."""
    if status == "STOPPED":
        return ListedMachine(ProviderState.BROKEN, "The cloud stopped it.")
    return ListedMachine(ProviderState.PENDING if status == "PENDING" else ProviderState.RUNNING)


def _installation() -> str:
    """Shell commands that install the launcher's copy of AutoLab in its own venv, apart from the runs' Python."""
    needed = [each for each in metadata.requires("autolab-climbs") or () if "extra" not in each]
    lines = [
        'uv=$(PATH="$PATH:$HOME/.local/bin" command -v uv)',  # SkyPilot puts it on every machine.
        f"\"$uv\" venv --quiet --python '>=3.11' {_VENV}",
        f'"$uv" pip install --quiet --python {_VENV} {shlex.join(needed)}',
        f"echo {_CODE} > $(echo {_VENV}/lib/python*/site-packages)/autolab.pth",
    ]
    return "\n".join(lines)
