import contextlib
import itertools

import pytest

from autolab.cli.workspace.state import State
from autolab.common.client import Rejected
from tests.support.site import GOAL, PROJECT, Folder, Site

_numbers = itertools.count()


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """One server with no model, for the tests that do not disturb it."""
    site = Site(tmp_path_factory.mktemp("site"))
    yield site.start()
    site.close()


@pytest.fixture
def own_site(tmp_path):
    """An installation for this test alone, not yet started, and with short leases."""
    site = Site(tmp_path, AUTOLAB_LEASE_S="6")
    yield site
    site.close()


@pytest.fixture
def patient_site(own_site):
    """With the usual leases, which a busy machine does not run out."""
    del own_site.env["AUTOLAB_LEASE_S"]
    return own_site


@pytest.fixture
def folder(site, tmp_path):
    before = len(site.processes)
    folder = Folder(site, tmp_path / f"projet d'été {next(_numbers)}").write(PROJECT)
    yield folder
    site.stop(*site.processes[before:])
    if State.find(folder.path):
        with contextlib.suppress(Rejected):  # The test may have deleted it.
            folder.post("stop/")  # Or the server would go on tending it.


@pytest.fixture
def workspace(folder):
    folder("init", "-y", "--autogen", "off", *GOAL)
    return folder
