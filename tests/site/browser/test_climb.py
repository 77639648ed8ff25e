"""The main journeys, in a real browser against a real server and node."""

import re
import shutil

from playwright.sync_api import expect

from tests.support.browser import look_at
from tests.support.model import call
from tests.support.waiting import eventually


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_a_climb_is_run_from_the_browser_alone(page, site, folder, model):
    def code(request):
        edit = call("edit_file", path="config.py", old="RATE = 1.0", new="RATE = 2.5")
        return [call("finish") if len(request.body["messages"]) > 2 else edit]

    model.functions["code"] = code
    page.goto("/climbs/new/")
    page.get_by_label("Name", exact=True).fill("From the browser")
    page.get_by_label("Objective").fill("Minimize val_loss.")
    page.get_by_label("Archive").set_input_files(shutil.make_archive(folder.path, "zip", folder.path))
    page.get_by_label("Run command").fill("python -S train.py")
    page.get_by_text("Evaluation version and advanced settings").click()
    page.get_by_role("switch", name="Internet research").uncheck()
    page.get_by_role("switch", name="Autogen").uncheck()
    look_at(page, "start")
    press(page, "Create climb")
    expect(page.locator("#agent")).to_contain_text("No node is online")
    look_at(page, "overview-empty")

    go(page, "Attach a node")
    press(page, "Make a join command")
    token, _, *serve = page.get_by_text("AUTOLAB_TOKEN=").inner_text().split()
    site.spawn(*serve, "--name", "rig", "--gpus", "none", "--slots", "2", AUTOLAB_TOKEN=token.partition("=")[2])
    expect(page.get_by_role("heading", name="rig")).to_be_visible()
    look_at(page, "nodes")

    go(page, "Jobs")
    go(page, "Add Job")
    page.get_by_label("Idea").first.fill("Raise the rate")
    press(page, "Queue experiment")
    expect(page.locator("#result")).to_contain_text("confirmed gain")
    expect(page.locator("#changes .added")).to_contain_text("RATE = 2.5")
    expect(page.locator("#log")).to_contain_text("val_loss: 2.")
    look_at(page, "experiment")

    go(page, "Overview")
    expect(page.locator("#score")).to_contain_text(re.compile(r"[56]\.\d+ → 2\.2"))
    look_at(page, "overview")
    page.get_by_label("Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    assert "| 1 | Raise the rate |" in download.value.path().read_text()
    page.locator("#chart a.merge").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Raise the rate")

    go(page, "Overview")
    press(page, "Stop now")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    go(page, "AutoLab")
    expect(page.locator("article", has_text="From the browser")).to_contain_text("Stopped")
    look_at(page, "climbs")


def test_updates_keep_what_is_typed_selected_and_scrolled_to(page, workspace, tmp_path):
    gate = tmp_path / "gate"
    script = f"seq 200; until [ -e {gate} ]; do sleep 0.1; done; echo later; exec sleep 600"
    job = workspace.json("submit", "--run", script, "--name", "Chatty")
    workspace.serve("--slots", "2")
    workspace.post("start/")
    # Until then the parts above the log change their height, and the browser scrolls to make up for that.
    workspace.status_when(lambda status: status["counts"]["merged"] and status["counts"]["running"])

    page.goto(f"{workspace.home}jobs/{job['id']}/")
    log = page.locator("#log pre")
    expect(log).to_contain_text("200")
    assert log.evaluate("log => log.scrollTop") > 1000
    log.evaluate("log => { log.scrollTop = 300; scrollTo(0, 120) }")
    gate.touch()
    expect(log).to_contain_text("later")
    assert log.evaluate("log => [log.scrollTop, scrollY]") == [300, 120]

    page.goto(f"{workspace.home}jobs/")
    page.get_by_label("Search").fill("half a wo")
    page.get_by_role("link", name="Chatty").select_text()
    workspace.post(f"jobs/{job['id']}/cancel/")
    for _ in range(2):  # The second is asked for only after the first has been dealt with.
        with page.expect_response(lambda response: response.status == 200 and "Cancelled" in response.text()):
            pass
    assert page.evaluate("getSelection().toString()") == "Chatty"
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator("#completed")).to_contain_text("Chatty")
    expect(page.get_by_label("Search")).to_have_value("half a wo")


def test_an_invited_person_joins_logs_the_command_line_in_and_views_a_climb(page, stranger, site, workspace, tmp_path):
    page.goto("/account/people/")
    press(page, "Invite by link")
    stranger.goto(page.get_by_text("/invitation/").inner_text())
    stranger.get_by_label("User name").fill("guest")
    for label in ("Password", "Once more"):
        stranger.get_by_label(label).fill("correct horse")
    look_at(stranger, "invitation")
    press(stranger, "Make account")
    stranger.get_by_label("Account menu").click()
    press(stranger, "Sign out")

    theirs = {"XDG_CONFIG_HOME": str(tmp_path / "theirs")}
    login = site.spawn("login", "--url", site.url, **theirs)
    code, link = eventually(lambda: re.search(r"code (\S+):\n(\S+)\n", login.log())).groups()
    stranger.goto(link)
    stranger.get_by_label("User name").fill("guest")
    stranger.get_by_label("Password").fill("correct horse")
    look_at(stranger, "sign-in")
    press(stranger, "Sign in")
    expect(stranger.get_by_role("main")).to_contain_text(code)
    press(stranger, "Approve")
    assert (login.wait(), "as guest" in login.log()) == (0, True)

    page.goto(f"{workspace.home}settings/members/")
    page.get_by_label("User name").fill("guest")
    press(page, "Add")
    look_at(page, "members")
    stranger.context.clear_cookies()
    stranger.goto(workspace.json("open", "settings", **theirs)["url"])
    expect(stranger.get_by_role("main")).to_contain_text("Only the climb's admins can change these.")
    expect(stranger.get_by_role("main").get_by_role("textbox")).to_have_count(0)
    look_at(stranger, "settings-of-a-viewer")


def test_the_admin_works_under_the_content_security_policy(page, site, climb):
    page.goto("/admin/climbs/climb/")
    page.get_by_role("row", name=climb.project).get_by_role("checkbox").check()
    page.get_by_label("Action:").select_option(label="Start")
    press(page, "Go")
    assert site.api.get(f"{climb.route}status/")["status"] == "active"


def test_a_page_says_when_the_limit_on_requests_keeps_it_from_updating(page, site):
    site.api.post("climbs/", name="Throttled", objective="Minimize loss.", metric="loss", direction="minimize")
    page = page.context.new_page()  # The fixture's own page takes a 429 for a fault.
    page.goto(f"/climbs/{site.api.get('me/')['username']}/throttled/")
    notice = page.get_by_text("This page may be out of date")
    page.route("**/climbs/**", lambda route: route.fulfill(status=429))
    expect(notice).to_be_visible()
    page.unroute("**/climbs/**")
    expect(notice).to_be_hidden()
