"""Asking the model one short question, to see that its address, its key and its name are right."""

import asyncio
import json
from typing import TYPE_CHECKING

from django.conf import settings

from autolab.climbs.billing.actions import spending
from autolab.climbs.billing.queries import allowances
from autolab.climbs.fleet.queries import agent_sessions
from autolab.climbs.models import Climb, ModelCall
from autolab.climbs.steps.errors import Postponed
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.findings import Finding
from autolab.common.keys import agent_in
from autolab.common.protocol import SessionEnding
from autolab.research.llm.providers import Endpoint, endpoint_for

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse

TIMEOUT_S = 25
MAX_TOKENS = 16
_NO_MODEL = "Set AUTOLAB_MODEL and its provider's key where the server starts, or run `autolab settings --model`."


def check_models(climb: Climb) -> list[Finding]:
    """For the server's own models, give a blank climb."""
    if not climb.model_name:
        return [Finding.off("model", "None is set, so only submitted code and the tuner's trials run.", _NO_MODEL)]
    if any(allowance.left_usd <= 0 for allowance in allowances(climb, climb.owner)):
        return [Finding.off("model", "It was not asked, since no money is left for it.", "See `autolab status`.")]
    small = climb.small_model or ("" if climb.model else settings.SMALL_MODEL)
    models = {"model": climb.model_name, "small model": small, "analysis model": climb.analysis_model}
    return [_check(name, model, climb) for name, model in models.items() if model]


def _check(name: str, model: str, climb: Climb) -> Finding:
    from pydantic_ai.exceptions import AgentRunError

    if agent := agent_in(model):
        return _check_agent(name, agent, climb)
    try:
        endpoint = endpoint_for(climb, model, [])
    except Refused as error:
        return Finding.failed(name, f"{model} is not set up.", str(error))
    try:
        _record_cost(endpoint, climb, asyncio.run(asyncio.wait_for(_ask(endpoint), TIMEOUT_S)))
    except TimeoutError:
        return Finding.failed(name, f"{model} did not answer within {TIMEOUT_S} s.", _where_to_look(endpoint))
    except (AgentRunError, json.JSONDecodeError) as error:
        return _refusal(name, endpoint, error)
    return Finding.ok(name, f"{model} answers.")


def _check_agent(name: str, agent: str, climb: Climb) -> Finding:
    """A coding agent is on a node, so the server can only say what it knows of it."""
    try_it = f"`autolab doctor --agent {agent}` on its machine tries it."
    if not Climb.objects.filter(pk=climb.pk).exists():
        return Finding.off(name, f"It is the agent {agent}, which each climb's own nodes offer.", try_it)
    if not (nodes := agent_sessions.nodes_offering(climb, agent)):
        problem, _, advice = agent_sessions.why_not_offered(climb, agent).partition(". Run")
        return Finding.failed(name, f"{problem}.", f"Run{advice}")
    last = climb.agent_sessions.filter(agent=agent, node__in=nodes).exclude(ending="").order_by("ended_at").last()
    if last and last.ending not in (SessionEnding.DONE, SessionEnding.STOPPED):
        return Finding.failed(name, f"Its last session did not end well. {last.outcome}", try_it)
    return Finding.ok(name, f"The agent {agent} is offered by {some([node.name for node in nodes])}.")


async def _ask(endpoint: Endpoint) -> "ModelResponse":
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest

    question = [ModelRequest.user_text_prompt("Reply with the word: ready")]
    async with endpoint.connect() as model:
        return await model_request(model, question, model_settings={"max_tokens": MAX_TOKENS}, instrument=False)


def _record_cost(endpoint: Endpoint, climb: Climb, response: "ModelResponse") -> None:
    from autolab.research.llm import pricing

    tokens = pricing.tokens_of(response)
    saved = Climb.objects.filter(pk=climb.pk).first()
    call = ModelCall.objects.create(payer=climb.owner, climb=saved, attempt=0, model=str(endpoint))
    spending.settle(call, pricing.cost_usd(endpoint, **tokens), **tokens)


def _refusal(name: str, endpoint: Endpoint, error: Exception) -> Finding:
    from autolab.research.llm import failures

    meaning = failures.classify_error(error, endpoint, {})
    if isinstance(meaning, failures.NewQuirk):  # A real step would adapt its request and succeed.
        return Finding.ok(name, f"{endpoint} answers.")
    problem, _, advice = str(meaning).rpartition(". ")
    if isinstance(meaning, Postponed) and meaning.trouble:
        return Finding.failed(name, f"{problem}.", advice)
    detail = f"{problem}." if isinstance(meaning, Postponed) else str(meaning) or f"{endpoint} refused a short prompt."
    return Finding.failed(name, detail, _where_to_look(endpoint))


def _where_to_look(endpoint: Endpoint) -> str:
    if endpoint.is_local:
        return "Check that its server is running, and that AUTOLAB_MODEL_URL is its address, ending in /v1."
    return "Check the model's name, and that the server's machine can reach the provider."
