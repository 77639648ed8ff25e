"""The cost of a model call: as the provider reports it, or else by a site admin's price, or else the list price."""

from decimal import Decimal

import genai_prices
from pydantic_ai.messages import ModelResponse

from autolab.climbs.models import ModelPrice
from autolab.research.llm.providers import Endpoint

HIDDEN_PROMPT_TOKENS = 1000
"""What a provider may add to a prompt, such as its own instructions for using tools."""
_PRICE_LISTS = {"bedrock": "aws", "vertex": "google"}
"""The providers that genai-prices knows by another name."""


def tokens_of(response: ModelResponse) -> dict[str, int]:
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    return {name: getattr(response.usage, name) for name in names}


def charged_usd(endpoint: Endpoint, response: ModelResponse) -> Decimal | None:
    reported = response.usage.cost
    return cost_usd(endpoint, **tokens_of(response)) if reported is None else reported


def cost_usd(
    endpoint: Endpoint, input_tokens: int, output_tokens: int, cache_read_tokens: int = 0, cache_write_tokens: int = 0
) -> Decimal | None:
    if price := ModelPrice.objects.filter(model=str(endpoint)).first():
        return price.cost_usd(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
    if endpoint.is_local:
        return None
    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
    )
    price_list = _PRICE_LISTS.get(endpoint.provider, endpoint.provider)
    try:
        return genai_prices.calc_price(usage, endpoint.name, provider_id=price_list).total_price
    except LookupError:
        return None


def worst_case_usd(endpoint: Endpoint, request_bytes: int, max_output_tokens: int) -> Decimal | None:
    """An upper bound on the cost: one token for each byte, at the higher of the input and cache-write prices."""
    most = request_bytes + HIDDEN_PROMPT_TOKENS
    costs = [cost_usd(endpoint, most, max_output_tokens, cache_write_tokens=written) for written in (0, most)]
    return None if None in costs else max(filter(None, costs), default=Decimal(0))
