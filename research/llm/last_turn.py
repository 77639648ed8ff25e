"""Limiting a model to the tools that finish its step, in a way that its provider accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic_ai.messages import ModelMessage, ModelResponse, ThinkingPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ToolChoice, ToolOrOutput
from pydantic_ai.tools import ToolDefinition

from autolab.research.llm.providers import Endpoint


@dataclass(frozen=True)
class Turn:
    """What one request shows to the model."""

    messages: Sequence[ModelMessage]
    parameters: ModelRequestParameters
    tool_choice: ToolChoice = None


def last_turn(
    endpoint: Endpoint, messages: Sequence[ModelMessage], tools: list[ToolDefinition], finishing: list[ToolDefinition]
) -> Turn:
    """With no finishing tools, the model must answer in words."""
    if endpoint.is_self_hosted:
        # Ollama ignores `tool_choice`, and LM Studio rejects one that names a tool.
        return Turn(messages, ModelRequestParameters(function_tools=finishing))
    if not finishing:
        return Turn(messages, ModelRequestParameters(function_tools=tools), "none")
    if len(finishing) < len(tools) and endpoint.profile.get("anthropic_binds_thinking_blocks"):
        # These models will be sent fewer tools, and reject thinking that was done with the others in view.
        messages = [_without_thinking(message) for message in messages]
    # pydantic-ai forces a call where the model allows it. It keeps the whole list of tools, and so the cached prompt,
    # where the API can restrict the choice.
    parameters = ModelRequestParameters(function_tools=tools, allow_text_output=False)
    return Turn(messages, parameters, ToolOrOutput([tool.name for tool in finishing]))


def _without_thinking(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelResponse):
        return message
    return replace(message, parts=[part for part in message.parts if not isinstance(part, ThinkingPart)])
