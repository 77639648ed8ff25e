"""Pure functions about nodes and runs."""
