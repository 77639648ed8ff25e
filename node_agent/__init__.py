"""The daemon that pulls runs and executes them on a machine."""
