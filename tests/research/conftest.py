import pytest

from tests.support.lab import Lab, ok
from tests.support.model import PROVIDERS


@pytest.fixture
def lab(owner):
    """With one run of everything, since these tests are not about noise."""
    return Lab(owner, repeats=1).start()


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
