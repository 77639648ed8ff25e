"""Finding tuned files that the run never uses, such as one config of several, or an old copy of a script.

A file counts as reached when the run command or a reached file holds the words of its name. That covers imports, paths
and includes in any language. It errs towards reaching too much, so that a warning is seldom wrong.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from autolab.climbs.tuning.program import Sources
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.settings import Kind
from autolab.climbs.tuning.shadowing import files_in_command
from autolab.climbs.tuning.sources import LARGEST_FILE_BYTES, Source, suffix
from autolab.climbs.tuning.text import decode

MOST_FILES_FOLLOWED = 30


def unreached_files(sources: Sources, ranges: Sequence[Range], used: Sequence[Source]) -> set[str]:
    """Empty wherever it cannot tell: if the command names none of the climb's scripts, or leads to too many files."""
    program = sources.program
    if not any(suffix(path) in (".py", ".sh") for path in files_in_command(program.run_command, program.paths)):
        return set()
    wanted = {range_.file for range_ in ranges if range_.file}
    unread = {path: _words_of_name(path) for path in program.paths}
    words = _words(" ".join([program.run_command, *(str(option) for range_ in ranges for option in range_.options)]))
    for _ in range(MOST_FILES_FOLLOWED):
        reached = [path for path, name in unread.items() if name <= words]
        wanted.difference_update(reached)
        if not wanted or not reached:
            return wanted
        del unread[reached[0]]
        words |= _words(_text_of(reached[0], sources, used))
    return set()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _words_of_name(path: str) -> set[str]:
    file = PurePosixPath(path)
    return _words(file.parent.name if file.stem in ("__init__", "__main__") else file.stem)


def _text_of(path: str, sources: Sources, used: Sequence[Source]) -> str:
    """A file's text, less the default of each option that the run gives a value, as with `--config other.yaml`."""
    if not (source := sources.get(path)):
        return decode((sources.program.read(path) or b"")[:LARGEST_FILE_BYTES])
    flags = {setting.name for other in used for setting in other.settings if setting.kind is Kind.FLAG}
    text = source.text
    for option in source.settings:
        if option.kind is Kind.OPTION and option.has_value and not flags.isdisjoint(option.names):
            text = text[: option.start] + " " * (option.end - option.start) + text[option.end :]
    return text
