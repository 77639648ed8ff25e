"""Resolving a model's name to a provider, a key and a client. Each SDK is imported only when it is used."""

import os
import pkgutil
import ssl
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from django.conf import settings

from autolab.climbs.models import Climb
from autolab.common.errors import Refused
from autolab.common.keys import KEY_VARIABLES, split_model
from autolab.research.llm import clouds

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.models import Model
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.settings import ModelSettings, ThinkingEffort, ToolChoice

REQUEST_TIMEOUT_S = 1800
"""For the first byte of a reply, and for each one after it."""
REPLY_TIMEOUT_S = 2 * 3600
"""For the whole reply, since a gateway can keep a dead stream open for ever."""
OPENROUTER_HOST = "openrouter.ai"
os.environ |= {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}


class Quirk(StrEnum):
    """An API feature that a server lacks or handles differently, detected from its errors."""

    NO_STREAM = "no_stream"
    NO_TOOLS = "no_tools"
    NO_SYSTEM_ROLE = "no_system_role"
    MAX_COMPLETION_TOKENS = "max_completion_tokens"
    GATEWAY_TIMEOUT = "gateway_timeout"


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    key: str = field(repr=False)
    quirks: frozenset[str] = frozenset()
    effort: str = ""

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def is_openrouter(self) -> bool:
        return self.is_local and urlsplit(settings.MODEL_URL).hostname == OPENROUTER_HOST and "/" in self.name

    @property
    def is_self_hosted(self) -> bool:
        """Whether it may be any OpenAI-compatible server, so that we can assume little about it."""
        return self.is_local and not self.is_openrouter

    @cached_property
    def profile(self) -> Mapping[str, Any]:
        """What pydantic-ai knows about the model, such as whether it thinks and how long its reply may be."""
        provider = "anthropic" if self.provider == "vertex" and clouds.is_claude(self.name) else self.provider
        path = _PROVIDER_CLASSES["openrouter" if self.is_openrouter else provider]
        return pkgutil.resolve_name(f"pydantic_ai.providers.{path}").model_profile(self.name) or {}

    def request_settings(self, limit: int, tool_choice: "ToolChoice" = None) -> "ModelSettings":
        chosen: ModelSettings = {"max_tokens": limit, "request_timeout": REPLY_TIMEOUT_S}
        if tool_choice:
            chosen["tool_choice"] = tool_choice
        if self.effort:
            chosen["thinking"] = False if self.effort == "off" else cast("ThinkingEffort", self.effort)
        return chosen

    def connect(self) -> AbstractAsyncContextManager["Model"]:
        """A new model object for each request, because sharing one between threads fails."""
        return _CONNECTORS[self.provider](self)


def endpoint_for(climb: Climb, model: str, quirks: Iterable[str]) -> Endpoint:
    """The key is the climb's own, or else its owner's, or else the server's."""
    provider, name = split_model(model)
    holders = (climb.provider_keys, climb.owner.provider_keys)
    stored = next(filter(None, (keys.filter(provider=provider).first() for keys in holders)), None)
    key = stored.decrypt() if stored else next(filter(None, map(os.environ.get, KEY_VARIABLES[provider])), "").strip()
    _check_set_up(provider)
    if not (key or provider == "local" or provider in clouds.LOCATION_VARIABLES):
        way_out = f"Run `autolab keys add {provider}`, or set {KEY_VARIABLES[provider][0]} where the server starts."
        raise Refused(f"{model} needs a key. {way_out}")
    always = [Quirk.NO_TOOLS] if provider == "local" and not settings.MODEL_TOOLS else []
    return Endpoint(provider, name, key, frozenset([*quirks, *always]))


def check_configuration() -> None:
    for model in filter(None, (settings.MODEL, settings.SMALL_MODEL)):
        _check_set_up(split_model(model)[0])


def _check_set_up(provider: str) -> None:
    if provider in clouds.LOCATION_VARIABLES:
        clouds.check_set_up(provider)
    if provider == "local" and not settings.MODEL_URL.startswith(("http://", "https://")):
        raise Refused("A local model needs AUTOLAB_MODEL_URL: its server's address, ending in /v1.")


