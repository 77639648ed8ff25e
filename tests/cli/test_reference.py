import re
from pathlib import Path

from tests.support.reference import reference
from tests.support.usage import missing_in

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_reference_is_what_the_help_says():
    assert (DOCS / "cli.md").read_text() == reference(), "Run `make docs`."


def test_every_command_and_flag_of_the_tutorial_exists():
    page = (DOCS / "tutorial.md").read_text().replace("\\\n", "")
    usages = re.findall(r"(?:^    |\$ |`)autolab ([^`#\n]+)", page, re.M)
    assert len(usages) > 15
    assert [missing for usage in usages for missing in missing_in(usage)] == []
