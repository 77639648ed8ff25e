"""Reading the scalars in a TensorBoard event file, while it grows.

TensorBoard's own reader needs protobuf, NumPy and gRPC, which the base install lacks. A file is a list of records: an
8-byte length, a checksum, an `Event` message and another checksum. The field numbers are those of `event.proto`,
`summary.proto` and `tensor.proto`.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

from autolab.scores.tracked import TENSORBOARD, Logged

_HEADER_BYTES, _FOOTER_BYTES = 12, 4
_MAX_EVENT_BYTES = 1024**2
"""A larger event holds an image or a graph, and is skipped unread."""
_WALL_TIME, _STEP, _SUMMARY = 1, 2, 5
_VALUE, _TAG, _SIMPLE_VALUE, _TENSOR = 1, 1, 2, 8
_DTYPE, _CONTENT = 1, 4
_NUMBER_TYPES = {1: ("<f", 5), 2: ("<d", 6)}
"""For float and double, the format of a value and the tensor's field that may hold it."""
_FIXED_BYTES = {1: 8, 5: 4}

_Fields = dict[int, int | bytes]


class EventFile:
    def __init__(self, path: Path, not_before: float) -> None:
        """A file whose first event is older than `not_before` is of an earlier run or command, and gives nothing."""
        self._path, self._not_before, self._offset = path, not_before, 0
        self.began_at: float | None = None

    def new_values(self) -> Iterator[Logged]:
        for event in self._new_events():
            try:
                fields = dict(_fields(event))
                if self.began_at is None:
                    self.began_at = struct.unpack("<d", _bytes(fields, _WALL_TIME) or bytes(8))[0]
                values = list(_scalars(_bytes(fields, _SUMMARY)))
            except (ValueError, IndexError, struct.error):
                continue
            if self.began_at < self._not_before:
                return
            step, folder = str(fields.get(_STEP, 0)), str(self._path.parent)
            yield from (Logged(TENSORBOARD, tag, printed, step, folder) for tag, printed in values)

    def _new_events(self) -> Iterator[bytes]:
        if self.began_at is not None and self.began_at < self._not_before:
            return
        size = self._path.stat().st_size
        with self._path.open("rb") as file:
            while self._offset + _HEADER_BYTES <= size:
                file.seek(self._offset)
                length = int.from_bytes(file.read(_HEADER_BYTES)[:8], "little")
                if (end := self._offset + _HEADER_BYTES + length + _FOOTER_BYTES) > size:
                    return
                self._offset = end
                if length <= _MAX_EVENT_BYTES:
                    yield file.read(length)


def _scalars(summary: bytes) -> Iterator[tuple[str, str]]:
    for number, message in _fields(summary):
        value = dict(_fields(message)) if number == _VALUE and isinstance(message, bytes) else {}
        form, packed = "<f", _bytes(value, _SIMPLE_VALUE)
        tensor = dict(_fields(_bytes(value, _TENSOR)))
        if isinstance(dtype := tensor.get(_DTYPE), int) and dtype in _NUMBER_TYPES:
            form, listed = _NUMBER_TYPES[dtype]
            packed = _bytes(tensor, _CONTENT) or _bytes(tensor, listed)
        if len(packed) == struct.calcsize(form):
            scalar = struct.unpack(form, packed)[0]
            yield _bytes(value, _TAG).decode(errors="replace"), f"{scalar:.7g}" if form == "<f" else repr(scalar)


def _bytes(fields: _Fields, number: int) -> bytes:
    return found if isinstance(found := fields.get(number), bytes) else b""


def _fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Each field of a protobuf message, with its number."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        number, kind = divmod(key, 8)
        if kind in _FIXED_BYTES:
            size = _FIXED_BYTES[kind]
        else:
            size, at = _varint(message, at)
        yield number, size if kind == 0 else message[at : at + size]
        at += size if kind else 0


def _varint(message: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (message[start + index] & 0x7F) << 7 * index
        if message[start + index] < 0x80:
            return value, start + index + 1
    raise ValueError("A varint has at most ten bytes.")
