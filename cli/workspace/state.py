"""`.autolab/workspace.json`: which climb a folder belongs to, and which commit it has checked out."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from autolab.common.errors import Refused
from autolab.common.home import write_private

FOLDER = ".autolab"


@dataclass(frozen=True)
class Take:
    """The idea that `autolab take` made a folder for."""

    job: str
    number: int
    hidden: list[str]
    """The --hide globs at that time. Their files are not in the folder, and must not look deleted."""


@dataclass
class State:
    root: Path
    url: str
    project: str = ""
    commit: str = ""
    """The commit that was last checked out or uploaded. Local edits are relative to it."""
    job: str = ""
    """The id of the experiment that `commit` belongs to. Empty if it was checked out as main."""
    take: Take | None = None

    @classmethod
    def find(cls, start: Path) -> Self | None:
        for root in (start, *start.parents):
            if (path := root / FOLDER / "workspace.json").is_file():
                try:
                    saved = json.loads(path.read_text())
                    url, project, commit, job = (str(saved[key]) for key in ("url", "project", "commit", "job"))
                    return cls(root, url, project, commit, job, Take(**saved["take"]) if "take" in saved else None)
                except (ValueError, KeyError, TypeError) as error:
                    raise Refused(
                        f"{path} is damaged. Your files are safe: `autolab clone` the climb again."
                    ) from error
        return None

    def save(self) -> None:
        saved = {"url": self.url, "project": self.project, "commit": self.commit, "job": self.job}
        take = {"take": asdict(self.take)} if self.take else {}
        write_private(self.root / FOLDER / "workspace.json", json.dumps(saved | take, indent=2))
