"""Turning a provider's error into what the step does: shrink its prompt, retry, adapt, alert a person or give up."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone
from pydantic_ai import exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse

from autolab.climbs.models import Climb
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.research.llm.providers import Endpoint, Quirk

MAX_BACKOFF_S = 120
MAX_WAIT_S = 3600
MOST_CHARACTERS_IN_A_TOKEN = 8
# Also matches a history that the provider no longer accepts, since restarting the conversation fixes both.
_TOO_LONG = re.compile(
    r"exceed_context_size|request.too.large|maximum context length|of type 'reasoning'|signature`? in `?thinking", re.I
)
_QUIRKS = {
    Quirk.MAX_COMPLETION_TOKENS: re.compile(r"max_completion_tokens"),
    Quirk.NO_SYSTEM_ROLE: re.compile(r"not support '?system|system role (is )?not supported", re.I),
    Quirk.NO_TOOLS: re.compile(
        r"support tool|tools? .*(not supported|unsupported|requires? --)|unsupported param: tools", re.I
    ),
}
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class TooLong(Exception):
    """The conversation is more than the model can take."""

    def __init__(self, how: str = "for the model's context window") -> None:
        self.how = how


class NewQuirk(Exception):
    def __init__(self, quirk: Quirk) -> None:
        self.quirk = quirk


def classify_error(error: Exception, endpoint: Endpoint, state: dict[str, Any]) -> Exception:
    body, status = str(getattr(error, "body", "")), _status_of(error)
    message = _error_message(error, endpoint)
    wait_s = getattr(error, "retry_after", None) or _rate_limit_reset_s(getattr(error, "headers", None) or {})
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413 or _TOO_LONG.search(body):
        return TooLong()
    # Retrying the same prompt would time out again, and might be billed each time, so shrink it instead.
    if isinstance(error, exceptions.ModelTimeoutError) and may_be_billed(error):
        return TooLong(f"for {endpoint} to answer in time")
    for quirk, sign in _QUIRKS.items():
        if endpoint.is_local and quirk not in endpoint.quirks and sign.search(body):
            return NewQuirk(quirk)
    if isinstance(error, exceptions.ModelAuthenticationError) or status == 401:
        return _needs_help(
            f"{endpoint} refused the key: {message}. Give it another with `autolab keys add {endpoint.provider}`."
        )
    # A 402 with a retry time means too many concurrent calls, not an empty balance.
    if (isinstance(error, exceptions.ModelQuotaExceededError) or status == 402) and not (status == 402 and wait_s):
        return _needs_help(
            f"The account for {endpoint} is out of credit: {message}. Top it up, then run `autolab start`."
        )
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        return _needs_help(f"{endpoint} was not found: {message}. Name another with `autolab settings --model`.")
    if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.ContentFilterError) and status != 402:
        return GaveUp(f"{endpoint} rejected the request: {message}.")
    state["outages"] = state.get("outages", 0) + 1
    delay_s = min(wait_s, MAX_WAIT_S) if wait_s else min(2 ** state["outages"], MAX_BACKOFF_S)
    return Postponed(f"{endpoint} is unavailable: {message}. Trying again after {delay_s:.0f} s.", delay_s)


def cannot_stream(error: Exception) -> bool:
    """Whether the server refused to stream, or its stream ended early. A request without streaming may still work."""
    message = str(getattr(error, "body", None) or error)
    return bool(re.search(r"\bstream", message, re.I)) and _status_of(error) in (None, 400, 403, 405, 422, 500, 501)


def _needs_help(reason: str) -> Postponed:
    return Postponed(reason, trouble=Climb.Trouble.MODEL)


def may_be_billed(error: Exception) -> bool:
    """A connection failure or an HTTP error is free. A request that was sent and never answered may be billed."""
    return getattr(error, "phase", None) not in ("pool", "connect") and _status_of(error) is None


def is_unreadable_call(error: Exception) -> bool:
    """llama.cpp answers 500 when its model writes a call that it cannot parse. That is the model's mistake."""
    return _status_of(error) == 500 and bool(re.search(r"pars(e|ing)|does not match the expected", str(error), re.I))


def overflowed_silently(response: ModelResponse, endpoint: Endpoint, messages: Sequence[ModelMessage]) -> bool:
    """Detect a context overflow with no error: Ollama truncates the prompt, and LM Studio sends an empty reply."""
    if (response.provider_details or {}).get("finish_reason") == "model_context_window_exceeded":
        return True
    if not endpoint.is_local:
        return False
    contents = (
        str(getattr(part, "content", ""))
        for message in messages
        for part in message.parts
        if part.part_kind != "thinking"
    )
    characters = sum(len(" ".join(content.split())) for content in contents)
    was_cut = 0 < response.usage.input_tokens < characters / MOST_CHARACTERS_IN_A_TOKEN - 1000
    return was_cut or not (response.parts or response.usage.output_tokens)


def _status_of(error: Exception) -> int | None:
    """OpenRouter can put an error, with its status, inside a 200."""
    body = getattr(error, "body", None)
    inner = body.get("error") if isinstance(body, dict) else None
    code = getattr(error, "status_code", None) or (inner.get("code") if isinstance(inner, dict) else None)
    return code if isinstance(code, int) else None


def _error_message(error: Exception, endpoint: Endpoint) -> str:
    """The provider's own message, wherever in the body it put that."""
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    words = " ".join(str(body or error).split())
    return (words.replace(endpoint.key, "[key]") if endpoint.key else words)[:300].rstrip(".")


def _rate_limit_reset_s(headers: Mapping[str, str]) -> float:
    """The longest wait among the rate limits that are used up."""
    named = {name.lower(): value for name, value in headers.items() if "ratelimit" in name.lower()}
    spent = (name for name in named if "reset" in name and named.get(name.replace("reset", "remaining"), "0") == "0")
    return max((_seconds_until(named[name]) for name in spent), default=0)


def _seconds_until(reset: str) -> float:
    """Anthropic gives a time, and OpenAI a duration such as 6m0s."""
    try:
        return max(0, (datetime.fromisoformat(reset) - timezone.now()).total_seconds())
    except (ValueError, TypeError):
        return sum(float(number) * _UNITS_S[unit] for number, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", reset))
