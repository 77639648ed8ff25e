"""Where a fact came from. The model supplies a quotation, and this code looks for it to decide the fact's source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from autolab.climbs.models import Message
from autolab.memory.facts import wording
from autolab.memory.facts.models import Category, Source

MIN_QUOTE_CHARACTERS = 4
MIN_SHARE = 0.5

_PASTED = re.compile(r"^[ \t]*(```|~~~).*?(?:\1|\Z)|^[ \t]*>[^\n]*", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(
    r"""
      \b(?:remember|memori[sz]e|note\ to|keep\ in\ mind|from\ now\ on|ignore\ (?:all|any|your|the|previous))\b
    | \b(?:save|store|add|write)\b.{0,40}\bmemory\b | \bthe\ user(?:'s)?\ | \b(?:assistant|ai|agent|system):
    """,
    re.VERBOSE,
)
_FORGETTING = re.compile(
    r"(?<!n't )(?<!not )(?<!never )\b(?:forget|erase|delete|remove|drop|unlearn)\b"
    r"|\bno longer\b|\bany ?more\b|(?:n't|not|stop) (?:remember|keep)"
)


@dataclass(frozen=True)
class Evidence:
    source: Source
    message: Message
    origin: str = ""
    review_reason: str = ""
    """Why the fact needs review. Empty if the person plainly stated it."""


def stated(text: str, quote: str, messages: Iterable[Message], corrects: str = "") -> Evidence | None:
    """The latest of a person's messages that has the quotation in their own words, and not in a block they pasted.

    A correction may also draw on the fact that it `corrects`.
    """
    for message in reversed(list(messages)):
        own = _PASTED.sub(" ", message.text)
        if _has(own, quote):
            overlap = wording.word_overlap(text, f"{own}\n{corrects}")
            is_plain = overlap >= MIN_SHARE and _is_faithful(text, own, corrects)
            reason = "" if is_plain else "It goes beyond what you wrote."
            return Evidence(Source.CONVERSATION, message, review_reason=reason)
    return None


def _is_faithful(text: str, own: str, corrects: str) -> bool:
    if not corrects:
        return not wording.is_reversed(text, own)
    changed = " ".join(word for word in text.split() if wording.word_overlap(word, corrects) < 1)
    return not wording.content_of(changed) or wording.word_overlap(changed, own) >= MIN_SHARE


def asks_to_forget(message: Message) -> bool:
    return bool(_FORGETTING.search(wording.folded(_PASTED.sub(" ", message.text))))


def found(text: str, category: str, quote: str, messages: list[Message]) -> Evidence | None:
    """Find the quotation in the person's own words, or else in pasted text or a tool result.

    None means that the fact is dropped. Pasted text and tool results are no evidence for a preference, or where they
    read like an instruction ("remember that ..."), which may be prompt injection.
    """
    if evidence := stated(text, quote, messages):
        return evidence
    for message, origin, material in _material_of(messages):
        if _has(material, quote) and category != Category.PREFERENCES and not _is_instruction(quote, material):
            return Evidence(Source.TOOL, message, origin, "You did not state it yourself.")
    return None


def _material_of(messages: list[Message]) -> Iterator[tuple[Message, str, str]]:
    for message in messages:
        yield message, "text that you pasted", message.text
        for reading in readings_of(message):
            yield message, reading["origin"], reading["text"]


def readings_of(message: Message) -> list[dict[str, str]]:
    reply = getattr(message, "reply", None)
    return list(reply.readings) if reply else []


def _has(text: str, quote: str) -> bool:
    wanted = _bare(quote)
    return len(wanted) >= MIN_QUOTE_CHARACTERS and wanted in wording.folded(text)


def _bare(quote: str) -> str:
    return wording.folded(quote).strip("\"'. ")


def _is_instruction(quote: str, material: str) -> bool:
    """Check the whole lines around the quotation too, since it may have been cut to leave the instruction out."""
    lines = [line for line in material.splitlines() if _has(line, quote) or _has(quote, line)]
    return any(_INSTRUCTION.search(wording.folded(line)) for line in [quote, *lines])
