"""Letting people in through a browser."""
