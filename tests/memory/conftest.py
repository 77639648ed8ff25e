import pytest

from tests.support.lab import client_of, ok
from tests.support.snapshots import started_lab


@pytest.fixture
def lab(owner):
    """With one run of everything, since these tests are not about noise."""
    return started_lab(owner, repeats=1)


@pytest.fixture
def researcher(lab, teammate):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    return client_of(teammate)
