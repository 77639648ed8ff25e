from pathlib import Path

from tests.support.reference import reference

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_reference_is_what_the_help_says():
    assert (DOCS / "cli.md").read_text() == reference(), "Run `make docs`."
