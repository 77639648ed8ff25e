"""Saving and loading a step's conversation with the model."""

import json
import re
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ToolReturnPart, UserPromptPart

from autolab.climbs.models import Step

_NUL_ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")  # PostgreSQL cannot store one, even in JSON.


def load(step: Step) -> list[ModelMessage]:
    return ModelMessagesTypeAdapter.validate_json(json.dumps(step.transcript))


def dump(messages: list[ModelMessage]) -> Any:
    as_json = json.dumps(ModelMessagesTypeAdapter.dump_python(messages, mode="json"), ensure_ascii=False)
    return json.loads(_NUL_ESCAPE.sub(r"\1\\ufffd", storable(as_json)))


def storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def shown_in(step: Step) -> str:
    """All the text that the step's model was given: the task and the tool results."""
    parts = (part for message in load(step) for part in message.parts)
    return "\n".join(str(part.content) for part in parts if isinstance(part, UserPromptPart | ToolReturnPart))
