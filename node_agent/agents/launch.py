"""Everything that is needed to start a coding agent: its sandbox, its home and its variables."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autolab.common.protocol import Confinement
from autolab.node_agent.agents import inside
from autolab.node_agent.agents.programs import Program
from autolab.node_agent.commands import reading
from autolab.node_agent.commands.sandbox import Sandbox
from autolab.node_agent.confinement import wrapped

INSIDE = (str(Path(sys.executable).resolve()), "-I", "-S", inside.__file__)
_MAY_BE_SECRET = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSW|CREDENTIAL|AUTH|HEADERS")
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Brief:
    """What the agent is asked, and what it may do."""

    prompt: str
    tools: Sequence[Mapping[str, Any]]
    may_run: bool
    timeout_s: float
    max_tool_calls: int


@dataclass(frozen=True)
class Launch:
    """It is saved to a file, so it holds no key. Those are read from the environment when the agent starts."""

    program: Program
    brief: Brief
    confinement: Confinement
    sandbox: Sandbox
    """As for a command. What the agent needs besides is added here."""
    variables: Mapping[str, str]
    wrap: str = ""

    @property
    def has_own_network(self) -> bool:
        """Whether its loopback is not the machine's."""
        return self.confinement == Confinement.BUBBLEWRAP and not self.sandbox.has_network

    @property
    def secrets(self) -> list[str]:
        """The values that must never reach the server, whatever the agent prints."""
        own = self.program.own_variables().items()
        return [value for name, value in own if _MAY_BE_SECRET.search(name) and len(value) >= SHORTEST_SECRET]

    def environment(self) -> dict[str, str]:
        program = self.program
        proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        return {
            **self.variables,
            **(proxies if self.sandbox.has_network else program.without_internet),
            **program.own_variables(),
            **(program.with_shell if self.brief.may_run else program.without_shell),
            "SHELL": shutil.which("bash") or "/bin/sh",
        }

    def make_home(self) -> None:
        """The agent's home is new, with links to its own settings."""
        home = self.sandbox.make_temporary_folders()
        for name, path in self.program.own_paths().items():
            if name.startswith("~/") and not os.path.lexists(link := home / name[2:]):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
        # Some agents run commands in a login shell, where /etc/profile would replace the prepared PATH.
        (home / ".profile").write_text(f"export PATH={shlex.quote(self.variables.get('PATH', os.defpath))}\n")

    def command_line(self, command: Sequence[str], ports: Sequence[int]) -> list[str]:
        """`ports` are those on loopback that it may connect to, even with no network."""
        if self.confinement == Confinement.NONE:
            return wrapped(list(command), self.wrap)
        own = reading.narrow_enough([*self.program.installation(), *reading.python_at(Path(INSIDE[0]))])
        readable = [*self.sandbox.readable, *own, Path(inside.__file__)]
        sandbox = replace(self.sandbox, readable=readable, writable=[*self.program.own_paths().values()], ports=ports)
        return sandbox.command_line(self.confinement, command)
