import pytest

from tests.support.pages import Visitor


@pytest.fixture
def visitor(lab, owner):
    """The owner of the lab, on its pages."""
    return Visitor(owner, f"/climbs/{lab.project}/")
