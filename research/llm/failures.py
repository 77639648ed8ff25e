"""Turning a provider's error into what the step does: shrink its prompt, retry, adapt, alert a person or give up."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import ValidationError
from pydantic_ai import exceptions

from autolab.climbs.models import Climb
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.research.llm.providers import Endpoint, Quirk
from autolab.research.llm.refusals import ModelRefusal, is_policy_error

MAX_BACKOFF_S = 120
MAX_WAIT_S = 3600
MAX_REQUESTED_RETRIES = 8
TIMEOUT_STATUSES = (408, 504, 524)
_TOO_LONG = re.compile(
    r"exceed_context_size|request.too.large|maximum context length|max_model_len|max_new_tokens` must be"
    r"|(longer|greater) than the .{0,12}(context|model) length|exceeds? .{0,20}context (length|size|window|limit)"
    r"|context (the )?overflow"
    r"|no user query found"  # Ollama has dropped the task, and the model's chat template noticed.
    r"|of type 'reasoning'|signature`? in `?thinking",  # A history that is no longer accepted. A restart fixes it too.
    re.I,
)
_LIMIT_TOO_HIGH = re.compile(
    r"max(imum |_completion_|_?output_?|_)tokens.{0,60}(too large|exceeds|less than|(valid|supported) range|> \d)", re.I
)
_QUIRKS = {
    Quirk.MAX_COMPLETION_TOKENS: re.compile(r"max_completion_tokens"),
    Quirk.NO_SYSTEM_ROLE: re.compile(r"not support '?system|system role (is )?not supported", re.I),
    Quirk.NO_TOOLS: re.compile(
        r"support tool|tools? .*(not supported|unsupported|requires? --)|unsupported param: tools", re.I
    ),
}
_WHEN_FIXED = "Run `autolab start` once that is fixed."
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class TooLong(Exception):
    """The conversation is more than the model can take."""

    def __init__(
        self, how: str = "for the model's context window", advice: str = "", *, may_be_outage: bool = False
    ) -> None:
        """With `advice`, the cause is the model's server, and a person can fix it."""
        self.how, self.advice, self.may_be_outage = how, advice, may_be_outage


class LimitTooHigh(Exception):
    """The reply limit is above the model's maximum."""


class NewQuirk(Exception):
    def __init__(self, quirk: Quirk) -> None:
        self.quirk = quirk


def classify_error(
    error: Exception, endpoint: Endpoint, state: dict[str, Any], *, had_begun: bool = False
) -> Exception:
    """`had_begun` says that part of the reply had arrived."""
    message = _error_message(error, endpoint)
    if is_policy_error(error):
        return ModelRefusal(endpoint, message)
    if change := _change_needed(error, endpoint):
        return change
    was_cut_off = had_begun and isinstance(error, exceptions.ModelConnectionError)
    if (was_cut_off or _status_of(error) in TIMEOUT_STATUSES) and _keeps_timing_out(error, state):
        how = f"for {endpoint}, whose server or gateway keeps cutting the request off"
        advice = "Check that the model is running, and raise the gateway's time limit"
        # A gateway also times out while the server behind it is down. A reply that had begun rules that out.
        return TooLong(how, advice, may_be_outage=not had_begun)
    if isinstance(error, exceptions.ModelQuotaExceededError) and _is_daily_quota(error):
        return _until_midnight_pacific(endpoint)
    is_retry_requested = _should_retry(error) and state.get("outages", 0) < MAX_REQUESTED_RETRIES
    if not is_retry_requested and (lasting := _lasting_failure(error, endpoint)):
        return lasting
    state["outages"] = state.get("outages", 0) + 1
    delay_s = min(_wait_s(error), MAX_WAIT_S) or min(2 ** state["outages"], MAX_BACKOFF_S)
    return Postponed(f"{endpoint} is unavailable: {message}. Trying again after {delay_s:.0f} s.", delay_s)


def _change_needed(error: Exception, endpoint: Endpoint) -> Exception | None:
    """How the request must change, if it would only fail again as it is."""
    body, status = str(getattr(error, "body", "")), _status_of(error)
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413 or _TOO_LONG.search(body):
        return TooLong()
    # Retrying the same prompt would time out again, and might be billed each time, so shrink it instead.
    if isinstance(error, exceptions.ModelTimeoutError | exceptions.ModelRequestTimeout) and may_be_billed(error):
        return TooLong(f"for {endpoint} to answer in time")
    if status in (400, 422) and _LIMIT_TOO_HIGH.search(body):
        return LimitTooHigh(f"{endpoint} rejected the request: {_error_message(error, endpoint)}.")
    for quirk, sign in _QUIRKS.items():
        if endpoint.is_local and quirk not in endpoint.quirks and sign.search(body):
            return NewQuirk(quirk)
    return None


