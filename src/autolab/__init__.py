"""AutoLab: a self-hosted autonomous research lab."""

from autolab import old_imports

__version__ = "0.2.0"

old_imports.install()
