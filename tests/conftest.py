import gc
from pathlib import Path

import pytest
from django.db import connection
from hypothesis import settings as hypothesis

from autolab.climbs.accounts.actions import accounts
from tests.support.model import ScriptedModel
from tests.support.pythons import fill_wheelhouse
from tests.support.services import Postgres
from tests.support.snapshots import started_lab

hypothesis.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.load_profile("seeded")


@pytest.hookimpl(wrapper=True)  # So that it comes before xdist reads the groups.
def pytest_collection_modifyitems(items):
    """The tests that share a server share a process too, so that it is started only once."""
    for item in items:
        if "site" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-site"))
    return (yield)


def pytest_collection_finish():
    """Otherwise every full collection of garbage would walk all that the tests import."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    """Samples and recorded replies, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the samples are not beside this checkout, in ../shared")
    return folder


@pytest.fixture(scope="session")
def postgres():
    server = Postgres().start()
    yield server
    server.close()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """With TEST_DATABASE=postgresql, each test process has a server of its own."""
    if connection.vendor == "postgresql":
        server = request.getfixturevalue("postgres")
        connection.settings_dict |= {"PORT": server.port, "PASSWORD": server.password}


@pytest.fixture
def data_dir(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "server"


@pytest.fixture
def owner(data_dir):
    return accounts.add_user("owner")


@pytest.fixture
def teammate(data_dir):
    return accounts.add_user("teammate")


@pytest.fixture
def outsider(data_dir):
    return accounts.add_user("outsider")


@pytest.fixture
def lab(owner):
    """A climb with one node, whose baseline has been measured."""
    return started_lab(owner)


@pytest.fixture
def model_server():
    model = ScriptedModel()
    yield model
    model.close()


@pytest.fixture
def model(model_server, settings):
    settings.MODEL, settings.MODEL_URL = "local:scripted", f"{model_server.url}/v1"
    return model_server


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    return fill_wheelhouse(tmp_path_factory.mktemp("wheels"))
