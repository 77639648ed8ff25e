"""Pools, and the machines that they borrow or rent."""
