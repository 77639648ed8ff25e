"""Clients for Amazon Bedrock, Google's Vertex AI and Azure OpenAI. With no key, each uses its cloud's own sign-in."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from autolab.common.errors import Refused

if TYPE_CHECKING:
    from pydantic_ai.models import Model

LOCATION_VARIABLES = {
    "bedrock": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "vertex": ("GOOGLE_CLOUD_PROJECT",),
    "azure": ("AZURE_OPENAI_ENDPOINT",),
}
"""Where each cloud's region, project or resource is named. Until it is, no climb can use the server's sign-in."""
_EXTRAS_MODULES = {"bedrock": "boto3", "vertex": "google.auth", "azure": "azure.identity"}


def check_set_up(provider: str) -> None:
    if not _is_installed(_EXTRAS_MODULES[provider]):
        raise Refused(
            f"A {provider} model needs AutoLab's {provider} extra. In the server's checkout, run "
            f"`pip install '.[{provider}]' -c constraints.txt`, and start the server again."
        )
    if not _location(provider):
        raise Refused(f"A {provider} model needs {LOCATION_VARIABLES[provider][0]}, set where the server starts.")


def _is_installed(module: str) -> bool:
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


def _location(provider: str) -> str:
    return next(filter(None, map(os.environ.get, LOCATION_VARIABLES[provider])), "").strip()


def is_claude(name: str) -> bool:
    return name.startswith("claude")


@contextmanager
def _signing_in(
    name: str, *, refused: type[Exception], unreachable: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """pydantic-ai lets a cloud SDK's errors about credentials through, and they would count as our own bugs."""
    from pydantic_ai.exceptions import ModelAuthenticationError, ModelConnectionError

    try:
        yield
    except unreachable as error:
        raise ModelConnectionError(name, str(error), phase="connect") from error
    except refused as error:
        raise ModelAuthenticationError(name, str(error)) from error


@asynccontextmanager
async def bedrock(name: str, key: str, timeout_s: float) -> AsyncIterator["Model"]:
    """The client is made here because the one that pydantic-ai makes retries by itself."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError
    from pydantic_ai.models.bedrock import BedrockConverseModel, BedrockModelSettings
    from pydantic_ai.providers.bedrock import BedrockProvider

    signing = {"signature_version": UNSIGNED} if key else {}
    config = Config(retries={"total_max_attempts": 1}, read_timeout=timeout_s, **signing)
    settings = BedrockModelSettings(cache=True, extra_headers={"Authorization": f"Bearer {key}"} if key else {})
    with (
        _signing_in(name, refused=BotoCoreError),
        closing(boto3.Session().client("bedrock-runtime", _location("bedrock"), config=config)) as client,
    ):
        yield BedrockConverseModel(name, provider=BedrockProvider(bedrock_client=client), settings=settings)


@cache
def _google_credentials() -> Any:
    """Cached, so that its access token is used until it expires."""
    import google.auth

    return google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])[0]


@asynccontextmanager
async def vertex(name: str, key: str, timeout_s: float) -> AsyncIterator["Model"]:
    """Gemini, or Claude, which takes no key there."""
    from anthropic import AsyncAnthropicVertex
    from google.auth.exceptions import GoogleAuthError, TransportError
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    project, region = _location("vertex"), os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    with _signing_in(name, refused=GoogleAuthError, unreachable=(TransportError,)):
        if is_claude(name):
            async with AsyncAnthropicVertex(
                project_id=project, region=region, credentials=_google_credentials(), max_retries=0, timeout=timeout_s
            ) as client:
                yield AnthropicModel(
                    name, provider=AnthropicProvider(anthropic_client=client), settings={"cache": True}
                )
        else:
            provider = (
                GoogleCloudProvider(api_key=key)
                if key
                else GoogleCloudProvider(project=project, location=region, credentials=_google_credentials())
            )
            async with provider:
                yield GoogleModel(name, provider=provider, settings={"timeout": timeout_s})


@cache
def _azure_tokens() -> Callable[[], str]:
    """Cached, so that an access token is used until it expires."""
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return get_bearer_token_provider(DefaultAzureCredential(), "https://cognitiveservices.azure.com/.default")


@asynccontextmanager
async def azure(name: str, key: str, timeout_s: float) -> AsyncIterator["Model"]:
    """Through the v1 API, which needs no API version, and takes an Entra ID token in place of a key."""
    from azure.core.exceptions import ClientAuthenticationError
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.azure import AzureProvider

    with _signing_in(name, refused=ClientAuthenticationError):
        key = key or await asyncio.to_thread(_azure_tokens())
    resource = _location("azure").rstrip("/").removesuffix("/v1").removesuffix("/openai")
    async with AzureProvider(azure_endpoint=f"{resource}/openai/v1", api_key=key) as provider:
        yield OpenAIResponsesModel(name, provider=provider, settings={"max_retries": 0, "timeout": timeout_s})
