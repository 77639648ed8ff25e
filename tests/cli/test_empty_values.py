"""A shell makes an empty string of "$5" and of an unset variable. That must never remove a limit unnoticed."""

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


def test_an_empty_number_amount_or_duration_is_none_with_a_warning(capsys):
    found = [each for each in parameters(autolab) if isinstance(each.type, Value)]
    assert {"--max-cost", "--max-hours", "--price", "--ends-in", "usd"} <= {each.opts[0] for each in found}
    for parameter in found:
        for text in ("", " ", "none"):
            assert parameter.type.convert(text, parameter, None) == "none"
            assert ("is empty, so it is taken as `none`" in capsys.readouterr().err) == (text != "none")


@pytest.mark.parametrize(
    ("command", "arguments", "warning"),
    [
        (["settings", "delete"], ["--yes", "--project", ""], "--project is empty, so it is ignored"),
        (["stop"], ["--url", ""], "--url is empty, so it is ignored"),
        (["server"], ["--host", ""], "--host is empty, so the server listens on every address"),
        (["credit"], ["", "5"], "USER is empty"),
    ],
)
def test_an_empty_name_is_accepted_with_a_warning(command, arguments, warning, capsys):
    found = autolab
    for name in command:
        found = found.commands[name]
    found.make_context(command[-1], arguments)
    assert warning in capsys.readouterr().err


def test_none_removes_a_limit_and_an_empty_value_a_list_or_a_text():
    given = settings_from("--max-cost", "none", "--protect", "", "--stop-policy", "", "--eval", "")
    assert given == {"max_cost_usd": None, "protect": [], "stop_policy": "", "eval": ""}


def test_a_price_of_none_does_not_get_a_cloud_pool_past_the_spending_cap():
    with pytest.raises(Refused, match="cannot be enforced"):
        compute._check_url_and_price("skypilot", "https://lab.test", True, {"node_url": None, "price": "none"})
