"""Recognizing that a provider refused to answer, in a reply or in an error, and finding its reason."""

import re

from pydantic_ai.messages import ModelResponse

from autolab.climbs.billing.actions.refusals import record_refusal
from autolab.climbs.models import Climb, Step
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.research.llm.providers import Endpoint

_POLICY_ERROR = re.compile(
    r"invalid_prompt|content_filter|policy_violation|(bio|cyber)_policy|content filtering policy|requires moderation"
)


class ModelRefusal(GaveUp):
    """Nothing in a refused reply is used, and the request is not repeated: it would be refused and billed again."""

    def __init__(self, endpoint: Endpoint, reason: str) -> None:
        super().__init__(f"{endpoint} refused to answer: {reason}.")


def is_policy_error(error: Exception) -> bool:
    return bool(_POLICY_ERROR.search(str(getattr(error, "body", ""))))


def reason_in(response: ModelResponse) -> str:
    """Why the provider refused, as fully as it says. Empty if it did not refuse."""
    details = response.provider_details or {}
    # Bedrock and OpenRouter pass on Claude's own stop reason.
    if response.finish_reason != "content_filter" and details.get("finish_reason") != "refusal":
        return ""
    words = " ".join(str(details.get("refusal") or details.get("block_reason_message") or "").split())
    azure_results = [details.get("content_filter_result") or {}]
    azure_results += [entry.get("content_filter_results") or {} for entry in details.get("content_filters") or []]
    filtered = [name for results in azure_results for name, result in results.items() if result.get("filtered")]
    category = ", ".join(filtered) or details.get("refusal_category") or details.get("block_reason")
    if not (words or category):
        return f"it gave no reason but {details.get('finish_reason', 'content_filter')}"
    words = words[:300].rstrip(".") or "its filter stopped the request"
    return f"{words} ({category})" if category else words


def consequence(step: Step, refusal: ModelRefusal) -> GaveUp | Postponed:
    """The step fails. But if the agent keeps being refused, the step waits, and the climb asks for help."""
    model = step.state["model"]
    # A chat may be private, and neither it nor deep research should stop the experiments.
    if step.kind in Step.THINKING and record_refusal(step, model, str(refusal)):
        command = "autolab settings --model" if model == step.climb.model_name else "autolab settings"
        advice = f"Name another model with `{command}`, or run `autolab start` to go on with this one."
        return Postponed(f"{refusal} It also refused a recent request. {advice}", trouble=Climb.Trouble.MODEL)
    return refusal
