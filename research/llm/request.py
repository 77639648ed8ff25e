"""One request to the model: reserving its cost, making it, and recording what it really cost."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from decimal import Decimal

from django.conf import settings
from pydantic import ValidationError
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from autolab.climbs.billing.actions import spending
from autolab.climbs.core.connections import release_connection
from autolab.climbs.models import Climb, ModelCall, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.common.errors import Refused
from autolab.research.llm import failures, json_calls, pricing, refusals, reply_limit, truncation
from autolab.research.llm.last_turn import Turn, last_turn
from autolab.research.llm.providers import Endpoint, Quirk, endpoint_for
from autolab.research.llm.streaming import Stream

_unmetered_streams: set[tuple[str, str]] = set()
"""Servers whose streams report no token usage. This process stops streaming from them, unless a gateway needs it."""


def model_for(climb: Climb, *, is_small: bool, kind: str = "") -> str:
    """A climb with its own model never uses the server's small model, since it may have chosen that for privacy."""
    choices = (
        is_small and climb.small_model,
        kind in (Step.Kind.ANALYZE, Step.Kind.SUMMARIZE) and climb.analysis_model,
        is_small and not climb.model and str(settings.SMALL_MODEL),
    )
    return next((model for model in choices if model), climb.model_name)


def endpoint_of(step: Step) -> Endpoint:
    """The reasoning effort is for the climb's main model only, since the others were named to save money."""
    climb, model = step.climb, step.state["model"]
    try:
        endpoint = endpoint_for(climb, model, step.state["quirks"])
    except Refused as error:
        raise Postponed(str(error), trouble=Climb.Trouble.MODEL) from error
    return replace(endpoint, effort=climb.reasoning_effort) if model == climb.model_name else endpoint


def ask(
    step: Step,
    messages: Sequence[ModelMessage],
    tools: list[ToolDefinition],
    *,
    may_use_words: bool,
    on_draft: Callable[[str], None] | None = None,
    finishing: list[str] | None = None,
) -> ModelResponse:
    """On a step's last turn, `finishing` names the tools that are allowed. Raises TooLong, Postponed or GaveUp."""
    allowed = [tool for tool in tools if finishing is None or tool.name in finishing]

    def ask_once(endpoint: Endpoint) -> ModelResponse:
        as_json = endpoint.is_local and Quirk.NO_TOOLS in endpoint.quirks
        if as_json:
            turn = Turn(*json_calls.request_for(messages, allowed, may_use_words=may_use_words))
            response = json_calls.with_calls(_pay_and_ask(step, endpoint, turn))
        elif finishing is None:
            turn = Turn(messages, ModelRequestParameters(function_tools=tools))
            response = _pay_and_ask(step, endpoint, turn, on_draft)
        else:
            response = _pay_and_ask(step, endpoint, last_turn(endpoint, messages, tools, allowed), on_draft)
        truncation.note_tools_offered(response, allowed, as_json=as_json)
        if truncation.overflowed_silently(response, endpoint, messages, allowed):
            raise failures.TooLong(advice=truncation.ADVICE if endpoint.is_self_hosted else "")
        return response

    return _adapting(step, ask_once)


def _adapting(step: Step, ask_once: Callable[[Endpoint], ModelResponse]) -> ModelResponse:
    """Ask again for as long as the answer shows that the request's form or its reply limit must change."""
    while True:
        endpoint = endpoint_of(step)
        try:
            response = ask_once(endpoint)
        except failures.NewQuirk as found:
            step.state["quirks"].append(found.quirk)
        except failures.LimitTooHigh as rejection:
            if not reply_limit.halve(step, endpoint):
                raise GaveUp(str(rejection)) from rejection
        except refusals.ModelRefusal as refusal:
            raise refusals.consequence(step, refusal) from None
        else:
            if not _raised_limit_for_thinking(step, endpoint, response):
                return response


def _raised_limit_for_thinking(step: Step, endpoint: Endpoint, response: ModelResponse) -> bool:
    limit = reply_limit.limit_of(step, endpoint)
    if not (reply_limit.was_spent_thinking(response, limit) and reply_limit.double(step, endpoint)):
        return False
    steps.save_progress(step)
    return True


def _may_stream(endpoint: Endpoint) -> bool:
    is_metered = (settings.MODEL_URL, str(endpoint)) not in _unmetered_streams
    return Quirk.NO_STREAM not in endpoint.quirks and (is_metered or Quirk.GATEWAY_TIMEOUT in endpoint.quirks)


def _pay_and_ask(
    step: Step, endpoint: Endpoint, turn: Turn, on_draft: Callable[[str], None] | None = None
) -> ModelResponse:
    limit = reply_limit.limit_of(step, endpoint)
    sent = ModelMessagesTypeAdapter.dump_json(list(turn.messages))
    sent += json.dumps(asdict(turn.parameters), default=str).encode()
    call = spending.reserve(step, str(endpoint), pricing.worst_case_usd(endpoint, len(sent), limit))
    stream = Stream(on_draft) if _may_stream(endpoint) else None
    release_connection()
    try:
        response = _request(endpoint, turn, limit, stream)
    except (exceptions.AgentRunError, json.JSONDecodeError, ValidationError) as error:
        had_begun = stream is not None and stream.has_begun
        spending.settle(call, call.cost_usd if had_begun or failures.may_be_billed(error) else Decimal(0))
        if failures.is_unreadable_call(error):
            return ModelResponse([], finish_reason="error", provider_details={"finish_reason": "malformed_tool_use"})
        if stream and failures.cannot_stream(error):
            raise failures.NewQuirk(Quirk.NO_STREAM) from error
        raise failures.classify_error(error, endpoint, step.state, had_begun=had_begun) from error
    _record_cost(call, endpoint, response, was_streamed=stream is not None)
    for count in ("outages", "timeouts"):
        step.state.pop(count, None)
    if reason := refusals.reason_in(response):
        raise refusals.ModelRefusal(endpoint, reason)
    return response


def _record_cost(call: ModelCall, endpoint: Endpoint, response: ModelResponse, *, was_streamed: bool) -> None:
    """Record the call's real cost. If the server reports no usage, the reserved worst-case cost is charged."""
    tokens = pricing.tokens_of(response)
    was_never_read = response.finish_reason == "content_filter" and not response.parts  # As when Azure blocks a prompt.
    is_metered = tokens["input_tokens"] or was_never_read
    spending.settle(call, pricing.charged_usd(endpoint, response) if is_metered else call.cost_usd, **tokens)
    if was_streamed and response.parts and not is_metered:
        _unmetered_streams.add((settings.MODEL_URL, str(endpoint)))


def _request(endpoint: Endpoint, turn: Turn, limit: int, stream: Stream | None) -> ModelResponse:
    if stream:
        return stream.request(endpoint, turn.messages, turn.parameters, limit, turn.tool_choice)
    return asyncio.run(_request_whole_reply(endpoint, turn, limit))


async def _request_whole_reply(endpoint: Endpoint, turn: Turn, limit: int) -> ModelResponse:
    async with endpoint.connect() as model:
        return await model_request(
            model,
            turn.messages,
            model_settings=endpoint.request_settings(limit, turn.tool_choice),
            model_request_parameters=turn.parameters,
            instrument=False,
        )
