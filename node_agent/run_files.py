"""Output that a command leaves in files and not in its log: a redirection, a notebook or a table of results."""

import contextlib
import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from autolab.common.redirections import files_written_by
from autolab.scores.measurement import Scoring
from autolab.scores.reader import read_log_file

CLOCK_SLACK_S = 0.02
"""File times come from a coarser clock than ours."""
_NOT_OUTPUT = {"__pycache__", "node_modules", "site-packages", ".git", ".venv"}
_TEXT_SUFFIXES = {".log", ".txt", ".out", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".md"}
_MOST_FILES_SEARCHED, _MOST_BYTES_SEARCHED = 20, 2 * 1024**2
_MAX_NOTEBOOK_BYTES = 100 * 1024**2


def files_under(folder: Path, *marks: str) -> Iterator[Path]:
    """The files with one of these in their name. Links, such as those to the data, are not followed."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_OUTPUT]
        yield from (Path(parent, name) for name in names if any(mark in name for mark in marks))


def is_new(path: Path, since: float) -> bool:
    """`since` is a file's time too. A program can set a file's time of modification, but not its ctime."""
    return path.is_file() and not path.is_symlink() and path.stat().st_ctime >= since


def diverted_output(command: str, tree: Path, since: float) -> Iterator[bytes]:
    """What the command would have printed, had it not sent that to a file or into a notebook."""
    for name in files_written_by(command):
        if (path := tree / name).resolve().is_relative_to(tree.resolve()) and is_new(path, since):
            yield f"\n[AutoLab: the command sent this output to {name}.]\n".encode()
            with path.open("rb") as file:
                yield from iter(lambda: file.read(1024**2), b"")
    for path in sorted(files_under(tree, ".ipynb")):
        if is_new(path, since) and path.stat().st_size <= _MAX_NOTEBOOK_BYTES and (text := _cell_outputs(path, since)):
            yield f"\n[AutoLab: this is the output in {path.name}.]\n{text}".encode(errors="replace")


def _cell_outputs(notebook: Path, since: float) -> str:
    """Only cells that this command executed count, since a notebook is often committed with old outputs."""
    texts = []
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        for cell in json.loads(notebook.read_bytes())["cells"]:
            began = cell["metadata"].get("execution", {}).get("iopub.status.busy")
            for output in cell["outputs"] if began and datetime.fromisoformat(began).timestamp() >= since else ():
                error = f"{output['ename']}: {output['evalue']}" if "ename" in output else ""
                texts.append("".join(output.get("text") or output.get("data", {}).get("text/plain") or error) + "\n")
    return "".join(texts)


def file_with_score(folder: Path, since: float, scoring: Scoring) -> str:
    """The path of a text file that the command wrote and that has the metric, if there is one."""
    written = (path for path in files_under(folder, ".") if path.suffix in _TEXT_SUFFIXES and is_new(path, since))
    small = sorted(path for path in written if path.stat().st_size <= _MOST_BYTES_SEARCHED)[:_MOST_FILES_SEARCHED]
    scored = (path for path in small if os.access(path, os.R_OK) and read_log_file(path, scoring).score is not None)
    return next((str(path.relative_to(folder)) for path in scored), "")
