"""One settings file of a coding agent, with and without AutoLab's server."""

import codecs
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autolab.cli.install import jsonc, toml
from autolab.cli.install.agents import NAME, Agent
from autolab.cli.json_types import Json
from autolab.common.errors import Refused


class SettingsFile:
    """Raises Refused if the agent itself could not read the file. One that does not exist is empty."""

    def __init__(self, agent: Agent, path: Path) -> None:
        self.agent, self.path, self._keys = agent, path, (agent.servers_key, NAME)
        self._is_toml = path.suffix == ".toml"
        self.content = path.read_bytes() if path.exists() else None
        self._mark = codecs.BOM_UTF8 if (self.content or b"").startswith(codecs.BOM_UTF8) else b""
        with self._refusing():
            self._text = (self.content or b"").decode("utf-8-sig")
            self._others, self.entry = self._read(self._text)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            why = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error).rstrip(".")
            raise Refused(f"Cannot edit {self.path}: {why}.\nNothing was changed. Fix it, and try again.") from error

    def _read(self, text: str) -> tuple[Json, Json | None]:
        """Everything but AutoLab's entry, and that entry."""
        allowed = {"comments": self.agent.allows_comments, "trailing_commas": self.agent.allows_trailing_commas}
        data = tomllib.loads(text) if self._is_toml else jsonc.loads(text, **allowed)
        if not isinstance(data, dict):
            raise ValueError("it does not hold an object")
        if not isinstance(servers := data.setdefault(self._keys[0], {}), dict):
            raise ValueError(f"{self._keys[0]} is not a table of servers")
        if not isinstance(servers.get(NAME, {}), dict):
            raise ValueError(f"{'.'.join(self._keys)} is not a server's settings")
        entry = servers.pop(NAME, None)
        return dict(sorted(data.items())), entry

    def with_server(self, command: list[str]) -> bytes:
        """The new content. Keys that the person added to the entry, such as a time limit, stay."""
        edit, own = toml.with_value if self._is_toml else jsonc.with_value, self.agent.entry(command)
        text, wanted = self._text, own | self.agent.defaults | (self.entry or {}) | own
        with self._refusing():
            if self.entry is None:
                return self._checked(edit(text, self._keys, wanted), wanted)
            for key in (key for key in wanted if wanted[key] != self.entry.get(key)):
                text = edit(text, (*self._keys, key), wanted[key])
            return self._checked(text, wanted)

    def without_server(self) -> bytes | None:
        """The new content, or None if nothing else is in the file. A link is never deleted."""
        with self._refusing():
            text = (toml.without if self._is_toml else jsonc.without)(self._text, self._keys)
            content = self._checked(text, None)
        return None if text.strip() in ("", "{}") and not self.path.is_symlink() else content

    def _checked(self, text: str, entry: Json | None) -> bytes:
        others, found = self._read(text)
        if repr(others) != repr(self._others) or found != entry:  # By repr, since a NaN equals nothing.
            raise ValueError(f"{'.'.join(self._keys)} is laid out in a way that AutoLab cannot safely change")
        return self._mark + text.encode()
