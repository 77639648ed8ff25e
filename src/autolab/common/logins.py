"""The logins saved on this machine: one token for each server, and which server is the default."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from autolab.common.errors import Refused
from autolab.common.home import write_private


def logins_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "autolab" / "logins.json"


@dataclass
class Logins:
    default: str = ""
    tokens: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls) -> Self:
        try:
            saved = json.loads(logins_path().read_text())
            return cls(str(saved["default"]), dict(saved["tokens"]))
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError) as error:
            raise Refused(f"{logins_path()} is damaged. Delete it, and run `autolab login`.") from error

    def add(self, url: str, token: str, *, as_default: bool = True) -> None:
        self.tokens[url] = token
        if as_default or not self.default:
            self.default = url
        self._save()

    def remove(self, url: str) -> None:
        self.tokens.pop(url, None)
        if self.default == url:
            self.default = next(iter(self.tokens), "")
        self._save()

    def _save(self) -> None:
        write_private(logins_path(), json.dumps(asdict(self), indent=2))
