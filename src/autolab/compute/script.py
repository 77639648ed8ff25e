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
    """One that already has AutoLab, on the machine."""
    options: Sequence[str] = ()
    """Further options of `serve`."""


def node_script(recipe: Recipe, node: str, python: str, install: str = "") -> str:
    """`python` is shell text. Every path through the script ends, and with it the machine, whoever else has died."""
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
