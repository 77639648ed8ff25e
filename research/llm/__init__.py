"""Talking to a model: providers, one request, and the tool loop."""
