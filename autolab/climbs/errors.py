"""The kinds of refusal that callers tell apart."""

from autolab.common.errors import Refused


class Missing(Refused):
    """It does not exist, or the caller may not know that it does."""


class Forbidden(Refused):
    """The caller can see it, but their role is too low for this."""


class Fenced(Refused):
    """The caller no longer holds the run or step that it is writing to."""
