"""Reads of the record that more than one caller needs."""
