"""Search and replace in a file. The match tolerates wrong whitespace, and the file keeps its line endings."""

import difflib
import re

from autolab.common.errors import Refused

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def replace_passage(text: str, old: str, new: str) -> str:
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old.strip():
        raise Refused("`old` is empty. Quote the lines to replace, or use write_file.")
    if spans := _exact_spans(text, old):
        start, end = _only(spans, text)
    elif spans := _loose_spans(text, old):
        start, end = _only(spans, text)
        new = _reindent(new.strip("\n"), old, text[start:end])
    else:
        raise Refused(f"`old` is not in the file. The nearest lines are:\n{_nearest(text, old)}")
    return text[:start] + with_line_ends_of(text, new) + text[end:]


def with_line_ends_of(model: str, text: str) -> str:
    uses_crlf = 2 * model.count("\r\n") > model.count("\n")
    return re.sub(r"\r?\n", "\r\n", text) if uses_crlf else text


def _exact_spans(text: str, old: str) -> list[tuple[int, int]]:
    pattern = r"\r?\n".join(map(re.escape, old.split("\n")))
    return [match.span(1) for match in re.finditer(rf"(?<!\r(?=\n))(?=({pattern}))", text)]


def _loose_spans(text: str, old: str) -> list[tuple[int, int]]:
    """Runs of whole lines that differ from `old` only in spacing and blank lines."""
    wanted = ["".join(line.split()) for line in old.split("\n") if line.strip()]
    lines = [line for line in _LINE.finditer(text) if line[0].strip()]
    bare = ["".join(line[0].split()) for line in lines]
    firsts = [at for at, line in enumerate(bare) if line == wanted[0] and bare[at : at + len(wanted)] == wanted]
    lasts = [lines[at + len(wanted) - 1] for at in firsts]
    return [
        (lines[at].start(), last.start() + len(last[0].rstrip("\r\n"))) for at, last in zip(firsts, lasts, strict=True)
    ]


def _only(spans: list[tuple[int, int]], text: str) -> tuple[int, int]:
    if len(spans) > 1:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start, _ in spans[:10])
        raise Refused(f"`old` matches {len(spans)} places, at lines {lines}. Quote more, so that it matches one.")
    return spans[0]


def _reindent(new: str, old: str, found: str) -> str:
    """Give each line of `new` the indentation that the file has where `old` had that line's."""
    pairs = zip(_indents(old), _indents(found), strict=True)
    actual = dict(reversed(list(pairs)))

    def fix_indent(match: re.Match[str]) -> str:
        known = max((indent for indent in actual if match[0].startswith(indent)), key=len, default=None)
        return match[0] if known is None else actual[known] + match[0][len(known) :]

    return re.sub(r"(?m)^[ \t]*(?=\S)", fix_indent, new)


def _indents(text: str) -> list[str]:
    return [line[: len(line) - len(line.lstrip(" \t"))] for line in text.split("\n") if line.strip()]


def _nearest(text: str, old: str) -> str:
    lines, wanted = text.replace("\r\n", "\n").split("\n"), old.strip("\n").split("\n")
    offset, anchor = max(enumerate(wanted), key=lambda item: len(item[1].strip()))
    stripped = [line.strip()[:300] for line in lines]
    closest = difflib.get_close_matches(anchor.strip()[:300], stripped, n=1, cutoff=0)[0]
    first = max(0, stripped.index(closest) - offset - 1)
    return "\n".join(line[:300] for line in lines[first : first + min(len(wanted), 40) + 2])
