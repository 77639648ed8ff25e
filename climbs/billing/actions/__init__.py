"""Changes to spending and API keys. Only actions write rows."""
