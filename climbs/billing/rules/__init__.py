"""Pure functions about spending and API keys."""
