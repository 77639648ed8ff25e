"""Model providers, their levels of reasoning effort, and the environment variables that hold credentials."""

import re

from autolab.common.errors import Refused

KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "vertex": ("AUTOLAB_VERTEX_KEY",),
    "azure": ("AZURE_OPENAI_API_KEY",),
    "local": ("AUTOLAB_MODEL_KEY",),
}
"""Where each model provider's key is looked for."""

AGENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,49}")

REASONING_EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")

KEPT_FROM_RUNS = frozenset(
    {
        *(name for names in KEY_VARIABLES.values() for name in names),
        *("AUTOLAB_TOKEN", "AUTOLAB_DATABASE_URL", "AUTOLAB_REDIS_URL", "ANTHROPIC_AUTH_TOKEN", "AUTOLAB_SEARXNG_URL"),
        *("AUTOLAB_BRAVE_KEY", "AUTOLAB_TAVILY_KEY", "AUTOLAB_SEMANTIC_SCHOLAR_KEY", "AUTOLAB_OPENALEX_KEY"),
    }
)


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.partition(":")
    if not (agent_in(model) or (provider in KEY_VARIABLES and name)):
        providers = f"Write it as provider:name, with one of {', '.join(KEY_VARIABLES)}"
        raise Refused(f"{model!r} is not a model. {providers}, or as agent:NAME for a coding agent on a node.")
    return provider, name


def agent_in(model: str) -> str:
    """The name of the coding agent, if the model is one, as in `agent:claude`. Otherwise an empty string."""
    provider, _, name = model.partition(":")
    return name if provider == "agent" and AGENT_NAME.fullmatch(name) else ""
