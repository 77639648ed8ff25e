"""Memory and deep research through the command, with real workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from autolab.common.errors import Refused
from tests.research.web import team
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.web import WARMUP, FakeWeb


@pytest.fixture
def web():
    web = FakeWeb()
    yield web
    web.close()


def test_memories_are_added_from_files_found_edited_and_deleted(workspace):
    workspace.write({"idea.md": "Café warmup\r\nhelps.".encode("utf-16"), "old.csv": "Name;Val Loss\nwider;1,5\n"})
    made = workspace.json("memory", "add", "-f", "idea.md", "--ref", WARMUP.url)
    assert (made["by"], made["title"], made["text"]) == ("people", "Café warmup", "Café warmup\nhelps.")
    assert workspace.json("memory", "import", "old.csv")["best"] == 1.5
    assert "Schedules" in workspace("memory", "edit", made["id"][:6], "--title", "Schedules")
    assert "was changed" in workspace.error("memory", "edit", made["id"], "Stale.", "--if-version", "1")
    assert [item["title"] for item in workspace.json("memory", "--search", "warm-up")["memories"]] == ["Schedules"]
    assert f"[1] {WARMUP.url}" in workspace("memory", "show", made["id"])
    assert f"memory {made['id'][:8]}: Schedules" in workspace("refs")
    workspace("memory", "rm", made["id"])
    assert [item["title"] for item in workspace.get("memories/")] == ["Old results from old.csv"]


@pytest.mark.slow
def test_a_rush_starts_two_jobs_whose_researchers_work_at_once_and_outlive_a_crash(own_site, model_server, web):
    model, crashed = team.script(model_server), threading.Event()
    model.functions["research"] = lambda request: (
        crashed.wait(PATIENCE_S) and [team.FINDINGS] if "This is part" in request.text else [team.SEARCH, team.OPEN]
    )
    own_site.env["AUTOLAB_LEASE_S"] = "30"  # A lease that ran out on a busy machine would repeat one more call.
    own_site.env |= {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model.url}/v1", **web.environment()}
    folder = Folder(own_site.start(), own_site.folder / "project").write(PROJECT)
    folder("init", "-y", "--autogen", "off", *GOAL)

    def ask(number):
        try:
            return folder.post("research/", question=f"Question {number}?")
        except Refused:
            return None

    with ThreadPoolExecutor(8) as pool:
        first, second = filter(None, pool.map(ask, range(8)))
    eventually(lambda: len(model.asked("research")) >= 12)  # All six have read, and wait for their second reply.
    own_site.kill()
    crashed.set()
    own_site.start()
    for job in (first, second):
        done = folder.job_when(job, lambda now: now["ended_at"])
        assert done["research"]["progress"] == "3 of 3 researchers done, 3 searches, 1 source read."
        assert done["status"] == "completed"
    assert (len(model.asked("research")), len(folder.get("memories/"))) == (18, 2)

    report = folder("research", "--depth", "quick", "--wait", team.QUESTION)
    assert f'[2] {WARMUP.title}, p. 2 {WARMUP.url}\n    "{team.READ["quote"]}"' in report
    assert "no general web search" in folder("research")
    checked = {finding["name"]: finding["status"] for finding in own_site.api.post("checkup/")["findings"]}
    assert (checked["arXiv"], checked["Crossref"], checked["Reading pages"]) == ("ok", "failed", "off")
