"""Setting and deleting one server of a TOML file, with its comments and layout left as they are."""

import re
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """Set the value at a path of keys. A new table goes at the end, where it parts no comment from its subject."""
    document = tomlkit.parse(text)
    newline, servers = "\r\n" if "\r\n" in text else "\n", document.get(keys[0])
    if isinstance(value, dict) and len(keys) == 2 and not isinstance(servers, InlineTable):
        table = f"[{'.'.join(keys)}]\n{tomlkit.dumps(value)}"
        added = table if not text else f"\n{table}" if text.endswith("\n") else f"\n\n{table.rstrip()}"
        return text + added.replace("\n", newline)
    table_of: Any = document
    for key in keys[:-1]:
        table_of = table_of[key]
    table_of[keys[-1]] = value
    edited = tomlkit.dumps(document)
    return re.sub(r"\r?\n", newline, edited) if text.count("\r\n") == text.count("\n") else edited


def without(text: str, keys: Sequence[str]) -> str:
    """Delete a table. TOML counts the comments that follow it as its own, so it is emptied and its headers are cut."""
    document = tomlkit.parse(text)
    servers: Any = document[keys[0]]
    name = r"[ \t]*\.[ \t]*".join(rf"""["']?{re.escape(key)}["']?""" for key in keys)
    header = rf"^[ \t]*\[[ \t]*{name}[ \t]*(?:\.[^\]\n]*)?\][^\n]*(?:\n|\Z)"
    if not re.search(header, text, re.MULTILINE):
        del servers[keys[1]]
        return tomlkit.dumps(document)
    _empty(servers[keys[1]])
    edited = re.sub(rf"(?:^\r?\n)?{header}", "", tomlkit.dumps(document), flags=re.MULTILINE)
    return edited if text.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")


def _empty(table: Any) -> None:
    for key, value in list(table.items()):
        if isinstance(value, Table) and not value.is_super_table():
            _empty(value)
        else:
            del table[key]
