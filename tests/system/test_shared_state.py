"""A script that resumes the last run's checkpoint, with a real server and node."""

import json

import pytest

from tests.support.site import Folder


@pytest.mark.parametrize("slots", ["1", pytest.param("3", marks=pytest.mark.slow)])
def test_a_setting_with_no_effect_never_merges_and_status_gives_the_cause(shared, site, tmp_path, slots):
    case, home = shared / "samples" / "cases" / "resumes-earlier-run", tmp_path / "home"
    home.mkdir()
    folder = Folder(site, tmp_path / f"resumes-{slots}").write({"train.py": (case / "train.py").read_text()})
    folder("init", "--start", *json.loads((case / "case.json").read_text())["init"])
    first = folder.get("status/")["main"]
    node = site.spawn("serve", "--gpus", "none", "--slots", slots, cwd=folder.path, HOME=str(home))
    try:
        folder.status_when(lambda status: status["status"] == "completed")
    finally:
        site.stop(node)
    assert folder.get("status/")["main"] == first
    shown = " ".join(folder("status").split())
    assert "Runs of the same code drifted: val_loss improved from" in shown
    assert "checkpoint" in shown or "last.json" in shown
