"""The outline of a git tree, and the tools that list, read and search it. Hidden files are left out of all."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic import Field

from autolab.climbs.models import Climb, Step
from autolab.climbs.tuning.text import decode
from autolab.common.errors import Refused
from autolab.common.files import holds_any, matches
from autolab.common.git import SYMLINK, Entry
from autolab.research.agent.outline import Outline, outline_of
from autolab.research.llm.loop import budget_of
from autolab.research.llm.tools import Arguments, Tool
from autolab.research.prompts import as_data, clip


class ListFiles(Arguments):
    """List the repository's files, with their sizes in bytes."""

    glob: str = ""
    """Only files that match, such as `*.py` or `src/models`."""


class ReadFile(Arguments):
    """Read a text file. A long one comes a part at a time."""

    path: str
    first_line: int = Field(default=1, ge=1)


class Search(Arguments):
    """Find lines in the repository, as `grep -E -i -n` does."""

    pattern: str = Field(min_length=1, max_length=300)
    glob: str = ""
    """Only files that match."""


@dataclass(frozen=True)
class TreeReader:
    step: Step
    tree: Callable[[], str]

    @property
    def climb(self) -> Climb:
        return self.step.climb

    @property
    def tools(self) -> list[Tool[Any]]:
        return [Tool(ListFiles, self.list_files), Tool(ReadFile, self.read_file), Tool(Search, self.search)]

    def visible(self, glob: str = "") -> dict[str, Entry]:
        entries, rules = self.climb.repository.entries(self.tree()), self.climb.file_rules
        return {p: e for p, e in entries.items() if not rules.is_hidden(p) and (not glob or matches(p, [glob]))}

    def content(self, path: str) -> bytes:
        entries = self.visible()
        if path not in entries:
            if path == "." or holds_any(path, entries):
                raise Refused(f"{path} is a folder. Name a file in it; list_files shows them.")
            similar = [other for other in entries if PurePosixPath(other).name == PurePosixPath(path).name][:3]
            raise Refused(f"There is no file {path}." + (f" There is {', '.join(similar)}." if similar else ""))
        content = self.climb.repository.read_blob(entries[path].blob)
        if entries[path].mode == SYMLINK:
            raise Refused(f"{path} is a symbolic link to {os.fsdecode(content)}.")
        if "\0" in decode(content):
            raise Refused(f"{path} is not a text file.")
        return content

    def list_files(self, arguments: ListFiles) -> str:
        return as_data(_listing(self.visible(arguments.glob), budget_of(self.step) // 6) or "No file matches.", "files")

    def read_file(self, arguments: ReadFile) -> str:
        path = tidy_path(arguments.path)
        lines = decode(self.content(path)).removesuffix("\n").split("\n")
        if arguments.first_line > len(lines):
            raise Refused(f"The last line of {path} is {len(lines)}.")
        shown, remaining = list[str](), budget_of(self.step) // 3
        for line in lines[arguments.first_line - 1 :]:
            if shown and len(line) >= remaining:
                break
            shown.append(clip(line, remaining))
            remaining -= len(line) + 1
        last = arguments.first_line + len(shown) - 1
        return as_data("\n".join(shown), f"{path}, lines {arguments.first_line} to {last} of {len(lines)}")

    def search(self, arguments: Search) -> str:
        tree, visible = self.tree(), self.visible(arguments.glob)
        done = self.climb.repository.attempt(
            "grep", "-z", "-n", "-I", "-i", "-E", "-e", arguments.pattern.replace("\0", ""), tree
        )
        if done.returncode > 1:
            raise Refused("That is not a valid extended regular expression. Escape ( ) [ ] { } with a backslash.")
        hits = re.finditer(rf"{tree}:([^\0]*)\0(\d+)\0([^\n]*)\n", os.fsdecode(done.stdout))
        lines = [f"{hit[1]}:{hit[2]}: {hit[3].strip()[:200]}" for hit in hits if hit[1] in visible]
        return as_data(clip("\n".join(lines), budget_of(self.step) // 10) or "No line matches.", "matches")

    def outline(self, characters: int, about: str = "") -> Outline:
        """The file list, and the most useful files that fit. Those that the text `about` names are preferred."""
        entries = self.visible()
        listing = _listing(entries, characters // 5)
        return outline_of(self.climb, entries, listing, characters - len(listing), about)


def tidy_path(path: str) -> str:
    return str(PurePosixPath(path.strip()))


def _listing(entries: dict[str, Entry], characters: int) -> str:
    """Deep folders are folded into a count of their files, until the listing fits."""
    for depth in range(max((path.count("/") for path in entries), default=0), -1, -1):
        folded: dict[str, int] = {}
        lines = []
        for path, entry in entries.items():
            if path.count("/") <= depth:
                lines.append(f"{path} ({entry.size})")
            else:
                folder = "/".join(path.split("/")[: depth + 1])
                folded[folder] = folded.get(folder, 0) + 1
        listing = "\n".join(sorted(lines + [f"{folder}/ ({files} files)" for folder, files in folded.items()]))
        if len(listing) <= characters:
            break
    return clip(listing, characters)
