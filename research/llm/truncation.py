"""Detecting a conversation that did not fit the context window, when the server reports no error.

Ollama drops the oldest messages, and so the task, or else cuts the prompt itself. The only trace is its count of input
tokens. LM Studio sends an empty reply.
"""

import json
import re
from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ThinkingPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from autolab.research.llm.providers import Endpoint

MOST_CHARACTERS_IN_A_TOKEN = 4.5
"""On average, unless the text has long words or rules, which `fewest_tokens` allows for."""
MARGIN_TOKENS = 100
FEWEST_KEPT_TOKENS = 300
"""Even a prompt that was cut is longer than this, so a lower count is only a placeholder."""
ADVICE = "Give the model a window of 64,000 tokens or more (in Ollama, with OLLAMA_CONTEXT_LENGTH)"
_PIECE = re.compile(r"[^\w\s]?_?[^\W\d_]+|\d{1,3}|(?:[^\w\s]|_)+")


def overflowed_silently(
    response: ModelResponse,
    endpoint: Endpoint,
    messages: Sequence[ModelMessage],
    tools: Sequence[ToolDefinition] = (),
) -> bool:
    if (response.provider_details or {}).get("finish_reason") == "model_context_window_exceeded":
        return True
    if endpoint.is_local and not (response.parts or response.usage.output_tokens or response.finish_reason == "error"):
        return True
    if not endpoint.is_self_hosted or (read := response.usage.input_tokens) < FEWEST_KEPT_TOKENS:
        return False
    text = _text_of(messages)
    characters = len(text) + sum(len(f"{tool.description}{json.dumps(tool.parameters_json_schema)}") for tool in tools)
    return (
        read < fewest_tokens(text) - MARGIN_TOKENS
        or (_is_where_ollama_cuts(read) and read < characters / 4)
        or _grew_too_little(response, messages)
    )


def fewest_tokens(text: str) -> int:
    """A low estimate. Tokenizers first split text into words, digits and punctuation, and seldom join those again."""
    return min(len(_PIECE.findall(text)), int(len(" ".join(text.split())) / MOST_CHARACTERS_IN_A_TOKEN))


def _is_where_ollama_cuts(tokens: int) -> bool:
    """It keeps a few leading tokens and half of the window, or all of it. Its default windows are powers of two."""
    return tokens >= 1024 and tokens - 2 ** (tokens.bit_length() - 1) <= 4


def _grew_too_little(response: ModelResponse, messages: Sequence[ModelMessage]) -> bool:
    """A conversation only grows, so the server must have read what it read last time and all that is new."""
    before, new = messages[-2] if len(messages) > 1 else None, messages[-1]
    if not isinstance(before, ModelResponse) or _tools_offered(before) != _tools_offered(response):
        return False
    thought = any(isinstance(part, ThinkingPart) for message in messages for part in message.parts)
    if thought and any(isinstance(part, UserPromptPart) for part in new.parts):
        return False  # Chat templates leave out the thinking that came before a user's message.
    growth = response.usage.input_tokens - before.usage.input_tokens
    # A server that does not count may report the same number each time.
    return growth != 0 and growth < fewest_tokens(_text_of([before, new], with_instructions=False)) - MARGIN_TOKENS


def note_tools_offered(response: ModelResponse, tools: Sequence[ToolDefinition], *, as_json: bool) -> None:
    """Tools take tokens, so two requests' counts compare only if the same tools were offered in the same way."""
    response.metadata = (response.metadata or {}) | {"tools_offered": [len(tools), as_json]}


def _tools_offered(response: ModelResponse) -> object:
    return (response.metadata or {}).get("tools_offered")


def _text_of(messages: Sequence[ModelMessage], *, with_instructions: bool = True) -> str:
    first = messages[0]
    texts = [first.instructions or ""] if with_instructions and isinstance(first, ModelRequest) else []
    for message in messages:
        if isinstance(message, ModelRequest):
            texts += [str(getattr(part, "content", "")) for part in message.parts]
        else:
            texts += [str(value) for call in message.tool_calls for value in call.args_as_dict().values()]
    return "\n".join(texts)
