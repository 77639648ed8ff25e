"""The kinds of refusal that callers tell apart."""

from autolab import __version__
from autolab.common.errors import Refused


class Missing(Refused):
    """It does not exist, or the caller may not know that it does."""


class Forbidden(Refused):
    """The caller can see it, but their role is too low for this."""


class Fenced(Refused):
    """The caller no longer holds the run or step that it is writing to, or what it read has since changed."""


class Outdated(Refused):
    def __init__(self) -> None:
        super().__init__(f"This node is too old for the server. Install AutoLab {__version__} on it, and serve again.")
