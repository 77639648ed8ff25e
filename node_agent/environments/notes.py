"""What the hook recorded during a run, and the warnings that follow from it."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from autolab.common.figures import some


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    sites: list[Path]


class Notes:
    def __init__(self, *files: Path) -> None:
        self._by_kind: defaultdict[str, dict[tuple[str, ...], None]] = defaultdict(dict)
        for file in filter(Path.is_file, files):
            for record in os.fsdecode(file.read_bytes()).split("\0\0")[:-1]:
                kind, *words = record.split("\0")
                self._by_kind[kind] |= {tuple(words): None} if words else {}

    def paths(self, kind: str) -> list[str]:
        return [words[0] for words in self._by_kind[kind]]

    @property
    def tracker_links(self) -> list[dict[str, str]]:
        return [{"url": words[0], "tracker": words[-1]} for words in self._by_kind["tracker"]]

    @property
    def interpreters(self) -> list[Interpreter]:
        """The interpreters that ran the project's code, in order of first use."""
        noted = (words for words in self._by_kind["python"] if len(words) > 1)
        return [Interpreter(executable, version, list(map(Path, sites))) for executable, version, *sites in noted]

    @property
    def warnings(self) -> list[str]:
        sentences = {
            "read_copy": (
                "The run reads {}, outside its own tree, so an experiment's edits to that have no effect. "
                "Name the project's files by relative paths."
            ),
            "imported": (
                "The run imports {}, which the commit does not have, so it does not change with the code. "
                "Commit it, or have --prep build it, as with `pip install -e .`."
            ),
            "installed": (
                "Packages are installed into {}, which AutoLab cannot isolate, so they stay for later runs. "
                "Start `autolab serve` in that environment, and call its programs by their plain names."
            ),
        }
        return [sentence.format(some(paths)) for kind, sentence in sentences.items() if (paths := self.paths(kind))]
