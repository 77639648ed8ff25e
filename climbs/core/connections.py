"""Sharing a few database connections among many threads."""

from django.db import connection


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait. Its next query takes another."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
