"""Weighing a git pack before git unpacks it, since a few kilobytes can stand for gigabytes.

The format is in git's documentation, as gitformat-pack.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

from autolab.common.errors import Refused
from autolab.common.figures import size_in_words
from autolab.common.files import MAX_FILES, MAX_TREE_BYTES

MAX_OBJECTS = 3 * MAX_FILES
MAX_UNPACKED_BYTES = MAX_TREE_BYTES + 50 * 1024**2
_OFFSET_DELTA, _NAMED_DELTA = 6, 7


def check_weight(pack: IO[bytes]) -> None:
    """Raises ValueError if it is not a pack."""
    signature, _, objects = struct.unpack(">4sII", _exactly(pack, 12))
    if signature != b"PACK":
        raise ValueError("there is no pack")
    if objects > MAX_OBJECTS:
        raise Refused(f"The upload holds {objects:,} git objects, and the limit is {MAX_OBJECTS:,}.")
    total = 0
    for _ in range(objects):
        for size in _sizes_of_next(pack):
            if (total := total + size) > MAX_UNPACKED_BYTES:
                raise Refused(f"The upload unpacks to more than the limit of {size_in_words(MAX_UNPACKED_BYTES)}.")


def _sizes_of_next(pack: IO[bytes]) -> Iterator[int]:
    """What an object adds to the weight. Its stated size comes first, so that nothing too large is inflated."""
    first, rest = _exactly(pack, 1)[0], _bytes_of(pack)
    kind, size = first >> 4 & 7, first & 15 | (_number(rest) << 4 if first & 128 else 0)
    yield size
    if kind == _OFFSET_DELTA:
        _number(rest)
    elif kind == _NAMED_DELTA:
        _exactly(pack, 20)
    start = iter(_inflate(pack, size))
    if kind in (_OFFSET_DELTA, _NAMED_DELTA):
        base_size, result_size = _number(start), _number(start)
        yield max(0, max(base_size, result_size) - size)


def _inflate(pack: IO[bytes], size: int) -> bytes:
    """Pass over a compressed stream of this size, and return its first few bytes."""
    stream, start, seen = zlib.decompressobj(), b"", 0
    try:
        while not stream.eof and seen <= size:
            compressed = pack.read(4096)
            if not compressed:
                raise ValueError("the pack is cut short")
            inflated = stream.decompress(compressed)  # At most a thousand times as much.
            start, seen = (start + inflated[:20])[:20], seen + len(inflated)
    except zlib.error as error:
        raise ValueError(error) from error
    if seen != size:
        raise ValueError("an object is not of its stated size")
    pack.seek(-len(stream.unused_data), 1)
    return start


def _number(source: Iterator[int]) -> int:
    """Seven bits to a byte, lowest first, while the top bit is set."""
    value = 0
    for shift, byte in zip(range(0, 70, 7), source, strict=False):
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("a number does not end")


def _bytes_of(pack: IO[bytes]) -> Iterator[int]:
    while byte := pack.read(1):
        yield byte[0]


def _exactly(pack: IO[bytes], length: int) -> bytes:
    if len(data := pack.read(length)) < length:
        raise ValueError("the pack is cut short")
    return data
