"""Finding where a run starts a Hydra application, and with which arguments."""

import ast
import posixpath
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from autolab.climbs.tuning.formats.shell import split_words
from autolab.climbs.tuning.shadowing import files_in_command

_FLAGS = {"--config-path": "config_path", "-cp": "config_path", "--config-name": "config_name", "-cn": "config_name"}


class Unknowable(Exception):
    """Only running the program would tell what Hydra loads."""


@dataclass(frozen=True)
class Launch:
    place: str  # The run command, or the shell script that holds the command.
    folder: str
    config_name: str
    overrides: tuple[str, ...]


def launches_in(place: str, shell_text: str, scripts: Mapping[str, str], paths: Sequence[str]) -> Iterator[Launch]:
    """Each command that runs one of the Python `scripts` (texts by path) whose main function is `@hydra.main`."""
    if not any("hydra.main" in script for script in scripts.values()):
        return
    for _, command in groupby(split_words(shell_text), key=lambda word: bool(word.raw)):
        words = [word.text for word in command]
        for count in range(1, len(words) + 1):
            named = files_in_command(" ".join(words[max(count - 2, 0) : count]), paths)
            if applications := [(path, call) for path in named if (call := _hydra_main(scripts.get(path, "")))]:
                if len(applications) > 1:
                    raise Unknowable
                yield _launch(place, *applications[0], words[count:])
                break


def _hydra_main(script: str) -> ast.Call | None:
    if "hydra.main" not in script:
        return None
    with warnings.catch_warnings(action="ignore"):
        calls = (node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Call))
    return next((call for call in calls if ast.unparse(call.func) == "hydra.main"), None)


def _launch(place: str, script: str, call: ast.Call, arguments: list[str]) -> Launch:
    passed = dict(zip(("config_path", "config_name"), call.args, strict=False))
    passed |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    config = {name: node.value for name, node in passed.items() if isinstance(node, ast.Constant)}
    overrides, rest = [], iter(arguments)
    for argument in rest:
        key, equals, value = argument.partition("=")
        if key in _FLAGS:
            config[_FLAGS[key]] = value if equals else next(rest, None)
        elif key.startswith(("-", "hydra.searchpath")) or "$" in key:  # Such as --multirun, --config-dir or "$@".
            raise Unknowable
        else:
            overrides.append(argument)
    path, name = config.get("config_path"), config.get("config_name")
    if not isinstance(path, str) or not isinstance(name, str):
        raise Unknowable
    return Launch(place, posixpath.normpath(posixpath.join(posixpath.dirname(script), path)), name, tuple(overrides))
