"""Scripts are written against these commands and flags, so none may be renamed."""

import re

from autolab.cli.main import autolab
from tests.support.usage import flags_of, missing_in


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
