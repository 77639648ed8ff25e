"""The most tokens that one reply may take, thinking included.

It starts below the model's maximum, because each call reserves the cost of a reply that long.
"""

from pydantic_ai.messages import ModelResponse, ThinkingPart

from autolab.climbs.models import Step
from autolab.research.llm.providers import Endpoint

MAX_OUTPUT_TOKENS = 16_000
"""The first limit of a model that does not think."""
MAX_LOCAL_OUTPUT_TOKENS = 8000
"""The first limit on a server of one's own, whose context window may be small."""
ASSUMED_MAXIMUM = 64_000
"""For a model whose profile gives none."""
LOWEST_LIMIT = 1000


def limit_of(step: Step, endpoint: Endpoint) -> int:
    chosen, known_maximum = step.climb.max_reply_tokens, endpoint.profile.get("anthropic_max_output_tokens")
    wanted = chosen or _first_limit(endpoint) * 2 ** step.state.get("doublings", 0)
    limit = min(wanted, step.state.get("reply_maximum") or known_maximum or chosen or ASSUMED_MAXIMUM)
    # Some local servers count the limit against the context window, so it halves whenever the prompt shrinks.
    return int(limit / 2 ** step.state.get("shrinks", 0)) if endpoint.is_local else int(limit)


def _first_limit(endpoint: Endpoint) -> int:
    if endpoint.is_self_hosted:
        return MAX_LOCAL_OUTPUT_TOKENS
    profile = endpoint.profile
    is_asked_to_think = endpoint.effort not in ("", "off") and profile.get("supports_thinking")
    thinks_anyway = profile.get("thinking_always_enabled") or profile.get("thinking_enabled_by_default")
    if is_asked_to_think and endpoint.effort in ("xhigh", "max"):
        return 4 * MAX_OUTPUT_TOKENS
    return 2 * MAX_OUTPUT_TOKENS if is_asked_to_think or thinks_anyway else MAX_OUTPUT_TOKENS


def doublings_needed_before(step: Step, model: str) -> int:
    """How often the latest step of this kind had to double its limit, so that this one does not pay to find out."""
    earlier = step.climb.steps.filter(kind=step.kind, state__model=model).exclude(pk=step.pk)
    state = earlier.values_list("state", flat=True).last() or {}
    return 0 if state.get("shrinks") else int(state.get("doublings", 0))


def double(step: Step, endpoint: Endpoint) -> bool:
    """Raise the limit. Returns False if a person chose it, or it is already the model's maximum."""
    before, doublings = limit_of(step, endpoint), step.state.get("doublings", 0)
    step.state["doublings"] = doublings + 1
    if limit_of(step, endpoint) > before:
        return True
    step.state["doublings"] = doublings
    return False


def halve(step: Step, endpoint: Endpoint) -> bool:
    """Lower a limit that the provider rejected. Returns False if it is too low to be the real problem."""
    half = limit_of(step, endpoint) // 2
    if half >= LOWEST_LIMIT:
        step.state["reply_maximum"] = half
    return half >= LOWEST_LIMIT


def was_spent_thinking(response: ModelResponse, limit: int) -> bool:
    """Whether the reply was cut off with at least half of the limit gone on thinking, which is often not shown."""
    written = len(response.text or "") + sum(len(call.args_as_json_str()) for call in response.tool_calls)
    shown = sum(len(part.content) for part in response.parts if isinstance(part, ThinkingPart))
    usage = response.usage
    thinking_tokens = usage.output_reasoning_tokens or max(usage.output_tokens - written / 2, shown / 4)
    return response.finish_reason == "length" and thinking_tokens >= limit / 2
