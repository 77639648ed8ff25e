"""Subclasses of `Refused` that callers handle differently, such as with different HTTP statuses."""

from autolab import __version__
from autolab.common.errors import Refused


class Missing(Refused):
    """The resource does not exist, or the caller is not allowed to know that it does."""


class Forbidden(Refused):
    """The caller can see the resource, but their role does not allow this action."""


class Fenced(Refused):
    """A stale write: the caller no longer owns the run or step, or the rows that it read have since changed."""


class Outdated(Refused):
    def __init__(self) -> None:
        super().__init__(f"This node is too old for the server. Install AutoLab {__version__} on it, and restart it.")
