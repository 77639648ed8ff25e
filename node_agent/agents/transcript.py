"""What a coding agent says, does and spends, from the updates that it sends."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from acp import schema
from pydantic import ValidationError

from autolab.common.protocol import MAX_ENTRIES, MAX_ENTRY_CHARACTERS
from autolab.common.text import as_displayed

_OUR_TOOL = re.compile(r"(mcp[._]+)?autolab[-_]step([._/]+|: )\w+")
"""The title of a call of one of the step's tools, which some agents class as running a command."""
MAX_COST_USD = 10**6
MAX_OUTPUT_CHARACTERS = 100_000
Call = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


@dataclass
class Entry:
    kind: str
    text: str = ""
    output: str = ""
    has_failed: bool = False


class Transcript:
    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._entries: list[Entry] = []
        self._calls: dict[str, Entry] = {}
        self.kinds: dict[str, str] = {}
        """The kind of each tool call, such as `execute`, by its id."""
        self._usage: dict[str, float] = {}
        self._sent: dict[int, Entry] = {}

    @property
    def tool_calls(self) -> int:
        return len(self._calls)

    @property
    def usage(self) -> dict[str, float]:
        return dict(self._usage)

    @property
    def last_words(self) -> str:
        """What the agent has said since its last tool call or prompt."""
        last = self._entries[-1] if self._entries else None
        return self.masked(last.text) if last and last.kind == "message" else ""

    def masked(self, text: str) -> str:
        """A message arrives in pieces, so it may also end with the start of a secret."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
            begun = next((size for size in range(len(secret), 4, -1) if text.endswith(secret[:size])), 0)
            text = f"{text[:-begun]}***" if begun else text
        return text

    def note(self, text: str) -> None:
        self._entries.append(Entry("note", text))

    def add(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if not self._entries or self._entries[-1].kind != "message":
                    self._entries.append(Entry("message"))
                self._entries[-1].text += text
            case schema.ToolCallStart() | schema.ToolCallProgress() | schema.ToolCallUpdate():
                self._add_call(update)
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")) if 0 <= amount <= MAX_COST_USD:
                self._usage["cost_usd"] = max(amount, self._usage.get("cost_usd", 0))  # It is the total so far.

    def add_tokens(self, usage: object) -> None:
        """`usage` comes with the end of a turn. It is not yet a stable part of the protocol, so it may be anything."""
        with contextlib.suppress(ValidationError):
            used = schema.Usage.model_validate(usage)
            output = used.output_tokens or 0
            counts = {
                "input_tokens": used.total_tokens - output,  # Agents differ on whether their own count has the cache.
                "output_tokens": output,
                "cache_read_tokens": used.cached_read_tokens or 0,
                "cache_write_tokens": used.cached_write_tokens or 0,
            }
            for name, number in counts.items():
                self._usage[name] = min(self._usage.get(name, 0) + max(number, 0), 2**31 - 1)

    def _add_call(self, call: Call) -> None:
        if (entry := self._calls.get(call.tool_call_id)) is None:
            self._entries.append(entry := Entry("tool"))
            self._calls[call.tool_call_id] = entry
        entry.text, entry.has_failed = call.title or entry.text, call.status == "failed" or entry.has_failed
        kind = "other" if _OUR_TOOL.fullmatch(entry.text) else call.kind or self.kinds.get(call.tool_call_id, "other")
        self.kinds[call.tool_call_id] = kind
        if kind == "execute" or entry.has_failed:  # Other results repeat the files, or may hold private facts.
            entry.output = (_output_of(call) or entry.output + _streamed_output_of(call))[-MAX_OUTPUT_CHARACTERS:]

    def unsent(self) -> dict[int, Entry]:
        """The entries that are new or have changed since `mark_sent`, as they should be shown."""
        shown = {number: self._shown(entry) for number, entry in enumerate(self._entries[:MAX_ENTRIES])}
        if (more := len(self._entries) - MAX_ENTRIES) > 0:
            shown[MAX_ENTRIES] = Entry("note", f"{more:,} more entries are left out.")
        return {number: entry for number, entry in shown.items() if self._sent.get(number) != entry}

    def mark_sent(self, entries: dict[int, Entry]) -> None:
        self._sent |= entries

    def _shown(self, entry: Entry) -> Entry:
        text, output = (excerpt(self.masked(each), MAX_ENTRY_CHARACTERS) for each in (entry.text, entry.output))
        return Entry(entry.kind, text, output, entry.has_failed)


def as_json(entries: dict[int, Entry]) -> list[dict[str, Any]]:
    return [asdict(entry) | {"number": number} for number, entry in entries.items()]


def excerpt(text: str, characters: int) -> str:
    """The start and the end."""
    half = (characters - 10) // 2
    return as_displayed(text if len(text) <= characters else f"{text[:half]}\n[...]\n{text[-half:]}").strip()


def _streamed_output_of(call: Call) -> str:
    """An extension of the protocol, which editors use to show a command's output as it comes."""
    part = (call.field_meta or {}).get("terminal_output_delta")
    return str(part.get("data", "")) if isinstance(part, dict) else ""


def _output_of(call: Call) -> str:
    raw = call.raw_output
    return "\n".join(_texts(call.content or [])) or (raw if isinstance(raw, str) else json.dumps(raw) if raw else "")


def _texts(content: Sequence[object]) -> Iterator[str]:
    for each in content:
        if isinstance(each, schema.ContentToolCallContent) and isinstance(each.content, schema.TextContentBlock):
            yield each.content.text
