"""One real server, with a scripted model and a fake web, and one Chromium serve every test here."""

import itertools
from types import SimpleNamespace

import pytest

from tests.support import browser
from tests.support.model import ScriptedModel
from tests.support.site import GOAL, PROJECT, Folder, Site
from tests.support.web import FakeWeb

_numbers = itertools.count()


@pytest.fixture(scope="package")
def chromium():
    with browser.chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def site(chromium, tmp_path_factory):
    model, web = ScriptedModel(), FakeWeb()
    outside = {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model.url}/v1", **web.environment()}
    site = Site(tmp_path_factory.mktemp("site"), **outside)
    site.model = model
    yield site.start()
    site.close()
    model.close()
    web.close()


@pytest.fixture
def model(site):
    """The server's model. What a test has it say ends with the test."""
    usual = dict(site.model.functions)
    yield site.model
    site.model.functions = usual


@pytest.fixture
def stranger(chromium, site):
    """A Playwright page that is not signed in. Addresses are relative to the server's."""
    with browser.window(chromium, site.url) as page:
        yield page


@pytest.fixture
def page(chromium, site):
    """The same, signed in as the site's admin."""
    with browser.window(chromium, site.url) as page:
        page.request.get(site.api.post("sign-in-links/")["url"], max_redirects=0)
        yield page


@pytest.fixture
def folder(site, tmp_path):
    before = len(site.processes)
    yield Folder(site, tmp_path / f"climb-{next(_numbers)}").write(PROJECT)
    site.stop(*site.processes[before:])


@pytest.fixture
def workspace(folder):
    """A climb that has not started, and has no node until `workspace.serve()`. Its pages are under `workspace.home`."""
    folder("init", "-y", "--autogen", "off", *GOAL)
    folder.home = f"/climbs/{folder.project}/"
    return folder


@pytest.fixture
def climb(site):
    """The same with no code and no folder, for a test that needs no command line."""
    goal = {"objective": "minimize val_loss", "metric": "val_loss", "direction": "minimize", "autogen": False}
    project = site.api.post("climbs/", name=f"climb-{next(_numbers)}", run="true", **goal)["project"]
    return SimpleNamespace(project=project, route=f"climbs/{project}/", home=f"/climbs/{project}/")
