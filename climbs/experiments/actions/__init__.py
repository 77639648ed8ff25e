"""Changes to experiments. Only actions write rows."""
