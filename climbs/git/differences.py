"""Comparing an uploaded tree with a trusted one, reading only the folders that differ.

`git diff-tree` will not do: it assumes that both trees are well formed, and holds all of its output in memory.
A tree object is a list of entries, each of them a mode, a space, a name, a NUL and a binary id.
"""

import os
import re
import subprocess
from collections import deque
from collections.abc import Generator
from itertools import pairwise
from typing import NamedTuple

from autolab.common.git import Git

MOST_BYTES_READ = 4 * 1024**2
FOLDER = "40000"
_ENTRY = re.compile(rb"(40000|100644|100755|120000) ([^/\0]+)\0(.{20})", re.DOTALL)


class Unusual(Exception):
    """A tree is not as git writes them, or it differs in too much to be compared here."""


class Item(NamedTuple):
    path: str
    mode: str
    id: str


def between(git: Git, old: str, new: str) -> Generator[tuple[set[Item], set[Item]], None, None]:
    """For each folder that differs, the files and folders directly in it that only `old` has, and only `new` has."""
    command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=git.environment(), cwd="/"
    ) as process:
        reader = _Reader(process)
        waiting = deque[tuple[str, str | None, str | None]]([("", old, new)])
        while waiting:
            prefix, *trees = waiting.popleft()
            before, after = (reader.entries(tree) if tree else set() for tree in trees)
            gone, come = _items(prefix, before - after), _items(prefix, after - before)
            yield gone, come
            was, now = ({item.path: item.id for item in side if item.mode == FOLDER} for side in (gone, come))
            waiting += [(f"{path}/", was.get(path), now.get(path)) for path in was | now]


def _items(prefix: str, entries: set[tuple[bytes, ...]]) -> set[Item]:
    return {Item(prefix + os.fsdecode(name), mode.decode(), raw_id.hex()) for mode, name, raw_id in entries}


class _Reader:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._requests, self._replies, self._left_bytes = process.stdin, process.stdout, MOST_BYTES_READ

    def entries(self, tree: str) -> set[tuple[bytes, ...]]:
        content = self._read(tree)
        entries = _ENTRY.findall(content)
        order = [name + b"/" * (mode == FOLDER.encode()) for mode, name, _ in entries]
        is_whole = b"".join(b"%s %s\0%s" % entry for entry in entries) == content
        is_unique = len({name for _, name, _ in entries}) == len(entries)
        if not (entries and is_whole and is_unique and all(first < second for first, second in pairwise(order))):
            raise Unusual
        return set(entries)

    def _read(self, tree: str) -> bytes:
        self._requests.write(f"{tree}\n".encode())
        self._requests.flush()
        header = re.fullmatch(rb"\w+ tree (\d+)\n", self._replies.readline())
        if not header or (size := int(header[1])) > self._left_bytes:
            raise Unusual
        self._left_bytes -= size
        return self._replies.read(size + 1)[:-1]
