"""Scripts are written against these commands and flags, so none may be renamed."""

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


def test_every_command_and_flag_of_the_contract_exists(shared):
    contract = (shared / "CLI.md").read_text().partition("## JSON")[0].replace("\\|", "|")
    usages = [usage for usage in re.findall(r"`([^`]+)`", contract) if usage.split()[0] in autolab.commands]
    first_cells = [
        cell for row in re.findall(r"^\| (`.*?`) \| ", contract, re.M) for cell in re.findall("`(.*?)`", row)
    ]
    assert len(usages) > 50
    assert [missing for usage in {*usages, *first_cells} for missing in missing_in(usage)] == []
    settings = set(re.findall(r"`(--[a-z-]+)", contract.partition("SETTINGS (")[2].partition("\n## ")[0]))
    assert settings - flags_of(autolab.commands["init"]) == set()
    assert settings - flags_of(autolab.commands["settings"]) <= {"--no-internet"}
