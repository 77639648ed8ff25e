"""Setting and deleting one key of a JSON file, with every other character left as it is, comments too."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?>(?:[^"\\]|\\.)*)"'
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf'{_STRING}|[{{}}\[\]:,]|[^\s{{}}\[\]:,"]+')


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value_start: int
    end: int
    comma: int | None


def _blanked(pattern: str, text: str) -> str:
    """Replace matches outside strings with spaces, so that every offset and line number stays."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    return re.sub(f"{_STRING}|{pattern}", blank, text, flags=re.DOTALL)


def loads(text: str, *, comments: bool = True, trailing_commas: bool = True) -> Any:
    """Raises ValueError, which names the line. An empty file is an empty object."""
    text = _blanked(_COMMENT, text) if comments else text
    text = _blanked(r",(?=\s*[}\]])", text) if trailing_commas else text
    return json.loads(text) if text.strip() else {}


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens at this offset, and the offset of its closing brace."""
    tokens, members = _TOKEN.finditer(_blanked(_COMMENT, text), opening + 1), list[_Member]()
    while (key := next(tokens))[0] != "}":
        _colon, first = next(tokens), next(tokens)
        end, after = _end_of_value(first, tokens), next(tokens)
        comma = after.start() if after[0] == "," else None
        members.append(_Member(json.loads(key[0]), key.start(), first.start(), end, comma))
        if comma is None:
            return members, after.start()
    return members, key.start()


def _end_of_value(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> int:
    depth = 0
    while depth := depth + (token[0] in ("{", "[")) - (token[0] in ("}", "]")):
        token = next(tokens)
    return token.end()


def _find(members: list[_Member], key: str) -> _Member | None:
    found = [member for member in members if member.key == key]
    if len(found) > 1:
        raise ValueError(f'"{key}" is there twice')
    return found[0] if found else None


def _root(text: str) -> int:
    return _blanked(_COMMENT, text).index("{")


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """Set the value at a path of keys. Missing objects on the way are made."""
    if not _blanked(_COMMENT, text).strip():
        text += _newline(text) * bool(text and text[-1] not in "\r\n") + "{}" + _newline(text)
    opening = _root(text)
    for depth, key in enumerate(keys, 1):
        if (member := _find(_members(text, opening)[0], key)) is None:
            for inner in reversed(keys[depth:]):
                value = {inner: value}
            return _appended(text, opening, key, value)
        opening = member.value_start
    assert member
    margin = _margin(text, member.start)
    return text[: member.value_start] + _written(text, value, margin) + text[member.end :]


def _newline(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"


def _margin(text: str, offset: int) -> str | None:
    """The indentation before this offset, or None if it is not the start of a line."""
    before = text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
    return None if before.strip() else before


def _indent(text: str) -> str:
    members = _members(text, _root(text))[0]
    return (_margin(text, members[0].start) if members else None) or "  "


def _written(text: str, value: Any, margin: str | None) -> str:
    if margin is None or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    inner, newline = margin + _indent(text), _newline(text)
    lines = [f"{newline}{inner}{json.dumps(key)}: {_written(text, each, inner)}" for key, each in value.items()]
    return f"{{{','.join(lines)}{newline}{margin}}}"


def _appended(text: str, opening: int, key: str, value: Any) -> str:
    (members, closing), newline = _members(text, opening), _newline(text)
    end = len(text[:closing].rstrip())
    line = re.split(r"[\r\n]", text[:opening])[-1]
    outer = line[: len(line) - len(line.lstrip())]
    margin = _margin(text, members[-1].start) if members else None
    if margin is None and (not members or _margin(text, closing) is not None):
        margin = outer + _indent(text)
    added = f"{' ' if margin is None else newline + margin}{json.dumps(key)}: {_written(text, value, margin)}"
    if not members:
        return (
            text[:end]
            + added
            + (text[end:] if _margin(text, closing) is not None else newline + outer + text[closing:])
        )
    last = members[-1]
    if last.comma is not None:
        return f"{text[:end]}{added},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}{added}{text[end:]}"


def without(text: str, keys: Sequence[str]) -> str:
    """Delete the member at a path of keys, which must exist. An object that then holds nothing at all goes too."""
    opening = _root(text)
    for key in keys[:-1]:
        parent = _find(_members(text, opening)[0], key)
        assert parent
        opening = parent.value_start
    members = _members(text, opening)[0]
    member = _find(members, keys[-1])
    assert member
    text = _cut(text, member, members[-2] if member.comma is None and len(members) > 1 else None)
    closing = _members(text, opening)[1]
    if text[opening + 1 : closing].strip():
        return text
    text = text[: opening + 1] + text[closing:]
    return without(text, keys[:-1]) if len(keys) > 1 else text


def _cut(text: str, member: _Member, new_last: _Member | None) -> str:
    before = text[: member.start]
    after = text[member.end :] if member.comma is None else text[member.end : member.comma] + text[member.comma + 1 :]
    if new_last and new_last.comma is not None:
        before = before[: new_last.comma] + before[new_last.comma + 1 :]
    # What follows on the member's line must not move up, where it could become part of a comment.
    if _margin(text, member.start) is not None and not re.match(r"[ \t]*[\r\n]", after):
        return before + after.lstrip(" \t")
    return before.rstrip() + after
