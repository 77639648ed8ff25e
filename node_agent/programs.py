"""What kind of program a shell command starts, as far as its words tell."""

import ast
import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from autolab.node_agent.shell_syntax import ASSIGNMENT

_BUILTINS = """
    . : [ [[ alias bg break builtin case cd continue declare dirs disown echo eval export false fg for getopts hash jobs
    kill let local mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source test trap
    true type typeset ulimit umask unalias unset wait
"""
_UTILITIES = """
    basename bc cat chgrp chmod chown clear cmp column comm cp curl cut date dd df diff dirname dmesg dos2unix du egrep
    expr fgrep file find findmnt flock free fuser getconf getent git grep gunzip gzip head hostname id ifconfig ip jq
    killall ldconfig ldd less ln locale logger ls lsb_release lsblk lscpu lsof lspci mail md5sum mkdir mkfifo mktemp
    module more mount mountpoint mv nc netstat nproc numactl nvidia-smi paste pgrep pidof ping pkill printenv ps
    readlink realpath renice rg rm rmdir rocm-smi rsync sacct scancel scontrol scp sed seq sha1sum sha256sum sinfo
    sleep sort squeue ss stat stty sync sysctl systemctl tail tar tee top touch tput tr tree tty umount uname uniq
    unlink unzip uptime wc wget whereis which whoami xdg-open yes zcat zip
"""
_ROUTINE = frozenset((_BUILTINS + _UTILITIES).split())
_PREFIXES = frozenset(
    (
        "command",
        "env",
        "exec",
        "ionice",
        "nice",
        "nohup",
        "setsid",
        "stdbuf",
        "sudo",
        "taskset",
        "time",
        "timeout",
        "xargs",
    )
)
_PREFIX_OPTION = re.compile(r"-.*|[\d.,-]+[smhd]?|0x\w+|[A-Z]+|\{\}|.*%.*")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_INSTALLER = re.compile(r"pip[\d.]*|conda|mamba|micromamba|apt|apt-get|dnf|yum|brew|npm|cargo|uv|poetry|cpanm?|gem")
_HOUSEKEEPING = re.compile(
    r"(pip[\d.]*|uv pip|conda|mamba|micromamba|npm) (show|list|check|freeze|info|uninstall|cache|config|env|clean|init"
    r"|activate|deactivate)\b.*|(make|ninja)( -\S+)* (dist)?clean|(wandb|huggingface-cli|hf|ray|docker|tmux) "
    r"(login|whoami|auth|offline|online|disabled|status|stop|rm|info|inspect|ps|has-session|kill-session)\b.*"
    r"|(dpkg|rpm|pkg-config) .*|\S+ (--version|-V|--help)"
)
_CHECKING_NAME = re.compile(
    r"(check|has|have|is|needs?|probe|detect|verify)([_.-].*)?|.*[_-](check|exists|ready)(\..*)?"
)
_PROBE_CALL = re.compile(
    r"print|exit|SystemExit|int|bool|str|len|(sys|os|platform|importlib|shutil|torch|jax|tf|tensorflow)\..*"
    r"|(.*\.)?(\w*(available|version|devices?|count)\w*|find_spec|startswith|split)"
)
_SCRIPT_NAME = re.compile(r".*\.(py|sh|bash|js|pl|rb|jl|R|lua)")


class Program:
    """A command without its variable assignments, and without prefixes such as `timeout 60`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words, self.prefix = [_unquoted(word) for word in words], list[str]()
        while self.words and (ASSIGNMENT.match(self.words[0]) or self.name in _PREFIXES or self._is_prefix_option()):
            self.prefix.append(self.words.pop(0))

    def _is_prefix_option(self) -> bool:
        if not any(PurePosixPath(word).name in _PREFIXES for word in self.prefix):
            return False
        is_duration = self.words[0].startswith("$") and self.prefix[-1] == "timeout"
        return is_duration or bool(_PREFIX_OPTION.fullmatch(self.words[0]))

    @property
    def name(self) -> str:
        return PurePosixPath(self.words[0]).name if self.words else ""

    @property
    def is_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.name))

    @property
    def _tool(self) -> list[str]:
        """The command's words, with `python -m pip` read as `pip`."""
        return self.words[2:] if self.is_python and self.words[1:2] == ["-m"] else [self.name, *self.words[1:]]

    @property
    def is_routine(self) -> bool:
        """Whether this is a builtin, a small utility or a query such as `pip list`, whose failure scripts ignore."""
        if not self.words or self.name.startswith("((") or self.prefix[-2:] in (["command", "-v"], ["command", "-V"]):
            return True
        if self.name in ("flock", "numactl") and any(not word.startswith("-") for word in self.words[2:]):
            return False  # It was given a program to run.
        is_system_program = "/" not in self.words[0] or self.words[0].startswith(("/bin/", "/sbin/", "/usr/"))
        return (is_system_program and self.name in _ROUTINE) or bool(_HOUSEKEEPING.fullmatch(" ".join(self._tool)))

    @property
    def is_installer(self) -> bool:
        return bool(self._tool and _INSTALLER.fullmatch(self._tool[0])) and "run" not in self._tool

    @property
    def is_named_as_a_check(self) -> bool:
        names = [PurePosixPath(word).name for word in self.words[:2]]
        return self.name == "awk" or any(map(_CHECKING_NAME.fullmatch, names))

    @property
    def is_import_probe(self) -> bool:
        """`python -c` with code that only imports, asserts, and either prints or exits."""
        if not self.is_python or "-c" not in self.words[1:-1]:
            return False
        try:
            body = ast.parse(self.words[self.words.index("-c") + 1].strip()).body
        except (SyntaxError, ValueError, RecursionError):
            return False
        rest = [each for each in body if not isinstance(each, ast.Import | ast.ImportFrom | ast.Assert)]
        called = {ast.unparse(each).partition("(")[0] for each in rest}
        calls = (ast.unparse(node.func) for each in body for node in ast.walk(each) if isinstance(node, ast.Call))
        if not all(map(_PROBE_CALL.fullmatch, calls)):
            return False
        return called <= {"exit", "sys.exit", "raise SystemExit"} or (called == {"print"} and len(rest) < len(body))

    @property
    def names_a_script(self) -> bool:
        return "/" in self.words[0] or self.is_python or any(map(_SCRIPT_NAME.fullmatch, self.words))

    @property
    def may_stop_reading(self) -> bool:
        """Whether the program may close its input before the end, as `head` and `grep -q` do."""
        arguments = " ".join(self.words[1:])
        if self.name in ("grep", "egrep", "fgrep", "rg"):
            return bool(re.search(r"(^| )(-[a-zA-Z]*[qml]|--quiet|--silent|--max-count)", arguments))
        if self.name in ("sed", "awk", "gawk"):
            return bool(re.search(r"(?<![a-zA-Z])([qQ]|exit)\b", arguments))
        return self.name in ("head", "read", "true", ":", "less", "more", "dd", "cmp")

    def was_ended_by_its_timeout(self, status: int) -> bool:
        if "timeout" not in self.prefix:
            return False
        sends_kill = any(re.fullmatch(r"(-s|--signal=)?(9|(SIG)?KILL)", word) for word in self.prefix[:-1])
        return status == 124 or (status == 137 and sends_kill) or (status == 143 and "--preserve-status" in self.prefix)


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word
