"""One request to the model: making it, recording its cost, and saying what a failure means for the step."""

import asyncio
import json
from collections.abc import Sequence
from decimal import Decimal

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from autolab.climbs.actions import steps
from autolab.climbs.actions.setbacks import GaveUp, Postponed
from autolab.climbs.models import Climb, Step
from autolab.common.errors import Refused
from autolab.research.llm.providers import Endpoint, configured_endpoint

MAX_OUTPUT_TOKENS = 16_000
MAX_BACKOFF_S = 120
MAX_RETRY_AFTER_S = 3600


class TooLong(Exception):
    """The conversation does not fit the model's context window."""


def ask(step: Step, messages: Sequence[ModelMessage], tools: list[ToolDefinition]) -> ModelResponse:
    try:
        endpoint = configured_endpoint()
    except Refused as error:
        raise Postponed(str(error), trouble=Climb.Trouble.MODEL) from error
    try:
        response = asyncio.run(_request(endpoint, messages, tools))
    except (exceptions.AgentRunError, json.JSONDecodeError) as error:
        raise _meaning_of(error, endpoint, step) from error
    step.state.pop("outages", None)
    _record(step, endpoint, response)
    return response


async def _request(endpoint: Endpoint, messages: Sequence[ModelMessage], tools: list[ToolDefinition]) -> ModelResponse:
    async with endpoint.connect() as model:
        return await model_request(
            model,
            messages,
            # A local server's window may be smaller than any limit that we could name.
            model_settings={} if endpoint.provider == "local" else {"max_tokens": MAX_OUTPUT_TOKENS},
            model_request_parameters=ModelRequestParameters(function_tools=tools),
            instrument=False,
        )


def _record(step: Step, endpoint: Endpoint, response: ModelResponse) -> None:
    cost_usd: Decimal | None
    try:
        cost_usd = response.cost().total_price
    except (LookupError, AssertionError, ValueError):
        cost_usd = None
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    steps.record_call(step, str(endpoint), cost_usd, **{name: getattr(response.usage, name) for name in names})


def _meaning_of(error: Exception, endpoint: Endpoint, step: Step) -> Exception:
    said = _words_of(error).replace(endpoint.key, "[key]") if endpoint.key else _words_of(error)
    match error:
        case exceptions.ModelContextWindowExceededError():
            return TooLong()
        case exceptions.ModelAuthenticationError():
            return _needs_help(f"{endpoint} refused the key: {said}", "Restart the server with a valid key")
        case exceptions.ModelQuotaExceededError():
            return _needs_help(f"The account for {endpoint} is out of credit: {said}", "Top it up")
        case exceptions.ModelNotFoundError():
            return _needs_help(f"{endpoint} was not found: {said}", "Restart the server with the right AUTOLAB_MODEL")
        case exceptions.ModelRequestRejectedError() | exceptions.ContentFilterError():
            return GaveUp(f"{endpoint} rejected the request: {said}.")
    return _outage(step, f"{endpoint} is unavailable: {said}", getattr(error, "retry_after", None))


def _needs_help(problem: str, way_out: str) -> Postponed:
    return Postponed(f"{problem}. {way_out}, then run `autolab start`.", trouble=Climb.Trouble.MODEL)


def _outage(step: Step, problem: str, retry_after_s: float | None) -> Postponed:
    outages = step.state["outages"] = step.state.get("outages", 0) + 1
    delay_s = min(retry_after_s, MAX_RETRY_AFTER_S) if retry_after_s else min(2**outages, MAX_BACKOFF_S)
    return Postponed(f"{problem}. Trying again in {delay_s:.0f} s.", delay_s)


def _words_of(error: Exception) -> str:
    """The provider's own message, wherever in the body it put that."""
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    return " ".join(str(body or error).split())[:300].rstrip(".")
