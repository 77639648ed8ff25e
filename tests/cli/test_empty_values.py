"""A shell makes an empty string of "$5" and of an unset variable. That must never remove a limit unnoticed."""

import click
import pytest

from autolab.cli.commands import compute, settings
from autolab.cli.main import autolab
from autolab.cli.settings_flags import given_settings
from autolab.cli.values import Value
from autolab.common.errors import Refused


def parameters(command):
    yield from command.params
    for inner in getattr(command, "commands", {}).values():
        yield from parameters(inner)


def settings_from(*arguments):
    return given_settings(settings.settings.make_context("settings", list(arguments)).params)


def test_no_number_amount_or_duration_may_be_empty():
    found = [each for each in parameters(autolab) if isinstance(each.type, Value)]
    assert {"--max-cost", "--max-hours", "--price", "--ends-in", "usd"} <= {each.opts[0] for each in found}
    for parameter in found:
        for text in ("", " "):
            with pytest.raises(click.BadParameter, match=r"It is empty.*or `none`"):
                parameter.type.convert(text, parameter, None)


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        (["settings", "delete"], ["--yes", "--project", ""]),
        (["stop"], ["--url", ""]),
        (["server"], ["--host", ""]),
        (["credit"], ["", "5"]),
    ],
)
def test_an_empty_name_does_not_stand_for_the_default(command, arguments):
    found = autolab
    for name in command:
        found = found.commands[name]
    with pytest.raises(click.BadParameter, match="It is empty"):
        found.make_context(command[-1], arguments)


def test_none_removes_a_limit_and_an_empty_value_a_list_or_a_text():
    given = settings_from("--max-cost", "none", "--protect", "", "--stop-policy", "", "--eval", "")
    assert given == {"max_cost_usd": None, "protect": [], "stop_policy": "", "eval": ""}


def test_a_price_of_none_does_not_get_a_cloud_pool_past_the_spending_cap():
    with pytest.raises(Refused, match="cannot be enforced"):
        compute._check_url_and_price("skypilot", "https://lab.test", True, {"node_url": None, "price": "none"})