def _keeps_timing_out(error: Exception, state: dict[str, Any]) -> bool:
    """One timeout may be chance, so the request is tried once more, as a stream. After a second, it must shrink."""
    state["quirks"] = sorted({*state.get("quirks", []), Quirk.GATEWAY_TIMEOUT} - {Quirk.NO_STREAM})
    state["timeouts"] = state.get("timeouts", 0) + 1
    return bool(state["timeouts"] % 2 == 0 or _should_retry(error) is False)


def _lasting_failure(error: Exception, endpoint: Endpoint) -> Exception | None:
    """What an error leads to if waiting will not help."""
    status, message = _status_of(error), _error_message(error, endpoint)
    if isinstance(error, exceptions.ModelAuthenticationError) or status == 401:
        return _needs_help(_sign_in_problem(endpoint, message))
    # A 402 with a retry time means too many concurrent calls, not an empty balance.
    is_busy = status == 402 and _wait_s(error)
    if getattr(error, "provider_error_code", None) == "ServiceQuotaExceededException":
        return None  # Bedrock's quotas are rate limits, and have nothing to do with credit.
    if (isinstance(error, exceptions.ModelQuotaExceededError) or status == 402) and not is_busy:
        return _needs_help(
            f"The account for {endpoint} is out of credit: {message}. Top it up, then run `autolab start`."
        )
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        return _needs_help(f"{endpoint} was not found: {message}. Name another with `autolab settings --model`.")
    rejection = f"{endpoint} rejected the request: {message}."
    if isinstance(error, exceptions.ModelRequestRejectedError) and status != 402:
        if endpoint.effort and re.search(r"effort|think|reasoning", message, re.I):
            return _needs_help(f"{rejection} Choose another level with `autolab settings --reasoning-effort`.")
        return GaveUp(rejection)
    if _should_retry(error) is not False:
        return None
    if status in (402, 429, 503, 529):  # These are not about this request, so every other step would fail too.
        return _needs_help(f"{endpoint} is unavailable, and asks not to be retried: {message}. {_WHEN_FIXED}")
    return GaveUp(rejection)


def _sign_in_problem(endpoint: Endpoint, message: str) -> str:
    add_key = f"`autolab keys add {endpoint.provider}`"
    if endpoint.key or endpoint.is_local:
        return f"{endpoint} refused the key: {message}. Give it another with {add_key}."
    advice = f"Sign in to that cloud on the server's machine and start the server again, or run {add_key}."
    return f"The server could not sign in for {endpoint}: {message}. {advice}"


def _is_daily_quota(error: exceptions.ModelAPIError) -> bool:
    """Gemini names the quota. One of 0, for a model outside the free tier, never reopens."""
    return "PerDay" in str(error.body) and not re.search(r"limit: 0\b", str(error.body))


def _until_midnight_pacific(endpoint: Endpoint) -> Postponed:
    """The step also tries each hour until then, in case a person has raised the quota."""
    now, pacific = timezone.now(), ZoneInfo("America/Los_Angeles")
    reopens = datetime.combine(now.astimezone(pacific).date() + timedelta(days=1), time(), pacific).astimezone(UTC)
    delay_s = min((reopens - now).total_seconds() + 60, MAX_WAIT_S)
    return Postponed(f"{endpoint} has used its daily quota, which reopens at {reopens:%H:%M} UTC.", delay_s)


def _should_retry(error: Exception) -> bool | None:
    """The provider's `x-should-retry` header, if it sent one."""
    return error.provider_retry_hint if isinstance(error, exceptions.ModelHTTPError) else None


def _wait_s(error: Exception) -> float:
    return getattr(error, "retry_after", None) or _rate_limit_reset_s(getattr(error, "headers", None) or {})


def cannot_stream(error: Exception) -> bool:
    """Whether the server refused to stream, or its stream ended early. A request without streaming may still work."""
    if isinstance(error, ValidationError):  # A chunk of a kind that pydantic-ai does not know.
        return True
    message = re.sub(r"https?://\S+", "", str(getattr(error, "body", None) or error))  # Bedrock's URL says "stream".
    return bool(re.search(r"\bstream", message, re.I)) and _status_of(error) in (None, 400, 403, 405, 422, 500, 501)


def _needs_help(reason: str) -> Postponed:
    return Postponed(reason, trouble=Climb.Trouble.MODEL)


def may_be_billed(error: Exception) -> bool:
    """A connection failure or an HTTP error is free. A request that was sent and never answered may be billed."""
    was_sent = getattr(error, "phase", None) not in ("pool", "connect")
    return was_sent and _status_of(error) is None and not isinstance(error, exceptions.ModelRequestRejectedError)


def is_unreadable_call(error: Exception) -> bool:
    """llama.cpp and Ollama report a call that they cannot parse as their own error. It is the model's mistake."""
    status = _status_of(error)
    is_servers_error = status == 500 or (status is None and getattr(error, "in_stream", False))
    return is_servers_error and bool(re.search(r"pars(e|ing)|does not match the expected", str(error), re.I))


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
        body = next(filter(None, map(body.get, ("message", "error", "Message", "Error"))), None)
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
