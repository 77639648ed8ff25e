import pytest
from django.core.management import call_command


@pytest.mark.django_db
def test_no_migration_is_missing(capsys, settings):
    settings.MIGRATION_MODULES = {}  # The tests in this process make their tables without them, which is quicker.
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out


def test_the_openapi_schema_is_valid_and_leaves_nothing_to_guess(capsys):
    call_command("spectacular", "--validate", "--fail-on-warn")
    assert "/api/v1/climbs/{owner}/{slug}/jobs/{job}/" in capsys.readouterr().out
