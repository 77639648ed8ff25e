"""A file as a browser's text box shows it, and back again with the bytes that the person did not change."""

import re
from collections import Counter
from difflib import SequenceMatcher

from autolab.climbs.tuning.text import LINE_END, Encoding, decode
from autolab.common.errors import Refused

_LINE = re.compile(r"(?!\Z)([^\r\n]*)(\r\n|\r|\n|\Z)")


def text_of(content: bytes) -> str | None:
    """The file's text, with every line ending as \\n. None if it is binary."""
    text = decode(content)
    return None if "\0" in text else LINE_END.sub("\n", text)


def saved(typed: str, original: bytes) -> bytes:
    """The typed text in the original's encoding and line endings. A final newline is added unless it had none."""
    encoding = Encoding.of(original)
    old, new = _LINE.findall(encoding.decode(original)), _LINE.findall(typed)
    ends = _endings([line for line, _ in new], [line for line, _ in old], [end for _, end in old])
    if old and new and not old[-1][1] and not new[-1][1]:
        ends[-1] = ""
    text = "".join(line + end for (line, _), end in zip(new, ends, strict=True))
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        where = f"{text[error.start]!r}, on line {len(LINE_END.findall(text, 0, error.start)) + 1}"
        raise Refused(f"The file is in {encoding.codec}, which has no {where}.") from error


def _endings(lines: list[str], old_lines: list[str], old_ends: list[str]) -> list[str]:
    """Each line ends as the one that it was or replaces, and a new line as most do."""
    counts = Counter(filter(None, old_ends))
    usual = max(counts, key=counts.__getitem__, default="\n")
    ends = [usual] * len(lines)
    if len(counts) < 2:
        return ends
    for _, start, stop, first, last in SequenceMatcher(None, old_lines, lines).get_opcodes():
        for was, now in zip(range(start, stop), range(first, last), strict=False):
            ends[now] = old_ends[was] or usual
    for place in range(1, len(lines)):
        if (ends[place - 1], lines[place], ends[place]) == ("\r", "", "\n"):
            ends[place] = "\r"  # Or the two endings would read as one.
    return ends
