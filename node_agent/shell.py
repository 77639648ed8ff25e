"""Running a command so that a crash anywhere in it is seen.

A shell reports only its last program's status, so `python train.py | tee log` succeeds whatever train.py does. Commands
therefore run under bash, with watcher.bash recording every status in a folder, and `crashes` judges the records.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from autolab.node_agent.crashes import Crash, first_crash
from autolab.node_agent.shell_records import Trace

_WATCHER = Path(__file__).with_name("watcher.bash")
_OUTPUT_BYTES = 1024**2
_ONE_PYTHON_PROGRAM = re.compile(r"(\w+=[\w./:,-]* +)*([\w./-]*/)?python[\d.]*( [^;&|()`\n]*)?")
# This runs inside any wrapper, which may be a container that has no bash or cannot see the folder.
_START = """\
if [ -w {folder}/records ] && BASH_ENV= bash --norc -c '[ "$BASH_VERSINFO" -ge 4 ]' 2>/dev/null; then
    export AUTOLAB_WATCH={folder} AUTOLAB_WATCHED_TREE="$(pwd -P)" AUTOLAB_CALLER= AUTOLAB_AS_SH=1
    export AUTOLAB_SH_IS_BASH="${{BASH_VERSION-}}" AUTOLAB_OWN_BASH_ENV="${{AUTOLAB_OWN_BASH_ENV-${{BASH_ENV-}}}}"
    BASH_ENV='$AUTOLAB_WATCH/watcher.bash' exec bash --norc -c {command} sh
fi
echo "# AutoLab sees only the last exit status of this command: it needs bash, and to write to" {folder} >&2
exec sh -c {command}"""


def watched(command: str, folder: Path) -> str:
    """Wrap `command` for `sh -c` so that every exit status is recorded in `folder`, which this creates."""
    folder.mkdir(parents=True, exist_ok=True)
    if _ONE_PYTHON_PROGRAM.fullmatch(command):
        return command
    shutil.copyfile(_WATCHER, folder / _WATCHER.name)
    (folder / "records").write_bytes(b"")
    return _START.format(folder=shlex.quote(str(folder)), command=shlex.quote(command))


def hidden_crash(folder: Path, tree: Path, log: Path, log_offset: int, *, must_do_work: bool = False) -> Crash | None:
    """The first program that crashed within a command that has ended."""
    if not (folder / "records").is_file():
        return None
    with (folder / "records").open(errors="replace", newline="\n") as records:
        trace = Trace(records, lambda path: _script(tree / path))
    with log.open("rb") as file:
        file.seek(max(log_offset, file.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        return first_crash(trace, file.read(_OUTPUT_BYTES).decode(errors="replace"), must_do_work=must_do_work)


def _script(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError:
        return ""
