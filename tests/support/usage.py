"""Checks a written command line against the commands and flags that exist."""

import re

import click

from autolab.cli.main import autolab


def flags_of(command):
    own = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def missing_in(usage):
    """A usage is a command, then its arguments, flags and choices of subcommand."""
    command, words = autolab, usage.split()
    while words and isinstance(command, click.Group) and re.fullmatch(r"[a-z]+", words[0]):
        if (command := command.commands.get(words.pop(0))) is None:
            return [usage]
    choices = re.findall(r"(?:^\[|\| )([a-z]+)\b", " ".join(words)) if isinstance(command, click.Group) else []
    lacking = [word for word in choices if word not in command.commands]
    return lacking + [flag for flag in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage) if flag not in flags_of(command)]
