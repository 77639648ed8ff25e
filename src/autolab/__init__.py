"""AutoLab: a self-hosted autonomous research lab."""

__version__ = "0.1.0"
