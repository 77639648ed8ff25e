"""Model providers, their levels of reasoning effort, and the environment variables that hold credentials."""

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
    if provider not in KEY_VARIABLES or not name:
        raise Refused(f"{model!r} is not a model. Write it as provider:name, with one of {', '.join(KEY_VARIABLES)}.")
    return provider, name
