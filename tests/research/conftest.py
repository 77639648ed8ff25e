import pytest

from tests.support.lab import ok
from tests.support.model import PROVIDERS
from tests.support.snapshots import started_lab


@pytest.fixture
def lab(owner):
    """With one run of everything, since these tests are not about noise."""
    return started_lab(owner, repeats=1)


@pytest.fixture
def job(lab, model):
    return ok(lab.post("jobs/", idea="Lower the loss."))


@pytest.fixture
def use(model, settings, monkeypatch):
    def use(name):
        url_variable, key_variable, *_ = PROVIDERS[name]
        settings.MODEL = name
        monkeypatch.setenv(url_variable, model.url)
        monkeypatch.setenv(key_variable, "the-secret-key")

    return use
