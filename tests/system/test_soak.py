import pytest

from benchmarks.soak.__main__ import arguments, problems_of
from tests.support.programs import needs


@pytest.mark.xdist_group("shell")  # Groups start first. Alone it would start last, and hold up the end.
def test_a_short_soak_loses_doubles_leaves_and_fails_nothing():
    needs("bwrap")
    assert problems_of(arguments(["--stack", "embedded", "--faults", "12", "--nodes", "2", "--minutes", "5"])) == []
