"""The environment variables that hold credentials."""

KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "local": ("AUTOLAB_MODEL_KEY",),
}
"""Where each model provider's key is looked for."""

KEPT_FROM_RUNS = frozenset(
    {"AUTOLAB_TOKEN", "AUTOLAB_DATABASE_URL", "AUTOLAB_REDIS_URL", "ANTHROPIC_AUTH_TOKEN"}.union(
        *KEY_VARIABLES.values()
    )
)
