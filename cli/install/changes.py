"""What installing or removing changes. All of it is worked out before any file is written."""

import codecs
import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from autolab.cli.install.agents import AGENTS, Agent
from autolab.cli.install.settings_file import SettingsFile
from autolab.common.errors import Refused

SKILL_FILE = Path(__file__).with_name("SKILL.md")
SIGNATURE = b"Written by `autolab install`"
_SENTENCES = {
    "added": "Added {what} to {path}.",
    "updated": "Updated {what} in {path}.",
    "unchanged": "{path} already has {what}.",
    "removed": "Removed {what} from {path}.",
    "deleted": "Deleted {path}, which held only {what}.",
    "kept": "Kept {path}: {what}.",
}


@dataclass(frozen=True)
class Change:
    path: Path
    action: str
    what: str
    content: bytes | None = None

    @property
    def sentence(self) -> str:
        return _SENTENCES[self.action].format(path=self.path, what=self.what)


def to_install(agent: Agent, project: Path | None, command: list[str]) -> list[Change]:
    places = agent.places(project)
    files = [SettingsFile(agent, path) for path in places.settings]
    chosen = [file for file in files if file.entry is not None]
    chosen = chosen or [next((file for file in files if file.content is not None), files[0])]
    skill = places.skill.read_bytes() if places.skill.exists() else None
    if skill is not None and SIGNATURE not in skill:
        raise Refused(f"{places.skill} was not written by AutoLab.\nNothing was changed. Move it away, and try again.")
    return [
        *(
            _writing(
                file.path, "the MCP server", None if file.entry is None else file.content, file.with_server(command)
            )
            for file in chosen
        ),
        _writing(places.skill, "the skill", skill, SKILL_FILE.read_bytes()),
    ]


def _writing(path: Path, what: str, old: bytes | None, new: bytes) -> Change:
    return Change(path, "added" if old is None else "unchanged" if old == new else "updated", what, new)


def warnings_about(agent: Agent, changes: list[Change]) -> list[str]:
    return [
        f"{agent.title} cannot read {change.path}, which starts with a byte order mark. Save it without one."
        for change in changes
        if not agent.allows_byte_order_mark and (change.content or b"").startswith(codecs.BOM_UTF8)
    ]


def to_remove(agent: Agent, project: Path | None) -> list[Change]:
    places, changes = agent.places(project), []
    for file in (SettingsFile(agent, path) for path in places.settings):
        if file.entry is not None:
            content = file.without_server()
            changes.append(Change(file.path, "deleted" if content is None else "removed", "the MCP server", content))
    if not places.skill.exists():
        return changes
    if SIGNATURE not in places.skill.read_bytes():
        return [*changes, Change(places.skill, "kept", "AutoLab did not write it")]
    if users := [each.title for each in AGENTS.values() if each is not agent and _uses(each, project, places.skill)]:
        return [*changes, Change(places.skill, "kept", f"it is also used by {' and '.join(users)}")]
    return [*changes, Change(places.skill, "deleted", "the skill")]


def _uses(agent: Agent, project: Path | None, skill: Path) -> bool:
    places = agent.places(project)
    if places.skill.resolve() != skill.resolve():
        return False
    try:
        return any(SettingsFile(agent, path).entry is not None for path in places.settings)
    except Refused:
        return True  # Its settings cannot be read, so it may.


def apply(changes: list[Change]) -> None:
    due = [change for change in changes if change.action not in ("unchanged", "kept")]
    for change in due:
        _require_writable(change.path.resolve())
    for change in due:
        if change.content is None:
            _delete(change.path)
        else:
            _write(change.path.resolve(), change.content)


def _require_writable(path: Path) -> None:
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)) or (path.exists() and not os.access(path, os.W_OK)):
        raise Refused(f"Cannot write {path}.\nNothing was changed. Check the permissions of it and of {folder}.")


def _write(path: Path, content: bytes) -> None:
    """Replace a file atomically, since the agent may be reading it. It keeps its mode and its owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
            with contextlib.suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        elif path.name == ".claude.json":
            draft.chmod(0o600)  # Claude Code keeps the account's details there too.
        draft.replace(path)


def _delete(path: Path) -> None:
    """Delete a file, and the agent's folders above it while they are empty."""
    path.unlink()
    for folder in path.parents:
        is_the_agents = folder.name in (".claude", ".agents", ".codex", ".gemini", "skills") or (
            path.name == SKILL_FILE.name and folder == path.parent
        )
        if not is_the_agents or folder.is_symlink() or any(folder.iterdir()):
            return
        folder.rmdir()
