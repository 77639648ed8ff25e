"""Where each coding agent keeps its settings and skills, and how it names an MCP server."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from autolab.cli.json_types import Json

NAME = "autolab"
SKILL = Path("skills", NAME, "SKILL.md")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")
_TO_REACH_THE_SERVER = ("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", *_PROXIES, *map(str.lower, _PROXIES))


@dataclass(frozen=True)
class Places:
    settings: list[Path]
    """The files that it reads. The first is made if none exists."""
    skill: Path


@dataclass(frozen=True)
class Agent:
    title: str
    servers_key: str
    entry: Callable[[list[str]], Json]
    """The keys of the server's entry that say how to start it. Installing again replaces them."""
    project_settings: tuple[str, ...]
    project_skills: str
    user_places: Callable[[], Places]
    defaults: Json = field(default_factory=dict)
    """Keys that are only added, so a person's changes to them stay."""
    trust: str = ""
    allows_comments: bool = False
    allows_trailing_commas: bool = False
    allows_byte_order_mark: bool = True

    def places(self, project: Path | None) -> Places:
        """The project's, or with None the person's own."""
        if project is None:
            return self.user_places()
        return Places([project / name for name in self.project_settings], project / self.project_skills / SKILL)


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def _claude() -> Places:
    settings = _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    return Places([settings], _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / SKILL)


def _codex() -> Places:
    return Places([_folder("CODEX_HOME", Path.home() / ".codex") / "config.toml"], Path.home() / ".agents" / SKILL)


def _gemini() -> Places:
    home = _folder("GEMINI_CLI_HOME", Path.home())
    return Places([home / ".gemini" / "settings.json"], home / ".agents" / SKILL)


def _opencode() -> Places:
    folder = _folder("OPENCODE_CONFIG_DIR", _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode")
    return Places([folder / "opencode.json", folder / "opencode.jsonc"], Path.home() / ".agents" / SKILL)


def _command_and_args(command: list[str]) -> Json:
    return {"command": command[0], "args": command[1:]}


AGENTS = {
    "claude": Agent(
        "Claude Code",
        "mcpServers",
        lambda command: {"type": "stdio", **_command_and_args(command)},
        (".mcp.json",),
        ".claude",
        _claude,
        trust="It asks you once to approve the project's server.",
    ),
    "codex": Agent(
        "Codex",
        "mcp_servers",
        _command_and_args,
        (".codex/config.toml",),
        ".agents",
        _codex,
        # Codex passes a server only a few variables, unless it names more.
        defaults={"env_vars": ["AUTOLAB_URL", "AUTOLAB_TOKEN", "XDG_CONFIG_HOME", *_TO_REACH_THE_SERVER]},
        trust="It reads a project's settings only once you trust the folder.",
    ),
    "gemini": Agent(
        "Gemini CLI",
        "mcpServers",
        _command_and_args,
        (".gemini/settings.json",),
        ".agents",
        _gemini,
        # Gemini withholds variables that look secret, unless the entry names them.
        defaults={"env": {"AUTOLAB_TOKEN": "$AUTOLAB_TOKEN"}},
        trust="It reads a project's settings only once you trust the folder.",
        allows_comments=True,
        allows_byte_order_mark=False,
    ),
    "opencode": Agent(
        "opencode",
        "mcp",
        lambda command: {"type": "local", "command": command},
        ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
        ".agents",
        _opencode,
        allows_comments=True,
        allows_trailing_commas=True,
    ),
}


def installed_files(project: Path) -> list[str]:
    """The project's files that `install` has written to. They belong to one machine, and to no experiment."""
    places = [agent.places(project) for agent in AGENTS.values()]
    paths = {path for each in places for path in (*each.settings, each.skill)}
    ours = [path for path in paths if path.is_file() and NAME.encode() in path.read_bytes()]
    # A link and its target are both left out, if the target is in the project too.
    both = {*ours, *(path.resolve() for path in ours)}
    return sorted(path.relative_to(project).as_posix() for path in both if path.is_relative_to(project))
