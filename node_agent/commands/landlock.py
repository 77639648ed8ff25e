"""Confines itself with Landlock and seccomp, and then executes a command.

This file is a program of its own: `python -I -S landlock.py RULES COMMAND...`. It uses only the standard library. RULES
is a JSON file with the paths to `read`, `list` and `write`, whether the `network` is allowed or else which TCP
`ports` are, the Landlock `abi`, and whether to `filter_calls` with seccomp.

The numbers below come from the kernel's headers: linux/landlock.h, linux/seccomp.h, linux/audit.h and asm/unistd.h.
"""

import contextlib
import ctypes
import errno
import json
import os
import stat
import struct
import sys
from collections.abc import Iterator
from typing import Any

OLDEST_ABI = 3
"""Linux 6.2. Before it, Landlock cannot stop a process from truncating any file."""
_PORTS_ABI, _SIGNALS_ABI, _UNIX_SOCKETS_ABI = 4, 6, 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV | _RESOLVE_UNIX
_CONNECT_TCP = 1 << 1
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 22, 38
_AF_UNIX, _AF_INET, _AF_INET6, _AF_NETLINK = 1, 2, 10, 16
_PIDFD_SEND_SIGNAL, _IO_URING_SETUP, _FIRST_X32_CALL = 424, 425, 0x40000000
_MACHINES = {
    "x86_64": {"architecture": 0xC000003E, "socket": 41, "kill": 62},
    "aarch64": {"architecture": 0xC00000B7, "socket": 198, "kill": 129},
}
_libc = ctypes.CDLL(None, use_errno=True)


def abi_version() -> int:
    """The kernel's Landlock ABI version, or 0 where this program cannot work."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return 0
    return max(0, int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)))


def command_line(rules: dict[str, object], saved_at: os.PathLike[str]) -> list[str]:
    """Save the rules, and return what to put in front of a command."""
    with open(saved_at, "w") as file:  # noqa: PTH123 - pathlib is slow to import.
        json.dump(rules | {"abi": abi_version()}, file, default=str)
    return [sys.executable, "-I", "-S", __file__, os.fspath(saved_at)]


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _prctl(*arguments: int) -> None:
    _checked(_libc.prctl(*map(ctypes.c_ulong, [*arguments, 0, 0, 0][:5])))


def _restrict_files(rules: dict[str, Any]) -> None:
    abi = rules["abi"]
    every_right = (2 * _TRUNCATE - 1) | _IOCTL_DEV * (abi >= 5) | _RESOLVE_UNIX * (abi >= _UNIX_SOCKETS_ABI)
    scopes = _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS * (abi >= _SIGNALS_ABI)
    attributes = struct.pack("QQQ", every_right, _CONNECT_TCP * bool(rules["ports"]), scopes)
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0))
    for kind, rights in {"read": _EXECUTE | _READ_FILE | _READ_DIR, "list": _READ_DIR, "write": every_right}.items():
        for path in rules[kind]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                _allow(ruleset, path, rights)
    for port in rules["ports"]:
        _checked(_libc.syscall(_ADD_RULE, ruleset, 2, struct.pack("QQ", _CONNECT_TCP, port), 0))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    """A symbolic link gets no rule, since its target may be hidden. It works wherever its target is allowed."""
    place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    mode = os.fstat(place).st_mode
    if not stat.S_ISLNK(mode):
        rule = struct.pack("=Qi", rights if stat.S_ISDIR(mode) else rights & _FILE_RIGHTS, place)
        _checked(_libc.syscall(_ADD_RULE, ruleset, 1, rule, 0))
    os.close(place)


def _seccomp_program(abi: int, has_network: bool) -> Iterator[tuple[int, int, int, int]]:
    """A BPF filter for what Landlock leaves open. An instruction is a code, two jump distances and a number."""
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    call_at, architecture_at, first_argument_at = 0, 4, 16
    allow, deny = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50000 | errno.EACCES)
    machine = _MACHINES[os.uname().machine]
    families = [_AF_UNIX] * (abi >= _UNIX_SOCKETS_ABI) + [_AF_INET, _AF_INET6, _AF_NETLINK] * has_network
    # For each of these calls, the values that its first argument may have. io_uring could open sockets unseen.
    limited = {machine["socket"]: families, _IO_URING_SETUP: []}
    if abi < _SIGNALS_ABI:  # `kill 0` reaches only the command's own process group.
        limited |= {machine["kill"]: [0], _PIDFD_SEND_SIGNAL: []}
    yield from [(load, 0, 0, architecture_at), (if_equal, 1, 0, machine["architecture"]), deny]
    yield from [(load, 0, 0, call_at), (if_at_least, 0, 1, _FIRST_X32_CALL), deny]
    for call, values in limited.items():
        yield from [(if_equal, 0, 2 * len(values) + 2, call), (load, 0, 0, first_argument_at)]
        for value in values:
            yield from [(if_equal, 0, 1, value), allow]
        yield deny
    yield allow


def _restrict_calls(abi: int, has_network: bool) -> None:
    instructions = [struct.pack("HBBI", *each) for each in _seccomp_program(abi, has_network)]
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = ctypes.create_string_buffer(struct.pack("HP", len(instructions), ctypes.addressof(code)))
    _prctl(_PR_SET_SECCOMP, 2, ctypes.addressof(program))


def _drop_capabilities() -> None:
    """With no_new_privs set, executing a program does not give them back, even to root."""
    _checked(_libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:  # noqa: PTH123 - pathlib is slow to import.
        given = json.load(file)
    if given["ports"] and given["abi"] < _PORTS_ABI:
        sys.exit("With the climb's internet off, a coding agent needs bubblewrap, or Landlock from Linux 6.7 or later.")
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _restrict_files(given)
    if given.get("filter_calls", True):
        _restrict_calls(given["abi"], given["network"] or bool(given["ports"]))
    _drop_capabilities()
    from signal import SIG_DFL, SIGPIPE, SIGXFSZ, signal

    for number in (SIGPIPE, SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal(number, SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
