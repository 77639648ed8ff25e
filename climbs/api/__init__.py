"""The HTTP API. A view validates its input and calls one action or query."""
