"""What each release stored still opens, and gives every answer that it gave then."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from autolab import __version__
from autolab.common.client import Client
from tests.releases.save import answers
from tests.support.site import Folder, Site

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


def as_then(now, then):
    """Later releases may add keys."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return pytest.approx(now) if isinstance(now, float) else now


def test_this_release_has_been_saved():
    assert __version__ in [release.name for release in RELEASES]


@pytest.mark.parametrize("source", ["server.zip", "backup.zip"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_saved_installation_opens_whole(release, source, tmp_path):
    with contextlib.closing(Site(tmp_path)) as site:
        if source == "backup.zip":
            site("server", "restore", release / source)
        else:
            shutil.unpack_archive(release / source, site.home / "server")
        site.env |= {"AUTOLAB_URL": site.url, "AUTOLAB_TOKEN": site.json("server", "user", "token", "owner")["token"]}
        site.start().api = Client(site.url, site.env["AUTOLAB_TOKEN"])
        then = json.loads((release / "answers.json").read_text())
        assert as_then(answers(site), then) == then
        assert site.api.get("climbs/owner/project/")["stop_early"] == ("off" if release.name == "0.1.0" else "auto")
        site("clone", "owner/project", "copy")
        assert Folder(site, tmp_path / "copy").read("config.sh") == "LOSS=4\n"
        assert not any(
            "another secret key" in text for text in site.api.get("climbs/owner/project/status/")["warnings"]
        )
