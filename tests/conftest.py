from pathlib import Path

import pytest
from hypothesis import settings as hypothesis

from autolab.climbs.actions import accounts
from tests.support.lab import Lab
from tests.support.model import ScriptedModel

hypothesis.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Samples and recorded replies, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the samples are not beside this checkout, in ../shared")
    return folder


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
    return Lab(owner).start()


@pytest.fixture
def model_server():
    model = ScriptedModel()
    yield model
    model.close()


@pytest.fixture
def model(model_server, settings):
    settings.MODEL, settings.MODEL_URL = "local:scripted", f"{model_server.url}/v1"
    return model_server
