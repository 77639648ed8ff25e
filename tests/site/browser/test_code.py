"""Mending, changing, ordering and reverting code, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.site.browser.test_climb import go, press
from tests.support.browser import SCREENS, look_at, small_targets
from tests.support.model import call
from tests.support.site import GOAL, PROJECT
from tests.system.test_submitting_alone import on_a_terminal


def edit(page, name, old, new):
    page.locator("#code").get_by_role("link", name=name).click()
    look_at(page, "file")
    go(page, "Edit")
    box = page.get_by_label("Contents")
    box.fill(box.input_value().replace(old, new))
    look_at(page, "editor")


@pytest.mark.slow
def test_a_crashed_baseline_is_mended_and_then_improved_and_reverted(page, folder, model):
    config = "\n" + PROJECT["config.py"].rstrip("\n")
    (folder.path / "config.py").write_bytes(config.replace("\n", "\r\n").replace("1.0", "oops", 1).encode())
    folder("init", "-y", "--autogen", "off", "--repeats", "1", *GOAL)
    model.functions["code"] = [call("give_up", reason="I cannot mend it.")]
    folder.serve()
    folder.post("start/")
    page.goto(home := f"/climbs/{folder.project}/")
    expect(page.locator("#agent")).to_contain_text("Mend the code")
    look_at(page, "crashed")
    go(page, "Mend the code")
    look_at(page, "files")
    edit(page, "config.py", "oops", "1.0")
    page.get_by_role("button", name="Run as the baseline").dblclick()
    expect(page.locator("#result")).to_contain_text("The baseline scores")
    assert page.request.get(f"{home}files/download/?path=config.py").text() == config.replace("\n", "\r\n")

    go(page, "Files")
    edit(page, "config.py", "RATE = 1.0", "RATE = 2.0")
    press(page, "Queue experiment")
    expect(page.locator("#result")).to_contain_text("merges on one run")
    first = page.url

    (folder.path / "config.py").write_bytes(config.replace("\n", "\r\n").replace("RATE = 1.0", "RATE = 2.5").encode())
    go(page, "Files")
    go(page, "Upload archive")
    page.get_by_label("Archive").set_input_files(shutil.make_archive(folder.path, "zip", folder.path))
    page.get_by_label("It was made from").select_option(label="Main as it is now")
    look_at(page, "upload")
    press(page, "Queue experiment")
    expect(page.locator("#result")).to_contain_text("merges on one run")

    asked = on_a_terminal(folder, "y\n", "revert", first.split("/")[-2], "--wait")
    assert ("Have the agent write the revert?" in asked, "The agent gave up" in asked) == (True, True), asked

    model.functions["code"] = [call("edit_file", path="config.py", old="2.5", new="1.5"), call("finish")]
    page.goto(first)
    go(page, "Revert…")
    expect(page.locator("#revert")).to_contain_text("config.py")
    look_at(page, "revert")
    press(page, "Have the agent write it")
    expect(page.locator("#changes .added")).to_contain_text("RATE = 1.5")
    expect(page.locator("#result")).to_contain_text("Main is unchanged")
    look_at(page, "agents-revert")
    press(page, "Apply this revert")
    expect(page.locator("#result")).to_contain_text("Reverted by")


def test_the_queue_is_ordered_and_the_pages_are_usable_on_a_phone(page, site, workspace):
    for name in ("One", "Two", "Three"):
        workspace.post("jobs/", idea=name)
    page.set_viewport_size(SCREENS["phone"])
    page.goto(f"{workspace.home}jobs/")
    order = page.locator("#queued a.title")
    page.get_by_role("button", name="Move down").first.click()
    expect(order).to_have_text(["Two", "One", "Three"])
    page.get_by_role("button", name="Move up").last.click()
    expect(order).to_have_text(["Two", "Three", "One"])
    go(page, "Two")
    page.get_by_label("Place in the queue").fill("3")
    press(page, "Move")
    expect(page.get_by_role("status").first).to_contain_text("number 3")
    queued = page.url
    assert [job["name"] for job in workspace.json("queue", "move", queued.split("/")[-2], "2")] == [
        "Three",
        "Two",
        "One",
    ]

    go(page, "Overview")
    page.get_by_label("Download").click()
    page.get_by_role("link", name="Merges").click()
    expect(page.get_by_role("status").first).to_contain_text("no merge has changed a file")

    pages = ["", "jobs/", "jobs/new/", "files/", "files/edit/?path=config.py", "chat/", "memory/", "memory/facts/"]
    pages += ["references/", "nodes/", "settings/", "settings/members/"]
    too_small = {}
    for url in [*(workspace.home + path for path in pages), queued, "/", "/account/", "/account/memory/"]:
        page.goto(url)
        too_small |= {url: found} if (found := small_targets(page)) else {}
    assert too_small == {}

    page.goto(f"{workspace.home}memory/")
    assert page.get_by_label("Search memory").bounding_box()["width"] > 300
    page.get_by_label("Search memory").fill("warmup")
    page.keyboard.press("Enter")
    page.wait_for_url("**/memory/?q=warmup")
    look_at(page, "memory-search")
    page.goto(f"{workspace.home}jobs/")
    look_at(page, "queue")
