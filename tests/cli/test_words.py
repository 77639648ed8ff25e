"""What the commands print, where no server is needed to see it."""

import importlib
import pkgutil

import click
import pytest
from click.testing import CliRunner

from autolab.cli import commands, views
from autolab.cli.groups import Standalone
from autolab.cli.main import autolab
from autolab.cli.values import WAIT


def reachable(command):
    return {command}.union(*map(reachable, getattr(command, "commands", {}).values()))


def test_every_command_is_on_the_menu():
    modules = [
        importlib.import_module(each.name) for each in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    ]
    defined = {value for module in modules for value in vars(module).values() if isinstance(value, click.Command)}
    assert defined == reachable(autolab) - {autolab}


def test_an_idea_that_is_its_own_name_is_not_told_twice():
    job = {"research": None, "result": "", "name": "Go wider", "idea": "Go wider"}
    assert views.job_gist(job) == ""
    assert views.job_gist(job | {"idea": "Go wider\nIt underfits."}) == "Go wider\nIt underfits."


def test_a_missing_model_is_called_that():
    assert views.agent_line({"agent": "no_llm", "reason": "Set one."}) == "No model: Set one."


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("0.2", 0.2), ("90", 90), ("10m", 600)])
def test_a_wait_is_in_seconds_or_any_other_unit(text, seconds):
    assert WAIT.convert(text, None, None) == seconds


def test_an_overruled_experiment_says_where_it_went():
    job = {"id": "a" * 32, "name": "Wider", "status": "discarded", "merged_in": "b" * 32, "reverted_in": None}
    assert views.job_title(job) == "aaaaaaaa Wider (discarded, then merged in bbbbbbbb)"
    assert views.job_title(job | {"status": "merged"}) == "aaaaaaaa Wider (merged, then merged again in bbbbbbbb)"


def test_a_group_runs_itself_only_when_no_subcommand_is_named():
    group = Standalone(name="things", callback=lambda: click.echo("listed"))
    group.add_command(click.Command("add", callback=lambda: click.echo("added")))
    assert [CliRunner().invoke(group, args).output for args in ([], ["add"])] == ["listed\n", "added\n"]
