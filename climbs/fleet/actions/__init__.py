"""Changes to nodes and runs. Only actions write rows."""