@cache
def _tls() -> ssl.SSLContext:
    """Cached, because loading the CA certificates takes longer than all the rest of making a request."""
    import httpx2

    return httpx2.create_ssl_context()


def _client_options(http_client: Callable[..., object]) -> dict[str, Any]:
    """The SDKs' own retries are off: the step is postponed instead, which frees its worker thread."""
    return {"http_client": http_client(verify=_tls()), "max_retries": 0, "timeout": REQUEST_TIMEOUT_S}


@asynccontextmanager
async def _anthropic(endpoint: Endpoint) -> AsyncIterator["Model"]:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    caching = AnthropicModelSettings(anthropic_cache_instructions=True, anthropic_cache_messages=True)
    async with AsyncAnthropic(api_key=endpoint.key, **_client_options(DefaultAsyncHttpxClient)) as client:
        yield AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client), settings=caching)


@asynccontextmanager
async def _openai(endpoint: Endpoint) -> AsyncIterator["Model"]:
    """Through the Responses API, since Chat Completions refuses tools on current reasoning models."""
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async with AsyncOpenAI(api_key=endpoint.key, **_client_options(DefaultAsyncHttpxClient)) as client:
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

    from autolab.research.llm.whole_replies import Client

    # With no key of its own the SDK would send OPENAI_API_KEY to this other server.
    key = endpoint.key or "none"
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=Quirk.MAX_COMPLETION_TOKENS in endpoint.quirks,
        openai_system_prompt_role="user" if Quirk.NO_SYSTEM_ROLE in endpoint.quirks else "system",
        supports_json_schema_output=True,
        supports_thinking=True,  # Whatever the model is called, an effort that a person set is sent.
        openai_chat_streaming_requires_finish_reason=True,
    )
    async with AsyncOpenAI(base_url=settings.MODEL_URL, api_key=key, **_client_options(Client)) as client:
        if endpoint.is_openrouter:
            yield _openrouter(endpoint, client, profile)
        else:
            provider = OpenAICompatibleProvider("local", openai_client=client, profile=profile)
            yield OpenAIChatModel(endpoint.name, provider=provider)


def _openrouter(endpoint: Endpoint, client: "AsyncOpenAI", profile: "OpenAIModelProfile") -> "Model":
    """OpenRouterModel sends `reasoning_details` back, without which some models refuse the next turn."""
    from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    # Claude caches only what is marked. The other vendors' models cache by themselves.
    mark = endpoint.name.removeprefix("~").startswith("anthropic/")
    caching = OpenRouterModelSettings(openrouter_cache_instructions=mark, openrouter_cache_messages=mark)
    provider = OpenRouterProvider(openai_client=client)
    return OpenRouterModel(endpoint.name, provider=provider, profile=profile, settings=caching)


_CONNECTORS: dict[str, Callable[[Endpoint], AbstractAsyncContextManager["Model"]]] = {
    "anthropic": _anthropic,
    "openai": _openai,
    "google": _google,
    "bedrock": lambda endpoint: clouds.bedrock(endpoint.name, endpoint.key, REQUEST_TIMEOUT_S),
    "vertex": lambda endpoint: clouds.vertex(endpoint.name, endpoint.key, REQUEST_TIMEOUT_S),
    "azure": lambda endpoint: clouds.azure(endpoint.name, endpoint.key, REQUEST_TIMEOUT_S),
    "local": _local,
}
_PROVIDER_CLASSES = {
    "anthropic": "anthropic:AnthropicProvider",
    "openai": "openai:OpenAIProvider",
    "google": "google:GoogleProvider",
    "bedrock": "bedrock:BedrockProvider",
    "vertex": "google_cloud:GoogleCloudProvider",
    "azure": "azure:AzureProvider",
    "openrouter": "openrouter:OpenRouterProvider",
    "local": "openai_compatible:OpenAICompatibleProvider",
}
