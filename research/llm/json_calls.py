"""Tool calls for a model without tool support: its reply is constrained to a JSON schema and parsed as a call.

The stored transcript holds ordinary tool calls either way, so the tool loop needs no special case.
"""

import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from autolab.research.prompts import render

LONGEST_LIMIT_IN_A_GRAMMAR = 800
_ANSWER = ToolDefinition(
    name="answer",
    description="Reply to the person. This ends your turn.",
    parameters_json_schema={"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)


def request_for(
    messages: Sequence[ModelMessage], tools: list[ToolDefinition], *, may_use_words: bool
) -> tuple[list[ModelMessage], ModelRequestParameters]:
    tools = [*tools, _ANSWER] if may_use_words else tools
    manual = render("json_calls", tools=tools)
    reply = OutputObjectDefinition(_schema(tools), name="tool_call", strict=False)
    return [_as_text(message, manual) for message in messages], ModelRequestParameters(
        output_mode="native", output_object=reply
    )


def _schema(tools: list[ToolDefinition]) -> dict[str, Any]:
    options, definitions = [], dict[str, Any]()
    for tool in tools:
        arguments = json.loads(json.dumps(tool.parameters_json_schema), object_hook=_for_a_grammar)
        definitions |= arguments.pop("$defs", {})
        properties = {"tool": {"type": "string", "enum": [tool.name]}, "arguments": arguments}
        options.append({"type": "object", "properties": properties, "required": ["tool", "arguments"]})
    return {"type": "object", "properties": {"call": {"anyOf": options}}, "required": ["call"], "$defs": definitions}


def _for_a_grammar(part: dict[str, Any]) -> dict[str, Any]:
    """Adapt `maxLength` for constrained decoding.

    A limit stops a model that repeats itself, but a large one makes servers fail, so that is dropped. A small one is
    raised by one, so that text which the server cut off fails validation instead of passing as complete.
    """
    limit = part.pop("maxLength", None)
    return part | {"maxLength": limit + 1} if limit and limit <= LONGEST_LIMIT_IN_A_GRAMMAR else part


def _as_text(message: ModelMessage, manual: str) -> ModelMessage:
    if isinstance(message, ModelResponse):
        calls = [
            json.dumps({"call": {"tool": call.tool_name, "arguments": call.args_as_dict()}})
            for call in message.tool_calls
        ]
        return ModelResponse([TextPart("\n".join(calls) or message.text or "")])
    said = [
        f"{part.tool_name} returned:\n{part.content}" if isinstance(part, ToolReturnPart) else str(part.content)
        for part in message.parts
        if isinstance(part, ToolReturnPart | UserPromptPart)
    ]
    return ModelRequest([UserPromptPart("\n\n".join(said))], instructions=f"{message.instructions}\n\n{manual}")


def with_calls(response: ModelResponse) -> ModelResponse:
    """Parse a JSON reply into a tool call. Any other reply is left unchanged, for the tool loop to report."""
    try:
        call = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", (response.text or "").strip()))["call"]
        name, arguments = str(call["tool"]), dict(call["arguments"])
    except (ValueError, KeyError, TypeError):
        return response
    if name == _ANSWER.name:
        return replace(response, parts=[TextPart(str(arguments.get("text", "")))])
    return replace(response, parts=[ToolCallPart(name, arguments, f"call_{secrets.token_hex(6)}")])
