"""Which model is meant, and how to reach it. Each SDK is imported only when its provider is used."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from django.conf import settings

from autolab.common.errors import Refused
from autolab.common.keys import KEY_VARIABLES

if TYPE_CHECKING:
    from pydantic_ai.models import Model

REQUEST_TIMEOUT_S = 1800
os.environ |= {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    key: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    def connect(self) -> AbstractAsyncContextManager["Model"]:
        """A model object for one request. One that is shared between threads fails."""
        return _CONNECTORS[self.provider](self)


def configured_endpoint() -> Endpoint:
    provider, _, name = settings.MODEL.partition(":")
    if provider not in KEY_VARIABLES or not name:
        providers = ", ".join(KEY_VARIABLES)
        raise Refused(f"AUTOLAB_MODEL is {settings.MODEL!r}. Write it as provider:name, with one of {providers}.")
    key = next(filter(None, map(os.environ.get, KEY_VARIABLES[provider])), "").strip()
    if provider == "local" and not settings.MODEL_URL.startswith(("http://", "https://")):
        raise Refused("A local model needs AUTOLAB_MODEL_URL: its server's address, ending in /v1.")
    if provider != "local" and not key:
        raise Refused(f"{settings.MODEL} needs a key. Set {KEY_VARIABLES[provider][0]} where the server starts.")
    return Endpoint(provider, name, key)


def check_configuration() -> None:
    if settings.MODEL:
        configured_endpoint()


# The SDKs' own retries are off: a step that must wait gives its thread back.


@asynccontextmanager
async def _anthropic(endpoint: Endpoint) -> AsyncIterator["Model"]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    caching = AnthropicModelSettings(anthropic_cache_instructions=True, anthropic_cache_messages=True)
    async with AsyncAnthropic(api_key=endpoint.key, max_retries=0, timeout=REQUEST_TIMEOUT_S) as client:
        yield AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client), settings=caching)


@asynccontextmanager
async def _openai(endpoint: Endpoint) -> AsyncIterator["Model"]:
    """Through the Responses API, since Chat Completions refuses tools on current reasoning models."""
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async with AsyncOpenAI(api_key=endpoint.key, max_retries=0, timeout=REQUEST_TIMEOUT_S) as client:
        yield OpenAIResponsesModel(endpoint.name, provider=OpenAIProvider(openai_client=client))


@asynccontextmanager
async def _google(endpoint: Endpoint) -> AsyncIterator["Model"]:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    async with GoogleProvider(api_key=endpoint.key) as provider:
        yield GoogleModel(endpoint.name, provider=provider, settings={"timeout": REQUEST_TIMEOUT_S})


@asynccontextmanager
async def _local(endpoint: Endpoint) -> AsyncIterator["Model"]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    # With no key of its own the SDK would send OPENAI_API_KEY to this other server.
    key = endpoint.key or "none"
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    async with AsyncOpenAI(
        base_url=settings.MODEL_URL, api_key=key, max_retries=0, timeout=REQUEST_TIMEOUT_S
    ) as client:
        yield OpenAIChatModel(
            endpoint.name, provider=OpenAICompatibleProvider("local", openai_client=client, profile=profile)
        )


_CONNECTORS: dict[str, Callable[[Endpoint], AbstractAsyncContextManager["Model"]]] = {
    "anthropic": _anthropic,
    "openai": _openai,
    "google": _google,
    "local": _local,
}
