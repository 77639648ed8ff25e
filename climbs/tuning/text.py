"""Decoding a file so that encoding it again gives exactly the same bytes."""

import codecs
import re
from dataclasses import dataclass
from typing import Self

_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it goes first.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CODING_COMMENT = re.compile(rb"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Encoding:
    codec: str
    mark: bytes = b""

    @classmethod
    def of(cls, content: bytes) -> Self:
        """The first likely encoding that round-trips `content` exactly. The fallback, Latin-1, always does."""
        marked = [cls(codec, mark) for mark, codec in _MARKS if content.startswith(mark)]
        declared = [cls(found[1].decode())] if (found := _CODING_COMMENT.match(content[:1000])) else []
        likely = [*marked, cls("utf-8"), *declared]
        return next((encoding for encoding in likely if encoding._round_trips(content)), cls("latin-1"))

    def decode(self, content: bytes) -> str:
        return content.removeprefix(self.mark).decode(self.codec)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec)

    def _round_trips(self, content: bytes) -> bool:
        try:
            return self.encode(self.decode(content)) == content
        except (UnicodeError, LookupError):
            return False


def decode(content: bytes) -> str:
    return Encoding.of(content).decode(content)


def line_number(text: str, offset: int) -> int:
    return len(LINE_END.findall(text, 0, offset)) + 1
