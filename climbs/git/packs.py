"""Checking a git pack's unpacked size before git unpacks it, since a few kilobytes can expand to gigabytes.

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


def check_unpacked_size(pack: IO[bytes]) -> None:
    """Raise Refused if the pack has too many objects or unpacks to too many bytes, and ValueError if it is invalid."""
    signature, _, objects = struct.unpack(">4sII", _read_exactly(pack, 12))
    if signature != b"PACK":
        raise ValueError("there is no pack")
    if objects > MAX_OBJECTS:
        raise Refused(f"The upload holds {objects:,} git objects, and the limit is {MAX_OBJECTS:,}.")
    total = 0
    for _ in range(objects):
        for size in _next_object_sizes(pack):
            if (total := total + size) > MAX_UNPACKED_BYTES:
                raise Refused(f"The upload unpacks to more than the limit of {size_in_words(MAX_UNPACKED_BYTES)}.")


def _next_object_sizes(pack: IO[bytes]) -> Iterator[int]:
    """Yield the bytes that the next object adds to the total.

    The declared size is yielded first, so that the caller can reject a huge object before it is decompressed. A delta
    then yields the amount by which its base or its result is larger.
    """
    first, rest = _read_exactly(pack, 1)[0], _bytes_of(pack)
    kind, size = first >> 4 & 7, first & 15 | (_read_varint(rest) << 4 if first & 128 else 0)
    yield size
    if kind == _OFFSET_DELTA:
        _read_varint(rest)
    elif kind == _NAMED_DELTA:
        _read_exactly(pack, 20)
    start = iter(_inflate(pack, size))
    if kind in (_OFFSET_DELTA, _NAMED_DELTA):
        base_size, result_size = _read_varint(start), _read_varint(start)
        yield max(0, max(base_size, result_size) - size)


def _inflate(pack: IO[bytes], size: int) -> bytes:
    """Skip a zlib stream that must decompress to `size` bytes, and return the first few of those bytes."""
    stream, start, seen = zlib.decompressobj(), b"", 0
    try:
        while not stream.eof and seen <= size:
            compressed = pack.read(4096)
            if not compressed:
                raise ValueError("the pack is cut short")
            inflated = stream.decompress(compressed)  # zlib expands by about 1000:1 at most, so this is bounded.
            start, seen = (start + inflated[:20])[:20], seen + len(inflated)
    except zlib.error as error:
        raise ValueError(error) from error
    if seen != size:
        raise ValueError("an object is not of its stated size")
    pack.seek(-len(stream.unused_data), 1)
    return start


def _read_varint(source: Iterator[int]) -> int:
    """Read a varint: seven bits per byte, lowest first. A set top bit means that another byte follows."""
    value = 0
    for shift, byte in zip(range(0, 70, 7), source, strict=False):
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("a number does not end")


def _bytes_of(pack: IO[bytes]) -> Iterator[int]:
    while byte := pack.read(1):
        yield byte[0]


def _read_exactly(pack: IO[bytes], length: int) -> bytes:
    if len(data := pack.read(length)) < length:
        raise ValueError("the pack is cut short")
    return data
