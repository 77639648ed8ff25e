"""Searching, reading and checking sources. Nothing here calls a model."""
