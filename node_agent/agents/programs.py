"""The coding agents that `serve --agent` knows: how each starts, and what it needs besides a checkout."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.keys import AGENT_NAME


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str]
    """It must speak ACP on its standard input and output."""
    package: str = ""
    """The npm package that has the command."""
    settings: Sequence[str] = ()
    """Its own files and folders, which hold its login. `~` and variables are expanded."""
    variables: Sequence[str] = ()
    """Patterns for the names of the node's variables that it gets, such as its API key."""
    hosts: Sequence[str] = ()
    """Its provider's domains, which it can reach even while the climb's internet is off."""
    with_shell: Mapping[str, str] = field(default_factory=dict)
    """Variables that configure it for steps that may run commands."""
    without_shell: Mapping[str, str] = field(default_factory=dict)
    """Variables for steps that may not run commands. They make it ask first, so that it can be refused."""
    without_internet: Mapping[str, str] = field(default_factory=dict)
    """Variables that switch off a search which its provider would make, and which it does not ask about."""

    @property
    def why_missing(self) -> str:
        if shutil.which(self.command[0]):
            return ""
        advice = f" Install it with `npm install -g {self.package}`." if self.package else ""
        return f"{self.command[0]} is not on the PATH.{advice}"

    def own_paths(self) -> dict[str, Path]:
        """Those of `settings` that exist."""
        paths = {each: Path(os.path.expandvars(each)).expanduser() for each in self.settings}
        return {each: path for each, path in paths.items() if path.is_absolute() and path.exists()}

    def own_variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if any(re.fullmatch(p, name) for p in self.variables)}

    def installation(self) -> Iterator[Path]:
        """What must be readable for the command to start: its folder or its npm tree, and files that it is given."""
        found = Path(shutil.which(self.command[0]) or "/")
        real = found.resolve()
        yield found
        yield next((above for above in reversed(real.parents) if above.name == "node_modules"), real.parent)
        yield from (Path(word) for word in self.command[1:] if word.startswith("/") and os.path.isfile(word))  # noqa: PTH113


_ANTHROPIC, _OPENAI = ("anthropic.com", "claude.ai", "claude.com"), ("openai.com", "chatgpt.com")
_LOAD_TOOLS_AT_ONCE = {"ENABLE_TOOL_SEARCH": "false"}  # Or it would spend a turn of each step finding ours.
KNOWN = {
    program.name: program
    for program in (
        Program(
            "claude",
            ["claude-agent-acp"],
            "@agentclientprotocol/claude-agent-acp",
            settings=["~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR"],
            variables=[r"(ANTHROPIC|CLAUDE|DISABLE)_\w+", "MAX_THINKING_TOKENS", "API_TIMEOUT_MS"],
            hosts=_ANTHROPIC,
            with_shell=_LOAD_TOOLS_AT_ONCE,
            without_shell=_LOAD_TOOLS_AT_ONCE,
        ),
        Program(
            "codex",
            ["codex-acp"],
            "@agentclientprotocol/codex-acp",
            settings=["~/.codex", "$CODEX_HOME"],
            variables=[r"(OPENAI|CODEX)_\w+", "MODEL_PROVIDER", "DEFAULT_AUTH_REQUEST"],
            hosts=_OPENAI,
            with_shell={"INITIAL_AGENT_MODE": "agent-full-access"},  # Its own sandbox cannot start inside ours.
            without_shell={"INITIAL_AGENT_MODE": "read-only"},
            without_internet={"CODEX_CONFIG": '{"web_search": "disabled"}'},
        ),
        Program(
            "gemini",
            ["gemini", "--acp", "--skip-trust"],
            "@google/gemini-cli",
            settings=["~/.gemini", "$GEMINI_CLI_HOME/.gemini"],
            variables=[r"(GEMINI|GOOGLE)_\w+"],
            hosts=["googleapis.com"],
            with_shell={"GEMINI_PTY_INFO": "child_process"},  # Landlock gives it no terminal.
        ),
        Program(
            "opencode",
            ["opencode", "acp"],
            "opencode-ai",
            settings=[
                *(f"~/{folder}/opencode" for folder in (".config", ".local/share", ".local/state", ".cache")),
                *(f"$XDG_{kind}_HOME/opencode" for kind in ("CONFIG", "DATA", "STATE", "CACHE")),
            ],
            variables=[r"(OPENCODE|ANTHROPIC|OPENAI|OPENROUTER|GEMINI)_\w+", r"XDG_(CONFIG|DATA|STATE|CACHE)_HOME"],
            hosts=["opencode.ai", "models.dev", "openrouter.ai", "googleapis.com", *_ANTHROPIC, *_OPENAI],
            with_shell={"OPENCODE_PERMISSION": '{"webfetch": "ask", "websearch": "ask"}'},
            without_shell={"OPENCODE_PERMISSION": '{"bash": "deny", "webfetch": "ask", "websearch": "ask"}'},
        ),
    )
}


def parse(given: str) -> Program:
    """A known name, a command, or NAME=COMMAND. A command with no name is named after its program."""
    name, _, command = given.partition("=")
    if not (command and AGENT_NAME.fullmatch(name)):
        name, command = (given, "") if given in KNOWN else ("", given)
    try:
        words = [_absolute(word) for word in shlex.split(command)]
    except ValueError as error:
        raise Refused(f"--agent {given} is not a command: {error}.") from error
    name = name or (Path(words[0]).name if words else "")
    if not AGENT_NAME.fullmatch(name) or not (words or name in KNOWN):
        raise Refused(f"--agent takes {', '.join(KNOWN)} or NAME=COMMAND, with a name of letters and digits.")
    known = KNOWN.get(name, Program(name, words))
    return replace(known, command=words, package="") if words else known


def _absolute(word: str) -> str:
    """The agent starts in a checkout, so a file that is named from here needs its whole path."""
    path = os.path.expanduser(word)  # noqa: PTH111 - A word need not be a valid path.
    return os.path.abspath(path) if ("/" in word or "." in word) and os.path.isfile(path) else word  # noqa: PTH100, PTH113


def programs_for(
    given: Sequence[str], settings: Sequence[Path], variables: Sequence[str], hosts: Sequence[str]
) -> dict[str, Program]:
    """The agents to offer, by name, each with the extra settings, variables and hosts that the owner allows."""
    if given and not (find_spec("acp") and find_spec("mcp")):
        raise Refused("--agent needs the agent extra. Install AutoLab again, as `autolab-climbs[agent]`.")
    programs: dict[str, Program] = {}
    for program in map(parse, given):
        if program.name in programs:
            raise Refused(f"Two agents are called {program.name}. Name each, as --agent NAME=COMMAND.")
        programs[program.name] = replace(
            program,
            settings=[*program.settings, *map(_from_home, settings)],
            variables=[*program.variables, *map(re.escape, variables)],
            hosts=[*program.hosts, *hosts],
        )
    return programs


def _from_home(path: Path) -> str:
    path, home = path.expanduser().absolute(), Path.home()
    if home.is_relative_to(path):
        raise Refused(f"--agent-settings {path} would let the agent write to your whole home folder.")
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
