"""Catching a syntax error before it costs a run."""

import json
import shutil
import subprocess
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml


def _python(content: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(content, "the file", "exec", dont_inherit=True)


def _shell(content: bytes) -> None:
    """`bash -n` parses without running. extglob is on, because a script may enable it and use its patterns."""
    if bash := shutil.which("bash"):
        done = subprocess.run([bash, "--norc", "-O", "extglob", "-n"], input=content, capture_output=True, env={})
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").replace(f"{bash}: ", "")[:300])


_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": _python,
    **dict.fromkeys((".sh", ".bash"), _shell),
    ".json": json.loads,
    ".toml": lambda content: tomllib.loads(content.decode("utf-8-sig")),
    **dict.fromkeys((".yaml", ".yml"), lambda content: list(yaml.parse(content))),
}


def new_syntax_error(path: str, before: bytes | None, after: bytes) -> str:
    """The syntax error that an edit introduced, or "".

    A file that did not parse before is not checked: it may use a dialect, or a Python version, that the server does not
    know.
    """
    return "" if before is not None and _syntax_error(path, before) else _syntax_error(path, after)


def _syntax_error(path: str, content: bytes) -> str:
    parse = _PARSERS.get(PurePosixPath(path).suffix.lower())
    try:
        if parse:
            parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError, yaml.YAMLError) as error:
        return f"{path} has a syntax error: {' '.join(str(error).split())}"
    return ""
