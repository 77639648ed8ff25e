"""Splitting a byte stream into plain lines of bounded length. The result does not depend on the chunk boundaries."""

import codecs
import re
from collections.abc import Iterator

from autolab.common.text import plain

MAX_LINE_CHARS = 4096
MARGIN_CHARS = 256
_STRIDE_CHARS = 1536
_LINE_JUMP = re.compile(r"\x1b\[(?:\d{0,4}[ABEFG]|2K|[\d;]{0,9}H)")
_BACKSPACES = re.compile(r"(\x08+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")


class Window(str):
    """Part of a very long line. Windows overlap, and a value belongs to the one whose `within` holds its start."""

    within: range

    @classmethod
    def of(cls, text: str, within: range) -> "Window":
        window = cls(text)
        window.within = within
        return window


class LineSplitter:
    """Splits output into lines. Each state of a progress bar counts as one, since bars are often erased at the end."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._raw = ""  # The end of the unfinished line.
        self._head = ""  # What comes before that in a long line, already made plain.
        self._margin = 0  # How much of the head an earlier window has covered.

    def feed(self, chunk: bytes, *, final: bool = False) -> list[str]:
        text = self._raw + self._decoder.decode(chunk, final).replace("\ufeff", "").replace("\r", "\n")
        *complete, unfinished = (text + "\n" if final else text).split("\n")
        if self._head or self._margin or max(map(len, complete), default=0) > MAX_LINE_CHARS:
            lines = [line for raw in complete for line in self._finish_line(raw)]
        else:
            lines = _plain_lines(complete)
        self._raw, windows = self._shorten(unfinished)
        return [*filter(None, lines), *windows]

    def _finish_line(self, raw: str) -> list[str]:
        rest, lines = self._shorten(raw)
        lines += self._absorb(rest.rstrip("\b") + "\n")
        return lines

    def _shorten(self, raw: str) -> tuple[str, list[str]]:
        start, lines = 0, list[str]()
        while len(raw) - start > MAX_LINE_CHARS:
            end = _safe_cut(raw, start + MAX_LINE_CHARS)
            lines += self._absorb(raw[start:end])
            start = end
        return raw[start:], lines

    def _absorb(self, raw: str) -> Iterator[str]:
        *complete, unfinished = _made_plain(raw, self._head).split("\n")
        for self._head in complete:
            yield from self._windows()
            yield Window.of(self._head, range(self._margin, len(self._head))) if self._margin else self._head
            self._margin = 0
        self._head = unfinished
        yield from self._windows()

    def _windows(self) -> Iterator[Window]:
        while len(self._head) > (_STRIDE_CHARS + 2 * MARGIN_CHARS if self._margin else MAX_LINE_CHARS):
            end = self._margin + _STRIDE_CHARS
            yield Window.of(self._head[: end + MARGIN_CHARS], range(self._margin, end))
            self._head, self._margin = self._head[end - MARGIN_CHARS :], MARGIN_CHARS


def _safe_cut(raw: str, end: int) -> int:
    """A place at or shortly before `end` that is inside neither an escape sequence nor a run of backspaces."""
    start = end - MARGIN_CHARS
    if (escape := raw.rfind("\x1b", start, end)) >= 0:
        end = escape
    return start + len(raw[start:end].rstrip("\b"))


def _plain_lines(raw_lines: list[str]) -> list[str]:
    """Make many lines plain at once, which is much faster than one by one."""
    text = "\n".join(raw_lines)
    if "\b" in text:
        text = "\n".join([line.rstrip("\b") for line in raw_lines])
    return _made_plain(text).split("\n") if raw_lines else []


def _made_plain(raw: str, before: str = "") -> str:
    if "\x1b" in raw:
        raw = _LINE_JUMP.sub("\n", _COLOUR.sub("", raw))
    if "\b" not in raw:
        return before + plain(raw)
    first, *others = raw.split("\n")
    return "\n".join([_erased(first, before), *map(_erased, others)])


def _erased(raw: str, before: str = "") -> str:
    first, *rest = _BACKSPACES.split(raw)
    line = before + plain(first)
    for backspaces, text in zip(rest[::2], rest[1::2], strict=True):
        line = line[: -len(backspaces)] + plain(text)
    return line
