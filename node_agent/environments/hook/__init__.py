"""Loaded at the start of every Python process of a run, as the package `_autolab_hook`.

It makes imports of the project load the commit's files, and notes what the process does outside its work tree and what
it logs to trackers. It runs in the person's Python, so it keeps to Python 3.8, and imports only modules that cost no
time.
"""

from __future__ import annotations

import os
import sys

from . import files, imports
from .context import Context, context_path, is_inside, take_option
from .libraries import AfterImport
from .trackers import Trackers

_has_started = False


def start() -> None:
    global _has_started
    if _has_started or not os.path.isfile(path := context_path()):
        return
    _has_started, context = True, Context(path)
    if sys.flags.isolated and getattr(sys, "argv", [""])[0] == "-c":
        return  # A tool is asking this interpreter about itself.
    command = _command_line()
    program = _program(command)
    if program in ("conda", "conda-env", "mamba"):
        return  # These find their own installation by sys.prefix.
    if command and (os.path.realpath(sys.prefix), sys.version) == (context.base_prefix, context.base_version):
        os.execv(context.python, [context.python, *command[1:]])
    if program.rstrip("0123456789.") in ("pip", "setup.py"):
        _check_install_target(context)
    elif program not in ("_in_process.py", "__pip-runner__.py", "build"):  # Building a package reads all of its files.
        imports.redirect(context)
        files.watch(context)
        sys.meta_path.insert(0, AfterImport({"deepspeed.constants": _use_the_runs_port, **Trackers(context).patches}))
        _note_interpreter(context)


def run_other_sitecustomize() -> None:
    """Import the sitecustomize module that ours shadows, if there is one."""
    ours, path = sys.modules.pop("sitecustomize"), sys.path[:]
    folder = os.path.dirname(os.path.dirname(__file__))
    sys.path[:] = [entry for entry in path if entry != folder]
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


def _use_the_runs_port(constants: object) -> None:
    """DeepSpeed's launcher takes its default port from this constant, and ignores MASTER_PORT."""
    vars(constants)["TORCH_DISTRIBUTED_DEFAULT_PORT"] = int(os.environ["MASTER_PORT"])


def _command_line() -> list[str]:
    """The process's command line. Empty if it is not `python`, but a program that embeds Python."""
    command: list[str] = getattr(sys, "orig_argv", [])
    if not command and os.path.exists("/proc/self/cmdline"):  # Before Python 3.10.
        with open("/proc/self/cmdline", "rb") as file:
            command = os.fsdecode(file.read()).split("\0")[:-1]
    return command if command and os.path.basename(command[0]).startswith("python") else []


def _program(command: list[str]) -> str:
    """The script's file name, or the module that `-m` names."""
    arguments: list[str] = getattr(sys, "argv", [""])
    if arguments[0] == "-m" and len(command) > len(arguments):
        module = command[-len(arguments)]
        return module[2:] if module.startswith("-m") else module
    return os.path.basename(arguments[0])


def _check_install_target(context: Context) -> None:
    target = os.path.realpath(take_option(sys.argv, "-t", "--target", "--prefix")[0] or sys.prefix)
    if is_inside(target, *context.own_folders):
        sys.argv[:] = [word for word in sys.argv if word != "--user"]  # The layer also takes the place of ~/.local.
    elif {"install", "uninstall", "develop"} & set(sys.argv) and "--python" not in sys.argv:
        context.note("installed", target)


def _note_interpreter(context: Context) -> None:
    script = getattr(sys, "argv", [""])[0]
    if script == "-m" or (os.path.isfile(script) and is_inside(os.path.realpath(script), *context.own_folders)):
        sites = [entry for entry in sys.path if os.path.basename(entry) in ("site-packages", "dist-packages")]
        context.note("python", sys.executable, sys.version.split()[0], *sites)
