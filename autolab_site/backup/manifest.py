"""A backup's manifest: its version, schema, and row and file counts."""

import json
from dataclasses import asdict, dataclass
from typing import Self
from zipfile import ZipFile

from autolab.common.errors import Refused

FORMAT = 1
NAME = "manifest.json"
KEY = "secret_key"
FOLDERS = ("repositories", "logs", "artifacts")


@dataclass(frozen=True)
class Manifest:
    version: str
    created_at: str
    migrations: list[list[str]]
    """The schema that the rows have, as pairs of an app and a migration's name."""
    rows: dict[str, int]
    """The number of rows in each table."""
    files: int
    format: int = FORMAT

    @property
    def schema(self) -> set[tuple[str, str]]:
        return {(app, name) for app, name in self.migrations}

    def write(self, archive: ZipFile) -> None:
        archive.writestr(NAME, json.dumps(asdict(self), indent=2))

    @classmethod
    def read(cls, archive: ZipFile) -> Self:
        fields = json.loads(archive.read(NAME))
        if fields["format"] > FORMAT:
            raise Refused("This backup was made by a newer AutoLab than this one. Upgrade first.")
        return cls(**fields)


def rows_member(table: str) -> str:
    return f"rows/{table}.jsonl"
