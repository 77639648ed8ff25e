"""Pure functions about experiments."""
