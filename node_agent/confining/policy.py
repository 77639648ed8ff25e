"""Which runs a node confines, and what a confined run may not read."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.protocol import Assignment, Confinement
from autolab.node_agent.confinement import private_paths

_MORE_LOGINS = [
    *("~/.claude", "~/.claude.json", "~/.codex", "~/.gemini", "~/.local/share/opencode", "~/.local/share/keyrings"),
    *("~/.huggingface", "~/.cache/huggingface/stored_tokens", "~/.kaggle", "~/.config/kaggle", "~/.modal.toml"),
    *("~/.databrickscfg", "~/.comet.config", "~/clearml.conf", "~/.config/rclone", "~/.s3cfg", "~/.boto", "~/.oci"),
    *("~/.pypirc", "~/.npmrc", "~/.cargo/credentials.toml", "~/.pgpass", "~/.vault-token", "~/.config/git/credentials"),
    *("~/.mozilla", "~/.config/google-chrome", "~/.config/chromium", "~/.python_history", "/etc/shadow"),
]
_LOGIN_VARIABLE = re.compile(r"\w*_(TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY|SECRET_KEY|AUTH_SOCK)")


@dataclass(frozen=True)
class Policy:
    sandbox: Confinement | None = None
    """None if this node cannot confine a run."""
    is_for_all: bool = False
    """Whether it confines the runs of climbs that do not ask for that."""
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    """These two are what the node's owner has allowed, as real paths."""

    def applies_to(self, assignment: Assignment) -> bool:
        if assignment.confine and not self.sandbox:
            raise Refused("The climb confines its runs, and this node cannot")
        return assignment.confine or self.is_for_all

    @property
    def hidden(self) -> list[Path]:
        """The logins. Allowing a folder that holds one, such as the home folder, does not uncover it."""
        own_hub = [Path(folder, name) for name in ("token", "stored_tokens") if (folder := os.environ.get("HF_HOME"))]
        logins = private_paths() | {path.expanduser().resolve() for path in (*map(Path, _MORE_LOGINS), *own_hub)}
        return sorted(logins - {*self.readable, *self.writable})

    def may_write(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self.writable))


def login_variables() -> list[str]:
    """The node's variables that a confined run does not inherit. The climb's secrets are the way to give it one."""
    return sorted(name for name in os.environ if _LOGIN_VARIABLE.fullmatch(name) and not name.startswith("AUTOLAB_"))
