"""Tool arguments that are cut to their length limit. A model cannot count characters, and a refusal costs a turn."""

import textwrap

from pydantic import ValidationInfo, field_validator

from autolab.common.sentences import sentences
from autolab.research.llm.tools import Arguments


class BriefArguments(Arguments):
    """For arguments whose limits only keep words short, so that cutting them changes no action."""

    @field_validator("*", mode="before")
    @classmethod
    def _cut(cls, given: object, info: ValidationInfo) -> object:
        limits = cls.model_fields[info.field_name or ""].metadata
        most = next((limit.max_length for limit in limits if hasattr(limit, "max_length")), None)
        return shorten(given, most) if most and isinstance(given, str) else given


def shorten(text: str, characters: int) -> str:
    """The whole sentences that fit, or else the whole words."""
    if len(text) <= characters:
        return text
    kept = ""
    for sentence in sentences(text):
        if len(longer := f"{kept} {sentence}".strip()) > characters:
            break
        kept = longer
    return kept or textwrap.shorten(text, characters, placeholder="…").removeprefix("…") or text[:characters]
