"""A real task: a small language model, edits to it, their recorded curves, and climbs replayed on those."""
