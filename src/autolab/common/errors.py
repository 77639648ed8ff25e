"""The one kind of error that is meant for people."""


class Refused(Exception):
    """Something cannot be done. The message gives the cause and what to do, in a line or two."""
