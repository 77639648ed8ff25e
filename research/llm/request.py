"""One request to the model: reserving its cost, making it, and recording what it really cost."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from decimal import Decimal

from django.conf import settings
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse, TextPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from autolab.climbs.billing.actions import spending
from autolab.climbs.core.connections import release_connection
from autolab.climbs.models import Climb, ModelCall, Step
from autolab.climbs.steps.errors import Postponed
from autolab.common.errors import Refused
from autolab.research.llm import failures, json_calls, pricing
from autolab.research.llm.providers import Endpoint, Quirk, endpoint_for
from autolab.research.llm.streaming import Stream

MAX_OUTPUT_TOKENS = 16_000
MAX_LOCAL_OUTPUT_TOKENS = 8000
_unmetered_streams: set[tuple[str, str]] = set()
"""Servers whose streams report no token usage. This process stops streaming from them."""


def model_for(climb: Climb, *, is_small: bool) -> str:
    """A climb with its own model never uses the server's small model, since it may have chosen that for privacy."""
    small = climb.small_model or ("" if climb.model else str(settings.SMALL_MODEL))
    return small if is_small and small else climb.model_name


def ask(
    step: Step,
    messages: Sequence[ModelMessage],
    tools: list[ToolDefinition],
    *,
    may_use_words: bool,
    on_draft: Callable[[str], None] | None = None,
) -> ModelResponse:
    """Raises TooLong, Postponed or GaveUp."""
    while True:
        try:
            endpoint = endpoint_for(step.climb, step.state["model"], step.state["quirks"])
        except Refused as error:
            raise Postponed(str(error), trouble=Climb.Trouble.MODEL) from error
        try:
            if not (endpoint.is_local and Quirk.NO_TOOLS in endpoint.quirks):
                stream = Stream(on_draft) if on_draft and _may_stream(endpoint) else None
                return _pay_and_ask(step, endpoint, messages, ModelRequestParameters(function_tools=tools), stream)
            as_text, parameters = json_calls.request_for(messages, tools, may_use_words=may_use_words)
            return json_calls.with_calls(_pay_and_ask(step, endpoint, as_text, parameters))
        except failures.NewQuirk as found:
            step.state["quirks"].append(found.quirk)


def _may_stream(endpoint: Endpoint) -> bool:
    return Quirk.NO_STREAM not in endpoint.quirks and (settings.MODEL_URL, str(endpoint)) not in _unmetered_streams


def _pay_and_ask(
    step: Step,
    endpoint: Endpoint,
    messages: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    stream: Stream | None = None,
) -> ModelResponse:
    limit = _output_limit(step, endpoint)
    sent = ModelMessagesTypeAdapter.dump_json(list(messages)) + json.dumps(asdict(parameters), default=str).encode()
    call = spending.reserve(step, str(endpoint), pricing.worst_case_usd(endpoint, len(sent), limit))
    request = (endpoint, messages, parameters, limit)
    release_connection()
    try:
        response = stream.request(*request) if stream else asyncio.run(_request(*request))
    except (exceptions.AgentRunError, json.JSONDecodeError) as error:
        is_billed = failures.may_be_billed(error) or (stream and stream.has_begun)
        spending.settle(call, call.cost_usd if is_billed else Decimal(0))
        if failures.is_unreadable_call(error):
            return ModelResponse([TextPart("(a tool call that could not be read)")])
        if stream and failures.cannot_stream(error):
            raise failures.NewQuirk(Quirk.NO_STREAM) from error
        raise failures.classify_error(error, endpoint, step.state) from error
    _record_cost(call, endpoint, response, was_streamed=stream is not None)
    step.state.pop("outages", None)
    if failures.overflowed_silently(response, endpoint, messages):
        raise failures.TooLong
    return response


def _output_limit(step: Step, endpoint: Endpoint) -> int:
    """Some local servers count this limit against the context window, so it halves whenever the prompt shrinks."""
    return int(MAX_LOCAL_OUTPUT_TOKENS / 2 ** step.state.get("shrinks", 0)) if endpoint.is_local else MAX_OUTPUT_TOKENS


def _record_cost(call: ModelCall, endpoint: Endpoint, response: ModelResponse, *, was_streamed: bool) -> None:
    """Record the call's real cost. If the server reports no usage, the reserved worst-case cost is charged."""
    tokens = pricing.tokens_of(response)
    spending.settle(
        call, pricing.charged_usd(endpoint, response) if tokens["input_tokens"] else call.cost_usd, **tokens
    )
    if was_streamed and not tokens["input_tokens"]:
        _unmetered_streams.add((settings.MODEL_URL, str(endpoint)))


async def _request(
    endpoint: Endpoint, messages: Sequence[ModelMessage], parameters: ModelRequestParameters, limit: int
) -> ModelResponse:
    async with endpoint.connect() as model:
        return await model_request(
            model, messages, model_settings={"max_tokens": limit}, model_request_parameters=parameters, instrument=False
        )
