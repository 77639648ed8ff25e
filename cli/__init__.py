"""The `autolab` command."""
