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
    usual = next((end for end, _ in Counter(end for _, end in old if end).most_common(1)), "\n")
    ends = [usual] * len(new)
    for _, start, stop, first, last in SequenceMatcher(
        None, *([text for text, _ in x] for x in (old, new))
    ).get_opcodes():
        for was, now in zip(range(start, stop), range(first, last), strict=False):
            ends[now] = old[was][1] or usual
    if old and new and not old[-1][1] and not new[-1][1]:
        ends[-1] = ""
    for place in range(len(new) - 1):
        if (ends[place], new[place + 1][0], ends[place + 1]) == ("\r", "", "\n"):
            ends[place + 1] = "\r"  # Or the two endings would read as one.
    text = "".join(line + end for (line, _), end in zip(new, ends, strict=True))
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        where = f"{text[error.start]!r}, on line {len(LINE_END.findall(text, 0, error.start)) + 1}"
        raise Refused(f"The file is in {encoding.codec}, which has no {where}.") from error
