"""The shell script that turns a new machine into a node."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

SET_UP_WITHIN_S = 1800


@dataclass(frozen=True)
class Recipe:
    url: str
    idle_s: int
    setup: str = ""
    """A person's own commands, such as `module load`. The node inherits what they export."""
    python: str = ""
    """The path of a Python on the machine that already has AutoLab."""
    options: Sequence[str] = ()
    """Further options of `serve`."""


def node_script(recipe: Recipe, node: str, python: str, install: str = "") -> str:
    """The script that sets a machine up and runs `serve`. `python` is shell text, already quoted.

    The script always ends, and the machine with it, even if the launcher and the server have died: a watchdog kills a
    set-up that hangs, and the node exits when idle.
    """
    serve = ["serve", "--url", recipe.url, "--name", node, "--idle-exit", f"{recipe.idle_s}s", *recipe.options]
    lines = [
        "set -e",
        f"(for _ in $(seq {SET_UP_WITHIN_S}); do sleep 1; done; kill $$ $(pgrep -P $$)) >/dev/null 2>&1 &",
        "watchdog=$!",
        "trap 'kill $watchdog' EXIT",
        install,
        recipe.setup,
        "kill $watchdog",
        "trap - EXIT",
        f"exec {python} -P -m autolab.cli {shlex.join(serve)}",
    ]
    return "".join(f"{line}\n" for line in lines if line)
