"""The tools that change a tree. The tree so far is kept in the step's state, so each edit is saved with its call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from autolab.climbs.models import Step
from autolab.climbs.tuning.text import Encoding
from autolab.common.errors import Refused
from autolab.common.files import holds_any, is_within
from autolab.research.agent.edits import replace_passage, with_line_ends_of
from autolab.research.agent.reading import TreeReader, tidy_path
from autolab.research.llm.tools import Arguments, Tool


class FileArguments(Arguments):
    path: str


class EditFile(FileArguments):
    """Replace one passage of a file."""

    old: str
    """The text to replace, as it is in the file, with enough around it to match only one place."""
    new: str


class WriteFile(FileArguments):
    """Create a file, or replace the whole of one. To change part of a file, use edit_file."""

    content: str


class DeleteFile(FileArguments):
    """Delete a file."""


Change = TypeVar("Change", bound=FileArguments)


@dataclass(frozen=True)
class TreeWriter:
    step: Step
    reader: TreeReader

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            self._tool(EditFile, self._edit),
            self._tool(WriteFile, self._write),
            self._tool(DeleteFile, self._delete),
        ]

    def _tool(self, arguments: type[Change], new_content: Callable[[str, Change], bytes | None]) -> Tool[Change]:
        def change(given: Change) -> str:
            path, climb = tidy_path(given.path), self.reader.climb
            if reason := climb.file_rules.why_locked(path):
                raise Refused(f"{reason}.")
            self.step.state["tree"] = climb.repository.tree_with_files(
                self.reader.tree(), {path: new_content(path, given)}
            )
            return "Done."

        return Tool(arguments, change)

    def _edit(self, path: str, edit: EditFile) -> bytes:
        content = self.reader.content(path)
        encoding = Encoding.of(content)
        return _encode(encoding, replace_passage(encoding.decode(content), edit.old, edit.new))

    def _write(self, path: str, write: WriteFile) -> bytes:
        existing = self.reader.climb.repository.entries(self.reader.tree())
        if path in existing:
            content = self.reader.content(path)
            encoding = Encoding.of(content)
            return _encode(encoding, with_line_ends_of(encoding.decode(content), write.content))
        if is_within(path, existing) or holds_any(path, existing):
            raise Refused(f"{path} cannot be created, because a file and a folder would share a name.")
        return _encode(Encoding("utf-8"), write.content)

    def _delete(self, path: str, _: DeleteFile) -> None:
        if path not in self.reader.visible():
            raise Refused(f"There is no file {path}.")


def _encode(encoding: Encoding, text: str) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeError as error:
        raise Refused(f"The file is in {encoding.codec}, which lacks some of those characters. Use ASCII.") from error
